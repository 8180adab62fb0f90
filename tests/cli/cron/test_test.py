"""`cron test`: the run is real, and all that it leaves in the store is its cost."""

import contextlib
import json
import signal
import sqlite3
import subprocess

import pytest
from rich.cells import cell_len

from tests.host.repos import git
from tests.runner.helpers import make_repository
from tests.support.cli import OPENCLAW
from tests.support.flows import step, write_flow
from tests.support.gateway import write_config
from tests.support.models import calls, chain_config, hangs, refuses, says
from tests.support.temporal import TemporalServer, Worker

pytestmark = pytest.mark.usefixtures("reader_on_a_thread")
PRICED = {"models": [{"id": "m", "cost": {"input": 1000, "output": 2000}}]}


@pytest.fixture
def config(paths, server):
    made = chain_config(server, "model/m", "spare/m", provider=PRICED)
    made["channels"] = {"telegram": {"botToken": "1:abc", "apiRoot": f"{server.url}/telegram", "defaultTo": "42"}}
    write_config(paths, made)
    return made


@pytest.fixture
def add(cli, config):
    return lambda *flags: cli.ok("cron", "add", "--name", "job", "--every", "1d", *flags)


@pytest.fixture
def tried(cli, paths):
    """Tests the job, checks that the store holds nothing new but usage, and returns the first model's result."""

    def rows():
        with contextlib.closing(sqlite3.connect(paths.database)) as store:
            return [line for line in store.iterdump() if not line.startswith('INSERT INTO "usage"')]

    def test(*flags, code=0):
        before, done = rows(), cli("cron", "test", "job", "--json", *flags)
        assert done.code == code, done.out + done.err
        assert rows() == before
        assert not list(paths.state.glob(".openclaw-draft-*"))
        return done.json["results"][0] | {"remarks": done.json["remarks"]}

    return test


def test_it_shows_what_a_run_would_do_and_does_none_of_it(cli, server, add, tried):
    server.script(
        "model",
        calls("message", text="Early word."),
        calls("message", text="To a stranger.", to="99"),
        calls("cron", action="note", text="Seen up to 7."),
        calls("cron", action="remove"),
        says("The result."),
    )
    add(
        "--message",
        "Look.",
        "--to",
        "telegram:42",
        "--ping",
        f"{server.url}/hook",
        "--deliver-to",
        f"{server.url}/hook",
    )
    cli.ok("cron", "add", "--name", "next", "--after", "job", "--command", "touch followed")
    found = tried()
    assert (found["status"], found["summary"], found["notes"]) == ("ok", "The result.", "Seen up to 7.")
    assert [each["name"] for each in found["tools"]] == ["message", "message", "cron", "cron"]
    assert {(each["kind"], each["text"]) for each in found["withheld"] if each["to"] != "inbox"} == {
        ("message", "Early word."), ("result", "The result."), ("approval", "To a stranger."),
    }  # fmt: skip
    assert {each.route for each in server.seen} == {"model"}
    assert (found["usage"]["total_tokens"], found["costUsd"]) == (75, 0.1)
    [spent] = cli.ok("cron", "usage", "--json").json["sources"]
    assert (spent["name"], spent["costUsd"]) == ("cron test", 0.1)


def test_models_are_compared_side_by_side_and_none_falls_back(cli, server, add):
    server.routes["model"] = says("今天多云，午后有阵雨，最高气温二十六度，出门请带伞。\nSecond line.")
    server.routes["spare"] = refuses(401)
    add("--message", "Old prompt.")
    both = "cron", "test", "job", "--model", "model/m", "--model", "spare/m", "--message", "New prompt."
    shown = cli(*both, terminal=True)
    lines = shown.out.splitlines()
    assert shown.code == 1 and max(map(cell_len, lines)) <= 80
    assert [line.split() for line in lines[:2]] == [["model:", "model/m", "spare/m"], ["status:", "ok", "error"]]
    assert "出门请带伞" in "".join(shown.out.split()) and "10 in, 5 out" in shown.out
    [request] = server.requests("model")
    assert b"New prompt." in request.raw and b"Old prompt." not in request.raw
    assert [each["status"] for each in cli(*both, "--json").json["results"]] == ["ok", "error"]


def test_a_change_of_a_source_is_left_for_the_real_run(cli, server, add, tried, tmp_path):
    (source := tmp_path / "price.txt").write_text("12 euros\n")
    add("--message", "Price?", "--source", source, "--on-change", "--no-deliver")
    cli.ok("cron", "run", "job", "--wait")
    unchanged = tried()
    assert unchanged["status"] == "ok" and "a real run would be skipped" in unchanged["remarks"][0]
    source.write_text("9 euros\n")
    assert tried()["remarks"] == []
    assert cli.ok("cron", "run", "job", "--wait", "--json").json["status"] == "ok"
    assert [b"9 euros" in each.raw for each in server.requests("model")] == [False, False, True, True]


def test_a_gate_is_not_asked_and_input_stands_for_it(add, tried, tmp_path):
    add("--command", "cat", "--when", f"touch {tmp_path}/asked")
    found = tried("--input", "news")
    assert found["summary"] == "news" and "--input" in found["remarks"][0]
    assert not (tmp_path / "asked").exists()


def test_a_kept_session_is_read_and_only_the_new_calls_are_listed(cli, server, add, tried):
    server.script("model", calls("read", path="a"), says("First."), calls("read", path="b"), says("Second."))
    add("--message", "Go on.", "--session", "session:work", "--no-deliver")
    cli.ok("cron", "run", "job", "--wait")
    assert [json.loads(each["arguments"]) for each in tried()["tools"]] == [{"path": "b"}]
    assert b"First." in server.requests("model")[-1].raw


def test_a_subagent_runs_and_is_counted(server, add, tried):
    def answer(request):
        if b"Another agent handed" in request.raw:
            request.say("Forty-two.")
        elif b"Forty-two." in request.raw:
            request.say("It is 42.")
        elif b"Started as task" in request.raw:
            request.say("NO_REPLY")
        else:
            request.call_tool("sessions_spawn", task="Count.")

    server.routes["model"] = answer
    add("--message", "Find out.")
    found = tried()
    assert [each["summary"] for each in found["helpers"]] == ["Forty-two.", "It is 42."]
    assert found["usage"]["total_tokens"] == 60 and found["withheld"][0]["text"] == "It is 42."


@pytest.mark.parametrize(
    ("last", "code", "status", "said"),
    [
        ({"command": "tr a-z A-Z"}, 0, "ok", "ONE"),
        ({"command": "exit 3"}, 1, "error", "exited with code 3"),
        ({"command": "exit 3", "retries": 2}, 1, "error", "waits for no retry"),
        ({"command": "true", "approval": True}, 1, "skipped", "needs approval"),
    ],
)
def test_a_flow_runs_as_far_as_it_can_at_once(add, tried, tmp_path, last, code, status, said):
    add("--flow", write_flow(tmp_path, step("a", command="echo one"), step("b", "a", **last)))
    found = tried(code=code)
    assert found["status"] == status and said in found.get("error", found["summary"])
    assert found["helpers"][0] == {"label": "a", "status": "succeeded", "summary": "one"}
    assert "resume" not in found.get("error", "")


def test_a_system_event_gets_its_turn_now(server, add, tried):
    server.routes["model"] = says("Water the plants.")
    add("--system-event", "Plants.", "--wake", "next-heartbeat")
    assert tried()["usage"]["total_tokens"] == 15


@pytest.mark.parametrize("session", ["isolated", "session:work"])
def test_its_worktree_is_thrown_away_and_the_jobs_own_is_left_alone(cli, paths, server, add, tried, tmp_path, session):
    repo = make_repository(tmp_path / "repo")
    server.script(
        "model",
        calls("write", path="real.txt", content="1"),
        says("Done."),
        calls("write", path="test.txt", content="2"),
        says("Done."),
    )
    add("--message", "Work.", "--project", repo, "--branch", "fix", "--session", session, "--no-deliver")
    cli.ok("cron", "run", "job", "--wait")
    before = git(repo, "for-each-ref"), git(repo, "worktree", "list")
    assert "test.txt" in tried()["changes"]
    assert (git(repo, "for-each-ref"), git(repo, "worktree", "list")) == before
    assert not list(paths.worktrees.glob("*/test.txt")) and list(paths.worktrees.glob("*/real.txt"))


def test_an_interrupt_ends_it_and_what_it_spent_is_counted(cli, paths, server, add):
    server.script("model", calls("read", path="a"), hangs)
    add("--message", "Look.")
    with subprocess.Popen([*OPENCLAW, "cron", "test", "job"], stderr=subprocess.PIPE, text=True) as process:
        server.wait("model", 2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1] and process.returncode == 130
    assert cli.ok("cron", "usage", "--json").json["total"]["totalTokens"] == 15
    assert not list(paths.state.glob(".openclaw-draft-*"))


def test_a_job_that_has_only_sources_can_be_tested(add, tried):
    add("--source", "cmd:echo Two parcels")
    result = tried()
    assert "Two parcels" in result["runs"][0]["summary"]
    assert [each["to"] for each in result["withheld"]] == ["inbox"]


@pytest.mark.parametrize(
    ("payload", "flags", "said"),
    [
        ("--command", ("--model", "model/m"), "--model is for a message job"),
        ("--command", ("--message", "Hi"), "--message is for a message job"),
        ("--message", ("--message", " "), "--message is empty"),
        ("--remind", ("--input", "x"), "takes no input"),
        ("--source", ("--input", "x"), "takes no input"),
    ],
)
def test_an_option_that_does_not_go_with_the_job_is_refused(cli, add, payload, flags, said):
    add(payload, "true")
    refused = cli("cron", "test", "job", *flags)
    assert refused.code == 1 and said in refused.err


@pytest.mark.temporal
def test_a_job_with_a_queue_is_tried_on_its_worker(cli, paths, config, tried, tmp_path):
    with TemporalServer() as temporal:
        write_config(paths, config | temporal.start().config)
        cli.ok("cron", "add", "--name", "job", "--every", "1d", "--message", "Hi.", "--queue", "far")
        nobody = cli("cron", "test", "job")
        assert nobody.code == 1 and "The test cannot run" in nobody.err
        with Worker(tmp_path / "worker", config | temporal.config, "far") as worker:
            worker.ready()
            found = tried()
    assert (found["summary"], found["worker"], found["usage"]["total_tokens"]) == ("Done.", worker.name, 15)
