import shlex

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.validate import validate_job
from tests.cli.cron.stage import START
from tests.support.world import FAILED


def declared(job):
    return {
        key: value for key, value in job.items() if key not in ("id", "name", "state", "nextRunAtMs", "deliveryPreview")
    }


@pytest.mark.parametrize(
    ("base", "option"),
    [
        *(("'5 1 * * *' Hi", option) for option in (
            "tz Asia/Tokyo", "stagger 1m", "description d", "display-name d", "model a/b", "thinking low",
            "fallbacks a/b", "tools read", "light-context", "timeout-seconds 5", "agent ops", "session-key k",
            "missed all", "missed-window 1h", "overlap queue", "retries 1", "when w", "until u", "daily-tokens 5",
            "daily-cost 1", "project .", "sandbox none", "allow-network", "channel last", "channel telegram",
            "to telegram:5", "webhook http://h.test", "deliver-to inbox", "ping http://h.test", "failure-alert",
        )),
        *(("1h --command date", option) for option in (
            "command-cwd /", "command-env A=b", "command-input i", "no-output-timeout-seconds 5", "output-max-bytes 5",
        )),
        *(("1h Hi --failure-alert", f"failure-alert-{option}") for option in (
            "cooldown 1h", "mode announce", "channel telegram", "to telegram:5", "account-id a",
        )),
        ("1h Hi --to telegram:5", "thread-id 7"),
        ("1h Hi --to telegram:5", "account a"),
        ("--on-exit make x Hi", "on-exit-cwd /"),
        ("1h --system-event Up", "webhook http://h.test"),
    ],
)  # fmt: skip
def test_edit_sets_what_add_sets_and_clears_it(cron, base, option):
    base, option = shlex.split(base), shlex.split(f"--{option}")
    plain, full = cron.ok("add", *base).json, cron.ok("add", *base, *option).json
    assert declared(plain) != declared(full)
    assert declared(cron.ok("edit", plain["id"], *option).json) == declared(full)
    assert declared(cron.ok("edit", full["id"], option[0].replace("--", "--clear-")).json) == declared(plain)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("'5 1 * * *' Hi --tz Japan --stagger 1m", "--cron '6 2 * * *'", "'6 2 * * *' Hi --tz Japan --stagger 1m"),
        ("'0 * * * *' Hi", "--cron '5 1 * * *'", "'5 1 * * *' Hi"),
        ("'0 * * * *' Hi --exact", "--cron '0 */2 * * *'", "'0 */2 * * *' Hi --exact"),
        ("'5 1 * * *' Hi --tz Asia/Tokyo", "--at 1h", "1h Hi"),
        ("1h Hi", "--every 1h", "'every 1h' Hi"),
        ("1h Hi --model a/b", "--message Ho", "1h Ho --model a/b"),
        ("1h Hi --model a/b --timeout-seconds 5", "--command date", "1h --command date --timeout-seconds 5"),
        ("1h", "--message Hi", "1h Hi"),
        ("1h Hi", "--system-event Up", "1h --system-event Up"),
        ("1h Hi --to telegram:5", "--webhook http://h.test", "1h Hi --webhook http://h.test"),
        ("1h Hi --webhook http://h.test", "--announce --to telegram:5", "1h Hi --to telegram:5"),
        ("1h Hi --no-deliver", "--announce", "1h Hi"),
        ("1h Hi --project . --local", "--clear-project", "1h Hi"),
        ("1h Hi --project . --local", "--clear-worktree", "1h Hi --project ."),
        ("1h Hi --light-context", "--no-light-context", "1h Hi --no-light-context"),
        ("1h Hi --failure-alert-after 3", "--failure-alert-exclude-skipped",
         "1h Hi --failure-alert-after 3 --failure-alert-exclude-skipped"),
        ("1h Hi", "--disable", "1h Hi --disabled"),
        ("1h Hi --disabled", "--enable", "1h Hi"),
    ],
)  # fmt: skip
def test_an_edit_leaves_the_job_that_add_would_make(cron, before, change, after):
    edited = cron.ok("edit", cron.ok("add", *shlex.split(before)).json["id"], *shlex.split(change)).json
    assert declared(edited) == declared(cron.ok("add", *shlex.split(after)).json)


def test_a_new_interval_counts_from_the_edit_and_the_same_one_keeps_its_grid(cron):
    cron.add("a")
    cron.now += 10 * MINUTE
    assert cron.ok("edit", "a", "--every", "60m").json["nextRunAtMs"] == START + HOUR
    assert cron.ok("edit", "a", "--every", "2h").json["nextRunAtMs"] == cron.now + 2 * HOUR


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("", "nothing to change"),
        ("--enable --disable", "cannot be used together"),
        ("--when w --clear-when", "--when and --clear-when"),
        ("--tz UTC", "--tz goes with"),
        ("--at 2020-01-01", "in the past"),
        ("--model a/b", "--model goes with"),
        ("--clear-trigger", "not supported"),
    ],
)
def test_a_bad_edit_changes_nothing(cron, line, told):
    cron.add("a")
    assert told in cron.refuses("edit", "a", *shlex.split(line))


def test_a_dry_run_changes_nothing(cron):
    cron.add("a")
    assert cron.ok("edit", "a", "--retries", "2", "--dry-run").json["retries"] == 2
    assert "retries" not in cron.jobs()["a"]


def test_two_edits_at_once_both_hold(cron, monkeypatch):
    cron.add("a")

    def validate_while_another_edit_lands(*given):
        monkeypatch.setattr(edit, "validate_job", validate_job)
        cron.ok("edit", "a", "--when", "true")
        return validate_job(*given)

    monkeypatch.setattr(edit, "validate_job", validate_while_another_edit_lands)
    edit.change(cron.store, Settings.load(cron.paths), "a", JobPatch(retries=2), cron.now)
    assert (cron.jobs()["a"]["when"], cron.jobs()["a"]["retries"]) == ("true", 2)


def test_enabling_starts_afresh_on_the_same_grid(cron):
    cron.add("a")
    cron.tick(HOUR, FAILED)
    assert "nextRunAtMs" not in cron.ok("disable", "a").json
    cron.now += 90 * MINUTE
    state = cron.ok("enable", "a").json["state"]
    assert (state["nextRunAtMs"], state["consecutiveErrors"]) == (START + 3 * HOUR, 0)


def test_a_job_whose_project_is_gone_can_still_be_disabled(cron, tmp_path):
    (tmp_path / "gone").mkdir()
    cron.add("a", "--project", "gone")
    (tmp_path / "gone").rmdir()
    assert "Disabled a" in cron.ok("disable", "a", terminal=True).out
    assert "not a folder" in cron.refuses("enable", "a")


@pytest.mark.parametrize("verb", ["rm", "remove", "delete"])
def test_removing(cron, verb):
    job = cron.add("a")
    cron.tick(HOUR, None)
    result = cron.ok(verb, job["id"][:8])
    assert result.json == {"ok": True, "removed": True} and "tasks cancel" in result.err
    assert cron.jobs() == {}
    assert cron(verb, "a").json["ok"] is False


def test_best_effort_delivery_can_be_turned_off_again(cli):
    added = cli.ok("cron", "add", "1h", "--command", "date", "--best-effort-deliver").json
    assert added["delivery"]["bestEffort"] is True
    assert not cli.ok("cron", "edit", "date", "--no-best-effort-deliver").json["delivery"].get("bestEffort")


def test_a_short_prefix_names_no_job_and_no_task(cron, cli):
    job = cron.add("payroll")
    cron.tick(HOUR)
    [task] = cli.ok("tasks", "list", "--json").json["tasks"]
    for length in (1, 3):
        assert "needs 4 characters" in cron.refuses("rm", job["id"][:length])
        assert cli("tasks", "show", task["taskId"][:length]).code == 1
    cli.ok("tasks", "show", task["taskId"][:4])
    cron.ok("rm", job["id"][:4])
    cron.add("f")
    cron.ok("rm", "f")
