"""Jobs that fail for what the machine lacks: a disk with room, a network or a sandbox."""

import asyncio
import errno
import os
import socket

import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, Delivery, EverySchedule
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.features.flows.control import start_flow
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.host.process import locks
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.host.sandbox import confine, outside_agents
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import incidents
from openclaw_cli.runner.agent.verdict import ToolTally, judge
from openclaw_cli.runner.command import conclude
from openclaw_cli.runner.reader import child
from openclaw_cli.runner.reader.wire import Address, Question
from openclaw_cli.runner.run import outcome_of
from tests.support.days import TURN, Days, unanswered
from tests.support.world import FAILED

QUIET = Outcome("succeeded")


def saying(stderr):
    return conclude(ProcessResult(1, "", stderr), Command(("true",)), str)


FULL = saying("cp: error writing 'a': No space left on device")
OFFLINE = saying("curl: (6) Could not resolve host: example.com")


@pytest.fixture
def days(paths, owner):
    lock = locks.hold_gateway_lock(paths)
    yield Days(paths, owner.id)
    os.close(lock)


@pytest.mark.parametrize(
    ("stderr", "lack"),
    [
        ("tar: a: Cannot write: No space left on device\ntar: Error is not recoverable: exiting now\n", "disk"),
        ("ssh: Could not resolve hostname a: Temporary failure in name resolution", "network"),
        ("cp: 写入 'a' 时出错: 设备上没有空间", "disk"),
        ("wget: 无法解析主机地址 “a”", "network"),
        ("ssh: connect to host a port 22: 網路停擺", "network"),
        ("Could not resolve host; trying a mirror\nFetched.\nUnpacked.\nThe checksum is wrong.", None),
        ("curl: (7) Failed to connect to a port 80: Connection refused", None),
    ],
)
def test_the_end_of_stderr_tells_what_is_lacking(stderr, lack):
    assert saying(stderr).lack == lack


def test_the_systems_own_words_are_known(days):
    codes = (errno.ENOSPC, errno.EDQUOT, errno.ENETUNREACH, errno.EACCES)
    errors = [OSError(code, os.strerror(code), "No space left on device.txt") for code in codes]
    assert [outcome_of(each, None).lack for each in errors] == ["disk", "disk", "network", None]
    assert lack_in("") is None


def test_a_page_whose_host_cannot_be_looked_up_lacks_a_network(monkeypatch):
    async def offline(*_, **__):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(asyncio.BaseEventLoop, "getaddrinfo", offline)
    page = Address("http://localhost:9/", Rights(), named_by_owner=True)
    assert child.answer(Question(page, None, [], 100)).lack == "network"


def test_a_run_and_a_turn_that_are_refused_for_want_of_a_sandbox_say_so(days, monkeypatch):
    monkeypatch.setattr(confine, "sandbox_problem", lambda _: UserError("There is none."))
    with pytest.raises(UserError) as caught:
        outside_agents.require_confinement("coder", Rights())
    tools = ToolTally()
    tools.refused("exec", "There is none.", lack="sandbox")
    turn = judge(Outcome("succeeded", "NO_REPLY"), tools, RunSpec("id", "job", "cron", "main", TURN), None)
    assert (outcome_of(caught.value, None).lack, turn.lack) == ("sandbox", "sandbox")


@pytest.mark.parametrize(
    ("outcome", "title"),
    [(FULL, "Disk full"), (OFFLINE, "No network"), (Outcome("failed", error="None.", lack="sandbox"), "No sandbox")],
)
def test_twenty_jobs_that_lack_one_thing_for_seven_hours_are_two_messages(days, outcome, title):
    for number in range(20):
        chat = Delivery("announce", "telegram", str(100 + number))
        days.add(EverySchedule(HOUR, days.now + 3 * number * MINUTE), name=f"job{number}", delivery=chat)
    days.live(7 * HOUR, outcome, step_ms=10 * MINUTE)
    days.live(2 * HOUR, QUIET, step_ms=10 * MINUTE)
    alerts = [each for each in days.phone if each.kind == "alert"]
    assert [(each.to.to, each.title) for each in alerts] == [("1", title), ("1", f"Cleared: {title}")]
    assert outcome.error in alerts[0].text and "and 8 more" in alerts[1].text


@pytest.mark.parametrize(
    ("outcome", "title"),
    [
        (FULL, "Disk full"),
        (Outcome("failed", error="Cannot look up a.", reason="source", lack="network"), "No network"),
        (Outcome("failed", error="None.", reason="setup", lack="sandbox"), "No sandbox"),
        (conclude(ProcessResult(1, "db1: No space left on device", ""), Command(("true",)), str), "Failing: report"),
    ],
)
def test_a_flow_lacks_what_its_step_did_even_when_another_step_ends_last(days, outcome, title):
    days.add("every 1d", name="report")
    (run,) = days.tick(DAY)
    flow = FlowDefinition("report", (Step("work", TURN), Step("tidy", TURN, when="always")))
    days.write(start_flow, days.settings, flow, days.read(tasks.spec_of, run.id), days.now, run)
    days.live(3 * MINUTE, lambda task: outcome if task.step_id == "work" else QUIET)
    assert days.titles() == [title]


def test_four_minutes_without_a_network_are_not_told_even_to_a_chat_that_works(days):
    days.add("every 1m")
    days.live(4 * MINUTE, OFFLINE)
    days.live(20 * MINUTE, QUIET)
    assert days.titles() == []


def test_a_jobs_own_failure_is_not_hidden_behind_a_full_disk(days):
    days.add("every 1h")
    days.live(2 * HOUR, FULL, step_ms=10 * MINUTE)
    days.live(HOUR, FAILED, step_ms=10 * MINUTE)
    assert sorted(days.titles()) == ["Cleared: Disk full", "Disk full", "Failing: job"]


def test_a_full_disk_does_not_show_that_a_provider_answers_again(days):
    days.add("every 1h", TURN)
    days.live(2 * HOUR, unanswered("auth"), step_ms=10 * MINUTE)
    days.live(2 * HOUR, FULL, step_ms=10 * MINUTE)
    assert days.titles() == ["Key refused: mock", "Disk full"]


def test_a_mistyped_host_does_not_hide_a_job_that_failed_once_meanwhile(days):
    days.add("every 1h", name="typo")
    days.live(3 * HOUR, OFFLINE, step_ms=HOUR)
    days.add("every 1h", name="other")
    days.live(HOUR, OFFLINE, step_ms=HOUR)
    days.live(DAY, lambda task: OFFLINE if task.label == "typo" else QUIET, step_ms=HOUR)
    affected = [each.text.splitlines()[2] for each in days.phone]
    assert affected == ["Affected so far: typo", "Affected so far: typo, other"]


def test_a_one_shot_does_not_keep_the_incident_open_for_ever(days):
    days.add("in 1h")
    days.live(3 * DAY, FULL, step_ms=HOUR)
    assert (days.titles(), days.read(incidents.listed)) == (["Disk full"], [])
