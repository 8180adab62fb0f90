import json
import subprocess

import pytest

from openclaw_cli.core.jobs import AgentTurn, AtSchedule, CronSchedule, Delivery
from openclaw_cli.features.importing.sources import read_jobs
from tests.features.cron.jobs import NOW

JOB = {
    "id": "a1", "name": "crates", "prompt": "Count the crates.", "skills": [], "skill": None, "no_agent": False,
    "schedule": {"kind": "cron", "expr": "8 11 * * *", "display": "8 11 * * *"}, "schedule_display": "8 11 * * *",
    "repeat": {"times": None, "completed": 3}, "enabled": True, "state": "scheduled", "last_run_at": None,
    "created_at": "2026-05-29T00:55:21.482683+00:00", "deliver": "local", "model_snapshot": "m",
}  # fmt: skip
ORIGIN = {"platform": "telegram", "chat_id": -100, "thread_id": "7"}


@pytest.fixture
def folder(tmp_path):
    for name in ("cron", "scripts"):
        (tmp_path / "her mes" / name).mkdir(parents=True)
    return tmp_path / "her mes"


def read(folder, **keys):
    (folder / "cron" / "jobs.json").write_text(json.dumps({"jobs": [JOB | keys]}))
    return read_jobs(str(folder), NOW, bytes)


def test_a_turn_keeps_its_zone_model_tools_and_folder(folder):
    (folder / "config.yaml").write_text("timezone: Asia/Tokyo\n")
    (folder / "skills").mkdir()
    reading = read(folder, provider="p", model="m", skill="count", enabled_toolsets=["web"], workdir="/srv")
    (job,) = reading.jobs
    assert (job.schedule, job.projects, job.worktree) == (CronSchedule("8 11 * * *", "Asia/Tokyo", 0), ("/srv",), False)
    assert job.payload == AgentTurn(JOB["prompt"], "p/m", tools_allow=("web_fetch", "web_search"), skills=("count",))
    assert (reading.warnings, reading.skill_folder) == ([], str(folder / "skills"))
    assert "hermes-agent" in reading.scheduler_hint


def test_schedules(folder):
    def schedule(**keys):
        return read(folder, schedule=keys).jobs[0].schedule

    assert schedule(kind="interval", minutes=120).every_ms == 7_200_000
    assert schedule(kind="once", run_at="2030-01-02T09:00:00+01:00") == AtSchedule("2030-01-02T08:00:00.000Z")
    assert schedule(kind="cron", expr="8 11 * * * 30").expr == "30 8 11 * * *"


@pytest.mark.parametrize(
    ("deliver", "delivery", "further"),
    [
        ("local", Delivery("announce", "inbox"), ()),
        ("origin", Delivery("announce", "telegram", "-100", thread_id=7), ()),
        ("telegram:-5:9, discord", Delivery("announce", "telegram", "-5", thread_id=9), ("discord:123",)),
        ("weixin:abc", Delivery("announce", "inbox"), ()),
    ],
)
def test_delivery(folder, deliver, delivery, further):
    (folder / ".env").write_text("DISCORD_HOME_CHANNEL=123\n")
    (job,) = read(folder, deliver=deliver, origin=ORIGIN).jobs
    assert (job.delivery, job.deliver_to) == (delivery, further)


@pytest.mark.parametrize(
    ("script", "code", "printed"),
    [("echo 3 crates", 0, "3 crates"), ("true", 1, ""), ("""echo '{"wakeAgent": false}'""", 1, ""), ("exit 1", 2, "")],
)
def test_a_script_before_the_prompt_is_a_gate(folder, script, code, printed):
    (folder / "scripts" / "look.sh").write_text(script)
    done = subprocess.run(["sh", "-c", read(folder, script="look.sh").jobs[0].when], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (code, printed)


def test_a_script_alone_is_a_command_and_stays_in_its_folder(folder):
    reading = read(folder, script="a.py", no_agent=True)
    assert reading.jobs[0].payload.argv == ("python3", str(folder / "scripts" / "a.py"))
    assert "does not exist" in reading.warnings[0]
    assert "names no script" in read(folder, script="../a.py", no_agent=True).rejected[0].reason


def test_a_paused_job_and_one_that_would_never_stop_are_disabled(folder):
    assert not read(folder, state="paused").jobs[0].enabled
    reading = read(folder, repeat={"times": 5, "completed": 3}, context_from=["b2"])
    assert not reading.jobs[0].enabled
    assert "contextFrom" in reading.warnings[0] and "2 of its runs left" in reading.warnings[1]
