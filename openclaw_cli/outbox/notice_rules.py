"""When the owner is told, and how often. Every such rule is here, and `notices.py` carries them out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from openclaw_cli.config.schema import FailureAlerts
from openclaw_cli.core.conditions import MOST, Code, Condition
from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.jobs import ALERT_AFTER, FailureAlert
from openclaw_cli.core.notices import Cause
from openclaw_cli.outbox.tables.alerts import OpenAlert, Rate
from openclaw_cli.outbox.tables.deliveries import DeliveryKind

# How each cause is told


class Rule(NamedTuple):
    kind: DeliveryKind = "alert"  # an alert goes ahead of a destination's queue, and stands out in the inbox
    is_filed: bool = True  # it gets an inbox item even if it is sent
    is_sent: bool = True
    is_answer: bool = False  # a person waits for it in a chat
    best_effort: bool = False
    each_to_webhook: bool = False  # a program counts on one body for each, so a webhook's are never summarized


_ALERT = Rule()
_ONLY_SENT = Rule(is_filed=False)
_ONLY_FILED = Rule(is_sent=False)
_NOTE = Rule("notice", is_sent=False)

_RULES: dict[Cause, Rule] = {
    "job_failing": Rule(each_to_webhook=True),
    "job_recovered": Rule(each_to_webhook=True),
    # The inbox has the approval itself, or the undelivered message with its whole text.
    "approval_waiting": _ONLY_SENT,
    "approval_offered": _ONLY_SENT,
    "delivery_failed": _ONLY_SENT,
    "delivery_unknown": _ONLY_SENT,
    "message_undelivered": _ONLY_FILED,
    "failed_on_input": _ONLY_FILED,  # the job's failure alert has just gone out
    "alerts_held": _ONLY_SENT,
    "patrol_finding": _ONLY_SENT,
    "task_failed": _ONLY_SENT,
    "task_changed": Rule("notice", is_filed=False),
    "approval_listed": Rule("notice", is_filed=False),
    "turn_unanswered": Rule("result", is_filed=False, is_answer=True),
    # It is no answer itself, so losing it leads to no other.
    "answer_lost": Rule("doubt", is_filed=False, best_effort=True),
    "job_completed": _NOTE,
    "job_changed": _NOTE,
    "notes_not_saved": _NOTE,
    "event_unread": _NOTE,
}


def rule_for(cause: Cause) -> Rule:
    return _RULES.get(cause, _ALERT)


# How many alerts a target gets. The rest become one summary at the window's end.

MOST_IN_WINDOW = 10
WINDOW_MS = 10 * MINUTE


def has_room(rate: Rate) -> bool:
    return rate.sent < MOST_IN_WINDOW


def window_has_ended(rate: Rate, now: int) -> bool:
    return not rate.since <= now < rate.since + WINDOW_MS


# A condition is told once when it opens, and once when it clears.

SETTLE_MS = 30_000
# These end by a person's decision, by pruning or with an answer, which is no news.
_ENDS_QUIETLY: tuple[Code, ...] = ("approval_waiting", "lost", "message_unanswered")


class Changes(NamedTuple):
    """How the conditions differ from what people have been told."""

    seen: list[Condition]  # for the first time, and told only if they last
    opened: list[Condition]
    cleared: list[OpenAlert]


def changes(found: Sequence[Condition], alerts: Sequence[OpenAlert], now: int, *, last: bool) -> Changes:
    """`last` is for a process that is about to end, and so cannot wait for a condition to settle."""
    known = {each.key: each for each in alerts}
    first_of_key: dict[str, Condition] = {}
    for condition in found:
        if condition.tell != "never":
            first_of_key.setdefault(condition.alert_key, condition)
    seen, opened = [], []
    for key, condition in first_of_key.items():
        alert = known.get(key)
        if alert and alert.told_at is not None:
            continue
        if condition.tell == "at-once" or _has_lasted(condition, alert, now, last):
            opened.append(condition)
        elif not alert:
            seen.append(condition)
    return Changes(seen, opened, _cleared(found, alerts))


def _has_lasted(condition: Condition, alert: OpenAlert | None, now: int, last: bool) -> bool:
    # A single pass has tried all that waits, but for the slots that came after it began.
    if last and condition.code != "job_overdue":
        return True
    return alert is not None and not 0 <= now - alert.seen_at < SETTLE_MS


def _cleared(found: Sequence[Condition], alerts: Sequence[OpenAlert]) -> list[OpenAlert]:
    # What is missing from a list that was cut short may still hold.
    cut_short = {code for code, count in Counter(each.code for each in found).items() if count >= MOST}
    holding = {each.alert_key for each in found}
    return [each for each in alerts if each.key not in holding and each.code not in cut_short]


def end_is_news(alert: OpenAlert) -> bool:
    return alert.told_at is not None and alert.code not in _ENDS_QUIETLY


# A job's failures are told by its own threshold and cooldown.

# How often one cause is told, unless someone has chosen the cooldown and so asked for an alert after each.
MOST_REPEATS = 5


class FailureRule(NamedTuple):
    after: int
    cooldown_ms: int
    include_skipped: bool
    repeats_without_end: bool

    def is_due(self, times: int, last_alert_at: int | None, now: int, *, job_has_ended: bool) -> bool:
        """A job that will not run again can neither reach its threshold nor outlast its cooldown."""
        is_cooling = last_alert_at is not None and 0 <= now - last_alert_at < self.cooldown_ms
        return job_has_ended or (times >= self.after and not is_cooling)

    def reminders_left(self, times_told: int) -> int | None:
        """For one cause, this one included. None when there is no limit."""
        return None if self.repeats_without_end else MOST_REPEATS - times_told


def failure_rule(own: FailureAlert | bool | None, usual: FailureAlerts) -> FailureRule | None:
    """The job's own setting over the config's. None when its failures are not to be told."""
    if own is False or (own is None and not usual.enabled):
        return None
    rule = FailureRule(usual.after or 1, usual.cooldown_ms, False, usual.cooldown_ms != FailureAlerts().cooldown_ms)
    if own is None:
        return rule
    chosen = own if isinstance(own, FailureAlert) else FailureAlert()
    rule = rule._replace(after=chosen.after or ALERT_AFTER, include_skipped=bool(chosen.include_skipped))
    if chosen.cooldown_ms is None:
        return rule
    return rule._replace(cooldown_ms=chosen.cooldown_ms, repeats_without_end=True)
