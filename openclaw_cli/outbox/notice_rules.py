"""When the owner is told, and how often.

Every such rule is here. `incidents.py` and `notices.py` carry them out.
"""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from openclaw_cli.config.schema import FailureAlerts
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Code, Condition, Tell
from openclaw_cli.core.durations import DAY, HOUR, MINUTE, SECOND
from openclaw_cli.core.jobs import ALERT_AFTER, FailureAlert
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.notices import Cause, Notice, Trouble
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import next_opening, within_hours
from openclaw_cli.outbox.tables.deliveries import DeliveryKind, Outgoing
from openclaw_cli.outbox.tables.held import Rate
from openclaw_cli.outbox.tables.incidents import Incident, Told

# How each cause is told


class Rule(NamedTuple):
    kind: DeliveryKind = "alert"  # an alert goes ahead of a destination's queue, and stands out in the inbox
    is_filed: bool = True  # it gets an inbox item even if it is sent
    is_sent: bool = True
    is_answer: bool = False  # a person waits for it in a chat
    best_effort: bool = False
    each_to_webhook: bool = False  # a program counts on one body for each, so a webhook's are never summarized
    has_buttons: bool = False  # or a command to decide it. It goes out by itself, and in quiet hours too


_ALERT = Rule()
_ONLY_SENT = Rule(is_filed=False)
_ONLY_FILED = Rule(is_sent=False)
_NOTE = Rule("notice", is_sent=False)

_RULES: dict[Cause, Rule] = {
    "job_failing": Rule(each_to_webhook=True),
    "job_recovered": Rule(each_to_webhook=True),
    # The inbox has the approval itself, or the undelivered message with its whole text.
    "approval_waiting": Rule(is_filed=False, has_buttons=True),
    "approval_offered": Rule(is_filed=False, has_buttons=True),
    "delivery_failed": _ONLY_SENT,
    "delivery_unknown": _ONLY_SENT,
    "message_undelivered": _ONLY_FILED,
    "failed_on_input": _ONLY_FILED,  # the job's incident counts these
    "last_slot_held_back": _ONLY_FILED,  # the budget's incident names these
    "alerts_held": _ONLY_SENT,
    "patrol_finding": _ONLY_SENT,
    "task_failed": _ONLY_SENT,
    "task_changed": Rule("notice", is_filed=False),
    "approval_listed": Rule("notice", is_filed=False),
    "turn_unanswered": Rule("result", is_filed=False, is_answer=True),
    # It is no answer itself, so losing it leads to no other.
    "answer_lost": Rule("doubt", is_filed=False, best_effort=True),
    "job_completed": _NOTE,
    "job_changed": Rule("notice"),
    "notes_not_saved": _NOTE,
    "event_unread": _NOTE,
}


def rule_for(cause: Cause) -> Rule:
    return _RULES.get(cause, _ALERT)


def _has_passed(span_ms: int, since: int, now: int) -> bool:
    """So it has if the clock has gone back, since nothing then says that the wait is short."""
    return not 0 <= now - since < span_ms


# When a chat gets a notice. Those that have to wait become one message.

MOST_IN_WINDOW = 10
WINDOW_MS = 10 * MINUTE
MOST_AT_ONCE = 3  # more that arise in one look are one message


def window_has_ended(rate: Rate, now: int) -> bool:
    return _has_passed(WINDOW_MS, rate.since, now)


def has_room(rate: Rate, notice: Notice) -> bool:
    """One that repeats a title waits, so that a noisy job leaves room for others. An incident has its own limits."""
    is_limited_already = notice.mark or rule_for(notice.cause).has_buttons
    is_repeat = not is_limited_already and one_line(str(notice.title)) in rate.titles.splitlines()
    return rate.sent < MOST_IN_WINDOW and not is_repeat


def quiet_until(settings: Settings, now: int) -> int | None:
    """When the owner's quiet hours end, if they are on."""
    hours, zone = settings.config.channels.quiet_hours, settings.zone_for(None)
    is_quiet = hours and within_hours(hours.start, hours.end, zone, now)
    return next_opening(hours.end, zone, now) if hours and is_quiet else None


def waits_for_quiet(notice: Notice, target: Target) -> bool:
    """Whether quiet hours hold it. What a job has the heartbeat say is a reminder, and a webhook does not sleep."""
    rule, about = rule_for(notice.cause), notice.subject
    is_reminder = notice.cause == "patrol_finding" and about.job_id
    is_exempt = is_reminder or about.is_urgent or rule.has_buttons or target.channel in ("webhook", "inbox")
    return rule.kind == "alert" and not is_exempt


def priority_of(settings: Settings, message: Outgoing, now: int) -> Literal["silent", "high"] | None:
    if message.is_urgent:
        return "high"
    return "silent" if not message.is_answer and quiet_until(settings, now) else None


# How long a trouble has to last before it is told

SETTLE_MS = 30 * SECOND  # for what a gateway mends, as after a restart, and for a shared cause to show who it affects
PATIENCE_MS = 10 * MINUTE  # for what mends itself, as a network does
SOON_MS = 15 * MINUTE  # a run within this time does the work of one that failed, and shows whether the trouble lasts
LONG_MS = 12 * HOUR  # a slot that is this far from the next is not made up for by it
MAKE_UP_MS = LONG_MS - HOUR  # a run that is made up for within this time, and before its next slot, is not lost

_WAITS: dict[Tell, int] = {"if-it-lasts": SETTLE_MS, "if-it-stays": PATIENCE_MS}


def trouble_of(condition: Condition, notice: Notice, now: int) -> Trouble:
    """A condition as a trouble. An error is seen anew at each look, and so is recalled daily. A warning is not."""
    is_passing = condition.tell == "if-it-stays"
    seen_at = condition.seen_at or (now if is_passing or condition.severity == "error" else condition.since)
    return Trouble(
        condition.alert_key, notice, seen_at, condition.cause, condition.member, condition.name,
        _WAITS.get(condition.tell, 0), is_passing, condition.is_loss,
    )  # fmt: skip


# How the keys of shared incidents start
OF_PROVIDER, OF_LACK = "provider|", "lack|"


def blamed_on(provider: str, trouble: Trouble, target: Target, *, can_wait: bool, is_owed: bool = False) -> Trouble:
    """A trouble as part of its provider's incident.

    An outage is left time to pass, if `can_wait` says that the work will be tried again soon. So is a refusal, which a
    top-up may end, if the run `is_owed` again; but that is then told without being seen a second time.
    """
    is_passing = can_wait and trouble.cause == "unavailable"
    shared = _shared(replace(trouble, provider=provider), OF_PROVIDER + provider, target, is_passing=is_passing)
    return replace(shared, wait_ms=PATIENCE_MS) if is_owed and trouble.cause != "unavailable" else shared


def for_want_of(lack: Lack, trouble: Trouble, target: Target, *, can_wait: bool) -> Trouble:
    """A trouble as part of the incident of what the machine lacks. Only a network is left time to come back."""
    is_passing = can_wait and lack == "network"
    return _shared(replace(trouble, cause=lack, lack=lack), OF_LACK + lack, target, is_passing=is_passing)


def _shared(trouble: Trouble, what: str, target: Target, *, is_passing: bool) -> Trouble:
    """Each target has an incident of its own."""
    return replace(
        trouble,
        key=f"{what}|{target.channel}|{target.account or ''}|{target.to}|{target.thread or ''}",
        wait_ms=PATIENCE_MS if is_passing else SETTLE_MS,
        is_passing=is_passing,
    )


def after_sleep(incident: Incident, woke_at: int) -> Incident:
    """The incident with its wait begun anew, if it may yet pass. A network comes back some time after a sleep."""
    trouble = incident.trouble
    may_pass = trouble.wait_ms == PATIENCE_MS and not incident.has_loss and _is_news(incident)
    if not may_pass or woke_at <= incident.opened_at:
        return incident
    return replace(incident, due_at=max(incident.due_at, woke_at + trouble.wait_ms))


def with_trouble(known: Incident | None, trouble: Trouble, now: int) -> Incident:
    """The incident once it has taken this sighting in."""
    due_at = (trouble.seen_at if trouble.is_passing else now) + trouble.wait_ms
    if not known or _is_history(known, now):
        return Incident(trouble, now, due_at, has_loss=trouble.is_loss)
    latest, known = known.trouble, replace(known, has_loss=known.has_loss or trouble.is_loss)
    if known.ended_at is not None:
        return replace(known, trouble=trouble, opened_at=now, due_at=due_at, ended_at=None, ending=None)
    if _is_news(known) and trouble.wait_ms > latest.wait_ms:
        return known  # what can wait does not hold up what cannot
    if trouble.cause != latest.cause and not _is_news(known):
        return replace(known, trouble=trouble, due_at=due_at)
    if trouble.is_shared and not latest.is_passing:  # nor does it have the other's alert taken back
        trouble = replace(trouble, is_passing=False)
    return replace(known, trouble=trouble, due_at=min(known.due_at, due_at))


def _is_history(incident: Incident, now: int) -> bool:
    """Whether its end was told, and it has stayed away since. A machine that slept has yet to forget it."""
    is_over = incident.told is not None and incident.told.state == "ended" and not incident.has_loss
    return is_over and incident.ended_at is not None and now - incident.ended_at >= _steady_ms(incident)


def _is_news(incident: Incident) -> bool:
    """Whether the owner has yet to be told of its present cause. One that was told by release 0.2.0 has no causes."""
    told = incident.told
    return not told or told.state == "ended" or bool(told.causes and incident.trouble.cause not in told.causes)


# What is said of an incident, and when

# A trouble that is back within this time comes and goes. It is said to have settled once it holds still for as long.
STEADY_MS = 6 * HOUR
DAILY_REMINDERS = 3  # and then weekly, unless it spreads
_CAUSES_AT_ONCE = 3  # each further one waits twice as long, since some programs never fail in the same words
# These end by a person's decision, by pruning or with an answer, which is no news.
_ENDS_QUIETLY: tuple[Code, ...] = (
    "approval_waiting", "lost", "message_unanswered", "delivery_failed", "delivery_unknown",
)  # fmt: skip

# A message that keeps failing is given up after a day, and the word of that loss is the reminder.
_RECALLED_BY_A_LOSS: tuple[Code, ...] = ("delivery_delayed", "delivery_late")

# "forget" says nothing, and removes the incident.
Step = Literal["open", "changed", "reminder", "flapping", "end", "forget"]


def next_step(incident: Incident, now: int, *, last: bool = False) -> Step | None:
    """`last` is for a process that is about to end, and so cannot wait for a trouble to settle."""
    if incident.ended_at is not None:
        return _after_its_end(incident, incident.ended_at, now)
    told, cooldown_ms = incident.told, incident.trouble.cooldown_ms
    if _is_news(incident) and not _has_lasted(incident, now, last):
        return None
    if not told:
        return "open"
    if cooldown_ms is not None:
        return "open" if _has_cooled(incident, told, cooldown_ms, now) else None
    if told.state == "ended":
        return "flapping"
    if _is_news(incident):
        return "changed" if _has_passed(_wait_for_new_cause(told), told.at, now) else None
    if told.state == "flapping":
        has_settled = now - incident.opened_at >= STEADY_MS and incident.trouble.seen_at > told.at
        return "reminder" if has_settled else _still_flapping(incident, told, now)
    if incident.trouble.is_passing and incident.trouble.notice.cause in _RECALLED_BY_A_LOSS:
        return None
    return "reminder" if _is_reminder_due(incident.trouble.seen_at, told, now) else None


def _has_cooled(incident: Incident, told: Told, cooldown_ms: int, now: int) -> bool:
    """As in OpenClaw, it is a failure after the cooldown that repeats an alert. News waits only for the time."""
    seen_at = incident.trouble.seen_at
    if _is_news(incident) or seen_at <= now < told.at:
        return _has_passed(cooldown_ms, told.at, now)
    return seen_at - told.at >= max(cooldown_ms, 1)


def _has_lasted(incident: Incident, now: int, last: bool) -> bool:
    trouble = incident.trouble
    if trouble.is_passing and not incident.has_loss:
        return trouble.seen_at >= incident.due_at
    # A single pass has tried all that waits, but for the slots that came after it began.
    if last and trouble.notice.cause != "job_overdue":
        return True
    return not incident.due_at - trouble.wait_ms <= now < incident.due_at


def _wait_for_new_cause(told: Told) -> int:
    beyond = len(told.causes) - _CAUSES_AT_ONCE
    return 0 if beyond < 0 else min(2 * HOUR << min(beyond, 4), DAY)


def _is_reminder_due(seen_at: int, told: Told, now: int) -> bool:
    """Only for a trouble that has been seen since it was told."""
    if told.at > now + DAY:  # the clock was far ahead then
        return seen_at <= now
    gap_ms = DAY if told.reminders < DAILY_REMINDERS else 7 * DAY
    return seen_at > told.at and now - told.at >= gap_ms


def after_spreading(told: Told, now: int) -> Told:
    """Make the reminders daily again. The next one is owed even if the clock has gone back behind the last."""
    return replace(told, reminders=0, at=now - 1 if now <= told.at <= now + DAY else told.at)


def _still_flapping(incident: Incident, told: Told, now: int) -> Step | None:
    return "flapping" if _is_reminder_due(incident.opened_at, told, now) else None


def _steady_ms(incident: Incident) -> int:
    return max(STEADY_MS, incident.trouble.cooldown_ms or 0)


def _after_its_end(incident: Incident, ended_at: int, now: int) -> Step | None:
    told, cooldown_ms = incident.told, incident.trouble.cooldown_ms
    if incident.trouble.notice.cause in _ENDS_QUIETLY:
        return "forget"
    if not told:
        return "end" if incident.has_loss or incident.is_filed else "forget"
    if told.state == "open":
        return "end"
    is_steady = _has_passed(_steady_ms(incident), ended_at, now)
    if told.state == "flapping":
        return "end" if is_steady else _still_flapping(incident, told, now)
    if not incident.has_loss:
        return "forget" if is_steady else None
    # It came back and went again before that could be told.
    if cooldown_ms is None:
        return "flapping"
    return "end" if _has_passed(cooldown_ms, told.at, now) else None


def outlasted_its_runs(incident: Incident, now: int) -> bool:
    """Whether a provider's refusal has lasted so long that a later slot may have overtaken a run that was owed."""
    trouble = incident.trouble
    return bool(trouble.provider) and not trouble.is_passing and now - incident.opened_at >= MAKE_UP_MS


def has_had_its_say(incident: Incident | None, failed_at: int, now: int) -> bool:
    """Whether a job that will not run again has been named, and need no longer keep a shared incident open."""
    told = incident.told if incident else None
    return told is not None and told.at >= failed_at and now - failed_at >= 2 * DAY


def end_was_foretold(incident: Incident) -> bool:
    """Whether it is a budget, whose alert says when it ends. A shared one's end still names the jobs it held back."""
    trouble = incident.trouble
    return not incident.has_loss if trouble.notice.cause == "budget_spent" else trouble.cause == "budget"


def is_taken_back(incident: Incident, unsent: Outgoing, now: int) -> bool:
    """Whether to withdraw the first word of a passing trouble, since its chat cannot be reached either.

    The machine is then most likely offline, and the message would arrive just as the trouble ends.
    """
    is_stuck = _has_passed(SETTLE_MS, unsent.created_at, now)
    return is_stuck and incident.trouble.is_passing and not incident.has_loss


def taken_back(incident: Incident, now: int) -> Incident:
    return replace(incident, told=None, due_at=now + PATIENCE_MS // 2)


# When a job's failures count

WEBHOOK_COOLDOWN_MS = HOUR  # OpenClaw's


class FailureRule(NamedTuple):
    after: int
    cooldown_ms: int | None  # set if someone has chosen one, and so asked for an alert after each
    include_skipped: bool
    is_own: bool  # the job has a target or a cooldown of its own, so it shares no incident


def failure_rule(own: FailureAlert | bool | None, usual: FailureAlerts) -> FailureRule | None:
    """The job's own setting over the config's. None when its failures are not to be told."""
    if own is False or (own is None and not usual.enabled):
        return None
    if own is None:
        return FailureRule(usual.after or 1, usual.cooldown_ms, usual.include_skipped, False)
    chosen = own if isinstance(own, FailureAlert) else FailureAlert()
    has_cooldown = chosen.cooldown_ms is not None
    return FailureRule(
        after=chosen.after or ALERT_AFTER,
        cooldown_ms=chosen.cooldown_ms if has_cooldown else usual.cooldown_ms,
        include_skipped=usual.include_skipped if chosen.include_skipped is None else chosen.include_skipped,
        is_own=has_cooldown or bool(chosen.channel or chosen.to or chosen.account_id or chosen.mode == "webhook"),
    )
