"""A task is told what its sources were at the last success, and its own success replaces that."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.sources.tables import seen
from openclaw_cli.features.sources.tables.seen import Reader
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


def reader_of(task: Task, spec: RunSpec) -> Reader:
    """Whose memory of the sources the task uses. Each project and each step of a flow has its own."""
    if spec.job_id:
        return Reader(spec.job_id, f"{task.project}\n{task.step_id or ''}")
    return Reader("flow", f"{task.project}\n{task.label}")


class _Sources(Plugin):
    def prepare(self, tx: Tx, settings: Settings, task: Task, spec: RunSpec, now: int) -> RunSpec | Outcome:
        if not spec.stages.reading:
            return spec
        return replace(spec, input=replace(spec.input, seen=seen.get(tx, reader_of(task, spec))))

    def ended(self, tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Outcome:
        has_answered = outcome.usage and outcome.status == "succeeded"
        if task.job_id and has_answered and not task.step_id:
            from openclaw_cli.features.sources.advice import note_run

            note_run(tx, task.job_id, outcome.carryover.opening if outcome.carryover else None)
        # An unchanged source may have new validators, or have lost an item.
        if outcome.seen is None or not (outcome.status == "succeeded" or outcome.reason == "unchanged"):
            return outcome
        reader = reader_of(task, tasks.spec_of(tx, task.id))
        if task.flow_id and outcome.status == "succeeded":
            seen.hold(tx, task.flow_id, reader, outcome.seen)
        else:
            seen.put(tx, reader, outcome.seen)
        return replace(outcome, seen=None)


PLUGIN = _Sources()
