"""Tell the owner. Every notice goes through `tell`, by the rules in `notice_rules.py`."""

from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Condition, Subject
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.remedies import FrontEnd
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import clip, one_line
from openclaw_cli.outbox import notice_rules as rules
from openclaw_cli.outbox import outbox, wording
from openclaw_cli.outbox.outbox import Message, PostResult
from openclaw_cli.outbox.routes import AllOf, Behind, FirstOf, Route
from openclaw_cli.outbox.tables import alerts, inbox
from openclaw_cli.outbox.tables.alerts import OpenAlert, Rate
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

_TITLES_KEPT = 10
_SENT_CHARS = 1_000  # of each part of a notice that has waited. The inbox has the whole.


def tell(tx: Tx, notice: Notice, now: int, route: Route | None = None) -> PostResult:
    """File the notice in the inbox and send it, as its cause's rule says.

    With no route it waits in the inbox until the announcer finds one. That needs no config and reads no other row,
    so it is safe where those are what is broken.
    """
    rule = rules.rule_for(notice.cause)
    match route:
        case None:
            return _file_for_later(tx, notice, now)
        case FirstOf(settings):
            target, problem = route.choose()
            if rule.is_filed:
                message = _message(notice)
                outbox.to_inbox(tx, replace(message, text=settings.redact(message.text)), now, why=problem)
            _send_within_rate(tx, settings, notice, target, now)
            return PostResult("delivered" if target == INBOX else "pending", problem or None, rule.is_filed)
        case AllOf(settings, targets):
            return outbox.post_to(tx, settings, _message(notice), targets, now)
        case Behind(earlier):
            outbox.queue(tx, _message(notice), earlier.to, earlier.destination, now)
            return PostResult("pending")


def _message(notice: Notice, front_end: FrontEnd = "terminal") -> Message:
    rule, about = rules.rule_for(notice.cause), notice.subject
    return Message(
        rule.kind, notice.title, notice.text(front_end), about.agent_id, about.job_id, about.task_id,
        best_effort=rule.best_effort, project=about.project, worktree=notice.worktree, approval_id=about.approval_id,
        is_answer=rule.is_answer, markdown_chars=notice.markdown_chars, files=notice.files,
    )  # fmt: skip


# Notices that wait for a route


def _file_for_later(tx: Tx, notice: Notice, now: int) -> PostResult:
    if not rules.rule_for(notice.cause).is_sent:
        outbox.to_inbox(tx, _message(notice), now)
        return PostResult("delivered", in_inbox=True)
    outbox.to_inbox(tx, _message(notice), now, unsent=to_json(_shortened(notice)))
    about, line = notice.subject, f"{notice.title}: {one_line(notice.text(), 400)}"
    tx.log("alert", line, title=notice.title, jobId=about.job_id, taskId=about.task_id)
    return PostResult("pending", in_inbox=True)


def _shortened(notice: Notice) -> Notice:
    """As it is sent: its title leads, since not every chat shows one, and its remedy is never cut off."""
    detail = f"{notice.title}\n{clip(notice.detail, _SENT_CHARS)}"
    return replace(notice, detail=detail, quoted=clip(notice.quoted, _SENT_CHARS))


def send_filed(tx: Tx, item: inbox.Item, subject: Subject, route: FirstOf, now: int) -> None:
    """Send a notice that was told with no route."""
    notice = from_json(item.unsent, Notice, None) or _shortened(Notice("unknown", Subject(), item.title, item.text))
    inbox.update(tx, item.id, unsent=None)
    _send_within_rate(tx, route.settings, replace(notice, subject=subject), route.choose()[0], now)


# Conditions, which open and clear


def note_seen(tx: Tx, condition: Condition, now: int) -> None:
    """Start the time for which a condition has to last. It is never told if it clears before then."""
    alerts.insert(tx, OpenAlert(condition.alert_key, condition.code, condition.title, condition.job_id, now))


def note_told(tx: Tx, condition: Condition, job_id: str | None, target: Target, now: int) -> None:
    """Remember where a condition was told, since its end is told there too."""
    key = condition.alert_key
    alerts.delete(tx, key)
    alerts.insert(tx, OpenAlert(key, condition.code, condition.title, job_id, now, now, to_json(target)))
    line = f"{condition.title}: {one_line(condition.detail, 400)}"
    tx.log("condition.opened", line, code=condition.code, jobId=condition.job_id)


def clear(tx: Tx, settings: Settings, alert: OpenAlert, subject: Subject, now: int) -> None:
    alerts.delete(tx, alert.key)
    if rules.end_is_news(alert):
        notice = wording.condition_cleared(subject, alert.title)
        tell(tx, notice, now, FirstOf(settings, [lambda: from_json(alert.target, Target, INBOX)]))
        tx.log("condition.cleared", notice.title, code=alert.code, jobId=alert.job_id)


# Each target's rate


def _send_within_rate(tx: Tx, settings: Settings, notice: Notice, target: Target, now: int) -> None:
    if target == INBOX:
        return
    if target.channel == "webhook" and rules.rule_for(notice.cause).each_to_webhook:
        _send(tx, settings, notice, target, now)
        return
    rate = _current_rate(tx, settings, target, now)
    if rules.has_room(rate):
        alerts.update_rate(tx, rate.target, sent=rate.sent + 1)
        _send(tx, settings, notice, target, now)
    else:
        title = f"{one_line(notice.title, 80)}\n" if rate.held < _TITLES_KEPT else ""
        alerts.update_rate(tx, rate.target, held=rate.held + 1, titles=rate.titles + title)


def _send(tx: Tx, settings: Settings, notice: Notice, target: Target, now: int) -> None:
    """Word the notice for that target. A webhook gets the body of OpenClaw's failure alert."""
    message, about = _message(notice, _front_end(settings, target)), notice.subject
    job = {"jobId": about.job_id, "jobName": about.job_name} if about.job_name else {}
    outbox.post(tx, settings, replace(message, body={**job, "message": message.text}), [target], now)


def _front_end(settings: Settings, target: Target) -> FrontEnd:
    if not settings.config.channels.any_listens:
        return "terminal"
    from openclaw_cli.outbox.channels.accounts import is_heard_from

    return "chat" if is_heard_from(settings, target) else "terminal"


def _current_rate(tx: Tx, settings: Settings, target: Target, now: int) -> Rate:
    key = to_json(target)
    if rate := alerts.rate(tx, key):
        if not rules.window_has_ended(rate, now):
            return rate
        _summarize(tx, settings, rate, now)
    rate = Rate(key, now)
    alerts.add_rate(tx, rate)
    return rate


def summaries_due(tx: Tx, now: int, *, last: bool) -> Sequence[Rate]:
    """The rates whose window has ended. With `last`, the process is about to end and cannot wait for that."""
    return [rate for rate in alerts.rates(tx) if rules.window_has_ended(rate, now) or (last and rate.held)]


def send_summaries(tx: Tx, settings: Settings, now: int, *, last: bool) -> None:
    for rate in summaries_due(tx, now, last=last):
        _summarize(tx, settings, rate, now)


def _summarize(tx: Tx, settings: Settings, rate: Rate, now: int) -> None:
    if rules.window_has_ended(rate, now):
        alerts.delete_rate(tx, rate.target)
    else:
        alerts.update_rate(tx, rate.target, held=0, titles="")
    if rate.held:
        notice = wording.alerts_held(rate.held, rate.titles.splitlines())
        _send(tx, settings, notice, from_json(rate.target, Target, INBOX), now)
