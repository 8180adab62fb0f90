"""A user with no home folder, and a state folder that is mounted read-only."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.cli import OPENCLAW

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def contained(mounts, arguments, **variables):
    line = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "54321", *mounts, *OPENCLAW, *arguments]
    return subprocess.run(line, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)


def test_with_no_home_a_command_works_or_says_what_is_missing(paths):
    lost = contained([], ["cron", "list"])
    assert (lost.returncode, lost.stderr.startswith("Error: HOME is not set")) == (1, True)
    assert json.loads(contained([], ["doctor", "--json"], OPENCLAW_STATE_DIR=str(paths.state)).stdout)["ok"]


def test_a_read_only_state_folder_is_read_and_is_a_condition(cli, paths):
    cli.ok("cron", "add", "--name", "kept", "--every", "1h", "--command", "true")

    def read(*arguments):
        mounts = ["--ro-bind", paths.state, paths.state]
        return json.loads(contained(mounts, [*arguments, "--json"], OPENCLAW_STATE_DIR=str(paths.state)).stdout)

    assert [job["name"] for job in read("cron", "list")["jobs"]] == ["kept"]
    assert "store_unwritable" in [each["code"] for each in read("health")["conditions"]]
