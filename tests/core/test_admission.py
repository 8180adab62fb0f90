from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.runs import Input, Stages
from openclaw_cli.core.tasks import Task, admit
from tests.support.runs import make_spec


def task(name, root, **fields):
    return Task(name, "cli", "queued", "run", name, "main", name, root, 0, **fields)


def test_a_worktree_is_shared_within_a_request_and_with_nobody_else():
    running = task("subagent", "first", worktree="app")
    queued = [task("next", "second", worktree="app"), task("step", "first", worktree="app"), task("free", "third")]
    assert [each.id for each in admit(queued, [running], 9, ())] == ["step", "free"]
    assert [each.id for each in admit(queued, [], 9, ())] == ["next", "free"]


def test_a_session_has_one_turn_even_within_a_request():
    queued = [task(name, "first", session_key=key) for name, key in (("a", "x"), ("b", "x"), ("c", "leased"))]
    assert [each.id for each in admit(queued, [], 9, ["leased"])] == ["a"]


def test_a_child_gets_rights_and_place_and_nothing_else():
    parent = make_spec(
        AgentTurn("Go."), sandbox="read-only", project="/app", worktree="app-1", group="family", session_key="s",
        data="x", gate="passed", when="true", verify="make", branch="fix",
    )  # fmt: skip
    child = parent.child("child", "child", "flow", Command(("true",)))
    assert (child.grants, child.place, child.audience) == (parent.grants, parent.place, parent.audience)
    assert (child.input, child.stages, child.session_key) == (Input(), Stages(), None)
