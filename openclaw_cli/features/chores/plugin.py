"""Ask for approval to push what a run has committed."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.chores import pull_requests
from openclaw_cli.ledger.tables import worktrees
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


class _Chores(Plugin):
    def prepare(self, tx: Tx, settings: Settings, task: Task, spec: RunSpec, now: int) -> RunSpec | Outcome:
        if not spec.stages.pushes:
            return spec
        return replace(spec, stages=replace(spec.stages, declined=pull_requests.declined(tx, spec)))

    def ended(self, tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Outcome:
        if outcome.commit and outcome.commit.is_new and task.job_id:
            worktrees.check_again(tx, task.job_id)
        if outcome.commit and outcome.commit.push:
            return pull_requests.propose(tx, settings, task.id, outcome, now)
        return outcome


PLUGIN = _Chores()
