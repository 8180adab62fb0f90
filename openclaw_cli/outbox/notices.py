"""Tell the owner. Every notice goes through `tell`, by the rules in `notice_rules.py`."""

from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.phrases import lines, with_texts
from openclaw_cli.core.remedies import FrontEnd
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import clip, one_line
from openclaw_cli.outbox import notice_rules as rules
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.digest import digest
from openclaw_cli.outbox.outbox import Message, PostResult
from openclaw_cli.outbox.routes import AllOf, Behind, FirstOf, Route
from openclaw_cli.outbox.tables import deliveries, held, inbox
from openclaw_cli.outbox.tables.held import Held, Rate
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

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
            notice = file(tx, settings, notice, now, why=problem)
            send(tx, settings, notice, target, now, gathers=route.gathers)
            return PostResult("delivered" if target == INBOX else "pending", problem or None, rule.is_filed)
        case AllOf(settings, targets):
            if _is_held_for_quiet(tx, notice, route, now):
                return PostResult("pending")
            return outbox.post_to(tx, settings, _message(notice), targets, now)
        case Behind(earlier):
            outbox.queue(tx, _message(notice), earlier.to, earlier.destination, now)
            return PostResult("pending")


def file(tx: Tx, settings: Settings, notice: Notice, now: int, *, why: str = "") -> Notice:
    """Put the notice in the inbox, if its cause's rule says so. `why` is what kept it from a chat.

    Returns the notice to send, whose arrival marks the item as read.
    """
    if not rules.rule_for(notice.cause).is_filed:
        return notice
    item_id = outbox.to_inbox(tx, _message(notice), now, why=why)
    return notice if why else replace(notice, inbox_ids=(item_id,))


def withdraw(tx: Tx, mark: str | None) -> bool:
    """Take back the notice with this mark. False if it has gone out, or may have."""
    return bool(mark and (held.withdraw(tx, mark) or deliveries.withdraw(tx, mark)))


def _message(notice: Notice, front_end: FrontEnd = "terminal") -> Message:
    rule, about = rules.rule_for(notice.cause), notice.subject
    return Message(
        rule.kind, notice.title, notice.text(front_end), about.agent_id, about.job_id, about.task_id,
        best_effort=rule.best_effort, project=about.project, worktree=notice.worktree, approval_id=about.approval_id,
        is_answer=rule.is_answer, markdown_chars=len(notice.written), files=notice.files, mark=notice.mark,
        is_urgent=about.is_urgent and rule.kind == "alert", inbox_ids=notice.inbox_ids,
    )  # fmt: skip


# Notices that wait for a route


def _file_for_later(tx: Tx, notice: Notice, now: int) -> PostResult:
    if not rules.rule_for(notice.cause).is_sent:
        outbox.to_inbox(tx, _message(notice), now)
        return PostResult("delivered", in_inbox=True)
    outbox.to_inbox(tx, _message(notice), now, unsent=to_json(_shortened(notice)))
    about, line = notice.subject, f"{notice.title}: {one_line(str(notice.text()), 400)}"
    tx.log("alert", line, title=str(notice.title), jobId=about.job_id, taskId=about.task_id)
    return PostResult("pending", in_inbox=True)


def _shortened(notice: Notice) -> Notice:
    """As it is sent: its title leads, since not every chat shows one, and its remedy is never cut off."""
    detail, quoted = (with_texts(each, lambda text: clip(text, _SENT_CHARS)) for each in (notice.detail, notice.quoted))
    return replace(notice, detail=lines(notice.title, detail), quoted=quoted)


def send_filed(tx: Tx, item: inbox.Item, subject: Subject, route: FirstOf, now: int) -> None:
    """Send a notice that was told with no route."""
    notice = from_json(item.unsent, Notice, None) or _shortened(Notice("unknown", Subject(), item.title, item.text))
    inbox.update(tx, item.id, unsent=None)
    notice = replace(notice, subject=subject, inbox_ids=(item.id,))
    send(tx, route.settings, notice, route.choose()[0], now, gathers=route.gathers)


# Quiet hours, and each target's rate


def send(tx: Tx, settings: Settings, notice: Notice, target: Target, now: int, *, gathers: bool = False) -> None:
    """Send the notice, or hold it until `release` finds that its target can have it."""
    if target == INBOX:
        return
    if target.channel == "webhook" and rules.rule_for(notice.cause).each_to_webhook:
        _post(tx, settings, notice, target, now)
    elif rules.waits_for_quiet(notice, target) and (until := rules.quiet_until(settings, now)):
        _hold(tx, notice, target, now, until, for_quiet=True)
    elif gathers and target.channel != "webhook" and not rules.rule_for(notice.cause).has_buttons:
        _hold(tx, notice, target, now, now)
    elif rules.has_room(rate := _current_rate(tx, target, now), notice):
        held.update_rate(tx, rate.target, sent=rate.sent + 1, titles=f"{rate.titles}{one_line(str(notice.title))}\n")
        _post(tx, settings, notice, target, now)
    else:
        _hold(tx, notice, target, now, rate.since + rules.WINDOW_MS)


def _is_held_for_quiet(tx: Tx, notice: Notice, route: AllOf, now: int) -> bool:
    """Hold a patrol's finding. One whose target is not set up is left to go to the inbox."""
    settings = route.settings
    if notice.cause != "patrol_finding" or not rules.quiet_until(settings, now):
        return False
    try:
        (wanted,) = route.targets()
    except UserError:
        return False
    target, _ = FirstOf(settings, [lambda: wanted]).choose()
    waits = rules.waits_for_quiet(notice, target)
    if waits:
        send(tx, settings, notice, target, now)
    return waits


def _hold(tx: Tx, notice: Notice, target: Target, now: int, until: int, *, for_quiet: bool = False) -> None:
    held.add(tx, Held(to_json(target), to_json(redacted(notice)), notice.mark, now, until, for_quiet))


def redacted(notice: Notice) -> Notice:
    """The notice as it may be stored."""
    detail, quoted = (with_texts(each, mask) for each in (notice.detail, notice.quoted))
    return replace(notice, written=mask(notice.written), detail=detail, quoted=quoted)


def release(tx: Tx, settings: Settings, now: int, *, last: bool) -> None:
    """Send what has been held for long enough. With `last`, the process is about to end and waits only for quiet."""
    for key in held.targets_due(tx, now, last=last):
        rows, target = held.take_due(tx, key, now, last=last), from_json(key, Target, INBOX)
        due = [notice for row in rows if (notice := from_json(row.notice, Notice, None))]
        if until := rules.quiet_until(settings, now):
            for notice in (each for each in due if rules.waits_for_quiet(each, target)):
                _hold(tx, notice, target, now, until, for_quiet=True)
            due = [each for each in due if not rules.waits_for_quiet(each, target)]
        has_waited = any(row.until > row.held_at for row in rows)
        if due and has_waited:
            _post(tx, settings, _as_one(settings, due, target), target, now)
        elif len(due) > rules.MOST_AT_ONCE:
            send(tx, settings, _as_one(settings, due, target), target, now)
        else:
            for notice in due:
                send(tx, settings, notice, target, now)
    if last and held.targets_due(tx, now, last=last):  # what has just found no room
        release(tx, settings, now, last=last)


def _as_one(settings: Settings, due: Sequence[Notice], target: Target) -> Notice:
    return due[0] if len(due) == 1 else digest(due, _front_end(settings, target))


def _post(tx: Tx, settings: Settings, notice: Notice, target: Target, now: int) -> None:
    """Word the notice for that target. A webhook gets the body of OpenClaw's failure alert."""
    message, about = _message(notice, _front_end(settings, target)), notice.subject
    job = {"jobId": about.job_id, "jobName": about.job_name} if about.job_name else {}
    outbox.post(tx, settings, replace(message, body={**job, "message": str(message.text)}), [target], now)


def _front_end(settings: Settings, target: Target) -> FrontEnd:
    return "chat" if outbox.can_answer(settings, target) else "terminal"


def _current_rate(tx: Tx, target: Target, now: int) -> Rate:
    key = to_json(target)
    rate = held.rate(tx, key)
    if not rate or rules.window_has_ended(rate, now):
        held.delete_rate(tx, key)
        held.add_rate(tx, rate := Rate(key, now))
    return rate
