"""Work that an inbound request asks for. The request is trusted to start work, never to choose a URL."""

from collections.abc import Callable
from hashlib import sha256
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Delivery, Thinking, WakeMode
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Reply
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron.events import hold, request_with
from openclaw_cli.features.cron.job_rules import MAX_TIMEOUT_SECONDS
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.heartbeat import events
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.ledger import run_ids
from openclaw_cli.ledger.control import owes_result
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.targets import announce_target
from openclaw_cli.runner.providers.catalog import model_problem
from openclaw_cli.store import idempotency
from openclaw_cli.store.database import Tx

MOST_QUEUED = 1_000

Answer = dict[str, Any]


class Refusal(UserError):
    """A `UserError` with an HTTP status other than 400."""

    def __init__(self, status: HTTPStatus, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status


class Wake(Record, frozen=True):
    text: str
    mode: WakeMode = "now"
    agent_id: str | None = None
    idempotency_key: str | None = None


class Turn(Record, frozen=True):
    message: str
    name: str | None = None
    deliver: bool = True
    agent_id: str | None = None
    session_key: str | None = None
    idempotency_key: str | None = None
    channel: str | None = None
    to: str | int | None = None
    account_id: str | None = None
    model: str | None = None
    thinking: Thinking | None = None
    timeout_seconds: Annotated[int, msgspec.Meta(ge=0, le=MAX_TIMEOUT_SECONDS)] | None = None  # 0 is the usual one
    wait_for_completion: bool = False


_Asked = TypeVar("_Asked", Wake, Turn)
_EXAMPLES = {Wake: '{"text": "The deploy is done."}', Turn: '{"message": "Summarize my mail."}'}


def _read(body: str, shape: type[_Asked]) -> _Asked:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{one_line(str(error))}.", f"Send JSON such as {_EXAMPLES[shape]}") from None


def _agent_id(settings: Settings, named: str | None) -> str:
    """The agent that a request names, or the default. An unknown one is refused, or it would get a workspace."""
    if named and named not in settings.agent_ids:
        raise UserError("The config has no such agent.", "Leave out agentId for the default one.")
    return named or settings.default_agent_id


def _once(tx: Tx, settings: Settings, route: str, key: str | None, start: Callable[[], Answer], now: int) -> Answer:
    """Start the work once for each idempotency key, and answer a repeat as the first request was answered.

    The key is stored in the transaction that stores the work, so a repeat finds both or neither.
    """
    mark = sha256(msgspec.json.encode([route, key.encode(errors="replace")])).hexdigest() if key else None
    earlier = idempotency.earlier_reply(tx, mark) if mark else None
    if earlier:
        return earlier
    try:
        settings.policy.check_automation()
    except UserError as error:
        raise Refusal(HTTPStatus.FORBIDDEN, error.cause, error.remedy) from None
    answer = {"ok": True, **start()}
    if mark:
        idempotency.remember(tx, mark, answer, now)
    return answer


def _too_many(what: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, f"Too many {what} are waiting already.", "Try again later.")


def wake(tx: Tx, settings: Settings, body: str, key: str | None, now: int) -> Answer:
    asked = _read(body, Wake)
    if not asked.text.strip():
        raise UserError("text is empty.", f"Send JSON such as {_EXAMPLES[Wake]}")

    def start() -> Answer:
        agent_id = _agent_id(settings, asked.agent_id)
        if patrols.events_waiting(tx, agent_id) >= events.MOST_WAITING:
            raise _too_many("events")
        events.add(tx, agent_id, None, asked.text.strip(), wake=asked.mode == "now", now=now)
        return {"mode": asked.mode, "eventOutcome": "queued"}

    return _once(tx, settings, "wake", key or asked.idempotency_key, start, now)


def agent(tx: Tx, settings: Settings, body: str, key: str | None, now: int) -> Answer:
    asked = _read(body, Turn)
    if not asked.message.strip():
        raise UserError("message is empty.", f"Send JSON such as {_EXAMPLES[Turn]}")
    if any(mark in f"{asked.channel}{asked.to} {asked.model}" for mark in ("://", "${")):
        raise UserError("channel, to and model cannot hold a URL or a variable.", 'Name a chat: "to": "telegram:123"')

    def start() -> Answer:
        if tasks.total(tx, "cli", "queued") >= MOST_QUEUED:
            raise _too_many("turns")
        spec = _spec(settings, asked)
        to = None if asked.to is None else str(asked.to)
        delivery = Delivery(
            "announce", asked.channel or None, to, asked.account_id or None, follow_last=asked.channel == "last"
        )
        reply = Reply((announce_target(tx, settings, spec.agent_id, delivery),) if asked.deliver else ())
        return {"runId": enqueue(tx, settings, spec, "direct", now, reply).run_id}

    return _once(tx, settings, "agent", key or asked.idempotency_key, start, now)


def wants_completion(body: str) -> bool:
    return _read(body, Turn).wait_for_completion


def completion(tx: Tx, run_id: str) -> Answer | None:
    """How a turn ended, or None until it has and its reply has been tried once. It never holds the reply's words."""
    task = run_ids.task(tx, run_id)
    sent = [each for each in deliveries.of_task(tx, task.id) if each.kind == "result"]
    if task.is_active or any(deliveries.is_untried(tx, each) for each in sent):
        return None
    if task.status != "succeeded":
        return {"status": "error", "replyDisposition": "empty"}
    answer: Answer = {"status": "ok", "replyDisposition": "visible" if task.summary else "silent"}
    facts = {"delivered": task.delivery == "delivered", "deliveryAttempted": bool(sent) or task.delivery == "delivered"}
    return answer | facts | ({"deliveryError": "delivery-failed"} if owes_result(task) else {})


def _spec(settings: Settings, asked: Turn) -> RunSpec:
    task_id, agent_id = new_id(), _agent_id(settings, asked.agent_id)
    problem = model_problem(settings, asked.model) if asked.model else None
    if problem:
        raise UserError(problem)
    session_key = session_keys.run_key(agent_id, "hook", task_id)
    if asked.session_key:
        if not settings.config.hooks.allow_request_session_key:
            raise UserError("sessionKey is not allowed.", "Leave it out, or set hooks.allowRequestSessionKey to true.")
        session_key = session_keys.full_key(agent_id, asked.session_key)
        if session_keys.agent_of(session_key) != agent_id:
            raise UserError("sessionKey is another agent's.", "Name that agent in agentId.")
    turn = AgentTurn(asked.message.strip(), asked.model or None, asked.thinking, asked.timeout_seconds or None)
    label, source = one_line(asked.name or "", 100) or "Hook", None if asked.session_key else "hook"
    return RunSpec(task_id, label, "hook", agent_id, turn, session_key=session_key, session_source=source)


def find_job(tx: Tx, name: str) -> jobs.Stored:
    stored = jobs.find(tx, name) if jobs.exists(tx, name) else None
    # A mistyped name must not pass for the start of some job's id.
    if not stored or name.casefold() not in (stored.job.id.casefold(), stored.job.name.casefold()):
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such job.", "Give its whole name or id.")
    return stored


def job(tx: Tx, settings: Settings, name: str, body: str, key: str | None, now: int) -> Answer:
    stored = find_job(tx, name)

    def start() -> Answer:
        if not stored.job.enabled:
            raise Refusal(HTTPStatus.CONFLICT, "The job is disabled.", "Turn it on with: openclaw cron enable JOB")
        requested = request_with(tx, settings, stored, body, now)
        if requested.refusal:
            raise _too_many("runs of this job")
        hold(tx, stored, now, requested.run_id)
        return {"runId": requested.run_id}

    return _once(tx, settings, f"job {stored.job.id}", key, start, now)
