"""Ask the owner for approval. A request that already waits is not asked again, and only so many may wait."""

from typing import NamedTuple, assert_never

from openclaw_cli.core.approvals import Action, ChangeFiles, MakeCall, PushCommit, RunStep, SaveJob, SendDraft
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.phrases import Words
from openclaw_cli.core.remedies import Approve, ListApprovals, advise
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json

MOST_WAITING = 100  # of one kind, from one job or from an agent's turns that have no job
MOST_JOBS_WAITING = 20  # in all


class Request(NamedTuple):
    action: Action
    title: Words
    text: Words  # all that the action would do
    asked_by: Subject
    flow_id: str | None = None


class Asked(NamedTuple):
    item: Item
    is_new: bool  # otherwise the item is an earlier request's


def ask(tx: Tx, request: Request, now: int) -> Asked:
    """Put a request in the inbox, from where it is announced. Raises `Refused` when too many wait."""
    # A flow asks once for each step of its plan, which is therefore its ceiling.
    if not isinstance(request.action, RunStep):
        waiting = inbox.waiting_for(tx, type(request.action))
        if earlier := next((item for item in waiting if _repeats(request, item)), None):
            return Asked(earlier, is_new=False)
        _check_room(request, waiting)
    by = request.asked_by
    item = Item(
        new_id(), "approval", str(request.title), str(request.text), now, by.agent_id, by.job_id, by.task_id,
        by.project, flow_id=request.flow_id, action_json=to_json(request.action),
        words_json=to_json((request.title, request.text)),
    )  # fmt: skip
    inbox.insert(tx, item)
    tx.log("approval.waiting", advise(f"{item.title} waits for:", Approve(item.id)), inboxId=item.id)
    return Asked(item, is_new=True)


def withdraw(tx: Tx, item: Item, now: int) -> None:
    inbox.update(tx, item.id, decision="withdrawn", read=True, archived_at=now)
    tx.log("approval.withdrawn", f"Withdrawn: {item.title}", inboxId=item.id)


def _has_same_asker(request: Request, item: Item) -> bool:
    return (item.agent_id, item.job_id) == (request.asked_by.agent_id, request.asked_by.job_id)


def _is_next_patrol(request: Request, item: Item) -> bool:
    """Whether a patrol asks, and an earlier one of the same agent asked for the item."""
    are_patrols = all(
        isinstance(each, MakeCall | ChangeFiles) and each.by_patrol for each in (request.action, item.action)
    )
    return are_patrols and _has_same_asker(request, item) and item.task_id != request.asked_by.task_id


def _repeats(request: Request, item: Item) -> bool:
    match request.action, item.action:
        case SendDraft(to), SendDraft(earlier_to):
            return to == earlier_to and str(request.text).split() == item.text.split()
        case MakeCall() as new, MakeCall() as earlier if _has_same_asker(request, item):
            # A patrol's arguments change with the hour. Within one patrol, two calls of a tool are both meant.
            return new.call == earlier.call or (new.call.name == earlier.call.name and _is_next_patrol(request, item))
        case PushCommit(new_push), PushCommit(old) if _has_same_asker(request, item):
            return (new_push.url, new_push.branch, new_push.commit) == (old.url, old.branch, old.commit)
        case ChangeFiles(changes), ChangeFiles(waiting):
            has_same_files = {each.path for each in changes} <= {each.path for each in waiting}
            return changes == waiting or (has_same_files and _is_next_patrol(request, item))
        case SaveJob(), SaveJob():
            return (str(request.title), str(request.text), request.asked_by.job_id) == (
                item.title,
                item.text,
                item.job_id,
            )
    return False


def _check_room(request: Request, waiting: list[Item]) -> None:
    most, lift = MOST_WAITING, advise("Decide on them:", ListApprovals())
    counted = sum(_has_same_asker(request, item) for item in waiting)
    match request.action:
        case SendDraft():
            noun = "drafts"
        case MakeCall(call):
            noun, lift = (
                "calls",
                f"Set mcp.servers.{call.server}.allow. {advise('Or decide on them:', ListApprovals())}",
            )
        case PushCommit():
            noun = "pushes"
        case ChangeFiles():
            noun = "changes to files"
        case SaveJob():
            noun, most, counted = "jobs", MOST_JOBS_WAITING, len(waiting)
        case RunStep():
            return
        case _:
            assert_never(request.action)
    if counted >= most:
        raise Refused(f"{most} {noun} already wait for approval.", lift=lift)
