import json
import signal
import subprocess

import pytest

from tests.support.cli import OPENCLAW
from tests.support.gateway import write_config
from tests.support.models import hangs, refuses, says
from tests.support.turns import Held, acp_coder, inbox_texts, said_to_model, use_model, write_checklist


@pytest.fixture
def start_agent():
    started = []

    def start(message):
        argv = [*OPENCLAW, "agent", "-m", message]
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_turn_goes_on_with_its_session_and_makes_no_task(cli, paths, server):
    use_model(paths, server)
    assert cli.ok("agent", "-m", "你好").out == "Done.\n"
    reply = cli.ok("agent", "--message", "-", "--json", input="\ufeffAgain\r\n").json
    assert (reply["reply"], reply["sessionKey"], reply["model"]) == ("Done.", "agent:main:main", "tiny")
    cli.ok("agent", "-m", "Apart", "--session-key", "notes", "--model", "model/big", "--thinking", "HIGH")
    _, second, third = server.requests("model")
    assert said_to_model(second) == ["你好", "Again"] and said_to_model(third) == ["Apart"]
    assert (third.json["model"], third.json["reasoning_effort"]) == ("big", "high")
    assert cli.ok("tasks", "list", "--json").json["count"] == 0


@pytest.mark.parametrize("naming", [("--agent", "ops"), ("--session-key", "agent:ops:main")])
def test_another_agent_has_its_own_workspace_and_model(cli, paths, server, naming):
    use_model(paths, server, {"agents": {"entries": {"ops": {"model": "model/ops"}}}})
    write_checklist(paths, "I carry the pager.", "workspace-ops", "SOUL.md")
    assert cli.ok("agent", "-m", "Hi", *naming, "--json").json["sessionKey"] == "agent:ops:main"
    [request] = server.requests("model")
    assert request.json["model"] == "ops" and "I carry the pager." in said_to_model(request, "system")[0]


@pytest.mark.parametrize(("answer", "status"), [(refuses(401), "failed"), (hangs, "timed_out")])
def test_a_failed_turn_exits_1(cli, paths, server, answer, status):
    use_model(paths, server)
    server.script("model", answer)
    result = cli("agent", "-m", "Hi", "--json", "--timeout-seconds", 1 if answer is hangs else 60)
    assert (result.code, result.json["ok"], result.json["status"]) == (1, False, status) and "Error:" in result.err


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["-m", "Hi"], "No model is set"),
        (["-m", "Hi", "--background"], "No model is set"),
        (["-m", "-"], "empty"),
        (["-m", "Hi", "--deliver"], "No channel"),
        (["-m", "Hi", "--timeout", "-1"], "--timeout-seconds"),
        (["-m", "Hi", "--session-key", "agent:../x:main"], "names no agent"),
        (["-m", "Hi", "--session-key", "agent:ops:main", "--agent", "main"], "Leave out --agent"),
        (["-m", "Hi", "--session-key", "cron:1:run:2"], "no session"),
    ],
)
def test_refusals_store_nothing(cli, paths, argv, cause):
    result = cli("agent", *argv)
    assert result.code == 1 and cause in result.err and not paths.database.exists()


def test_a_background_turn_is_a_cli_task_that_answers_at_the_default_target(cli, paths, server):
    use_model(paths, server, {"channels": {"defaultTarget": f"{server.url}/hook"}})
    task_id = cli.ok("agent", "-m", "Tidy up", "--background", "--json").json["taskId"]
    assert not server.seen
    cli.ok("tasks", "wait", task_id)
    [task] = cli.ok("tasks", "list", "--json").json["tasks"]
    assert (task["runtime"], task["status"]) == ("cli", "succeeded") and b"Done." in server.requests("hook")[0].raw


def test_a_failed_background_turn_alerts(cli, paths, server):
    use_model(paths, server)
    server.script("model", refuses(401))
    cli("tasks", "wait", cli.ok("agent", "-m", "Tidy up", "--background", "--json").json["taskId"])
    assert inbox_texts(cli)[0].startswith("Tidy up failed:")


def test_processes_take_turns_in_a_session(cli, paths, server, start_agent):
    use_model(paths, server)
    write_checklist(paths)
    server.script("model", held := Held("First."), says("Second."))
    first = start_agent("One")
    server.wait("model")
    second = start_agent("Two")
    assert "Waiting for the turn" in second.stderr.readline()
    assert "A turn is running" in cli("sessions", "reset", "main").err
    assert cli.ok("heartbeat", "run", "--json").json["reason"] == "busy"
    assert len(server.requests("model")) == 1
    held.release()
    assert (first.communicate()[0], second.communicate()[0]) == ("First.\n", "Second.\n")
    assert said_to_model(server.requests("model")[1], "assistant") == ["First."]


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, "cancelled"), (signal.SIGKILL, "lost")])
def test_a_turn_that_is_ended_frees_its_session(cli, paths, server, start_agent, how, status):
    use_model(paths, server)
    server.script("model", hangs, says("Back."))
    process = start_agent("One")
    server.wait("model")
    process.send_signal(how)
    assert process.communicate() == ("", "")
    assert cli.ok("sessions", "--json").json["sessions"][0]["status"] == status
    assert cli.ok("agent", "-m", "Two").out == "Back.\n"


def test_an_outside_agent_shows_in_the_ledger_and_resumes_its_thread(cli, paths):
    write_config(paths, {"acp": {"agents": {"coder": acp_coder("--resume")}}})
    steps = json.dumps([["report"]])
    cli.ok("cron", "add", "every 1h", steps, "--name", "code", "--model", "acp/coder", "--session", "session:code")
    by_job = cli.ok("cron", "run", "code", "--wait").json["run"]["summary"]
    by_hand = cli.ok("agent", "-m", steps, "--model", "acp/coder", "--session-key", "code").out
    assert json.loads(by_job)["thread"] == json.loads(by_hand)["thread"]
    assert cli.ok("tasks", "list", "--runtime", "acp", "--json").json["count"] == 1
    assert cli.ok("sessions", "--json").json["sessions"][0]["acpRuntime"]
