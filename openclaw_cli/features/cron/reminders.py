"""A reminder after it was sent: it is marked done, snoozed, or sent again under --nag.

A repeat is a message and no run, so it needs no job: a one-shot has removed itself by then.
"""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import MINUTE, SECOND, exact_words, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Job, JobState, Reminder
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.targets import Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import as_delay, minute_time
from openclaw_cli.features.cron.tables import jobs, reminders
from openclaw_cli.features.cron.tables.reminders import Sent
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.outbox import Message
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.targets import job_targets
from openclaw_cli.store.database import Tx

MOST_SENT = 10
USUAL_SNOOZE_MS = 10 * MINUTE
_BATCH = 50


def note_sent(tx: Tx, job: Job, state: JobState, task: Task, now: int) -> None:
    """Remember that a run has sent its reminder. It takes the place of the one before."""
    _withdraw_repeats(tx, job.id)
    sent = Sent(job.id, task.id, now, 1, state.next_run_at_ms)
    reminders.save(tx, sent if state.is_paused(now) else _with_next_nag(job, sent))


def _with_next_nag(job: Job, sent: Sent) -> Sent:
    again_at = sent.sent_at + job.nag_ms if job.nag_ms and sent.times_sent < MOST_SENT else None
    is_in_time = again_at is not None and (sent.next_slot is None or again_at < sent.next_slot)
    return replace(sent, again_at=again_at if is_in_time else None, is_snoozed=False)


def send_due(tx: Tx, settings: Settings, now: int) -> None:
    """Send a batch of the repeats whose time has come. However long no gateway ran, each is sent once."""
    for sent in reminders.due(tx, now, _BATCH):
        job = jobs.definition(tx, sent.job_id)
        is_superseded = sent.next_slot is not None and sent.next_slot <= now
        if job and isinstance(job.payload, Reminder) and (sent.is_snoozed or (job.nag_ms and not is_superseded)):
            _send_again(tx, settings, job, job.payload.remind, sent, now)
        else:
            reminders.save(tx, replace(sent, again_at=None))


def _send_again(tx: Tx, settings: Settings, job: Job, text: str, sent: Sent, now: int) -> None:
    def caught_up() -> list[Target]:
        """The job's targets, less those at which an earlier copy has yet to arrive."""
        from openclaw_cli.outbox.channels.registry import resolve_target

        behind = {each.to for each in deliveries.of_task(tx, sent.task_id) if each.status == "pending"}
        return [each for each in job_targets(tx, settings, job) if resolve_target(settings, each) not in behind]

    message = Message(
        "result",
        job.name,
        text,
        job.agent_id or settings.default_agent_id,
        job.id,
        sent.task_id,
        best_effort=bool(job.delivery and job.delivery.best_effort),
        mark=_mark(job.id),
        is_reminder=True,
    )
    outbox.post_to(tx, settings, message, caught_up, now)
    tx.log("reminder.repeated", f"Sent the reminder {job.name} again", jobId=job.id, snoozed=bool(sent.is_snoozed))
    reminders.save(tx, _with_next_nag(job, replace(sent, sent_at=now, times_sent=sent.times_sent + 1)))


def _mark(job_id: str) -> str:
    return f"reminder|{job_id}"


def _withdraw_repeats(tx: Tx, job_id: str) -> None:
    while deliveries.withdraw(tx, _mark(job_id)):
        pass


def call_off(tx: Tx, job_id: str, before: int | None = None) -> bool:
    """Send the job's reminder no more, unless it is snoozed to `before` or later. Returns whether it was to be."""
    sent = reminders.get(tx, job_id)
    if not sent:
        return False
    _withdraw_repeats(tx, job_id)
    if sent.again_at is None or (sent.is_snoozed and before is not None and sent.again_at >= before):
        return False
    reminders.save(tx, replace(sent, again_at=None, is_snoozed=False))
    return True


def _last_sent(tx: Tx, reference: str) -> tuple[Job, Sent]:
    job = jobs.find_even_if_removed(tx, reference)
    name, sent = one_line(job.name, 60), reminders.get(tx, job.id)
    if not isinstance(job.payload, Reminder):
        raise UserError(say("{name} is not a reminder.", name=name), say("Skip or pause it instead."))
    if not sent:
        raise UserError(say("{name} has not been sent yet.", name=name), say("To leave out its next time, skip it."))
    return job, sent


def done(tx: Tx, reference: str) -> Words:
    """Mark the job's last reminder as done, and return the answer. Its later slots come as usual."""
    job, sent = _last_sent(tx, reference)
    _withdraw_repeats(tx, job.id)
    reminders.save(tx, replace(sent, again_at=None, is_snoozed=False, is_done=True))
    tx.log("reminder.done", f"The reminder {job.name} was marked done", jobId=job.id)
    return say("Marked as done: {name}.", name=one_line(job.name, 60))


def snooze_ms(written: str | None) -> int:
    """How long a snooze lasts, as a person wrote it."""
    delay = parse_duration(as_delay(written) or written) if written else USUAL_SNOOZE_MS
    if delay < SECOND:
        raise UserError(say("A snooze lasts a second or more."), say("For example: 10m"))
    return delay


def snooze(tx: Tx, settings: Settings, reference: str, delay_ms: int, now: int) -> Words:
    """Send the job's last reminder again after a delay, and return the answer. Its schedule stays."""
    job, sent = _last_sent(tx, reference)
    name, again_at, stored = one_line(job.name, 60), now + delay_ms, jobs.get(tx, job.id)
    slot = stored.next_run if stored else None
    _withdraw_repeats(tx, job.id)
    reminders.save(tx, replace(sent, again_at=again_at, is_snoozed=True, is_done=False))
    tx.log("reminder.snoozed", f"The reminder {job.name} was snoozed", jobId=job.id, delayMs=delay_ms)
    if slot is not None and slot <= again_at:
        time = minute_time(slot, settings.zone_for(job.tz))
        return say("{name} comes again at its usual time, {time}, which is sooner.", name=name, time=time)
    time = minute_time(again_at, settings.zone_for(job.tz))
    return say("Snoozed {name} for {delay}, until {time}.", name=name, delay=exact_words(delay_ms), time=time)
