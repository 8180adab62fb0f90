"""A chore's end as the command line prints it."""

from openclaw_cli.core.record import present
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.features.chores.pull_requests import with_standing
from openclaw_cli.store.database import Tx


def branch_json(tx: Tx, spec: RunSpec, outcome: Outcome) -> dict[str, str]:
    """The branch, commit and pull request of a run, or nothing if it made no commit."""
    made = with_standing(tx, spec, outcome).commit if outcome.commit else None
    return present(branch=made.branch, commit=made.id, pullRequest=made.pull_request or None) if made else {}
