"""One corrupt row, in any table, stops no loop and no command."""

import pytest

from openclaw_cli.core.jobs import AgentTurn, Delivery, OnExitSchedule
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.health import audit
from openclaw_cli.features.heartbeat import events
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger import turns
from openclaw_cli.ledger.tables import sessions as stored_sessions
from openclaw_cli.store import switches
from tests.support.flows import start_flow, step
from tests.support.outbox import Post
from tests.support.runs import make_spec
from tests.support.world import OK, World

NOT_JSON, NOT_TEXT = "'{\"cut'", "CAST(x'7bff' AS TEXT)"


def spoil(world, table, column, value=NOT_JSON):
    world.write(
        lambda tx: tx.execute(f"UPDATE {table} SET {column} = {value} WHERE rowid = (SELECT min(rowid) FROM {table})")
    )


@pytest.mark.parametrize(
    ("table", "column", "value"),
    [
        ("tasks", "spec", NOT_JSON),
        ("tasks", "label", NOT_TEXT),
        ("history", "entry", NOT_JSON),
        ("history", "entry", "'[]'"),
        ("deliveries", "target", NOT_JSON),
        ("deliveries", "body", NOT_JSON),
        ("deliveries", "text", NOT_TEXT),
        ("events", "text", NOT_TEXT),
        ("patrols", "state", NOT_JSON),
        ("patrol_history", "entry", NOT_JSON),
        ("flows", "plan", NOT_JSON),
        ("messages", "message", NOT_JSON),
    ],
)
def test_other_work_goes_on(paths, cli, server, table, column, value):
    world = Post(paths)
    job = world.job(name="hooked", delivery=Delivery("webhook", to=f"{server.url}/hook"))
    first = world.result(job, Outcome("succeeded", "first"))
    start_flow(world, step("one", approval=True))
    world.write(events.add, "main", None, "Deployed.", wake=True, now=world.now)
    world.write(patrols.change, "main", counted_from=world.now)
    world.write(patrols.record, patrols.PatrolEntry(world.now, "main", "ok", 0))
    turn = make_spec(AgentTurn("Hi"), session_key="agent:main:main")
    session = world.write(turns.open_session, turn, world.now)
    world.write(stored_sessions.append, session.key, [Message("user", "Hi")])
    world.ask(job)
    spoil(world, table, column, value)

    cli("tasks", "retry", first.id)
    readers = ("status", "tasks audit", "tasks list", f"tasks show {first.id}", "tasks flow list", "cron list")
    readers += ("cron runs hooked", "cron why hooked", "cron show hooked", "deliveries list", "heartbeat history")
    for command in (*readers, "sessions show main", "gateway run --once", "tasks maintenance --apply"):
        assert "The store" not in cli(*command.split()).err, command

    assert {task.status for task in world.tasks()} == {"succeeded"}
    assert world.statuses()[-1] == "delivered"
    assert not world.read(patrols.events, "main")


@pytest.mark.parametrize("column", ["target", "body"])
def test_a_message_that_cannot_be_read_fails_with_its_text(paths, server, column):
    world = Post(paths)
    world.result(world.job(delivery=Delivery("webhook", to=f"{server.url}/hook")), Outcome("succeeded", "the news"))
    spoil(world, "deliveries", column)
    world.deliver()
    (alert,) = world.inbox()
    assert world.statuses() == ["failed"]
    assert "corrupt" in alert.text
    assert "the news" in alert.text


def test_a_history_entry_does_not_set_its_job_aside(paths):
    world = World(paths)
    job = world.add("every 1m")
    world.run(60_000)
    spoil(world, "history", "entry")
    assert len(world.run(180_000)) == 1
    assert world.story(job) == ["error", ("missed", 2), "ok"]
    assert "corrupt" in world.read(history.entries, job.id)[-1].error


def test_an_on_exit_job_shows_in_the_audit(paths):
    world = World(paths)
    world.add(OnExitSchedule("true"))
    spoil(world, "jobs", "definition")
    assert [each.code for each in world.read(audit.audit, world.settings, world.now)] == ["job_corrupt"]


def test_a_task_that_cannot_start_holds_up_no_other(paths):
    world = World(paths)
    for job in (world.add("every 1m", AgentTurn("Hi"), name="bad"), world.add("every 1m", name="good")):
        world.write(claim.request_run, world.settings, world.stored(job), world.now)
    spoil(world, "tasks", "spec", "json_set(spec, '$.sessionKey', 'no key')")
    assert [task.label for task in world.start()] == ["good"]
    assert [task.status for task in world.tasks()] == ["failed", "running"]


def test_the_last_chat_is_forgotten(paths):
    world = World(paths)
    job = world.add("every 1m", delivery=Delivery("announce", "last", follow_last=True))
    world.write(switches.put, "owner-chat:main", "{")
    world.run(60_000, OK)
    assert world.story(job) == ["ok"]
