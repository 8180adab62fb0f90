"""The inbox of format 2, in which each kind of approval had a column of its own."""

import contextlib
import json
import sqlite3

import msgspec
import pytest

from openclaw_cli.core.approvals import Asker, MakeCall, PushCommit, RunStep, SaveJob, SendDraft
from openclaw_cli.core.chores import Push
from openclaw_cli.core.jobs import Command, Job, ManualSchedule
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.targets import Target
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.store.migrations import MIGRATIONS
from tests.support.world import World

CHAT = Target("telegram", "7")
CALL = McpCall("mail", "send", {"to": ["张三"], "draft": False, "size": 1.5, "cc": None})
PUSH = Push("/repo", "series", "origin", "https://example.com/r", "fix", "c0ffee", None, "Fix", "Body", "f1")
JOB = Job("j", "backup", True, 1, 1, ManualSchedule(), "isolated", "now", Command(("true",)))


def encoded(value):
    return json.dumps(msgspec.to_builtins(value))


def held(payload, **spec):
    spec |= {"id": "t", "label": "x", "trigger": "cron", "agentId": "main", "payload": payload}
    return encoded({"spec": spec, "reply": {"targets": [CHAT]}})


def upgraded(paths, config=None, **columns):
    row = {"id": "i", "kind": "approval", "title": "Title", "text": "Text", "created_at": 1, "read": 0, "pinned": 0}
    row |= columns
    paths.database.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(paths.database)) as connection:
        connection.executescript(f"{MIGRATIONS[0].read_text()} {MIGRATIONS[1].read_text()} PRAGMA user_version = 2;")
        connection.execute(f"INSERT INTO inbox ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        connection.commit()
    return World(paths, config)


@pytest.mark.parametrize(
    ("columns", "action"),
    [
        ({"target": encoded(CHAT)}, SendDraft(CHAT)),
        ({"flow_id": "f", "step_id": "12"}, RunStep("12")),
        ({"call": held(CALL)}, MakeCall(CALL, Asker("cron", (CHAT,)))),
        ({"call": held(CALL, sandbox="read-only", cause="h")}, MakeCall(CALL, Asker("cron", (CHAT,), "h"), True)),
        ({"call": held(PUSH, project="/repo")}, PushCommit(PUSH, Asker("cron", (CHAT,)))),
        ({"proposal": encoded({"job": JOB})}, SaveJob(JOB)),
        ({"proposal": encoded({"job": JOB, "old": JOB})}, SaveJob(JOB, JOB)),
        ({"kind": "result", "flow_id": "f"}, None),
    ],
)
def test_each_kind_of_approval_becomes_its_action(paths, columns, action):
    (item,) = upgraded(paths, **columns).inbox()
    assert (item.action, item.flow_id, item.unsent) == (action, columns.get("flow_id"), None)


@pytest.mark.parametrize("column", ["target", "call", "proposal"])
def test_a_damaged_value_is_kept_and_the_store_opens(paths, column):
    (item,) = upgraded(paths, **{column: "{oops"}).inbox()
    assert (item.action_json, item.action, item.awaits_decision) == ("{oops", None, True)


def test_an_alert_that_had_not_gone_out_still_does(paths):
    config = {"channels": {"defaultTarget": "telegram:1", "telegram": {"botToken": "1:stand-in"}}}
    world = upgraded(paths, config, kind="alert", unsent=1)
    world.announce()
    world.announce()
    assert [each.text for each in world.read(deliveries.listed, None, None, None)] == ["Title\nText"]
