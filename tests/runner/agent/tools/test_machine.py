"""A model whose commands see only a sandbox is given the machine's real figures."""

import asyncio

import pytest

from openclaw_cli.runner.agent.tools.machine import beyond_sandbox, disks
from tests.host.repos import needs_sandbox
from tests.support.models import calls, says
from tests.support.turns import said_to_model, use_model, write_checklist

DF = """Filesystem 1024-blocks Used Available Capacity Mounted on
/dev/sda1 104857600 41943040 62914560 40% /
/dev/sda1 104857600 41943040 62914560 40% /mnt/again
/dev/loop3 65536 65536 0 100% /snap/core/1
devfs 200 200 0 100% /dev
map auto_home 0 0 0 100% /System/Volumes/Data/home
/dev/disk4s1 2097152 2055209 41943 98% /Volumes/My 照片
"""


def test_the_fullest_disk_comes_first_and_images_are_left_out():
    assert disks(DF) == [
        "Disk /Volumes/My 照片: 98% full, 0.0 GiB free of 2.0 GiB",
        "Disk /: 40% full, 60.0 GiB free of 100.0 GiB",
    ]


@pytest.mark.parametrize(("command", "is_told"), [("/bin/df -h | sort", True), ("cat df.txt a.ps top/x", False)])
def test_only_a_look_at_the_machine_gets_the_note_and_a_group_no_figures(owner, command, is_told):
    note = asyncio.run(beyond_sandbox(owner, command, with_figures=False))
    assert ("sandbox hides" in note, "Disk" in note) == (is_told, False)


@needs_sandbox
def test_a_patrol_that_runs_df_reads_the_real_disks(cli, paths, server):
    use_model(paths, server)
    write_checklist(paths, "- Tell me if a disk is over 90% full.\n")
    server.script("model", calls("exec", command="df -P"), says("HEARTBEAT_OK"))
    cli.ok("heartbeat", "run")
    told = str(said_to_model(server.requests("model")[1], "tool"))
    assert "real figures" in told and "% full" in told
