"""`tasks flow`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.inputs import read_input
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import PAGE, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, answer, fields, print_json, say, say_verbatim, warn
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.cli.support.words import cause_first, moment, warn_of, warn_of_run
from openclaw_cli.cli.tasks.flow_view import (
    UNDER_WAY,
    StepView,
    changed_views,
    draw_tree,
    flow_json,
    is_under_way,
    place_of,
    step_views,
)
from openclaw_cli.cli.tasks.waiting import run_pending, wait_for_cancel, wait_until
from openclaw_cli.core.durations import format_duration, parse_duration, relative
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron import validate
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.flows.ending import result, warnings_of
from openclaw_cli.features.flows.tables import flows
from openclaw_cli.features.flows.tables.flows import Flow, FlowStatus
from openclaw_cli.features.flows.validate import check_flow
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import control
from openclaw_cli.store.commit import commit
from openclaw_cli.store.database import Tx

app = make_app(
    "Work in several steps, from a TOML file, that survives a restart.",
    epilog=example("openclaw tasks flow run report.toml --wait"),
    lists_by_default=True,
)

FlowArgument = Annotated[str, typer.Argument(metavar="FLOW", help="An id, the start of one, or a name for its newest.")]
WaitFlag = Annotated[bool, typer.Option("--wait", help="Wait until it stops. With no gateway, run it here.")]
WaitTimeout = Annotated[str | None, typer.Option(metavar="DUR", help="Wait no longer than this.")]

_COLUMNS = (
    Column("Flow"),
    Column("Status"),
    Column("Started"),
    Column("Steps", right=True),
    Column("Name", flexible=True),
    Column("Note", flexible=True),
)


@app.command(epilog=example("openclaw tasks flow run report.toml --wait"))
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The flow, as TOML.")],
    data: Annotated[
        str | None, typer.Option("--input", metavar="TEXT", help="Input for its first steps; - reads stdin.")
    ] = None,
    wait: WaitFlag = False,
    wait_timeout: WaitTimeout = None,
    json: JsonFlag = False,
) -> None:
    """Start a flow. With --wait, exit 0 only if it succeeds."""
    from openclaw_cli.features.flows.flow_file import read_flow

    timeout_ms = _timeout_ms(wait, wait_timeout)
    settings, definition = context.settings(), read_flow(file)
    check_flow(settings, definition)
    if data is not None:
        data = read_input(data)
    warnings = (
        warning
        for step in definition.steps
        if isinstance(step.payload, AgentTurn) and not step.queue
        for warning in validate.model_warnings(settings, step.agent_id, step.payload)
    )
    warn_of(list(dict.fromkeys(warnings)))
    flow = commit(
        context.store(), flow_control.run_flow, settings, definition, str(file.absolute()), now_ms(), data or None
    )
    _report_or_wait("Started", flow, wait, timeout_ms, json)


def _row(tx: Tx, flow: Flow, now: int) -> tuple[Text, ...]:
    return (
        short_id(flow.id),
        status_cell(flow.status),
        relative(flow.created_at, now),
        _steps_done(tx, flow),
        one_line(flow.name, 80),
        cause_first(flow.error or ""),
    )


@app.command("list", epilog=example("openclaw tasks flow list --status waiting"))
def list_flows(
    status: Annotated[
        FlowStatus | None,
        typer.Option(metavar="WHICH", help="queued, running, waiting, blocked, succeeded, failed, cancelled or lost."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """List flows, newest first."""
    now = now_ms()
    with context.store().read() as tx:
        found, total = flows.each(tx, status), flows.total(tx, status)
        if json:
            document = spooled({"count": total, "status": status, "flows": map(flow_json, found)})
        else:
            rows = [_row(tx, flow, now) for flow in islice(found, PAGE)]
    if json:
        print_spooled(document)
        return
    table(_COLUMNS, rows, empty="No flow matches." if status else "No flows yet. See: openclaw tasks flow run --help")
    if total > PAGE:
        say(f"{total - PAGE:,} more: use --json for all.")


def _steps_done(tx: Tx, flow: Flow) -> str:
    steps = flows.steps(tx, flow.id).values()
    return f"{sum(step.status == 'succeeded' for step in steps)}/{sum(step.status != 'skipped' for step in steps)}"


@app.command(epilog=example("openclaw tasks flow show weekly-report"))
def show(reference: FlowArgument, json: JsonFlag = False) -> None:
    """Draw a flow's steps as a tree, with their states."""
    now = now_ms()
    flow, views = _look_up(reference)
    if json:
        print_json(flow_json(flow, views))
        return
    cancelling = flow.cancel_requested_at and not flow.ended_at
    fields(
        {
            "Flow": flow.id,
            "Name": one_line(flow.name),
            "Status": [status_cell(flow.status), Styled(", being cancelled" if cancelling else "")],
            **dict(zip(("Project", "Worktree"), place_of(flow), strict=True)),
            "Started": moment(flow.created_at, now),
            "Ended": flow.ended_at and moment(flow.ended_at, now),
        }.items()
    )
    say()
    draw_tree(views, now)
    if notes := [note for note in (flow.error, *map(_how_to_approve, views)) if note]:
        say("\n" + "\n".join(notes))


@app.command(epilog=example("openclaw tasks flow cancel weekly-report"))
def cancel(reference: FlowArgument, json: JsonFlag = False) -> None:
    """Stop a flow for good: running steps are ended, and only those for failure and clean-up start."""
    flow, _ = _look_up(reference)
    commit(context.store(), flow_control.cancel_flow, context.settings(), flow, control.BY_USER, now_ms())
    ended = wait_for_cancel(lambda tx: bool(flows.find(tx, flow.id).ended_at), flow.root)
    run_pending()
    if json:
        print_json(flow_json(*_look_up(flow.id)))
    elif ended:
        say(f"Cancelled flow {_named(flow)}.")
    if not ended:
        warn(f"Flow {_named(flow)} is being cancelled, but a step or its clean-up has not stopped yet.")
        warn(f"See: openclaw tasks flow show {short_id(flow.id)}")


@app.command(epilog=example("openclaw tasks flow resume weekly-report --wait"))
def resume(
    reference: FlowArgument, wait: WaitFlag = False, wait_timeout: WaitTimeout = None, json: JsonFlag = False
) -> None:
    """Go on with a failed or blocked flow. Finished steps do not run again."""
    timeout_ms = _timeout_ms(wait, wait_timeout)
    flow, _ = _look_up(reference)
    commit(context.store(), flow_control.resume_flow, context.settings(), flow, now_ms())
    _report_or_wait("Resumed", flow, wait, timeout_ms, json)


def _named(flow: Flow) -> str:
    return f"{short_id(flow.id)} ({one_line(flow.name, 60)})"


def _look_up(reference: str) -> tuple[Flow, list[StepView]]:
    with context.store().read() as tx:
        flow = flow_control.find(tx, reference)
        return flow, step_views(tx, flow)


def _how_to_approve(view: StepView) -> str | None:
    if not view.approval_id:
        return None
    item = short_id(view.approval_id)
    return (
        f"Step {view.stored.id} waits for approval. Read it with: openclaw inbox show {item}\n"
        f"Then: openclaw inbox approve {item}, or reject {item}"
    )


def _timeout_ms(wait: bool, timeout: str | None) -> int | None:
    if timeout is not None and not wait:
        raise UserError("--wait-timeout has no effect without --wait.", "Add --wait.")
    return None if timeout is None else parse_duration(timeout)


def _report_or_wait(verb: str, flow: Flow, wait: bool, timeout_ms: int | None, json: bool) -> None:
    if wait:
        warn(f"{verb} flow {_named(flow)}.")
        _wait(flow, timeout_ms, json)
        return
    flow, views = _look_up(flow.id)
    answer(
        json,
        flow_json(flow, views),
        f"{verb} flow {_named(flow)}.\nFollow it with: openclaw tasks flow show {short_id(flow.id)}",
    )
    for note in filter(None, map(_how_to_approve, views)):
        warn(note)
    if flow.status != "waiting":
        context.warn_if_no_gateway("the flow waits in the queue. With --wait it would have run here")


def _follow(flow: Flow, timeout_ms: int | None) -> bool:
    """Wait until the flow stops, and report each step's progress on stderr. Returns False on a timeout."""
    told: set[tuple[str, str, str | None]] = set()
    revision = 0

    def has_stopped(tx: Tx) -> bool:
        nonlocal revision
        for view in changed_views(tx, flow.id, revision):
            revision = view.stored.revision
            change = (view.stored.id, view.status, view.task.id if view.task else view.approval_id)
            if change not in told and view.status not in ("pending", "queued"):
                told.add(change)
                again = f" (attempt {view.task.attempt})" if view.task and view.task.attempt > 1 else ""
                warn(_how_to_approve(view) or [Styled(f"  {view.stored.id}{again}: "), status_cell(view.status)])
        return flows.status_of(tx, flow.id) not in UNDER_WAY

    return wait_until(has_stopped, flow.root, timeout_ms)


def _timed_out(flow: Flow, timeout_ms: int) -> UserError:
    late = f"Flow {_named(flow)} did not end within {format_duration(timeout_ms)}"
    name = short_id(flow.id)
    if is_under_way(flow):
        return UserError(f"{late}, and is still {flow.status}.", f"See: openclaw tasks flow show {name}")
    return UserError(
        f"{late}. With no gateway to carry on, it was stopped.", f"Go on with: openclaw tasks flow resume {name}"
    )


def _wait(started: Flow, timeout_ms: int | None, json: bool) -> None:
    """Follow the flow to its end and print its result. Exits 1 unless it succeeded."""
    in_time = _follow(started, timeout_ms)
    flow, views = _look_up(started.id)
    steps = {view.stored.id: view.stored for view in views}
    if not in_time and flow.status != "succeeded":
        raise _timed_out(flow, timeout_ms or 0)
    if json:
        print_json(flow_json(flow, views))
    elif flow.status == "succeeded":
        output = result(flow.planned().definition, steps)
        if output:
            say_verbatim(output)
    warn_of_run(context.read(warnings_of, steps))
    worktree = None if json else context.read(flows.last_worktree, flow.id)
    if worktree and worktree.changes:
        warn(f"{worktree.changes}\nReview it with: openclaw worktrees diff {place_of(flow)[1]}, then apply or discard")
    if flow.status != "succeeded":
        warn([status_cell(flow.status), Styled(f": {flow.error}")])
        raise typer.Exit(1)
