"""Asking for approval: what counts as a repeat, and how many may wait."""

import pytest
from msgspec.structs import replace

from openclaw_cli.core.actions import ProposeChanges, SendMessage
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.heartbeat import events
from openclaw_cli.features.triage import inbox as triage
from openclaw_cli.ledger import actions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import approvals
from openclaw_cli.outbox.tables import deliveries, inbox
from tests.support.world import World

CONFIG = {
    "channels": {"defaultTarget": "telegram:1", "telegram": {"botToken": "1:stand-in"}},
    "mcp": {"servers": {"cal": {"command": "true"}}},
}


@pytest.fixture
def world(paths):
    return World(paths, CONFIG)


def a_run(trigger="cron", job_id=None):
    return RunSpec(new_id(), "chase", trigger, "main", AgentTurn("Go."), job_id, grants=Grants(mcp=("cal",)))


def act(world, run, action):
    return world.write(actions.act, world.settings, run, action, world.now)


def decide_all(world, approved):
    world.write(triage.decide_all, world.settings, triage.Choice(None, None, None, None, True), approved, world.now)


def sent(world, chat):
    return [each.text for each in world.read(deliveries.listed, None, None, None) if each.to.to == chat]


def test_a_draft_that_every_run_makes_waits_once_and_is_sent_once(world):
    draft = SendMessage("Invoice 17 is overdue.", "telegram", "7")
    said = [act(world, a_run(job_id=job), draft) for job in ("a", "a", "b")]
    assert ["already waits" in each for each in said] == [False, True, True]
    decide_all(world, True)
    assert sent(world, "7") == [draft.text]
    assert "already waits" not in act(world, a_run(job_id="a"), draft)


def test_another_text_or_recipient_is_another_draft(world):
    for text, to in (("One", "7"), ("Two", "7"), ("One", "8")):
        act(world, a_run(), SendMessage(text, "telegram", to))
    assert world.read(inbox.approvals_waiting) == 3


def test_patrols_ask_about_a_tool_once_until_that_is_decided(world):
    for start in ("09:00", "09:30", "10:00"):
        said = act(world, a_run("heartbeat"), McpCall("cal", "events", {"start": start}))
        world.announce()
    assert len(sent(world, "1")) == world.read(inbox.approvals_waiting) == 1
    assert "earlier patrol" in said
    decide_all(world, False)
    act(world, a_run("heartbeat"), McpCall("cal", "events", {"start": "10:30"}))
    assert world.read(inbox.approvals_waiting) == 1


@pytest.mark.parametrize(("may_be_owners", "waiting"), [(False, 2), (True, 3)])
def test_patrols_ask_about_a_file_once_unless_the_edit_may_be_the_owners(world, may_be_owners, waiting):
    for name, note in (("USER.md", "One"), ("MEMORY.md", "Two"), ("MEMORY.md", "Three")):
        said = act(world, a_run("heartbeat"), ProposeChanges((FileChange(name, "", note),), note, may_be_owners))
    assert (world.read(inbox.approvals_waiting), "earlier patrol" in said) == (waiting, not may_be_owners)


def test_calls_that_are_each_meant_all_wait(world):
    patrol = a_run("heartbeat")
    asked = [(patrol, "events"), (patrol, "events"), (a_run("heartbeat"), "add")]
    asked += [(a_run(job_id="a"), "events"), (a_run(job_id="a"), "events")]
    for number, (run, tool) in enumerate(asked):
        act(world, run, McpCall("cal", tool, {"n": number}))
    world.write(events.add, "main", None, "Look up Friday.", wake=True, now=world.now)
    act(world, a_run("heartbeat"), McpCall("cal", "events", {"day": "Friday"}))
    assert world.read(inbox.approvals_waiting) == 6


@pytest.mark.parametrize(
    "numbered", [lambda n: SendMessage(f"No. {n}", "telegram", "7"), lambda n: McpCall("cal", "add", {"n": n})]
)
def test_one_jobs_ceiling_leaves_room_for_another_job(world, monkeypatch, numbered):
    monkeypatch.setattr(approvals, "MOST_WAITING", 2)
    for number in (1, 2, 2):
        act(world, a_run(job_id="a"), numbered(number))
    with pytest.raises(Refused, match=r"2 \w+ already wait"):
        act(world, a_run(job_id="a"), numbered(3))
    act(world, a_run(job_id="b"), numbered(3))
    assert world.read(inbox.approvals_waiting) == 3


def test_an_approved_call_gets_only_its_own_server_and_no_job(world):
    asker = replace(a_run(job_id="a"), grants=Grants(mcp=("cal", "mail"), sandbox="read-only"), hook_chain="h")
    act(world, asker, call := McpCall("cal", "add", {}))
    decide_all(world, True)
    (task,) = world.tasks()
    spec = world.read(tasks.spec_of, task.id)
    assert (spec.payload, spec.job_id, spec.hook_chain) == (call, None, "h")
    assert (spec.rights.mcp, spec.rights.sandbox) == (("cal",), "read-only")


def test_a_damaged_approval_can_only_be_rejected(world):
    act(world, a_run(), SendMessage("Hi", "telegram", "7"))
    world.write(inbox.update, world.inbox()[0].id, action="{")
    with pytest.raises(UserError, match="is damaged"):
        decide_all(world, True)
    decide_all(world, False)
    assert (world.inbox(), sent(world, "7")) == ([], [])
