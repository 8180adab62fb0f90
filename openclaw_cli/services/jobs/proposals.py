"""A command job, or a change to one, that waits in the inbox.

It is kept in the inbox item and not among the jobs, so nothing can enable, run or alter it before the decision.
"""

from openclaw_cli.config.settings import Settings
from openclaw_cli.domain.ids import new_id
from openclaw_cli.domain.job_rules import payload_text
from openclaw_cli.domain.jobs import Job
from openclaw_cli.domain.record import Record
from openclaw_cli.domain.remedies import Reject, RemediableError
from openclaw_cli.domain.runs import RunSpec
from openclaw_cli.domain.schedule.schedules import describe
from openclaw_cli.domain.text import short_id
from openclaw_cli.errors import Refused, UserError
from openclaw_cli.services.jobs import edit
from openclaw_cli.services.jobs.validate import validate_job
from openclaw_cli.store import inbox, jobs
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

MAX_COMMAND_CHARS = 3_000
MOST_WAITING = 20


class Proposal(Record, frozen=True):
    job: Job
    old: Job | None = None


def checked(settings: Settings, command: str) -> str:
    """A command must read as it runs."""
    command = command.replace("\r\n", "\n").strip()
    if not 0 < len(command) <= MAX_COMMAND_CHARS:
        raise UserError(f"A command has 1 to {MAX_COMMAND_CHARS:,} characters.", "Put a longer one in a script.")
    if odd := next((each for each in command if not each.isprintable() and each not in "\n\t"), None):
        raise UserError(f"The command holds the invisible character U+{ord(odd):04X}.", "Leave it out.")
    if settings.redact(command) != command:
        raise UserError("The command holds one of the config's secrets.", "Read it from a variable instead.")
    return command


def waiting(tx: Tx) -> list[tuple[inbox.Item, Job]]:
    found = ((item, from_json(item.proposal, Proposal, None)) for item in inbox.proposals_waiting(tx))
    return [(item, proposal.job) for item, proposal in found if proposal]


def status(item: inbox.Item, job: Job) -> dict[str, object]:
    note = (
        "Not in effect yet: a command job, or a change to one, waits for the user's approval. "
        f"Ask the user to run: openclaw inbox approve {short_id(item.id)}"
    )
    return {"id": job.id, "name": job.name, "status": "awaiting_approval", "inboxId": item.id, "note": note}


def hold(tx: Tx, spec: RunSpec, old: Job | None, job: Job, now: int) -> dict[str, object]:
    """Returns what to tell the asker."""
    edit.first_state(job, now)  # raises for a time that has passed
    # The operator's own command may hold a secret, and this text is sent out.
    is_same = old and old.payload == job.payload
    command = f"Unchanged. See it with: openclaw cron show {short_id(job.id)}" if is_same else payload_text(job.payload)
    text = f"Command, to run as you with no sandbox:\n{command}\n\nSchedule: {describe(job.schedule)}"
    text += "" if job.enabled else " (disabled)"
    title = f"{'Change to the' if old else 'New'} command job {job.name}, from {spec.label}"
    others = waiting(tx)
    for item, other in others:
        if (item.title, item.text) == (title, text) and (not old or other.id == job.id):
            return status(item, other)
    if len(others) >= MOST_WAITING:
        lift = "Decide on them: openclaw inbox list --kind approval"
        raise Refused(f"{MOST_WAITING} command jobs already wait for approval.", lift=lift)
    job_id, proposal = old.id if old else None, to_json(Proposal(job, old))
    item = inbox.Item(new_id(), "approval", title, text, now, spec.agent_id, job_id, proposal=proposal)
    inbox.insert(tx, item)
    tx.log("approval.waiting", f"{title} waits for: openclaw inbox approve {short_id(item.id)}", inboxId=item.id)
    return status(item, job)


def accept(tx: Tx, settings: Settings, item: inbox.Item, now: int) -> None:
    """Save the job as it was shown, under the config and policy of this moment."""
    reject = ("Reject it, and ask anew:", Reject(item.id))
    if not (proposal := from_json(item.proposal, Proposal, None)):
        raise RemediableError(f"The job of item {short_id(item.id)} is damaged.", *reject)
    job, current = proposal.job, jobs.get(tx, proposal.job.id)
    if (current.job if current else None) != proposal.old:
        raise RemediableError(f"{job.name} was changed or removed after this was asked.", *reject)
    validation = validate_job(settings, job)
    try:
        edit.save(tx, settings, job, validation, now)
    except UserError as error:
        raise RemediableError(error.cause, *reject) from None
    inbox.update(tx, item.id, job_id=job.id)
