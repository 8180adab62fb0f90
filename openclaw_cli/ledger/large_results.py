"""Large results are stored in pieces, and a marker stands for each. A run's input gets them back whole."""

from openclaw_cli.core.runs import RunSpec
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.runtime.plugins import first_answer, plugins
from openclaw_cli.store import outputs
from openclaw_cli.store.database import Tx


def keeper_of(tx: Tx, task_id: str) -> str | None:
    """The job or flow that keeps this task's result. None if the result is handed on whole."""
    task = tasks.get(tx, task_id)
    return first_answer(lambda plugin: plugin.result_keeper(tx, task)) if task else None


def lacks_input(spec: RunSpec) -> bool:
    return outputs.has_marker(spec.input.data or "")


def with_whole_input(tx: Tx, spec: RunSpec) -> RunSpec:
    if lacks_input(spec):
        for plugin in plugins():
            spec = plugin.whole_input(tx, spec)
    return spec
