"""What release 0.2.0 had told is not told again, and its end still is."""

import contextlib
import json
import sqlite3

import msgspec

from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.jobs import Command, Job, ManualSchedule
from openclaw_cli.core.times import from_iso
from openclaw_cli.outbox.tables import incidents
from openclaw_cli.store.migrations import MIGRATIONS
from tests.support.days import Days
from tests.support.world import FAILED, OK

JOB = Job("j", "backup", True, 1, 1, ManualSchedule(), "isolated", "now", Command(("true",)))
CHAT = '{"channel":"telegram","to":"1"}'
TOLD_AT = from_iso("2027-03-01T00:00:00Z") - HOUR


def upgraded(paths, owner, table, *rows):
    paths.database.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(paths.database)) as connection:
        connection.executescript(f"{MIGRATIONS[0].read_text()} {MIGRATIONS[1].read_text()} PRAGMA user_version = 2;")
        for row in rows:
            connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        connection.commit()
    return Days(paths, owner.id)


def alert(key, code, job_id=None):
    return {"key": key, "code": code, "title": "Broken", "job_id": job_id, "seen_at": 1, "told_at": 1, "target": CHAT}


def test_a_job_that_was_failing_is_told_of_only_when_it_recovers(paths, owner):
    state = {"alerted": True, "lastAlertAtMs": TOLD_AT, "consecutiveErrors": 1, "alertedCauses": ["0a1b2c3d"]}
    row = {"id": "j", "name": "backup", "enabled": 1, "watching": 0, "failing": 1, "state": json.dumps(state)}
    days = upgraded(paths, owner, "jobs", row | {"definition": msgspec.json.encode(JOB).decode()})
    for outcome in (FAILED, OK):
        days.request(JOB)
        days.live(HOUR, outcome, step_ms=HOUR)
    assert days.titles() == ["Recovered: backup"]


def test_the_end_of_a_condition_goes_where_its_start_went(paths, owner):
    days = upgraded(paths, owner, "alerts", alert("config_broken|", "config_broken"))
    days.look()
    assert [(each.to.to, each.title) for each in days.phone] == [("1", "Cleared: Broken")]


def test_the_lost_messages_of_a_destination_become_one_incident(paths, owner):
    rows = [alert(f"undelivered|telegram||2|{job or ''}", "delivery_failed", job) for job in ("a2", "b", None)]
    days = upgraded(paths, owner, "alerts", *rows)
    assert [each.key for each in days.read(incidents.listed)] == ["undelivered|telegram||2"]


def test_a_summary_that_was_owed_is_sent(paths, owner):
    days = upgraded(
        paths, owner, "alert_rates", {"target": CHAT, "since": 1, "sent": 10, "held": 2, "titles": "A\nB\n"}
    )
    days.look()
    assert [each.text for each in days.phone] == ["2 more alerts:\nA\nB\nSee: openclaw inbox list"]
