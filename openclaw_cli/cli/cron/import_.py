"""`cron import`."""

import sys
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, Text, print_json, progress, say, warn
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.cli.support.words import title, warn_of
from openclaw_cli.core.durations import relative
from openclaw_cli.core.schedule.schedules import describe
from openclaw_cli.core.text import one_line, plural
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.features.importing.jobs import Imported, import_jobs
from openclaw_cli.features.importing.needs import Need, joined_with_and
from openclaw_cli.features.importing.sources import MAX_BYTES, read_jobs
from openclaw_cli.host.clock import now_ms

app = make_app("Bring in jobs from OpenClaw, another agent or a crontab.", client_flags=True)

_COLUMNS = (Column("Name", flexible=True), Column("Schedule", flexible=True), Column("Next"))
_MOST_ROWS = 200
_NEEDS = "Here a model works in a sandbox, and an import grants nothing. Run the command of each job that you trust."
_HOME = (
    "The rest of your home folder stays out of sight. If a job writes outside its workspace, or runs a program that "
    "is installed or signed in under your home, add --sandbox none to its command."
)


@app.command(
    "import",
    epilog=example("openclaw cron import ~/.openclaw --dry-run", "crontab -l | openclaw cron import -"),
)
def import_from(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A folder, a file, or - for standard input.")],
    dry_run: DryRunFlag = False,
    json: JsonFlag = False,
) -> None:
    """Bring in jobs from another scheduler, whose files are left untouched.

    Reads an OpenClaw state folder or openclaw.sqlite, a jobs.json, the output of cron list --json, the folder of
    hermes-agent or nanobot, Codex's automation.toml or its folder, and a crontab. It grants no right, but prints the
    command that does. A second import adds nothing. Exits 1 if a job is rejected.
    """
    now = now_ms()
    with progress("Importing"):
        reading = read_jobs(path, now, lambda: sys.stdin.buffer.read(MAX_BYTES + 1))
        result = import_jobs(context.store(), context.settings(), reading, now, dry_run=dry_run)
    will_run = not dry_run and any(row.job.enabled for row in result.imported)
    if json:
        print_json({
            "imported": [job_json(row.job, row.state) for row in result.imported],
            "unchanged": [job_json(row.job, row.state) for row in result.unchanged],
            "rejected": result.rejected,
            "needs": result.needs,
            "warnings": [*result.warnings, reading.scheduler_hint] if will_run else result.warnings,
        })  # fmt: skip
    else:
        _report(result, now, dry_run)
    if will_run:
        warn(Styled(reading.scheduler_hint, "bold"))
        context.warn_if_no_gateway("the imported jobs will not run yet")
    if result.rejected:
        raise typer.Exit(1)


def _report(result: Imported, now: int, dry_run: bool) -> None:
    table(_COLUMNS, (_row(row, now) for row in result.imported[:_MOST_ROWS]))
    if len(result.imported) > _MOST_ROWS:
        say(f"and {len(result.imported) - _MOST_ROWS:,} more")
    warn_of(result.warnings)
    warn_of((f"{each.name}: {each.reason}" for each in result.rejected), "Rejected:", "red")
    _say_needs(result.needs)
    say(
        f"{'Would import' if dry_run else 'Imported'} {plural(len(result.imported), 'job')}; "
        f"{len(result.unchanged):,} unchanged, {len(result.rejected):,} rejected."
    )


def _say_needs(needs: list[Need]) -> None:
    if not needs:
        return
    say(f"\n{_NEEDS}")
    for need in needs[:_MOST_ROWS]:
        say(f"\n{one_line(need.name)} may need {joined_with_and(need.lacks)}:\n  {need.command}")
    if len(needs) > _MOST_ROWS:
        say(f"\nand {len(needs) - _MOST_ROWS:,} more, which --json lists")
    say(f"\n{_HOME}\n")


def _row(row: Stored, now: int) -> tuple[Text, ...]:
    due = row.next_run
    return (
        title(row.job),
        describe(row.job.schedule),
        relative(due, now) if due else "-" if row.job.enabled else "disabled",
    )
