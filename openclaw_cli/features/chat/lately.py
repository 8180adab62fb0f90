"""What was sent to a chat since its last turn, so that the model knows what a plain answer is about."""

from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Reminder
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.text import clip, one_line, short_id
from openclaw_cli.core.times import clock_time
from openclaw_cli.features.chat.request import Request
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.channels.accounts import bot_of
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.runner.providers.addresses import is_local
from openclaw_cli.runner.providers.catalog import find_model
from openclaw_cli.store.database import Tx

_MOST = 5
_CHARS = 2_000  # of each
_WITHHELD = "(Not shown, since a local model wrote it. The user can ask about it with the chat's Reply.)"


class Lately(NamedTuple):
    text: str
    is_outside_text: bool  # a reminder is the owner's own words. Anything else may quote a page or a program


def sent_lately(tx: Tx, request: Request, session_key: str) -> Lately:
    """The last few messages, oldest first. Those that the session already holds are left out."""
    shown: list[tuple[Outgoing, RunSpec | None]] = []
    since = request.now - DAY
    for sent in deliveries.delivered_since(tx, request.chat.channel, _addresses(request), since):
        if len(shown) == _MOST or (sent.ended_at or 0) < since:
            break
        if not _is_here(request, sent):
            continue
        task = tasks.get(tx, sent.task_id or "")
        is_in_session = task is not None and task.session_key == session_key and sent.kind != "alert"
        if task and is_in_session and task.lane == "chat":  # that turn was shown what came before it
            since = max(since, task.created_at)
        elif not (is_in_session or sent.is_answer):
            shown.append((sent, tasks.readable_spec(tx, task.id) if task and sent.kind != "alert" else None))
    text = "\n\n".join(_entry(request.settings, *each) for each in reversed(shown))
    return Lately(text, not all(spec and isinstance(spec.payload, Reminder) for _, spec in shown))


def _addresses(request: Request) -> list[str]:
    """The ways to write this chat as a recipient."""
    return [f"{prefix}{each}" for each in request.ids for prefix in ("", "channel:", "chat:", "user:")]


def _is_here(request: Request, sent: Outgoing) -> bool:
    is_same_bot = bot_of(request.settings, sent.to) == bot_of(request.settings, request.chat)
    return is_same_bot and sent.to.thread in (None, request.chat.thread)


def _entry(settings: Settings, sent: Outgoing, spec: RunSpec | None) -> str:
    job = f" (job {short_id(sent.job_id)})" if sent.job_id else ""
    text = _WITHHELD if spec and _must_stay_local(settings, spec) else clip(sent.text, _CHARS)
    return f"[{clock_time(sent.ended_at or 0, settings.zone_for(None))}, {one_line(sent.title, 80)}{job}]\n{text}"


def _must_stay_local(settings: Settings, spec: RunSpec) -> bool:
    """Whether a job was given a local model, perhaps to keep what it reads from the one that the chat uses."""
    own = spec.payload.model if isinstance(spec.payload, AgentTurn) else None
    return bool(own) and _is_local(settings, own) and not _is_local(settings, settings.agent().model)


def _is_local(settings: Settings, model: str | None) -> bool:
    try:
        return is_local(find_model(settings, model or "").base_url)
    except UserError:
        return False
