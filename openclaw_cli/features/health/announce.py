"""Compare the conditions with what people have been told, and find each notice its route."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import MOST, Condition, Subject
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.targets import Target
from openclaw_cli.features.cron import alerts as failure_alerts
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notice_rules, notices, targets, wording
from openclaw_cli.outbox.notice_rules import Changes
from openclaw_cli.outbox.routes import Candidate, FirstOf, usual_candidates
from openclaw_cli.outbox.tables import alerts, deliveries, inbox
from openclaw_cli.runtime.plugins import first_answer
from openclaw_cli.store.database import Tx

# One transaction tells of at most this many, so that a mass failure does not hold up the jobs that still work.
BATCH = 100


def _look(tx: Tx, settings: Settings, now: int, probes: Probes | None, *, last: bool) -> tuple[Changes, list[str]]:
    """What has changed, and the jobs whose failure fell in a cooldown that has now passed."""
    found = conditions(tx, settings, now, probes=probes)
    failing = jobs.failing(tx, MOST)[0] if any(each.code == "job_failing" for each in found) else []
    unreported = [row.job.id for row in failing if failure_alerts.is_unreported(settings, row, now)]
    return notice_rules.changes(found, alerts.listed(tx), now, last=last), unreported


def has_news(tx: Tx, settings: Settings, now: int, probes: Probes | None = None) -> bool:
    """Whether `announce` would write anything. An idle gateway asks this, and so takes no write lock."""
    changes, unreported = _look(tx, settings, now, probes, last=False)
    return any(changes) or bool(unreported or inbox.unsent(tx, 1) or notices.summaries_due(tx, now, last=False))


def announce(tx: Tx, settings: Settings, now: int, probes: Probes | None = None, *, last: bool = False) -> bool:
    """Tell what there is to tell. Returns whether there is more, for another transaction.

    `last` is for a process that has done all that it could and is about to end, so that nothing can wait.
    """
    changes, unreported = _look(tx, settings, now, probes, last=last)
    unsent = inbox.unsent(tx, BATCH + 1)
    for condition in changes.seen:
        notices.note_seen(tx, condition, now)
    for alert in changes.cleared[:BATCH]:
        notices.clear(tx, settings, alert, _about(jobs.definition(tx, alert.job_id)), now)
    for condition in changes.opened[:BATCH]:
        _open(tx, settings, condition, now)
    for job_id in unreported[:BATCH]:
        failure_alerts.report_late(tx, settings, job_id, now)
    for item in unsent[:BATCH]:
        job = jobs.definition(tx, item.job_id)
        notices.send_filed(tx, item, _about(job), FirstOf(settings, usual_candidates(tx, settings, job)), now)
    more = max(len(changes.cleared), len(changes.opened), len(unreported), len(unsent)) > BATCH
    notices.send_summaries(tx, settings, now, last=last and not more)
    return more


def _about(job: Job | None) -> Subject:
    return Subject(job.id, job.name) if job else Subject()


def _open(tx: Tx, settings: Settings, condition: Condition, now: int) -> None:
    job = jobs.definition(tx, condition.job_id)
    subject = replace(_about(job), job_id=condition.job_id)
    stuck = deliveries.get(tx, condition.delivery_id) if condition.delivery_id else None
    if stuck and stuck.kind == "alert":
        job = None  # only the default target is left, or two dead places would be told of each other without end
    candidates = [*_own_chat(tx, settings, condition, job), *usual_candidates(tx, settings, job)]
    route = FirstOf(settings, candidates, avoid=stuck.to if stuck else None)
    target, _ = route.choose()
    if _offer_buttons(tx, settings, condition, target, now) != target:
        notices.tell(tx, wording.condition_opened(subject, condition), now, route)
    notices.note_told(tx, condition, job.id if job else None, target, now)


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
