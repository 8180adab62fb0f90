import json
import os
import subprocess
import time

import pytest

from openclaw_cli.host.process.family import MARK
from openclaw_cli.host.process.janitor import end_groups


@pytest.fixture
def mark():
    return f"test-{os.urandom(8).hex()}"


@pytest.fixture
def child(mark):
    command, env = ["sh", "-c", "echo; read -r _"], {MARK: mark}
    with subprocess.Popen(command, env=env, stdin=-1, stdout=-1, start_new_session=True) as process:
        process.stdout.readline()
        yield process


@pytest.mark.parametrize(("age", "ended"), [(0, True), (3600, False)], ids=["the same process", "a reused pid"])
def test_long_after_a_death_only_the_same_leader_is_ended(child, tmp_path, age, ended):
    (file := tmp_path / "owner").write_text(json.dumps({child.pid: time.time() - age}))
    end_groups(str(file), just_died=False)
    child.stdin.close()
    assert (child.wait(30) == -9) == ended
    assert not file.exists()


def test_a_child_whose_pid_was_not_yet_written_is_found_by_its_mark(child, mark, tmp_path):
    (file := tmp_path / "owner").write_text(json.dumps({mark: 0}))
    end_groups(str(file), just_died=True)
    assert child.wait(30) == -9
