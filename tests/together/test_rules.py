"""Rules that hold where two features meet."""

import sys

import pytest

from openclaw_cli.core.durations import MINUTE, SECOND
from openclaw_cli.core.jobs import AgentTurn, StreamSchedule
from openclaw_cli.core.runs import CANCELLED, Outcome
from openclaw_cli.features.cron import events
from openclaw_cli.ledger import control, remote
from openclaw_cli.ledger.tables import tasks
from tests.host.repos import git, make_repo, needs_sandbox
from tests.support import mcp_server
from tests.support.models import calls, says
from tests.support.turns import inbox_texts, use_model
from tests.support.world import FAILED, World

TIMED_OUT = Outcome("timed_out", error="It took too long.", reason="timeout")


def test_a_timeout_causes_backoff_as_an_error_does(paths):
    world = World(paths)
    job = world.add("every 10s", AgentTurn("Look."))
    waits = []
    for _ in range(3):
        world.run(world.next_run(job) - world.now, TIMED_OUT)
        waits.append(world.next_run(job) - world.now)
    assert waits == [30 * SECOND, MINUTE, 5 * MINUTE]


@pytest.mark.parametrize("ending", [CANCELLED, FAILED, TIMED_OUT], ids=lambda each: each.status)
def test_a_cancelled_run_is_not_retried_however_it_ends(paths, owner, ending):
    world = World(paths, owner=owner.id)  # alive, so it is asked to end the run, which may fail first
    job = world.add("every 1h", retries=3)
    world.request(job)
    (task,) = world.start()
    world.write(control.cancel_task, world.settings, task.id, world.now)
    assert [each.status for each in world.tasks()] == ["running"]
    world.finish(task, ending)
    assert [each.is_active for each in world.tasks()] == [False]


def test_an_event_does_not_join_a_run_that_is_being_cancelled(paths):
    world = World(paths)
    job = world.add(StreamSchedule(("cat",)))

    def fire(text):
        world.write(events.fire, world.settings, world.stored(job), events.Event(text), world.now)

    fire("first\n")
    (task,) = world.tasks()
    world.write(remote.hand_over, world.settings, task.id, world.now)  # so that the cancel has to wait for an answer
    world.write(control.cancel_task, world.settings, task.id, world.now)
    fire("second\n")
    assert [world.read(tasks.spec_of, each.id).input.data for each in world.tasks()] == ["first\n", "second\n"]


def test_an_mcp_call_that_holds_a_secret_is_refused_and_not_held(cli, paths, server, tmp_path):
    mail = {"command": sys.executable, "args": [mcp_server.__file__, str(tmp_path)]}
    use_model(paths, server, {"mcp": {"servers": {"mail": mail}}})
    sends = [calls("mail__send", note=note) for note in (f"The key is {server.provider()['apiKey']}.", "No key.")]
    server.script("model", *sends, says("Asked."))
    cli.ok("agent", "--mcp", "mail", "-m", "Mail it.")
    (held,) = cli.ok("inbox", "list", "--kind", "approval", "--json").json["items"]
    assert "No key." in held["text"]
    assert "secret" in server.requests("model")[1].json["messages"][-1]["content"]


class Delegating:
    """Hands its task to a subagent, which answers with `helps`. It answers later turns with `afterwards`."""

    def __init__(self, helps, afterwards=None):
        self._helps, self._afterwards = helps, afterwards or says("Reported.")

    def __call__(self, request):
        messages = request.json["messages"]
        prompts = [each["content"] for each in messages if each["role"] == "user"]
        if messages[-1]["role"] == "tool":
            request.say("Finished.")
        elif prompts[0].startswith("Help"):
            self._helps(request)
        elif len(prompts) == 1:
            request.call_tool("sessions_spawn", task="Help.", label="helper")
        else:
            self._afterwards(request)


def test_the_turn_that_reads_a_subagents_result_asks_no_gate(cli, paths, server, tmp_path):
    use_model(paths, server)
    server.routes["model"] = Delegating(says("Helped."))
    log = tmp_path / "asked"
    gates = "--until", f"echo until >> {log}; false", "--when", f"echo when >> {log}"
    cli.ok("cron", "add", "job", "--manual", "--message", "Delegate.", *gates)
    cli.ok("cron", "run", "job", "--wait")
    assert (log.read_text().split(), "Reported." in inbox_texts(cli)) == (["until", "when"], True)


def add_chore(cli, project, check):
    cli.ok("cron", "add", "chore", "--manual", "--message", "Delegate.", "--project", project, "--branch", "work")
    cli.ok("cron", "edit", "chore", "--verify", check, "--verify-attempts", 0)


@needs_sandbox
def test_a_subagents_half_done_work_is_neither_checked_nor_committed(cli, paths, server, tmp_path):
    project, branches = make_repo(tmp_path / "project"), []

    def finish(request):
        branches.append(git(project, "branch", "--list", "work"))
        request.call_tool("exec", command="mv half.txt whole.txt")

    use_model(paths, server)
    server.routes["model"] = Delegating(calls("write", path="half.txt", content="x"), finish)
    add_chore(cli, project, "test -e whole.txt")
    run = cli.ok("cron", "run", "chore", "--wait").json["run"]
    (helper,) = cli.ok("tasks", "list", "--runtime", "subagent", "--json").json["tasks"]
    assert (helper["status"], branches) == ("succeeded", [""])
    assert git(project, "diff", "--name-only", "main", run["commit"]) == "whole.txt"


@needs_sandbox
def test_a_slow_subagents_file_is_checked_and_committed(cli, paths, server, tmp_path):
    project = make_repo(tmp_path / "project")

    def write_late(request):
        """Not before its requester has replied, so that a check which did not wait for it would be under way."""
        server.wait("model", 3)
        request.call_tool("exec", command="sleep 0.5; echo x > late.txt")

    use_model(paths, server)
    server.routes["model"] = Delegating(write_late)
    add_chore(cli, project, "test -e late.txt && touch litter")
    run = cli.ok("cron", "run", "chore", "--wait").json["run"]
    assert (run["check"]["passed"], git(project, "diff", "--name-only", "main", "work")) == (True, "late.txt")
