"""Ask for approval to push a run's commit, once for each commit."""

from pathlib import PurePath

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.domain.chores import Commit, Push
from openclaw_cli.domain.ids import new_id
from openclaw_cli.domain.runs import Outcome, Place, RunSpec
from openclaw_cli.domain.text import short_id
from openclaw_cli.services import approvals
from openclaw_cli.store import inbox, tasks
from openclaw_cli.store.database import Tx


def propose(tx: Tx, settings: Settings, task_id: str, outcome: Outcome, now: int) -> Outcome:
    """The outcome, with a line on where the pull request stands."""
    assert outcome.commit and outcome.worktree
    worktree = PurePath((outcome.worktree.repeats or outcome.worktree).path).name
    said = _ask_if_new(tx, settings, tasks.spec_of(tx, task_id), outcome.commit, worktree, now)
    return replace(outcome, commit=replace(outcome.commit, pull_request=said))


def _ask_if_new(tx: Tx, settings: Settings, asker: RunSpec, commit: Commit, worktree: str, now: int) -> str:
    """Returns where the push stands. `worktree` is the one that holds its change for review."""
    push = commit.push
    assert push
    items = inbox.listed(tx, archived_too=True, job_id=asker.job_id, kind="approval", project=asker.place.project)
    same: inbox.Item | None = None
    for item in sorted(items, key=lambda item: item.created_at):
        held = approvals.held_spec(item)
        if not (held and isinstance(held.payload, Push) and held.payload.branch == push.branch):
            continue
        if (held.payload.commit, held.payload.url) == (push.commit, push.url):
            same = item
        elif item.awaits_decision:
            _withdraw(tx, item, now)
    if same and same.decision == "rejected":
        return "not asked for again, since you rejected this change"
    if same and same.decision == "approved" and not _came_to_nothing(tx, same):
        return "approved earlier, so nothing is pushed again"
    if not (same and same.awaits_decision):
        # It has no job, so no job's retries repeat it.
        label = f"Push of {push.branch}"
        spec = RunSpec(
            new_id(),
            label,
            asker.trigger,
            asker.agent_id,
            push,
            place=Place(asker.place.project),
            hook_chain=asker.hook_chain,
        )
        same = approvals.hold(tx, settings, asker, spec, f"{label} from {asker.label}", commit.shown, now)
    inbox.update(tx, same.id, worktree=worktree)
    return f"waits for: openclaw inbox approve {short_id(same.id)}"


def withdraw_for(tx: Tx, worktree: str, now: int) -> None:
    """Changes that were thrown away must not be published by a later `inbox approve --all`."""
    for item in inbox.of_run(tx, None, worktree, None):
        if item.awaits_decision:
            _withdraw(tx, item, now)


def _withdraw(tx: Tx, item: inbox.Item, now: int) -> None:
    inbox.update(tx, item.id, decision="withdrawn", read=True, archived_at=now)
    tx.log("approval.withdrawn", f"Withdrawn: {item.title}", inboxId=item.id)


def _came_to_nothing(tx: Tx, item: inbox.Item) -> bool:
    """Asking again is safe even if a retry has since done the work, because a push looks before it acts."""
    task = tasks.get(tx, item.task_id or "")
    return bool(task and not task.is_active and task.status != "succeeded")
