from pathlib import Path

import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from tests.cli.cron.stage import START


def table(name, more='every = "1h"', command="true"):
    return f'[[jobs]]\nname = "{name}"\ncommand = "{command}"\n{more}\n'


def apply(cron, text, *flags, file="jobs.toml"):
    Path(file).write_text(text, encoding="utf-8")
    report = cron.ok("apply", file, "--json", *flags).json
    return {key: [job["name"] for job in jobs] for key in ("created", "updated", "removed") if (jobs := report[key])}


def test_an_export_rebuilds_the_jobs_elsewhere(cron, monkeypatch, tmp_path):
    url = "https://h.test/T0KEN0123456789abcdefghij"
    cron.add("早报", "--message", "a\nb\x1b", "--webhook", url, "--failure-alert", "--retries", "2")
    cron.add("once", "--system-event", "Up", schedule="1h")
    exported, jobs = cron.ok("export", "--show-secrets").out, cron.jobs()
    assert url in exported and cron.ok("export", "once").out.count("[[jobs]]") == 1
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / "other"))
    assert apply(cron, exported) == {"created": ["once", "早报"]}
    assert cron.jobs() == {name: job | {"managedBy": str(tmp_path / "jobs.toml")} for name, job in jobs.items()}
    assert cron.ok("export", "--json", "--show-secrets").json["toml"] == exported and apply(cron, exported) == {}


def test_an_unchanged_interval_keeps_its_anchor(cron):
    apply(cron, table("a") + table("b"))
    cron.now += 10 * MINUTE
    assert apply(cron, table("a", command="date") + table("b", 'every = "2h"')) == {"updated": ["a", "b"]}
    assert [job["nextRunAtMs"] for job in cron.jobs().values()] == [START + HOUR, cron.now + 2 * HOUR]


def test_the_diff_shows_what_changes_but_no_token(cron):
    apply(cron, table("a") + table("b"))
    Path("jobs.toml").write_text(table("a", 'every = "1h"\nping = "https://h.test/T0KEN01234567"', "date") + table("c"))
    out = cron.ok("apply", "jobs.toml", "--prune", "--dry-run").out
    assert '    - command = "true"\n    + command = "date"\n    + ping = "https://h.test/***"\n+ c (' in out
    assert "\n- b (" in out and "1 created, 1 updated, 1 removed" in out
    assert list(cron.jobs()) == ["a", "b"]


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (table("c", 'cron = "61 * * * *"'), "job 2 (c)"),
        (table("c", 'every = "1h"\nto = "telegram:me, please"'), "job 2 (c): "),
        (table("c", 'every = "1h"\ndeclarationKey = "k"'), "declaration key"),
        (table("by hand", 'every = "2h"'), 'id = "'),
    ],
)
def test_one_bad_job_and_nothing_changes(cron, bad, told):
    cron.add("by hand")
    Path("jobs.toml").write_text(table("a", 'every = "1h"\ndeclarationKey = "k"') + bad)
    assert told in cron.refuses("apply", "jobs.toml")


def test_prune_removes_only_this_files_jobs(cron):
    cron.add("by hand")
    apply(cron, table("theirs"), file="other.toml")
    apply(cron, table("a") + table("b"))
    assert apply(cron, table("a")) == {} and "--prune" in cron.ok("apply", "jobs.toml").err
    assert apply(cron, table("a"), "--prune") == {"removed": ["b"]}
    assert set(cron.jobs()) == {"by hand", "theirs", "a"}


def test_a_moved_file_and_an_identical_job_are_taken_over(cron):
    cron.add("by hand")
    apply(cron, table("a"), file="old.toml")
    Path("old.toml").unlink()
    assert apply(cron, table("a", command="date") + table("by hand")) == {"updated": ["a", "by hand"]}
    assert "undoes this change" in cron.ok("edit", "a", "--retries", "1").err


@pytest.mark.parametrize("kept", ["", "deleteAfterRun = false"])
def test_a_one_shot_that_has_run_neither_runs_again_nor_blocks_the_file(cron, kept):
    once = table("once", f'at = "2027-01-15T09:00Z"\n{kept}')
    apply(cron, once)
    cron.tick(HOUR)
    assert apply(cron, once + table("b")) == {"created": ["b"]}


def test_a_file_left_empty_by_accident_prunes_nothing(cron):
    nothing = cron.ok("export").out
    apply(cron, table("a"))
    Path("jobs.toml").write_text("\n")
    assert "jobs = []" in cron.refuses("apply", "jobs.toml", "--prune")
    assert apply(cron, nothing) == {}
    assert apply(cron, "jobs = []", "--prune") == {"removed": ["a"]}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"jobs": []}', "cron import jobs.toml"),
        (table("a", 'every = "1h"\nwhen = "a\\u0000"'), "NUL"),
        (table("a", 'onExit = "a\\u0000"'), "NUL"),
        (table("a", 'every = "1h"\nenv = {"A=B" = "c"}'), "has = in it"),
        (table("a", 'onExit = "make"\nmissed = "all"'), "no time that it could miss"),
    ],
)
def test_what_could_not_work_is_refused(cron, text, told):
    Path("jobs.toml").write_text(text)
    assert told in cron.refuses("apply", "jobs.toml")
