"""A flow's part in its steps, and in the job's task that stands for it."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import control, engine
from openclaw_cli.features.flows.tables import flows as stored_flows
from openclaw_cli.features.flows.tables.flows import Flow
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.plugins import Plugin, RunIds
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx


def _flow_it_stands_for(tx: Tx, task: Task) -> Flow | None:
    return stored_flows.get(tx, task.flow_id) if task.flow_id and task.origin != "step" else None


class _Flows(Plugin):
    origins = {"step": engine.step_ended}  # noqa: RUF012

    def started(self, tx: Tx, task: Task, now: int) -> None:
        if task.flow_id:
            engine.step_started(tx, task.flow_id, task.step_id, now)

    def takes_cancel(self, tx: Tx, settings: Settings, task: Task, reason: str, now: int) -> bool:
        flow = _flow_it_stands_for(tx, task)
        if flow:
            control.cancel_flow(tx, settings, flow, reason, now)
        return flow is not None

    def check_retry(self, tx: Tx, task: Task) -> None:
        if task.origin == "step":
            resume = f"Use: openclaw tasks flow resume {short_id(task.flow_id or '')}"
            raise UserError(f"Task {short_id(task.id)} is a flow's step.", resume)

    def again(self, tx: Tx, task: Task, spec: RunSpec) -> RunSpec:
        """Go on with a flow that the old attempt left unfinished."""
        if task.origin == "step" or not task.flow_id:
            return spec
        flow = _flow_it_stands_for(tx, task)
        return replace(spec, input=replace(spec.input, resumes=flow.id if flow and flow.can_resume else None))

    def scripts(self, tx: Tx, settings: Settings) -> list[str]:
        found: list[str] = []
        for job in (each.job for each in jobs.listed(tx)[0]):
            if isinstance(job.payload, FlowFile):
                from openclaw_cli.features.flows.scripts import run_by

                found += run_by(job, job.payload, settings)
        return found

    def result_keeper(self, tx: Tx, task: Task) -> str | None:
        """Only an output that a later step needs is kept in pieces. The flow's own result is handed on whole."""
        is_needed = task.flow_id and task.step_id and stored_flows.is_needed(tx, task.flow_id, task.step_id)
        return task.flow_id if is_needed else None

    def whole_input(self, tx: Tx, spec: RunSpec) -> RunSpec:
        task = tasks.get(tx, spec.id)
        if not (task and task.flow_id and task.step_id):
            return spec
        steps, rest = stored_flows.steps(tx, task.flow_id), spec.input.data or ""
        parts = []
        for need in stored_flows.planned_step(tx, task.flow_id, task.step_id).needs:
            earlier = steps[need].task_id or ""
            before, marker, after = rest.partition(outputs.marker(earlier))
            if marker:
                whole = outputs.whole(tx, earlier, marker)
                parts += [before, whole]
                rest = after.removeprefix("\n") if whole.endswith("\n") else after  # that one ended the marker's line
        return spec.with_data("".join((*parts, rest)))

    def held_worktrees(self, tx: Tx) -> set[str]:
        return stored_flows.worktrees_in_use(tx)

    def find_run(self, tx: Tx, reference: str) -> RunIds | None:
        flow = stored_flows.by_prefix(tx, reference)
        return RunIds(flow.task_id, flow_id=flow.id) if flow else None

    def with_own_ids(self, tx: Tx, ids: RunIds) -> RunIds:
        return ids._replace(worktree=ids.worktree or stored_flows.worktree_of(tx, ids.flow_id or ""))


PLUGIN = _Flows()
