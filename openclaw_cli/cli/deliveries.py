"""openclaw deliveries"""

from itertools import islice
from typing import Annotated, Any

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.json_lists import print_spooled, spooled
from openclaw_cli.cli.support.options import PAGE, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Text, answer, fields, print_json, progress, say, warn
from openclaw_cli.cli.support.tables import Column, SpooledRows, Styled, status_cell, table
from openclaw_cli.cli.support.words import moment
from openclaw_cli.core.durations import relative
from openclaw_cli.core.record import present
from openclaw_cli.core.targets import DeliveryStatus
from openclaw_cli.core.text import plural, short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.triage import deliveries as bulk
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store.commit import commit

app = make_app("Messages sent, and still to be sent.", lists_by_default=True)

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Deliveries, by id or the start of one.")]
StatusOption = Annotated[DeliveryStatus | None, typer.Option(case_sensitive=False, help="Only those in this state.")]
JobOption = Annotated[str | None, typer.Option(metavar="JOB", help="Only this job's.")]


def _json(message: Outgoing) -> dict[str, Any]:
    """A delivery as JSON. The stored target and body are left out, since a URL in them may hold a token."""
    return present(
        id=message.id,
        status=message.status,
        attempts=message.attempts,
        error=message.error,
        kind=message.kind,
        title=message.title,
        target=str(message.to),
        account=message.to.account,
        jobId=message.job_id,
        taskId=message.task_id,
        bestEffort=bool(message.best_effort),
        partsSent=message.parts_sent,
        messageId=message.message_id,
        createdAtMs=message.created_at,
        nextAttemptAtMs=message.next_attempt_at if message.status == "pending" else None,
        endedAtMs=message.ended_at,
    )


def _row(message: Outgoing, now: int) -> list[Text]:
    queued = relative(message.created_at, now)
    return [
        short_id(message.id),
        status_cell(message.status),
        message.title,
        str(message.to),
        str(message.attempts),
        queued,
    ]


@app.command("list", epilog=example("openclaw deliveries list --status failed"))
def list_(
    status: StatusOption = None,
    job: JobOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="The newest N (50 in a table; all in JSON).")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """List the outbox, newest first."""
    now, rows = now_ms(), limit or PAGE
    with context.store().read() as tx:
        found = bulk.matching(tx, status, job, limit if json else rows + 1)
        pending, undelivered = deliveries.totals(tx)
        if json:
            document = spooled({"deliveries": map(_json, found)})
        else:
            cells = SpooledRows(_row(message, now) for message in islice(found, rows))
            has_more = next(found, None) is not None
    if json:
        print_spooled(document)
        return
    flexible = [Column(title, flexible=True) for title in ("Title", "To")]
    table(
        [Column("ID"), Column("Status"), *flexible, Column("Tries", right=True), Column("Queued")],
        cells,
        empty="No delivery matches."
        if status or job
        else "Nothing has been sent. Results may be in: openclaw inbox list",
    )
    if has_more:
        warn(f"These are the newest {rows:,}. See more with --limit.")
    if undelivered:
        warn(f"{undelivered:,} failed or unknown. See why with: openclaw deliveries show ID")
    if pending:
        context.warn_if_no_gateway("what is pending waits")


@app.command(epilog=example("openclaw deliveries show 3f2a"))
def show(
    reference: Annotated[str, typer.Argument(metavar="ID", help="A delivery, by id or the start of one.")],
    json: JsonFlag = False,
) -> None:
    """Show one delivery, with its whole text."""
    now = now_ms()
    with context.store().read() as tx:
        message = deliveries.find(tx, reference)
        job = jobs.definition(tx, message.job_id)
        text = deliveries.whole_text(tx, message)
    files = [each.named for each in message.attachments]
    if json:
        print_json({**_json(message), "text": text, **({"files": files} if files else {})})
        return
    is_whole_in_one = message.status == "delivered" and message.parts_sent == 1
    fields(
        [
            ("id", message.id),
            ("status", status_cell(message.status)),
            ("error", message.error),
            ("title", message.title),
            ("kind", f"{message.kind}, best effort" if message.best_effort else message.kind),
            ("to", message.to),
            ("account", message.to.account),
            ("job", job and f"{job.name} ({short_id(job.id)})"),
            ("task", message.task_id and short_id(message.task_id)),
            ("files", ", ".join(files) or None),
            ("attempts", message.attempts),
            ("parts sent", None if message.parts_sent == 0 or is_whole_in_one else message.parts_sent),
            ("message id", message.message_id),
            ("queued", moment(message.created_at, now)),
            ("next attempt", moment(max(message.next_attempt_at, now), now) if message.status == "pending" else None),
            ("ended", message.ended_at and moment(message.ended_at, now)),
        ]
    )
    if text:
        say(f"\n{text}")
    if message.status in ("failed", "unknown"):
        first = "Mend the cause" if message.status == "failed" else "See whether it has arrived"
        warn(f"\n{first}, then: openclaw deliveries retry {short_id(message.id)}")


@app.command(epilog=example("openclaw deliveries retry 3f2a", "openclaw deliveries retry --all"))
def retry(
    ids: Ids = None,
    all_: Annotated[bool, typer.Option("--all", help="All that are failed or pending, but none unknown.")] = False,
    status: StatusOption = None,
    job: JobOption = None,
    json: JsonFlag = False,
) -> None:
    """Send again, from the part that failed. With no gateway it sends at once, and exits 1 unless all arrive."""
    from openclaw_cli.cli.tasks.waiting import run_pending

    chosen, doubtful = commit(context.store(), bulk.retry, ids, all_, status, job, now_ms())
    sends_here = bool(chosen) and not is_held(context.settings().paths.gateway_lock)
    if sends_here:
        with progress("Sending"):
            run_pending()
    with context.store().read() as tx:
        chosen = [deliveries.get(tx, message.id) or message for message in chosen]
    failed = sends_here and any(message.status != "delivered" for message in chosen)
    if json:
        print_json({"ok": not failed, "deliveries": [_json(message) for message in chosen]})
    elif sends_here:
        for message in chosen:
            say([status_cell(message.status), Styled(f" {short_id(message.id)} to {message.to}{_why(message)}")])
    else:
        say(f"The gateway is sending {plural(len(chosen), 'message')}." if chosen else "There is nothing to retry.")
    if doubtful:
        warn(f"{doubtful:,} may have arrived already. To send those too, add: --status unknown")
    if sends_here and any(message.status == "pending" for message in chosen):
        context.warn_if_no_gateway("what is pending waits")
    raise typer.Exit(int(failed))


def _why(message: Outgoing) -> str:
    """Why a message is not delivered. A set-up problem comes first: it prevents a try, so the error is old."""
    from openclaw_cli.outbox.channels.registry import setup_problem

    error = message.status != "delivered" and (setup_problem(context.settings(), message.to) or message.error)
    return f": {error}" if error else ""


@app.command(epilog=example("openclaw deliveries drop 3f2a", "openclaw deliveries drop --job nightly --status pending"))
def drop(
    ids: Ids = None,
    all_: Annotated[bool, typer.Option("--all", help="All that are failed or unknown, but none pending.")] = False,
    status: StatusOption = None,
    job: JobOption = None,
    json: JsonFlag = False,
) -> None:
    """Take messages out of the outbox and the audit. A copy in the inbox or the history stays."""
    chosen, waiting = commit(context.store(), bulk.drop, ids, all_, status, job)
    answer(
        json,
        {"ok": True, "dropped": [message.id for message in chosen]},
        f"Dropped {plural(len(chosen), 'message')}." if chosen else "There is nothing to drop.",
    )
    if waiting:
        warn(f"{waiting:,} pending will still be sent. To drop those too, add: --status pending")
