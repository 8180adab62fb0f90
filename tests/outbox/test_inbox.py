import pytest

from openclaw_cli.core.actions import SendMessage
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Delivery
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.triage import inbox
from openclaw_cli.features.triage.decisions import decide as decide_item
from openclaw_cli.ledger import actions
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables import inbox as stored
from tests.support.runs import make_spec
from tests.support.world import World

TELEGRAM = {"channels": {"telegram": {"botToken": "1:stand-in"}}}


def draft(world):
    world.write(actions.act, world.settings, make_spec(AgentTurn("Go.")), SendMessage("Hi", "telegram", "7"), world.now)
    return world.inbox()[0]


def decide(world, item, approved):
    world.write(decide_item, world.settings, world.read(stored.get, item.id), approved=approved, now=world.now)


@pytest.mark.parametrize(("approved", "sent"), [(True, ["Hi"]), (False, [])])
def test_a_draft_is_decided_once(paths, approved, sent):
    world = World(paths, TELEGRAM)
    item = draft(world)
    with pytest.raises(UserError, match="waits for a decision"):
        world.write(inbox.archive, inbox.Choice([item.id], None, None, None, False), world.now)
    decide(world, item, approved)
    with pytest.raises(UserError, match="is already"):
        decide(world, item, True)
    assert [each.text for each in world.read(deliveries.listed, None, None, None)] == sent


def test_a_draft_whose_channel_is_gone_keeps_waiting(paths):
    item = draft(World(paths, TELEGRAM))
    world = World(paths)
    with pytest.raises(UserError, match="still waits"):
        decide(world, item, True)
    assert [each.awaits_decision for each in world.inbox()] == [True]


def test_a_run_with_nothing_to_report_archives_itself_and_a_pin_brings_it_back(paths):
    world = World(paths)
    world.add("every 1h", AgentTurn("Look."), delivery=Delivery("announce", "last"))
    world.run(3_600_000, Outcome("succeeded", "NO_REPLY"))
    assert world.inbox() == []
    (item,) = world.read(stored.listed, archived_too=True)
    world.write(inbox.pin, inbox.Choice([item.id], None, None, None, False))
    assert [each.id for each in world.inbox()] == [item.id]
