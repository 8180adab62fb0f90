"""Ask for approval to push what a run has committed."""

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.chores import pull_requests
from openclaw_cli.runtime.plugins import Plugin
from openclaw_cli.store.database import Tx


class _Chores(Plugin):
    def ended(self, tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Outcome:
        if outcome.commit and outcome.commit.push:
            return pull_requests.propose(tx, settings, task.id, outcome, now)
        return outcome


PLUGIN = _Chores()
