"""How the core calls the features without naming them."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action
from openclaw_cli.core.lazy import Lazy
from openclaw_cli.core.origins import OriginKind
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.targets import DeliveryStatus, RunDelivery, Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.runtime.features import FEATURES
from openclaw_cli.store.database import Tx

T = TypeVar("T")
# Acts on a task that has just ended, in the same transaction, and says how far its result has come.
Finished = Callable[[Tx, Settings, Task, Outcome, int], RunDelivery]


class Payer(NamedTuple):
    """Whose usage a model call counts as."""

    id: str
    name: str


class RunIds(NamedTuple):
    """The ids of one run. What they name may have been pruned, each at its own time."""

    task_id: str | None = None
    worktree: str | None = None
    session_key: str | None = None
    flow_id: str | None = None


class Plugin:
    """A feature's part in the life of tasks. Every plugin is asked, and by default does nothing.

    Where a method answers a question, None leaves it to the other plugins and then to the core.
    """

    origins: Mapping[OriginKind, Finished] = {}  # the handler of each origin that the feature makes tasks with

    # A task's life, in the order of its steps.

    def prepare(self, tx: Tx, settings: Settings, task: Task, spec: RunSpec, now: int) -> RunSpec | Outcome:
        """Complete the spec of a task that is about to start, or give the outcome with which it ends instead."""
        return spec

    def whole_input(self, tx: Tx, spec: RunSpec) -> RunSpec:
        """Put the large results that a run's input refers to in place of their markers."""
        return spec

    def started(self, tx: Tx, task: Task, now: int) -> None:
        """Act on a task that has been marked as running."""

    def ending(self, tx: Tx, task: Task, outcome: Outcome, now: int) -> Outcome:
        """Amend an outcome before it is written to the ledger."""
        return outcome

    def model_answered(self, tx: Tx, spec: RunSpec, provider: str, model: str, now: int) -> None:
        """Act on the end of a turn, a task's or not, in which this model answered."""

    def ended(self, tx: Tx, settings: Settings, task: Task, outcome: Outcome, now: int) -> Outcome:
        """Act on an ended task, whatever its origin, and amend the outcome that its origin's handler gets."""
        return outcome

    def delivered(self, tx: Tx, job_id: str, task_id: str, status: DeliveryStatus, error: str | None) -> None:
        """Note how far the result of a job's run has come."""

    # Cancel, retry and recovery.

    def takes_cancel(self, tx: Tx, settings: Settings, task: Task, reason: str, now: int) -> bool:
        """Cancel a task whose work the feature has taken over. False if it has not."""
        return False

    def check_retry(self, tx: Tx, task: Task) -> None:
        """Raise `UserError` if a person may not retry this task."""

    def again(self, tx: Tx, task: Task, spec: RunSpec) -> RunSpec:
        """Amend the spec of the next attempt at `task`."""
        return spec

    def release(self, tx: Tx, settings: Settings, dead: set[str], now: int) -> None:
        """End the feature's work that these dead processes held. Their leases are still there."""

    # What a run asks of the store.

    def over_budget(self, tx: Tx, spec: RunSpec, now: int) -> str | None:
        """Why the run may make no further model call."""
        return None

    def charge(self, tx: Tx, spec: RunSpec, used: Usage, cost_usd: float, now: int) -> Payer | None:
        """Count a run's model calls, if the feature pays for them."""
        return None

    def act(self, tx: Tx, settings: Settings, spec: RunSpec, action: Action, now: int) -> str | None:
        """Carry out a model's tool call that is the feature's own, and say what happened."""
        return None

    def scripts(self, tx: Tx, settings: Settings) -> list[str]:
        """The absolute paths of files that this feature runs as the owner. It is asked off the event loop."""
        return []

    def result_keeper(self, tx: Tx, task: Task) -> str | None:
        """The id of the job or flow that keeps this task's large result in pieces."""
        return None

    # What a run says, and to whom.

    def targets(self, tx: Tx, settings: Settings, spec: RunSpec) -> tuple[Target, ...] | None:
        """Where the answer of a run goes whose task names no place for it."""
        return None

    def is_routine(self, tx: Tx, spec: RunSpec) -> bool:
        """Whether the run does the same round again and again, so that asking once stands for its later asks."""
        return False

    def is_repeat(self, tx: Tx, spec: RunSpec, text: str, now: int) -> bool:
        """Note that a run says this, and tell whether it has been said too lately to be sent again."""
        return False

    def approval_chat(self, tx: Tx, settings: Settings, item_id: str, usual: Target) -> Target | None:
        """The chat in which a waiting approval can be decided."""
        return None

    # Finding runs and worktrees.

    def find_run(self, tx: Tx, reference: str) -> RunIds | None:
        """Find a run by one of the feature's own ids."""
        return None

    def with_own_ids(self, tx: Tx, ids: RunIds) -> RunIds:
        """Fill in those of a run's ids that only the feature knows."""
        return ids

    def held_worktrees(self, tx: Tx) -> set[str]:
        """The worktrees that the feature holds while no task is in them."""
        return set()


@cache
def plugins() -> tuple[Plugin, ...]:
    """Every feature's plugin, in the table's order. The first call imports them."""
    return tuple(Lazy[Plugin](f"features.{each.name}.plugin:PLUGIN").get() for each in FEATURES if each.plugin)


def first_answer(ask: Callable[[Plugin], T | None]) -> T | None:
    """The first answer that is not None."""
    return next((answer for answer in map(ask, plugins()) if answer is not None), None)
