"""A message becomes a task, so the ledger's rules hold for it: it starts once, and a crash ends it as lost."""

from openclaw_cli.core import session_keys
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.phrases import say
from openclaw_cli.core.runs import Audience, Input, RunSpec
from openclaw_cli.core.tasks import Reply, Task
from openclaw_cli.core.text import clip
from openclaw_cli.features.chat.lately import Lately, sent_lately
from openclaw_cli.features.chat.prompts import prompt_and_data
from openclaw_cli.features.chat.request import Request
from openclaw_cli.ledger import project_turns
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.results import own_targets
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.outbox.channels.accounts import bot_of
from openclaw_cli.outbox.channels.table import CHANNELS
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store.database import Tx

MOST_WAITING = 1_000
_QUOTED_CHARS = 32_000


def queue(tx: Tx, request: Request) -> None:
    settings, message = request.settings, request.message
    if len(tasks.active_in_lane(tx, "chat")) >= MOST_WAITING:
        raise UserError(
            say("{most_waiting:,} messages are waiting already, so this one was dropped.", most_waiting=MOST_WAITING),
            say("/stop ends them."),
        )
    sent = replied_to(tx, request)
    earlier = _run_that_wrote(tx, request, sent) if sent else None
    # Only Telegram sends along the message that is replied to. One of our own is in the outbox.
    quoted = message.quoted or (sent.text if sent and not earlier else "")
    # A job may have been given a local model so that what it reads stays on the machine.
    like = earlier.payload if earlier and isinstance(earlier.payload, AgentTurn) else AgentTurn("")
    earlier = None if message.files else earlier  # they are in this chat's folder, and not in that run's
    key = earlier.session_key if earlier and earlier.session_key else request.session_key
    lately = Lately("", False) if sent else sent_lately(tx, request, key)
    prompt, data = prompt_and_data(request, clip(quoted, _QUOTED_CHARS), lately)
    turn = AgentTurn(prompt, like.model, fallbacks=like.fallbacks)
    spec = RunSpec(
        new_id(),
        request.label,
        "user",
        session_keys.agent_of(key),
        turn,
        session_key=key,
        audience=Audience(from_chat=True, group=None if request.is_private else request.session_key),
        input=Input(data),
    )
    try:
        spec = project_turns.placed(tx, settings, spec) if earlier else spec
    except UserError as error:  # its remedy is a flag of the command line
        raise UserError(
            error.cause, say("To talk about it all the same, write a new message and not a reply.")
        ) from None
    enqueue(tx, settings, spec, "chat", request.now, Reply((request.chat,)))


def replied_to(tx: Tx, request: Request) -> Outgoing | None:
    """The message of ours that this one replies to."""
    sent = deliveries.with_part(tx, request.message.reply_to or "")
    return next((each for each in sent if _went_here(request, each)), None)


def _run_that_wrote(tx: Tx, request: Request, sent: Outgoing) -> RunSpec | None:
    """The spec of the turn that wrote a message, if that turn's conversation is still stored."""
    task = tasks.get(tx, sent.task_id or "")
    session = sessions.get(tx, task.session_key or "") if task else None
    # The main session and named ones hold much that a group or a guest was never told.
    if not (task and session) or not (request.is_private or session.isolated):
        return None
    spec = tasks.spec_of(tx, task.id)
    return spec if isinstance(spec.payload, AgentTurn) else None


def _went_here(request: Request, sent: Outgoing) -> bool:
    settings, here = request.settings, request.chat
    same_chat = sent.to.to == here.to or not CHANNELS[here.channel].ids_are_per_chat
    return same_chat and bot_of(settings, sent.to) == bot_of(settings, here)


def under_way(tx: Tx, request: Request) -> list[Task]:
    """The turns that answer this chat, and their subagents."""

    def answers_here(task: Task) -> bool:
        spec = tasks.spec_of(tx, task.id)
        return spec.audience.from_chat and request.chat.is_same_chat(own_targets(tx, request.settings, spec)[0])

    return [task for task in tasks.active(tx) if not (task.job_id or task.flow_id) and answers_here(task)]
