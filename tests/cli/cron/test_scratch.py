"""A job's notes, from the command line and through whole turns."""

import json

import pytest

from openclaw_cli.core.memory import MAX_NOTES_BYTES
from tests.support.gateway import eventually
from tests.support.models import calls, says
from tests.support.turns import Held, inbox_texts, said_to_model, use_model, write_checklist


@pytest.fixture
def job(cli, paths, server):
    use_model(paths, server)
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--message", "What is new?")


def run(cli):
    cli("cron", "run", "j", "--wait")
    return cli.ok("cron", "runs", "j").json["entries"][0]


def notes(cli, *flags):
    return cli.ok("cron", "scratch", "j", *flags).out


def note(text):
    return calls("cron", action="note", text=text)


def test_notes_are_set_read_and_unset_and_an_old_revision_changes_nothing(cli, job, tmp_path):
    assert json.loads(notes(cli, "--json")) == {"scratch": None, "currentRevision": 0, "maxBytes": 262144}
    assert json.loads(notes(cli, "--set", "one", "--expected-revision", "0"))["scratch"]["revision"] == 1
    (tmp_path / "n.md").write_bytes("\ufeff看过\r\ntwo\r\n".encode())
    notes(cli, "--file", tmp_path / "n.md")
    assert "revision 2, not 1" in cli("cron", "scratch", "j", "--unset", "--expected-revision", "1").err
    assert "256 KiB" in cli("cron", "scratch", "j", "--set", "看" * (MAX_NOTES_BYTES // 2)).err
    assert notes(cli) == "看过\ntwo\n"
    assert (json.loads(notes(cli, "--unset"))["currentRevision"], notes(cli)) == (3, "")


def test_a_run_is_shown_what_the_last_successful_run_noted(cli, server, job):
    server.script("model", note("seen: a"), says("a"), note("seen: a b"), says("FAILED: no"), says("NO_REPLY"))
    assert [run(cli)["status"] for _ in range(3)] == ["ok", "error", "ok"]
    first, last = (said_to_model(server.requests("model")[at])[0] for at in (0, -1))
    assert first == "What is new?" and last.startswith(first) and "\nseen: a\n" in last
    assert notes(cli) == "seen: a"


def test_a_note_does_not_hide_that_no_work_was_done(cli, server, job):
    server.script("model", calls("read", path="gone.txt"), note("all seen"), says("NO_REPLY"))
    assert (run(cli)["errorReason"], notes(cli)) == ("blocked", "")


def test_notes_that_are_too_long_are_a_warning_unless_shorter_ones_follow(cli, server, job):
    long = note("x" * (MAX_NOTES_BYTES + 1))
    server.script("model", calls("write", path="a", content="a"), long, says("a"), long, note("short"), says("a"))
    assert "notes_not_saved" in [each["code"] for each in run(cli)["warnings"]]
    assert "notes_not_saved" not in json.dumps(run(cli)) and notes(cli) == "short"


def test_an_edit_during_a_run_stays_and_the_runs_notes_go_to_the_inbox(cli, server, job, gateway):
    server.script("model", note("the run's"), held := Held("News."))
    gateway.start()
    cli.ok("cron", "run", "j")
    server.wait("model", 2)
    notes(cli, "--set", "the person's")
    held.release()
    (entry,) = eventually(lambda: cli.ok("cron", "runs", "j").json["entries"])
    assert (entry["warnings"][0]["code"], notes(cli)) == ("notes_not_saved", "the person's")
    assert any(text.endswith("the run's") for text in inbox_texts(cli))


def test_each_project_has_its_own_notes(cli, server, job, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    cli.ok("cron", "edit", "j", "--project", tmp_path / "a", "--project", tmp_path / "b")
    notes(cli, "--project", tmp_path / "a", "--set", "only in a")
    assert "--project" in cli("cron", "scratch", "j").err
    run(cli)
    assert sorted("only in a" in said_to_model(each)[0] for each in server.requests("model")) == [False, True]


def test_next_check_is_offered_only_to_a_paced_job_and_moves_its_next_run(cli, server, job, gateway):
    server.script("model", says("Now."), calls("cron", **{"action": "next_check", "in": "nine hours"}), says("Later."))
    run(cli)
    assert "next_check" not in json.dumps(server.requests("model")[0].json)
    cli.ok("cron", "edit", "j", "--every", "1s", "--pacing-min", "1m", "--pacing-max", "2h")
    gateway.start()
    eventually(lambda: "next_check" in cli.ok("cron", "show", "j").out)
    entry = next(each for each in cli.ok("cron", "runs", "j").json["entries"] if each.get("summary") == "Later.")
    assert cli.ok("cron", "get", "j").json["nextRunAtMs"] == entry["ts"] + 2 * 3_600_000
    assert "pacing" not in cli.ok("cron", "edit", "j", "--every", "1d", "--clear-pacing").json


@pytest.mark.parametrize(("flag", "shown"), [("--no-light-context", True), ("--light-context", False)])
def test_a_cron_turn_gets_the_users_file(cli, paths, server, job, flag, shown):
    write_checklist(paths, "叫我小林", name="USER.md")
    cli.ok("cron", "edit", "j", flag)
    run(cli)
    assert ("叫我小林" in said_to_model(server.requests("model")[0], "system")[0]) == shown
