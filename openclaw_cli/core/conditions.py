"""What is known of a trouble: a diagnosis, and a condition, which is a diagnosis that is tracked while it lasts."""

from typing import Any, Literal

import msgspec

from openclaw_cli.core.phrases import Words, lines
from openclaw_cli.core.record import Record, present
from openclaw_cli.core.remedies import FrontEnd, Remedy, advice_words, command_for

Severity = Literal["warn", "error"]
Verdict = Literal["ok", "info", Severity]
Kind = Literal["task", "task_flow", "job", "delivery", "gateway", "heartbeat", "hook", "approval", "chat"]
# OpenClaw's codes come first. Scripts expect every one of these in the audit's summary.
TaskCode = Literal[
    "stale_queued", "stale_running", "lost", "delivery_failed", "missing_cleanup", "inconsistent_timestamps",
    "zombie", "gateway_down", "job_overdue", "job_corrupt", "delivery_unknown", "delivery_delayed",
    "heartbeat_starved", "hook_failed", "queue_unserved", "delivery_late", "clock_skew", "gateway_stalled",
    "heartbeat_late", "event_late", "hook_late", "config_broken", "ping_failing", "inbound_down", "run_late",
    "listen_failing", "message_unanswered", "store_unwritable",
]  # fmt: skip
FlowCode = Literal[
    "restore_failed", "stale_running", "stale_waiting", "stale_blocked", "cancel_stuck", "missing_linked_tasks",
    "blocked_task_missing", "inconsistent_timestamps",
]  # fmt: skip
# How runs ended, and what waits for a decision. Nothing is stuck or lost, so the audit leaves these out.
OutcomeCode = Literal[
    "job_failing",
    "job_paused",
    "run_warning",
    "heartbeat_failing",
    "approval_waiting",
    "trigger_broken",
    "events_dropped",
    "sender_not_set",
    "budget_spent",
    "runs_missed",
    "job_stale",
    "cron_off",
]
Code = Literal[TaskCode, FlowCode, OutcomeCode]

# When a person is told. What a gateway may be about to mend, as after a sleep or a restart, has to last a while first.
# What may mend itself, as a network does, has to stay for much longer.
Tell = Literal["at-once", "if-it-lasts", "if-it-stays", "never"]

# Of each code. It keeps the list quick when something has gone wrong on a large scale.
MOST = 1_000


class Subject(Record, frozen=True):
    """What a notice is about."""

    job_id: str | None = None
    job_name: str | None = None
    task_id: str | None = None
    agent_id: str | None = None
    project: str | None = None
    approval_id: str | None = None  # the inbox item that a chat offers buttons for
    is_urgent: bool = False


class Diagnosis(msgspec.Struct, frozen=True):
    """One line of `health`, `doctor` or `cron why`."""

    topic: str
    severity: Verdict
    detail: Words  # the evidence
    remedy: Remedy | None = None
    advice: Words = ""  # leads up to the remedy's command, or stands alone
    code: Code | None = None  # set when it tells of a condition

    def what_to_do(self, front_end: FrontEnd = "terminal") -> Words:
        return advice_words(self.advice, self.remedy, front_end)

    def text(self, front_end: FrontEnd = "terminal") -> Words:
        return lines(self.detail, self.what_to_do(front_end))

    def as_json(self) -> dict[str, Any]:
        remedy = str(self.what_to_do()) or None
        return present(topic=self.topic, severity=self.severity, text=str(self.detail), remedy=remedy, code=self.code)


class Condition(Diagnosis, frozen=True, kw_only=True):
    """Something that is owed and has not happened, since when, and what mends it."""

    topic: Kind
    severity: Severity
    code: Code
    title: Words
    detail: Words
    remedy: Remedy
    since: int
    tell: Tell = "at-once"
    # Conditions with one key are one incident: it opens with the first of them, and ends with the last.
    key: str = ""
    cause: str = ""  # what tells one way of being wrong from another, under one key
    name: str = ""  # who is affected, for the list of an incident that several share
    provider: str | None = None  # whose fault it is, which makes it part of that provider's incident
    seen_at: int | None = None  # when it last happened, if it is known only by what it left behind
    is_loss: bool = False  # it has cost work that nothing makes up for, so it is told even if it ends first
    status: str | None = None
    task_id: str | None = None
    job_id: str | None = None
    flow_id: str | None = None
    delivery_id: str | None = None
    agent_id: str | None = None
    inbox_id: str | None = None

    @property
    def fix(self) -> str:
        """The command that mends it at a terminal."""
        return command_for(self.remedy)

    @property
    def member(self) -> str:
        """Its place among those that share its incident. Each lost message has its own, so that each is named."""
        lost_message = self.delivery_id if self.is_loss else None
        return lost_message or self.job_id or self.agent_id or ""

    @property
    def alert_key(self) -> str:
        return self.key or f"{self.code}|{self.flow_id or self.job_id or self.task_id or self.agent_id or ''}"
