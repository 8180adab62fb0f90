"""openclaw inbox"""

import time
from collections.abc import Callable
from typing import Annotated, Any

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import PAGE, LimitOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, fields, print_json, say, say_verbatim, warn
from openclaw_cli.cli.support.tables import Column, SpooledRows, table
from openclaw_cli.cli.support.words import cause_first, moment
from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.text import one_line, printable, short_id
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.triage import inbox as triage
from openclaw_cli.features.triage.inbox import Choice
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import views
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.outbox.tables.inbox import Item, ItemKind
from openclaw_cli.store import outputs
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Tx

_WAIT_MS = 60_000  # for what an approval sets off in the gateway

app = make_app(
    "Results, alerts and drafts that wait for you. An ITEM is its id, or any id of its run.", lists_by_default=True
)

Items = Annotated[
    list[str] | None, typer.Argument(metavar="ITEM", help="An id, the start of one, or any id of its run.")
]
JobFilter = Annotated[str | None, typer.Option("--job", metavar="JOB", help="Those of this job.")]
ProjectFilter = Annotated[str | None, typer.Option("--project", metavar="DIR", help="Those of this project.")]
KindFilter = Annotated[ItemKind | None, typer.Option("--kind", metavar="KIND", help="result, alert or approval.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Every item that this applies to.")]


COLUMNS = (
    Column("Item"),
    Column("State"),
    Column("Kind"),
    Column("When"),
    Column("From", flexible=True),
    Column("Text", flexible=True),
)
_KIND_STYLES = {"result": "", "alert": "red", "approval": "yellow"}
_DIFF_LINES = 200


def _whole_text(tx: Tx, item: Item) -> str:
    in_pieces = outputs.marker(item.task_id or "") in item.text
    return outputs.whole(tx, item.task_id, item.text) if in_pieces else item.text


def item_json(tx: Tx, item: Item) -> dict[str, Any]:
    return views.item_json(item) | {"text": _whole_text(tx, item)}


def _state(item: Item) -> Styled:
    if not item.read:
        return Styled("new, pinned" if item.pinned else "new", "bold cyan")
    if item.pinned:
        return Styled("pinned")
    return Styled(item.decision or item.changes_state or ("archived" if item.archived_at else "read"), "dim")


def row(item: Item, now: int) -> tuple[Text, ...]:
    changes = "" if item.changes_state else (item.changes or "").partition(":")[0].replace(" changed,", "")
    start = cause_first(item.text) if item.kind == "alert" else one_line(item.text, 120)
    return (
        short_id(item.id),
        _state(item),
        Styled(item.kind, _KIND_STYLES[item.kind]),
        relative(item.created_at, now),
        one_line(item.title, 80),
        [
            Styled(changes and f"[{changes}] ", "green"),
            Styled(start),
        ],
    )


def diff_of(item: Item) -> str:
    """The diff of the item's worktree as it is now, or nothing if its changes are settled."""
    if item.changes_state or not (item.worktree and item.changes):
        return ""
    from openclaw_cli.host.git.worktrees import worktree_diff

    try:
        return worktree_diff(context.paths().worktrees / item.worktree)
    except UserError as error:
        warn(f"The diff cannot be shown. {error.cause}")
        return ""


def say_item(item: Item, now: int) -> None:
    name, marks = short_id(item.id), (item.kind, item.decision, "pinned" if item.pinned else None)
    fields(
        {
            "Item": f"{name} ({', '.join(filter(None, marks))})",
            "From": one_line(item.title),
            "When": moment(item.created_at, now),
            "To": item.draft_to,
            "Task": item.task_id and short_id(item.task_id),
            "Flow": item.flow_id and short_id(item.flow_id),
            "Project": item.project,
            "Worktree": item.worktree,
            "Changes": f"{item.changes} ({item.changes_state})" if item.changes_state else item.changes,
        }.items()
    )
    (say if item.kind == "alert" else say_verbatim)(f"\n{context.read(_whole_text, item).rstrip()}")
    if patch := diff_of(item):
        from openclaw_cli.cli.worktrees import say_diff

        lines = printable(patch).removesuffix("\n").split("\n")
        say_diff(["", *lines[:_DIFF_LINES], ""])
        if len(lines) > _DIFF_LINES:
            say(f"{len(lines) - _DIFF_LINES:,} more lines: openclaw worktrees diff {item.worktree}")
        say(f"Take these changes with: openclaw worktrees apply {item.worktree}")
        say(f"Or drop them with: openclaw worktrees discard {item.worktree}")
    if item.awaits_decision:
        say(Styled(f"\nDecide with: openclaw inbox approve {name}, or reject {name}", "yellow"))


@app.command("list", epilog=example("openclaw inbox list", "openclaw inbox list --job review --project . --all"))
def list_items(
    job: JobFilter = None,
    project: ProjectFilter = None,
    kind: KindFilter = None,
    archived_too: Annotated[bool, typer.Option("--all", help="Archived items too.")] = False,
    limit: LimitOption = None,
    json: JsonFlag = False,
) -> None:
    """List what waits, unread first (the default)."""
    now = now_ms()
    with context.store().read() as tx:
        wanted = Choice(None, job, project, kind, False).as_filter(tx, archived_too=archived_too)
        total = inbox.total(tx, wanted)
        found = inbox.each(tx, wanted, limit if json else limit or PAGE)
        if json:
            document = spooled({"items": (item_json(tx, item) for item in found), "total": total})
        else:
            rows = SpooledRows(row(item, now) for item in found)
    if json:
        print_spooled(document)
        return
    table(COLUMNS, rows, empty="No item matches." if job or project or kind else "The inbox is empty.")
    if total > len(rows):
        say(f"{total - len(rows):,} more: raise --limit, or use --json for all.")


def _in_bulk(act: Callable[[Choice, bool], None]) -> Callable[..., None]:
    """Make `act` a command that takes ids or filters."""
    name = act.__name__.lstrip("_")
    examples = example(f"openclaw inbox {name} 3f2a9c1e", f"openclaw inbox {name} --job review")

    @app.command(name, help=act.__doc__, epilog=examples)
    def command(
        references: Items = None,
        job: JobFilter = None,
        project: ProjectFilter = None,
        kind: KindFilter = None,
        everything: AllFlag = False,
        json: JsonFlag = False,
    ) -> None:
        act(Choice(references, job, project, kind, everything), json)

    return command


def _report(verb: str, items: list[Item], json: bool, removed_worktrees: list[str] | None = None) -> None:
    if json:
        current = context.read(lambda tx: [inbox.get(tx, item.id) or item for item in items])
        shown = [context.read(item_json, item) for item in current]
        print_json({"items": shown, **present(removedWorktrees=removed_worktrees)})
        return
    for item in items:
        say(f"{verb} {short_id(item.id)}: {one_line(item.title, 60)}")
    if not items:
        say(f"There is nothing to be {verb.lower()}.")


@_in_bulk
def _show(choice: Choice, json: bool) -> None:
    """Show items in full, with their diffs, and mark them read."""
    now = now_ms()
    items = context.read(choice.items)
    if json:
        shown = [context.read(item_json, item) | present(read=True, diff=diff_of(item) or None) for item in items]
        print_json(shown[0] if len(choice.references or ()) == 1 else {"items": shown})
    else:
        for index, item in enumerate(items):
            if index:
                say(Styled(f"\n{'─' * 40}", "dim"))
            say_item(item, now)
        if not items:
            say("No item matches.")
    # Only now, so that an item which could not be printed stays unread.
    if unread := [item for item in items if not item.read]:
        commit(context.store(), triage.mark_read, unread)


@_in_bulk
def _archive(choice: Choice, json: bool) -> None:
    """Put items away, and remove their worktrees if those are clean.

    A filter passes over pinned items and those that wait for a decision.
    """
    items, released = commit(context.store(), triage.archive, choice, now_ms())
    removed = _release(released) if released else []
    _report("Archived", items, json, removed)
    for name in () if json else removed:
        say(f"Removed the worktree {name}")


def _release(names: set[str]) -> list[str]:
    from openclaw_cli.features.chores.worktrees import listed, remove, why_kept
    from openclaw_cli.host.git.worktrees import inspect_worktree

    entries = [entry for entry in context.read(listed, context.settings()) if entry.worktree.name in names]
    removed = []
    for entry in entries:
        if reasons := why_kept(entry, inspect_worktree(entry.path)):
            warn(f"The worktree {entry.worktree.name} stays: {', '.join(reasons)}.")
        else:
            remove(context.store(), entry)
            removed.append(entry.worktree.name)
    return removed


@_in_bulk
def _pin(choice: Choice, json: bool) -> None:
    """Keep items, and their worktrees, until you say otherwise."""
    _report("Pinned", commit(context.store(), triage.pin, choice), json)


@_in_bulk
def _unpin(choice: Choice, json: bool) -> None:
    """Undo a pin."""
    _report("Unpinned", commit(context.store(), triage.pin, choice, pinned=False), json)


@_in_bulk
def _approve(choice: Choice, json: bool) -> None:
    """Send a draft, save a command job, make an MCP call or a push, or run a flow's step.

    Exits 1 if what was approved has failed. A gateway's push, call or message is waited for, for up to a minute.
    """
    _decide(choice, json, approved=True)


@_in_bulk
def _reject(choice: Choice, json: bool) -> None:
    """Drop a draft, a command job, an MCP call or a push, or cancel the flow whose step waits."""
    _decide(choice, json, approved=False)


def _decide(choice: Choice, json: bool, *, approved: bool) -> None:
    """Approve or reject all of the items, or none. With no gateway, what they set off is done here."""
    from openclaw_cli.cli.tasks.waiting import run_pending, wait_for_first_tries

    items, posted = commit(context.store(), triage.decide_all, context.settings(), choice, approved, now_ms())
    each_flow = (context.read(flows.get, item.flow_id or "") for item in items)
    roots_by_flow = {flow.id: flow.root for flow in each_flow if flow}
    _report("Approved" if approved else "Rejected", items, json)
    for root in roots_by_flow.values():
        run_pending(root)
    failed = [_carry_out(item) for item in items if approved and item.becomes_task]
    if posted:
        run_pending()
        deadline = time.monotonic() + _WAIT_MS / 1000
        wait_for_first_tries(lambda tx: filter(None, (deliveries.get(tx, each) for each in posted)), deadline)
    failed += [*map(_say_flow, roots_by_flow), *map(_warn_if_unsent, posted)]
    if approved and any(failed):
        raise typer.Exit(1)


def _carry_out(item: Item) -> bool:
    """See an approved item's task to its end, say how it went, and return whether it failed."""
    from openclaw_cli.cli.tasks.waiting import run_pending, wait_until

    task_id = context.read(inbox.find, item.id).task_id or ""
    run_pending(task_id)
    wait_until(lambda tx: not tasks.find(tx, task_id).is_active, task_id, _WAIT_MS, run_here=False)
    task = context.read(tasks.find, task_id)
    said = f" {one_line(task.error, 300)}" if task.error else ""
    warn(f"{task.label}: {task.status}.{said}\nSee: openclaw tasks show {short_id(task.id)}")
    return not task.is_active and task.status != "succeeded"


def _say_flow(flow_id: str) -> bool:
    """Say how the flow stands, and return whether it has failed."""
    flow = context.read(flows.find, flow_id)
    warn(f"Flow {one_line(flow.name, 60)}: {flow.status}. See: openclaw tasks flow show {short_id(flow.id)}")
    return flow.status == "failed"


def _warn_if_unsent(message_id: str) -> bool:
    """Warn of a message that has not arrived, and return whether it was refused."""
    message = context.read(deliveries.get, message_id)
    if message and message.status != "delivered" and message.error:
        warn(f"Not sent yet: {message.error}\nSee: openclaw deliveries show {short_id(message.id)}")
    return bool(message and message.status == "failed")
