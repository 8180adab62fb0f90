import json

import pytest

from openclaw_cli.core.durations import DAY, HOUR
from tests.cli.cron.stage import START

DAILY = {"schedule": {"kind": "cron", "expr": "0 9 * * *"}, "payload": {"kind": "agentTurn", "message": "Hi"}}


def run(cron, jobs, *flags):
    return cron("import", "-", "--json", *flags, input=jobs if isinstance(jobs, str) else json.dumps(jobs))


def names(jobs):
    return [job["name"] for job in jobs]


def test_old_ids_are_kept_and_a_stale_marker_is_not(cron):
    state = {"runningAtMs": START - DAY, "nextRunAtMs": START - 30 * DAY}
    result = run(cron, {"jobs": [DAILY | {"jobId": f"j{n}", "name": f"n{n}", "state": state} for n in range(9)]})
    assert result.code == 0 and "Stop the old scheduler" in result.err
    assert [(job["id"], job["status"], job["nextRunAtMs"]) for job in cron.jobs().values()] == [
        (f"j{n}", "idle", START + HOUR) for n in range(9)
    ]


def test_jobs_with_no_id_get_stable_ones_however_the_file_is_saved(cron):
    jobs = [{"name": name, "schedule": {"kind": "every", "ms": HOUR}, "message": "Hi"} for name in "abb"]
    first = run(cron, jobs).json["imported"]
    cron.now += 1000
    second = run(cron, json.dumps(jobs, indent=2).replace(str(HOUR), f'"{HOUR}"')).json
    assert len({job["id"] for job in first}) == 3
    assert (second["imported"], second["unchanged"], second["warnings"]) == ([], first, [])


def test_an_anchor_is_kept_and_nothing_old_is_owed(cron):
    schedule = {"kind": "every", "everyMs": HOUR, "anchorMs": START - 100 * DAY + 5}
    assert run(cron, [DAILY | {"schedule": schedule}]).json["imported"][0]["nextRunAtMs"] == START + 5


def test_a_one_shot_in_milliseconds_runs_at_its_time_and_never_comes_back(cron):
    cron.set_time("2026-02-01")
    jobs = [DAILY | {"id": "x", "schedule": {"kind": "at", "atMs": 1772355600000}, "deleteAfterRun": True, "state": {}}]
    assert run(cron, jobs).json["imported"][0]["nextRunAtMs"] == 1772355600000
    cron.tick(1772355600000 - cron.now)
    assert run(cron, jobs).json["imported"] == [] and cron.jobs() == {}


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ({"payload": {"kind": "dance"}}, "dance"),
        ({"delivery": {"mode": "announce", "channel": "telegram", "to": "me, please"}}, "not a recipient"),
        ({"delivery": {"mode": "webhook", "to": "https://h.test/***"}}, "masked"),
        ({"missedWindowMs": -5}, "missedWindow"),
        ({"declarationKey": "k"}, "declaration key"),
    ],
)
@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
def test_one_bad_job_is_named_and_stops_no_other(cron, bad, told, dry):
    result = run(cron, [DAILY | {"name": "a", "declarationKey": "k"}, DAILY | {"name": "bad"} | bad, DAILY], *dry)
    (rejected,) = result.json["rejected"]
    assert (result.code, names(result.json["imported"]), rejected["name"]) == (1, ["a", "Hi"], "bad")
    assert told in rejected["reason"] and len(cron.jobs()) == (0 if dry else 2)


def test_a_second_import_never_undoes_an_edit(cron):
    jobs = [DAILY | {"name": "a"}]
    run(cron, jobs)
    cron.ok("edit", "a", "--retries", "2")
    again = run(cron, jobs).json
    assert again["unchanged"][0]["retries"] == 2 and "differs" in again["warnings"][0]


def test_a_project_that_is_not_cloned_yet_is_a_warning(cron):
    automation = 'prompt = "Lint."\nrrule = "FREQ=DAILY"\ncwds = ["/no/such"]\nexecution_environment = "worktree"\n'
    result = run(cron, automation).json
    assert result["imported"][0]["worktree"] and "/no/such does not exist" in " ".join(result["warnings"])


def test_the_report_in_words(cron):
    result = cron("import", "-", input="0 4 * * * backup 你好\n@reboot start\n")
    assert "\nbackup " in result.out and "Imported 1 job; 0 unchanged, 1 rejected." in result.out
    assert "Rejected: line 2" in result.err and "crontab -e" in result.err


def test_more_jobs_than_one_transaction_takes(cron):
    jobs = [DAILY | {"name": f"n{n}"} for n in range(1100)]
    assert len(run(cron, jobs).json["imported"]) == cron.ok("status").json["jobs"] == 1100


def test_an_empty_file_is_not_taken_for_no_jobs(cron, tmp_path):
    (tmp_path / "jobs.json").write_text("\n")
    assert "is empty" in cron.refuses("import", "jobs.json")
