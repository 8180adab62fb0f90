"""Ask for approval to push a run's commit, once for each commit."""

from collections.abc import Iterator
from pathlib import PurePath

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.approvals import PushCommit
from openclaw_cli.core.chores import Commit, Push
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.phrases import say
from openclaw_cli.core.remedies import Approve, advise
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.ledger.approved import asker_of, enqueue_approved
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import approvals
from openclaw_cli.outbox.tables import inbox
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
    same = None
    for item, earlier in _pushes(tx, asker):
        if earlier.branch != push.branch:
            continue
        if (earlier.commit, earlier.url) == (push.commit, push.url):
            same = item
        elif item.awaits_decision:
            approvals.withdraw(tx, item, now)
    if same and same.decision == "rejected":
        return "not asked for again, since you rejected this change"
    if same and same.decision == "approved" and not _came_to_nothing(tx, same):
        return "approved earlier, so nothing is pushed again"
    action = PushCommit(push, asker_of(tx, settings, asker))
    title = say("Push of {branch} from {asker}", branch=push.branch, asker=asker.label)
    asked_by = Subject(_job_of(asker), task_id=asker.id, agent_id=asker.agent_id, project=asker.place.project)
    try:
        item = approvals.ask(tx, approvals.Request(action, title, commit.shown, asked_by), now).item
    except Refused as refusal:
        return f"not asked for. {refusal.cause} {refusal.lift}"
    inbox.update(tx, item.id, worktree=worktree)
    return advise("waits for:", Approve(item.id))


def with_standing(tx: Tx, spec: RunSpec, outcome: Outcome) -> Outcome:
    """The outcome of a run that has ended, with a line on how to approve its commit if that waits."""
    commit = outcome.commit
    if not (commit and commit.push):
        return outcome
    waiting = [item for item, push in _pushes(tx, spec) if push.commit == commit.id and item.awaits_decision]
    said = advise("waits for:", Approve(waiting[-1].id)) if waiting else "not asked for. See: openclaw inbox list"
    return replace(outcome, commit=replace(commit, pull_request=said))


def declined(tx: Tx, spec: RunSpec) -> str | None:
    """The commit that the run's job offered last, if its push was rejected or withdrawn."""
    offered = list(_pushes(tx, spec))[-1:]
    return next((push.commit for item, push in offered if item.decision in ("rejected", "withdrawn")), None)


def _job_of(spec: RunSpec) -> str | None:
    return spec.stages.of_job or spec.job_id


def _pushes(tx: Tx, asker: RunSpec) -> Iterator[tuple[inbox.Item, Push]]:
    """The pushes that the asker's job has asked for in its project, decided or not, oldest first."""
    items = inbox.listed(tx, archived_too=True, job_id=_job_of(asker), kind="approval", project=asker.place.project)
    for item in sorted(items, key=lambda item: item.created_at):
        action = item.action
        if isinstance(action, PushCommit):
            yield item, action.push


def queue(tx: Tx, settings: Settings, item: inbox.Item, action: PushCommit, now: int) -> Task:
    label = f"Push of {action.push.branch}"
    return enqueue_approved(tx, settings, item, action.asker, label, action.push, Grants(), now)


def withdraw_for(tx: Tx, worktree: str, now: int) -> None:
    """Withdraw the push of changes that were thrown away, or a later `inbox approve --all` would publish them."""
    for item in inbox.of_run(tx, None, worktree, None):
        if item.awaits_decision:
            approvals.withdraw(tx, item, now)


def _came_to_nothing(tx: Tx, item: inbox.Item) -> bool:
    """Whether an approved push failed. Asking again is safe even after a retry, since a push looks before it acts."""
    task = tasks.get(tx, item.task_id or "")
    return bool(task and not task.is_active and task.status != "succeeded")
