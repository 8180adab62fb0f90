"""Compare the conditions with the incidents, tell what is due, and find each notice its route."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import MOST, Condition, Subject
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.notices import Trouble
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.features.cron import alerts as failure_alerts
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health import of_gateway, of_messages
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.ledger import budgets
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import incident_wording, incidents, notice_rules, notices, targets, wording
from openclaw_cli.outbox.routes import Candidate, FirstOf, shared_route, usual_candidates
from openclaw_cli.outbox.tables import deliveries, held, inbox
from openclaw_cli.outbox.tables import incidents as stored_incidents
from openclaw_cli.outbox.tables.incidents import Incident, Member
from openclaw_cli.runtime.plugins import first_answer
from openclaw_cli.store.database import Tx

# One transaction tells of at most this many, so that a mass failure does not hold up the jobs that still work.
BATCH = 100


class _Sighting(NamedTuple):
    condition: Condition
    trouble: Trouble


class _Look(NamedTuple):
    """How the conditions differ from the incidents."""

    sightings: dict[str, _Sighting]  # the one that speaks for each incident
    joining: list[Trouble]
    leaving: list[Member]
    abandoned: list[Member]
    woke_at: int  # when the machine or the gateway last did, or 0


def _look(tx: Tx, settings: Settings, now: int, probes: Probes | None) -> _Look:
    found = conditions(tx, settings, now, probes=probes)
    members = stored_incidents.present_members(tx)
    present = {(each.incident, each.id) for each in members}
    seen = [_Sighting(each, _trouble(tx, settings, each, now)) for each in found if each.tell != "never"]
    sightings: dict[str, _Sighting] = {}
    for each in seen:
        speaker = sightings.setdefault(each.trouble.key, each).trouble
        if (each.trouble.seen_at, -each.trouble.wait_ms) > (speaker.seen_at, -speaker.wait_ms):
            sightings[speaker.key] = each
    troubles = {(each.trouble.key, each.trouble.member): each.trouble for each in reversed(seen)}
    sleeps = probes.lag.sleeps if probes and probes.lag else ()
    wakings = [*(to for _, to in sleeps), of_gateway.back_at(tx) if members else 0]
    holding = troubles.keys() | {(each.alert_key, each.member) for each in found}

    def is_missing(member: Member) -> bool:
        if member.by_runs:
            return budgets.is_its_incident(member.incident) and member.incident not in sightings
        return (member.incident, member.id) not in holding

    return _Look(
        sightings,
        joining=[trouble for pair, trouble in reversed(troubles.items()) if pair not in present],
        leaving=_gone(tx, found, list(filter(is_missing, members))),
        abandoned=[each for each in members if each.by_runs and not failure_alerts.is_watched(tx, settings, each, now)],
        woke_at=max((each for each in wakings if each <= now), default=0),
    )


def _gone(tx: Tx, found: list[Condition], missing: list[Member]) -> list[Member]:
    """The members whose condition is over.

    One that is missing from a list that was cut short may still hold, and so does a wait that ended in a loss.
    """
    cut_short = {code for code, count in Counter(each.code for each in found).items() if count >= MOST}

    def may_hold(member: Member) -> bool:
        incident = stored_incidents.get(tx, member.incident)
        if not incident:
            return False
        is_still_dead = incident.told and of_messages.wait_ended_in_loss(tx, incident.key)
        return bool(is_still_dead) or incident.trouble.notice.cause in cut_short

    return [each for each in missing if not may_hold(each)]


def _trouble(tx: Tx, settings: Settings, condition: Condition, now: int) -> Trouble:
    subject = replace(_about(jobs.definition(tx, condition.job_id)), job_id=condition.job_id)
    trouble = notice_rules.trouble_of(condition, incident_wording.of_condition(subject, condition), now)
    if not condition.provider:
        return trouble
    target, _ = shared_route(tx, settings, _own_chat(tx, settings, condition, None)).choose()
    # Patrols are not made up for, so those of half a day are a loss, which is told even to a chat that is slow.
    trouble = replace(trouble, is_loss=trouble.seen_at - condition.since >= notice_rules.LONG_MS)
    return notice_rules.blamed_on(condition.provider, trouble, target, can_wait=True)


def _to_review(tx: Tx, settings: Settings, look: _Look, now: int, *, last: bool) -> list[Incident]:
    """The incidents that have something due or a new cause, each with its latest sighting."""
    due = []
    for stored in stored_incidents.listed(tx):
        sighting, incident = look.sightings.get(stored.key), stored
        if sighting and not (stored.trouble.provider and sighting.trouble.seen_at < stored.trouble.seen_at <= now):
            incident = notice_rules.with_trouble(stored, sighting.trouble, now)
        elif sighting and sighting.trouble.is_loss:  # a job's later sighting speaks for it, but knows nothing of this
            incident = replace(stored, has_loss=True)
        incident = notice_rules.after_sleep(incident, look.woke_at)
        if sighting and _can_reach_a_chat_now(tx, settings, incident, sighting.condition):
            incident = replace(incident, told=None)
        if _essentials(incident) != _essentials(stored) or incidents.is_due(tx, incident, now, last=last):
            due.append(incident)
    return due


def _essentials(incident: Incident) -> tuple[object, ...]:
    """What has to be stored as it changes, since a later look may not find it again."""
    return incident.trouble.cause, incident.due_at, incident.has_loss


def _can_reach_a_chat_now(tx: Tx, settings: Settings, incident: Incident, condition: Condition) -> bool:
    """Whether only the inbox was told of a lost message, and the chat that lost it has since taken another."""
    is_only_filed = incident.told is not None and incident.told.target == INBOX
    is_lost_message = condition.is_loss and condition.delivery_id is not None
    return is_only_filed and is_lost_message and _route(tx, settings, incident, condition).choose()[0] != INBOX


def has_news(tx: Tx, settings: Settings, now: int, probes: Probes | None = None) -> bool:
    """Whether `announce` would write anything. An idle gateway asks this, and so takes no write lock."""
    look = _look(tx, settings, now, probes)
    if look.joining or look.leaving or look.abandoned:
        return True
    due = _to_review(tx, settings, look, now, last=False)
    return bool(due or inbox.unsent(tx, 1) or held.targets_due(tx, now, last=False))


def announce(tx: Tx, settings: Settings, now: int, probes: Probes | None = None, *, last: bool = False) -> bool:
    """Tell what there is to tell. Returns whether there is more, for another transaction.

    `last` is for a process that has done all that it could and is about to end, so that nothing can wait.
    """
    look = _look(tx, settings, now, probes)
    for trouble in look.joining:
        incidents.report(tx, _redacted(trouble), now)
    for member in look.leaving:
        (incidents.abandon if _is_unmended(tx, member, now) else incidents.leave)(tx, member, now)
    for member in look.abandoned:
        (incidents.leave if _has_ended_for_others(tx, member) else incidents.abandon)(tx, member, now)
    due, unsent = _to_review(tx, settings, look, now, last=last), inbox.unsent(tx, BATCH + 1)
    for incident in due[:BATCH]:
        _review(tx, settings, incident, look.sightings.get(incident.key), now, last=last)
    for item in unsent[:BATCH]:
        job = jobs.definition(tx, item.job_id)
        route = FirstOf(settings, usual_candidates(tx, settings, job), gathers=True)
        notices.send_filed(tx, item, _about(job), route, now)
    more = max(len(due), len(unsent)) > BATCH
    if not more:
        notices.release(tx, settings, now, last=last)
    return more


def _is_unmended(tx: Tx, member: Member, now: int) -> bool:
    """Whether the end of a job's condition is no good news: the job was put away, or its late run has failed."""
    incident, row = stored_incidents.get(tx, member.incident), jobs.get(tx, member.id)
    if budgets.is_its_incident(member.incident):  # it ends with the day, whatever has become of its jobs
        return False
    if not (incident and row):
        return jobs.removed_at(tx, member.id) is not None
    match incident.trouble.notice.cause:
        case "run_late":
            return bool(row.state.consecutive_errors)
        case "job_stale":
            return not row.job.enabled or row.state.runs_from_ms > now
        case "run_warning" | "job_paused" | "trigger_broken":
            return not (row.job.enabled or row.state.ended)
    return False


def _has_ended_for_others(tx: Tx, member: Member) -> bool:
    """Whether a shared trouble is over for other jobs that it cost work, so that the end which names them is owed."""
    incident = stored_incidents.get(tx, member.incident)
    if not (incident and incident.trouble.is_shared and incident.has_loss):
        return False
    others = (jobs.get(tx, each.id) for each in stored_incidents.members_of(tx, incident.key) if each.has_left)
    return any(row and row.job.enabled and row.job.failure_alert is not False for row in others)


def _about(job: Job | None) -> Subject:
    return Subject(job.id, job.name, is_urgent=bool(job.urgent)) if job else Subject()


def _redacted(trouble: Trouble) -> Trouble:
    return replace(trouble, notice=notices.redacted(trouble.notice))


def _with_urgency(tx: Tx, incident: Incident) -> Trouble:
    """Its trouble, which is urgent if any job that it affects is."""
    affected = (jobs.definition(tx, each.id) for each in incidents.affected(tx, incident))
    notice, is_urgent = incident.trouble.notice, any(job and job.urgent for job in affected)
    if not is_urgent:
        return incident.trouble
    return replace(incident.trouble, notice=replace(notice, subject=replace(notice.subject, is_urgent=True)))


def _review(
    tx: Tx, settings: Settings, incident: Incident, sighting: _Sighting | None, now: int, *, last: bool
) -> None:
    incident = replace(incident, trouble=_redacted(_with_urgency(tx, incident)))
    stored_incidents.save(tx, incident)
    condition = sighting.condition if sighting else None
    route = _route(tx, settings, incident, condition)._replace(gathers=True)
    if condition and condition.inbox_id and notice_rules.next_step(incident, now, last=last):
        target, _ = route.choose()
        if _offer_buttons(tx, settings, condition, target, now) == target:
            route = FirstOf(settings, [])
    incidents.review(tx, settings, incident, lambda: route, now, last=last)


def _route(tx: Tx, settings: Settings, incident: Incident, condition: Condition | None) -> FirstOf:
    job = jobs.definition(tx, incident.trouble.notice.subject.job_id)
    stuck = deliveries.get(tx, condition.delivery_id) if condition and condition.delivery_id else None
    if stuck and stuck.kind == "alert":
        job = None  # only the default target is left, or two dead places would be told of each other without end
    own = [*(_own_chat(tx, settings, condition, job) if condition else ()), *usual_candidates(tx, settings, job)]
    is_shared = incident.trouble.is_shared or len(stored_incidents.members_of(tx, incident.key)) > 1
    route = shared_route(tx, settings, own) if is_shared else FirstOf(settings, own)
    works_again = stuck and stuck.ended_at and not deliveries.last_loss(tx, stuck.destination)
    return route._replace(avoid=stuck.to if stuck and not works_again else None)


def _offer_buttons(tx: Tx, settings: Settings, condition: Condition, usual: Target, now: int) -> Target | None:
    """Send an approval, whole, to a chat in which it can be decided. Returns that chat."""
    if not (condition.inbox_id and settings.config.channels.any_listens):
        return None
    item = inbox.get(tx, condition.inbox_id)
    chat = first_answer(lambda plugin: plugin.approval_chat(tx, settings, item.id, usual)) if item else None
    if item and chat:
        notices.tell(tx, wording.approval_in_chat(item), now, FirstOf(settings, [lambda: chat]))
    return chat


def _own_chat(tx: Tx, settings: Settings, condition: Condition, job: Job | None) -> list[Candidate]:
    """The target to try before the usual ones: a chat's sender, an approval's job, or a heartbeat's own target."""

    def of_job() -> Target | None:
        assert job
        chats = (each for each in targets.job_targets(tx, settings, job) if each.channel not in ("webhook", "inbox"))
        return next(chats, None)

    def of_heartbeat() -> Target | None:
        return targets.heartbeat_target(tx, settings, settings.agent(condition.agent_id))

    def of_sender() -> Target | None:
        if reply := tasks.reply_of(tx, condition.task_id or ""):
            return reply.targets[0]
        owner = targets.owner_chat(tx, settings, settings.default_agent_id)
        return None if settings.config.channels.default_target else owner

    if condition.topic == "chat":
        return [of_sender]
    if job:
        return [of_job] if condition.topic == "approval" else []
    if condition.topic == "approval" and not condition.flow_id:
        return [lambda: None if settings.config.channels.default_target else of_heartbeat()]
    return [of_heartbeat] if condition.topic == "heartbeat" else []
