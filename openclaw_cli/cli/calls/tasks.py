"""The methods tasks.*, which name and word a task's keys otherwise than `openclaw tasks` does."""

from itertools import islice
from typing import Annotated, Any, Literal

from msgspec import Meta

from openclaw_cli.cli.calls import Method, Params
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import print_json
from openclaw_cli.cli.tasks.control import cancel_and_wait
from openclaw_cli.cli.tasks.waiting import run_pending
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.tasks import Task
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import control, run_ids
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.ledger.views import task_json
from openclaw_cli.store.commit import commit

Status = Literal["queued", "running", "completed", "failed", "cancelled", "timed_out"]

_STATUSES = {"succeeded": "completed", "lost": "failed"}
_SAME_KEYS = (
    *("taskId", "runtime", "agentId", "childSessionKey", "ownerKey", "runId", "parentTaskId", "sourceId"),
    *("createdAt", "startedAt", "endedAt", "terminalSummary", "error", "deliveryStatus"),
)


class Listing(Params, frozen=True):
    status: Status | tuple[Status, ...] = ()
    agent_id: str | None = None
    session_key: str | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 100
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,9}$")] = "0"


class OfTask(Params, frozen=True):
    task_id: str


class Cancel(OfTask, frozen=True):
    reason: str = control.BY_USER


class OfTasks(Params, frozen=True):
    task_ids: Annotated[tuple[str, ...], Meta(min_length=1)]


def _status(task: Task) -> str:
    return _STATUSES.get(task.status, task.status)


def _summary(task: Task) -> dict[str, Any]:
    usual = task_json(task)
    return present(
        id=task.id,
        kind="automation_run" if task.runtime == "cron" else task.runtime,
        status=_status(task),
        execution={"state": task.status if task.is_active else "finished"},
        title=task.label,
        sessionKey=usual["requesterSessionKey"],
        hasTranscript=bool(task.session_key),
        flowId=task.flow_id,
        updatedAt=usual["lastEventAt"],
        **{key: usual.get(key) for key in _SAME_KEYS},
    )


def _list(params: Listing) -> None:
    statuses = (params.status,) if isinstance(params.status, str) else params.status

    def is_wanted(task: Task) -> bool:
        in_session = params.session_key in (None, task.requester_key, task.session_key)
        return in_session and params.agent_id in (None, task.agent_id) and (not statuses or _status(task) in statuses)

    start = int(params.cursor)
    end = start + params.limit
    with context.store().read() as tx:
        page = list(islice(filter(is_wanted, tasks.listed(tx, None, None, None)), start, end + 1))
    cursor = str(end) if len(page) > params.limit else None
    print_json(present(tasks=[_summary(task) for task in page[: params.limit]], nextCursor=cursor))


def _get(params: OfTask) -> None:
    task = context.read(run_ids.task, params.task_id)
    print_json({"task": _summary(task) | present(result=task.summary, prompt=task.label)})


def _find(reference: str) -> Task | None:
    try:
        return context.read(run_ids.task, reference)
    except StoreError:
        raise
    except UserError:
        return None


def _cancel(params: Cancel) -> None:
    task = _find(params.task_id)
    if not task:
        print_json({"found": False, "cancelled": False, "reason": "There is no such task."})
        return
    was_active = task.is_active
    if was_active:
        task = cancel_and_wait(task.id, params.reason)
    cancelled = was_active and task.status == "cancelled"
    reason = None if cancelled else f"The task is {_status(task)}."
    print_json(present(found=True, cancelled=cancelled, reason=reason, task=_summary(task)))


def _retry(params: OfTasks) -> None:
    results = [{"taskId": reference, **_send_again(reference)} for reference in params.task_ids]
    run_pending()
    print_json({"results": results})


def _send_again(reference: str) -> dict[str, Any]:
    task = _find(reference)
    if not task:
        return {"ok": False, "reason": "There is no such task."}
    if not control.owes_result(task):
        return {"ok": False, "reason": "It has no result that failed to arrive. Repeat the work with: tasks retry"}
    try:
        again = commit(context.store(), control.send_again, context.settings(), task, now_ms())
    except UserError as error:
        return {"ok": False, "reason": str(error)}
    return {"ok": True, "duplicateRisk": task.delivery == "unknown", "task": _summary(again)}


METHODS: dict[str, Method] = {"tasks.list": _list, "tasks.get": _get, "tasks.cancel": _cancel, "tasks.retry": _retry}
