"""Keep the incidents: troubles join and leave them, and each is told by the rules in `notice_rules.py`."""

from collections.abc import Callable

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.notices import Notice, Trouble
from openclaw_cli.core.text import one_line
from openclaw_cli.outbox import incident_wording, notices
from openclaw_cli.outbox import notice_rules as rules
from openclaw_cli.outbox.notice_rules import Step
from openclaw_cli.outbox.routes import FirstOf
from openclaw_cli.outbox.tables import deliveries, held, incidents
from openclaw_cli.outbox.tables.incidents import Incident, Member, Told
from openclaw_cli.store.database import Tx

_CAUSES_REMEMBERED = 20


def report(tx: Tx, trouble: Trouble, now: int, *, by_runs: bool = False) -> Incident:
    """Open the trouble's incident, or join it. Nothing is told until `review`."""
    incident = rules.with_trouble(incidents.get(tx, trouble.key), trouble, now)
    before = incidents.join(tx, Member(trouble.key, trouble.member, trouble.name, by_runs))
    has_spread = not before or (before.has_left and trouble.is_shared)
    if has_spread and (told := incident.told):
        # A message that waits for quiet hours to end is made anew, to name an urgent job at once.
        is_overtaken = trouble.notice.subject.is_urgent and told.mark and held.withdraw(tx, told.mark)
        incident = replace(incident, told=None if is_overtaken else rules.after_spreading(told, now))
    incidents.save(tx, incident)
    tx.wake("health")
    return incident


def leave(tx: Tx, member: Member, now: int, ending: Notice | None = None) -> Incident | None:
    """Take a member out. Returns the incident if it has ended by that. `ending` is the words for its end."""
    incidents.mark_left(tx, member)
    incident = None if incidents.has_members(tx, member.incident) else incidents.get(tx, member.incident)
    if not incident:
        return None
    incident = replace(incident, ended_at=now, ending=None if incident.trouble.is_shared else ending)
    incidents.save(tx, incident)
    tx.wake("health")
    return incident


def abandon(tx: Tx, member: Member, now: int) -> None:
    """Take out a job that was removed, disabled or muted. If it was the last, nothing is said: nothing was mended."""
    if incident := leave(tx, member, now):
        _forget(tx, incident)


def note_loss(tx: Tx, key: str) -> None:
    if incident := incidents.get(tx, key):
        incidents.save(tx, replace(incident, has_loss=True))


def count_lost_inputs(tx: Tx, job_id: str, more: int) -> bool:
    """Leave it to the job's incident to say that inputs were not handled. False if it has none."""
    joined = (incidents.get(tx, member.incident) for member in incidents.memberships(tx, job_id))
    incident = max(filter(None, joined), key=lambda each: each.trouble.seen_at, default=None)
    if incident:
        trouble = replace(incident.trouble, is_passing=False)
        lost = max(incident.inputs_lost + more, 0)
        incidents.save(tx, replace(incident, trouble=trouble, has_loss=True, inputs_lost=lost))
    return bool(incident)


def is_due(tx: Tx, incident: Incident, now: int, *, last: bool = False) -> bool:
    """Whether `review` would do anything."""
    return bool(rules.next_step(incident, now, last=last)) or _is_taken_back(tx, incident, now)


def review(
    tx: Tx, settings: Settings, incident: Incident, route: Callable[[], FirstOf], now: int, *, last: bool = False
) -> None:
    """Say what is due to be said of the incident, if anything is."""
    step = rules.next_step(incident, now, last=last)
    if step == "forget":
        _forget(tx, incident)
    elif step == "end":
        _tell_end(tx, settings, incident, route(), now)
    elif step:
        _tell_wrong(tx, settings, incident, step, route(), now)
    elif incident.told and _is_taken_back(tx, incident, now):
        notices.withdraw(tx, incident.told.mark)
        incidents.save(tx, rules.taken_back(incident, now))


def _is_taken_back(tx: Tx, incident: Incident, now: int) -> bool:
    told = incident.told
    is_first_word = told and told.state != "ended" and not told.owner_knew and incident.trouble.is_passing
    unsent = deliveries.unsent(tx, told.mark) if told and told.mark and is_first_word else None
    return bool(unsent and rules.is_taken_back(incident, unsent, now))


def _forget(tx: Tx, incident: Incident) -> None:
    if incident.told and incident.told.state != "ended":
        notices.withdraw(tx, incident.told.mark)
    incidents.delete(tx, incident.key)


def _supersede(tx: Tx, told: Told | None) -> bool:
    """Withdraw the last message if it has not gone out. Returns whether the owner takes the trouble to be open."""
    if not told:
        return False
    return told.owner_knew if notices.withdraw(tx, told.mark) else told.state != "ended"


def affected(tx: Tx, incident: Incident) -> list[Member]:
    """The members that its next message is about."""
    members = incidents.members_of(tx, incident.key)
    if incident.ended_at is not None:
        return members
    # One job's lasting failure may keep a shared incident open, and must not hide those that have come and gone.
    gone = [each for each in members if each.has_left] if incident.trouble.is_shared else []
    return [*(each for each in members if not each.has_left), *gone]


def _names(tx: Tx, incident: Incident) -> list[str]:
    return list(dict.fromkeys(each.name for each in affected(tx, incident) if each.name))


def _mark(incident: Incident) -> str | None:
    """Whoever chose a cooldown counts on every alert, so those are never withdrawn."""
    return new_id() if incident.trouble.cooldown_ms is None else None


def _mark_for(tx: Tx, incident: Incident, step: Step) -> tuple[str | None, bool]:
    """The next message's mark, and whether the owner knows of the trouble without that message.

    A new cause does not take the place of the last. If that is still held, the two are withdrawn together.
    """
    before = incident.told
    if step != "changed":
        return _mark(incident), _supersede(tx, before)
    if before and held.has(tx, before.mark):
        return before.mark, before.owner_knew
    return _mark(incident), True


def _tell_wrong(tx: Tx, settings: Settings, incident: Incident, step: Step, route: FirstOf, now: int) -> None:
    trouble, before = incident.trouble, incident.told
    is_again = before is not None and before.state != "ended"
    reminders = before.reminders + (step != "changed") if before and is_again else 0
    notice = incident_wording.opened(trouble, _names(tx, incident), incident.inputs_lost)
    if step == "changed":
        notice = incident_wording.changed(notice)
    elif step == "flapping":
        notice = incident_wording.flaps(notice, rules.STEADY_MS)
    elif step == "reminder":
        notice = incident_wording.lasts(
            notice, max(now - incident.opened_at, 0), turns_weekly=reminders == rules.DAILY_REMINDERS
        )
    mark, owner_knew = _mark_for(tx, incident, step)
    notice = replace(notice, mark=mark)
    target, problem = route.choose()
    if incident.ended_at is not None and before and before.target:  # no condition is left to find the route by
        target = before.target
    if before or not incident.is_filed:  # one that was taken back is in the inbox already
        notice = notices.file(tx, settings, notice, now, why=problem)
    notices.send(tx, settings, notice, target, now, gathers=route.gathers)
    flaps = step == "flapping" or (step == "changed" and before is not None and before.state == "flapping")
    causes = tuple(dict.fromkeys((*(before.causes if before else ()), trouble.cause)))[-_CAUSES_REMEMBERED:]
    told = Told("flapping" if flaps else "open", now, target, notice.title, causes, reminders, notice.mark, owner_knew)
    incidents.save(tx, replace(incident, told=told, is_filed=True))
    line = f"{notice.title}: {one_line(str(notice.detail), 400)}"
    tx.log("condition.opened", line, code=notice.cause, jobId=notice.subject.job_id)


def _tell_end(tx: Tx, settings: Settings, incident: Incident, route: FirstOf, now: int) -> None:
    """Tell of its end. If its start never went out and nothing was lost, only the inbox hears of either."""
    trouble, before, names = incident.trouble, incident.told, _names(tx, incident)
    opened = incident_wording.opened(trouble, names, incident.inputs_lost)
    opened = replace(opened, title=before.title) if before else opened
    lasted_ms = max((incident.ended_at or now) - incident.opened_at, 0)
    ended = incident.ending or incident_wording.ended(opened, trouble, names, lasted_ms)
    steady_ms = rules.STEADY_MS if before and before.state == "flapping" else None
    notice = incident_wording.over(ended, incident.inputs_lost, steady_ms=steady_ms)
    owner_knew = _supersede(tx, before)
    if incident.has_loss and not owner_knew:
        notice = replace(incident_wording.passed(opened, trouble, notice), title=ended.title)
    is_sent = not rules.end_was_foretold(incident) if owner_knew else incident.has_loss
    notice = replace(notice, mark=_mark(incident) if is_sent else None)
    target = (before and before.target) or route.choose()[0]
    notice = notices.file(tx, settings, notice, now)
    if is_sent:
        notices.send(tx, settings, notice, target, now, gathers=route.gathers)
    tx.log("condition.cleared", str(notice.title), code=opened.cause, jobId=opened.subject.job_id)
    if steady_ms or not (before or is_sent) or rules.end_was_foretold(incident):
        incidents.delete(tx, incident.key)
        return
    at = before.at if before and owner_knew else now
    told = Told("ended", at, target, opened.title, mark=notice.mark if owner_knew else None, owner_knew=owner_knew)
    incidents.drop_members(tx, incident.key)
    incidents.save(tx, replace(incident, told=told, has_loss=False, inputs_lost=0, is_filed=False))
