import os

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.core.times import iso_utc
from openclaw_cli.features.importing.sources import read_jobs
from tests.features.cron.jobs import NOW

AUTOMATION = """id = "lint"
name = "Lint"
prompt = "Fix lint."
rrule = "RRULE:FREQ=WEEKLY;BYDAY=TU;BYHOUR=6;BYMINUTE=20"
created_at = 1700000012345
"""


def read(text, now=NOW):
    return read_jobs("-", now, text.encode)


def test_an_automation_in_a_worktree():
    text = AUTOMATION + 'model = "gpt-x"\nreasoning_effort = "none"\nexecution_environment = "worktree"\ncwds = ["~"]'
    reading = read(text)
    [job] = reading.jobs
    assert (job.id, job.enabled, job.projects, job.worktree) == ("lint", True, (os.environ["HOME"],), True)
    assert job.payload == AgentTurn("Fix lint.", "openai/gpt-x", "off")
    assert iso_utc(next_slot(job.schedule, NOW)) == "2027-01-19T06:20:00.000Z"
    assert read(text, NOW + 10**9).jobs[0].schedule == job.schedule
    assert "Codex" in reading.scheduler_hint


@pytest.mark.parametrize(
    ("more", "field", "value", "told"),
    [
        ('kind = "heartbeat"\ntarget_thread_id = "t1"', "session_target", "session:t1", "thread's history"),
        ('status = "Deleted"', "enabled", False, "DELETED"),
        ("cwds = ['D:\\code']\nexecution_environment = 'local'", "projects", (), "a Windows path"),
        ('setup_script = "x"', "enabled", True, "setup_script"),
    ],
)
def test_what_differs_here_is_said(more, field, value, told):
    reading = read(AUTOMATION + more)
    assert getattr(reading.jobs[0], field) == value
    assert told in " ".join(reading.warnings)


def test_a_broken_file_in_a_folder_hides_no_other(tmp_path):
    for name, text in (("a", "id = "), ("b", AUTOMATION + 'status = "PAUSED"'), ("c", 'name = "No rule"')):
        (tmp_path / "automations" / name).mkdir(parents=True)
        (tmp_path / "automations" / name / "automation.toml").write_text(text)
    reading = read_jobs(str(tmp_path), NOW, bytes)
    assert [(job.name, job.enabled) for job in reading.jobs] == [("Lint", False)]
    assert [each.name for each in reading.rejected] == ["automations/a/automation.toml", "No rule"]
