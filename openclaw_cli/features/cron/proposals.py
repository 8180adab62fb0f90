"""A job, or a change to one, that waits for approval."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.approvals import SaveJob, spelt_out
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, Job
from openclaw_cli.core.masking import mask
from openclaw_cli.core.phrases import Words, lines, paragraphs, say, sentences
from openclaw_cli.core.remedies import Reject, RemediableError
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.schedule.gist import schedule_words
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.job_text import payload_text
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.validate import validate_job
from openclaw_cli.outbox import approvals
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Tx

MAX_COMMAND_CHARS = 3_000


def checked_command(command: str) -> str:
    """The command, trimmed. It is refused unless it would read to the owner exactly as it runs."""
    command = command.replace("\r\n", "\n").strip()
    if not 0 < len(command) <= MAX_COMMAND_CHARS:
        raise UserError(f"A command has 1 to {MAX_COMMAND_CHARS:,} characters.", "Put a longer one in a script.")
    if odd := next((each for each in command if not each.isprintable() and each not in "\n\t"), None):
        raise UserError(f"The command holds the invisible character U+{ord(odd):04X}.", "Leave it out.")
    if mask(command) != command:
        raise UserError("The command holds one of the config's secrets.", "Read it from a variable instead.")
    return command


def waiting(tx: Tx) -> list[tuple[inbox.Item, Job]]:
    found = ((item, item.action) for item in inbox.waiting_for(tx, SaveJob))
    return [(item, action.job) for item, action in found if isinstance(action, SaveJob)]


def status(item: inbox.Item, job: Job) -> dict[str, object]:
    note = (
        "Not in effect yet: this job, or the change to it, waits for the user's approval. "
        f"Ask the user to run: openclaw inbox approve {short_id(item.id)}"
    )
    return {"id": job.id, "name": job.name, "status": "awaiting_approval", "inboxId": item.id, "note": note}


def hold(tx: Tx, spec: RunSpec, old: Job | None, job: Job, now: int) -> dict[str, object]:
    """Ask for approval, and return what to tell the asker."""
    edit.first_state(job, now)  # raises for a time that has passed
    title, text = _title(old, job, spec.label), _text(old, job)
    asked_by = Subject(old.id if old else None, agent_id=spec.agent_id)
    item = approvals.ask(tx, approvals.Request(SaveJob(job, old), title, text, asked_by), now).item
    held = item.action  # an earlier request's job has an id of its own
    return status(item, held.job if isinstance(held, SaveJob) else job)


def _title(old: Job | None, job: Job, asker: str) -> Words:
    is_command = isinstance(job.payload, Command)
    if old and is_command:
        return say("Change to the command job {name}, from {asker}", name=job.name, asker=asker)
    if old:
        return say("Change to the job {name}, from {asker}", name=job.name, asker=asker)
    if is_command:
        return say("New command job {name}, from {asker}", name=job.name, asker=asker)
    return say("New job {name}, from {asker}", name=job.name, asker=asker)


def _text(old: Job | None, job: Job) -> Words:
    what = say("Prompt, from a turn that read outside text:")
    if isinstance(job.payload, Command):
        what = say("Command, to run as you with no sandbox:")
    # The operator's own command may hold a secret, and this text is sent out.
    unchanged = say("Unchanged. See it with: openclaw cron show {id}", id=short_id(job.id))
    shown = unchanged if old and old.payload == job.payload else spelt_out(payload_text(job.payload))
    schedule = say("Schedule: {schedule}", schedule=schedule_words(job.schedule))
    has_new_sources = job.sources and not (old and old.sources == job.sources)
    sources = lines(say("Sources, to be read at each run:"), spelt_out("\n".join(job.sources)))
    return paragraphs(
        lines(what, shown),
        sentences(schedule, None if job.enabled else say("(disabled)")),
        sources if has_new_sources else None,
    )


def accept(tx: Tx, settings: Settings, item: inbox.Item, proposal: SaveJob, now: int) -> None:
    """Save the job as it was shown, under the config and policy of this moment."""
    reject = (say("Reject it, and ask anew:"), Reject(item.id))
    job, current = proposal.job, jobs.get(tx, proposal.job.id)
    if (current.job if current else None) != proposal.old:
        raise RemediableError(say("{name} was changed or removed after this was asked.", name=job.name), *reject)
    validation = validate_job(settings, job)
    try:
        edit.save(tx, settings, job, validation, now)
    except UserError as error:
        raise RemediableError(error.cause, *reject) from None
    inbox.update(tx, item.id, job_id=job.id)
