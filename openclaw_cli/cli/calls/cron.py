"""The methods cron.*."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from openclaw_cli.cli.calls import Method, Params
from openclaw_cli.cli.cron import enable, runs, scratch, status
from openclaw_cli.cli.cron.add import report_added
from openclaw_cli.cli.cron.list import listing
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import print_json
from openclaw_cli.cli.support.words import warn_if_managed, warn_of
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import CronDeliveryWord
from openclaw_cli.features.cron import notes
from openclaw_cli.features.cron.claim import run_now
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.features.importing import job_calls
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

Limit = Annotated[int, Meta(ge=1, le=10**9)]
Offset = Annotated[int, Meta(ge=0, le=10**9)]

_ORDERS: dict[str, Callable[[Stored], Any]] = {
    "nextRunAtMs": lambda row: row.next_run or float("inf"),
    "updatedAtMs": lambda row: row.job.updated_at_ms,
    "name": lambda row: row.job.name.casefold(),
}


class OfJob(Params, frozen=True):
    id: str | None = None
    job_id: str | None = None

    @property
    def job(self) -> str:
        if reference := self.id or self.job_id:
            return reference
        raise UserError("--params names no job.", """For example: --params '{"id": "backup"}'""")


class Listing(Params, frozen=True):
    include_disabled: bool = False
    enabled: Literal["all", "enabled", "disabled"] | None = None
    agent_id: str | None = None
    query: str = ""
    sort_by: Literal["nextRunAtMs", "updatedAtMs", "name"] = "nextRunAtMs"
    sort_dir: Literal["asc", "desc"] = "asc"
    limit: Limit | None = None
    offset: Offset = 0


class Update(OfJob, frozen=True, kw_only=True):
    patch: dict[str, Any]


class Run(OfJob, frozen=True):
    mode: Literal["force", "due"] = "force"


class History(OfJob, frozen=True):
    scope: Literal["job", "all"] | None = None
    run_id: str | None = None
    status: str = "all"
    statuses: tuple[str, ...] = ()
    delivery_status: CronDeliveryWord | None = None
    query: str = ""
    sort_dir: Literal["asc", "desc"] = "desc"
    limit: Limit = 50
    offset: Offset = 0


class NewNotes(OfJob, frozen=True, kw_only=True):
    content: str | None
    expected_revision: Offset | None = None


def _status(params: Params) -> None:
    status.status(json=True)


def _list(params: Listing) -> None:
    context.settle_jobs()
    with context.store().read() as tx:
        rows, corrupt = jobs.listed(tx, disabled_too=True)
        running = jobs.running_since(tx)
    found = [row for row in rows if _is_wanted(row, params)]
    found.sort(key=_ORDERS[params.sort_by], reverse=params.sort_dir == "desc")
    limit = params.limit or len(found)
    end = params.offset + limit
    more = end < len(found)
    paging = {"total": len(found), "offset": params.offset, "limit": limit, "hasMore": more}
    print_json(listing(found[params.offset : end], corrupt, running) | paging | {"nextOffset": end if more else None})


def _is_wanted(row: Stored, params: Listing) -> bool:
    job, which = row.job, params.enabled or ("all" if params.include_disabled else "enabled")
    if which not in ("all", "enabled" if job.enabled else "disabled"):
        return False
    if params.agent_id and params.agent_id.lower() != (job.agent_id or context.settings().default_agent_id):
        return False
    return params.query.strip().casefold() in f"{job.id} {job.name} {job.description or ''}".casefold()


def _get(params: OfJob) -> None:
    row = context.read(jobs.find, params.job)
    print_json(job_json(row.job, row.state, context.read(jobs.running_since).get(row.job.id)))


def _add(params: dict[str, Any]) -> None:
    now = now_ms()
    saved = job_calls.add(context.store(), context.settings(), params, now)
    report_added(saved, now, as_json=True)
    warn_of(saved.warnings)
    if saved.new.job.enabled:
        context.warn_if_no_gateway("this job will not run yet")


def _update(params: Update) -> None:
    saved = job_calls.update(context.store(), context.settings(), params.job, params.patch, now_ms())
    print_json(job_json(saved.new.job, saved.new.state))
    warn_of(saved.warnings)
    warn_if_managed(saved.new.job)


def _remove(params: OfJob) -> None:
    enable.rm(params.job, json=True)


def _run(params: Run) -> None:
    _, asked = commit(context.store(), run_now, context.settings(), params.job, now_ms(), due_only=params.mode == "due")
    if asked.refusal:
        print_json({"ok": True, "ran": False, "reason": asked.refusal})
    else:
        print_json({"ok": True, "enqueued": True, "runId": asked.run_id})
        context.warn_if_no_gateway("the run waits in the queue")


def _runs(params: History) -> None:
    of_one_job = params.scope == "job" or (params.scope is None and (params.id or params.job_id))
    runs.runs(
        job=params.job if of_one_job else None,
        run_id=params.run_id,
        status=list(params.statuses or [params.status]),
        delivery_status=params.delivery_status,
        query=params.query,
        sort=params.sort_dir,
        limit=params.limit,
        offset=params.offset,
        json=True,
    )


def _get_notes(params: OfJob) -> None:
    scratch.scratch(params.job, json=True)


def _set_notes(params: NewNotes) -> None:
    job, current = context.read(notes.read, params.job, None)
    expected = current.revision if params.expected_revision is None else params.expected_revision
    if expected != current.revision:
        print_json({"ok": False, "reason": "revision-conflict", "currentRevision": current.revision})
        return
    stored = commit(context.store(), notes.change, job.id, None, params.content, expected, now_ms())
    print_json({"ok": True, **notes.notes_json(stored)})


METHODS: dict[str, Method] = {
    "cron.status": _status,
    "cron.list": _list,
    "cron.get": _get,
    "cron.add": _add,
    "cron.update": _update,
    "cron.remove": _remove,
    "cron.run": _run,
    "cron.runs": _runs,
    "cron.scratch.get": _get_notes,
    "cron.scratch.set": _set_notes,
}
