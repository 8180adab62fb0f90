"""`cron export` and `cron apply`."""

import difflib
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, progress, say, say_verbatim, warn
from openclaw_cli.cli.support.words import named, warn_of
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.masking import mask
from openclaw_cli.core.record import present
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.text import plural, printable
from openclaw_cli.features.cron.apply import Applied, Mode, apply_files
from openclaw_cli.features.cron.job_file import dump_job, dump_jobs
from openclaw_cli.features.cron.job_secrets import Exporter
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import job_json
from openclaw_cli.host.clock import now_ms

app = make_app("Jobs as TOML.", client_flags=True)


@app.command(epilog=example("openclaw cron export > jobs.toml", "openclaw cron export backup report"))
def export(
    chosen: Annotated[list[str] | None, typer.Argument(metavar="JOB", help="Only these; by default all.")] = None,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Write secret variables, webhooks and pings in full.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Print jobs as TOML, for cron apply. Each secret, webhook and ping becomes a ${NAME}."""
    context.settle_jobs()
    with context.store().read() as tx:
        if chosen:
            rows = [jobs.find(tx, reference) for reference in chosen]
            corrupt: list[jobs.Corrupt] = []
        else:
            rows, corrupt = jobs.listed(tx)
    ordered = sorted({row.job.id: row.job for row in rows}.values(), key=lambda job: (job.name, job.id))
    exporter = Exporter()
    text = dump_jobs(ordered) if show_secrets else mask(dump_jobs(map(exporter.without_secrets, ordered)))
    if json:
        print_json({"count": len(ordered), "toml": text}, with_secrets=show_secrets)
    elif sys.stdout.isatty():
        print(printable(text), end="", flush=True)
    else:
        sys.stdout.buffer.write(text.encode())  # a file must have every character, whatever the locale
    if exporter.values:
        warn(
            f"Secrets were written as variables: {', '.join(exporter.values)}.\n"
            "The stored jobs keep theirs. Elsewhere, set them in gateway.env; --show-secrets has the values."
        )
    if not ordered:
        warn("There are no jobs to export.")
    warn_of([str(row.error()) for row in corrupt])
    if corrupt:
        raise typer.Exit(1)


@app.command(epilog=example("openclaw cron apply jobs.toml --dry-run", "openclaw cron apply jobs/ --prune"))
def apply(
    file: Annotated[list[Path], typer.Argument(metavar="FILE", help="Job files, or folders that hold them.")],
    prune: Annotated[bool, typer.Option("--prune", help="Remove jobs that these files once had.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Change nothing, and exit 1 if the jobs differ.")] = False,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Replace jobs of the same name, wherever they came from.")
    ] = False,
    dry_run: DryRunFlag = False,
    json: JsonFlag = False,
) -> None:
    """Make the jobs match job files, and show the differences. One bad job and nothing is changed."""
    mode: Mode = "check" if check else "dry-run" if dry_run else "apply"
    with progress("Applying"):
        store, settings = context.store(), context.settings()
        applied = apply_files(store, settings, file, now_ms(), prune=prune, take_over=take_over, mode=mode)
    drift = bool(applied.changes or applied.removed or applied.left)
    if applied.left:
        names = ", ".join(row.job.name for row in applied.left)
        applied.warnings.append(f"{names}: no longer in the file, but kept. Remove with --prune.")
    if json:
        listed = {key: [job_json(row.job, row.state) for row in rows] for key, rows in _by_outcome(applied).items()}
        outcome = {"warnings": applied.warnings, "dryRun": mode != "apply"}
        print_json(listed | outcome | present(drift=drift if check else None))
    else:
        _say_applied(applied, mode, drift)
    if check and drift:
        raise typer.Exit(1)
    if applied.changes and mode == "apply":
        context.warn_if_no_gateway("these jobs will not run yet")


def _by_outcome(applied: Applied) -> dict[str, list[Stored]]:
    return {
        "created": [change.new for change in applied.changes if change.old is None],
        "updated": [change.new for change in applied.changes if change.old],
        "removed": applied.removed,
        "unchanged": applied.unchanged,
    }


def _say_applied(applied: Applied, mode: Mode, drift: bool) -> None:
    _show_differences(applied)
    warn_of(applied.warnings)
    verdict = "The stored jobs differ from the files." if drift else "The stored jobs match the files."
    ending = {"apply": "", "dry-run": " This was a dry run: nothing was changed.", "check": f"\n{verdict}"}
    say(_summary(_by_outcome(applied), mode == "check") + ending[mode])


def _summary(groups: dict[str, list[Stored]], check: bool) -> str:
    words = {"created": "to create", "updated": "to update", "removed": "to remove"} if check else {}
    counts = ", ".join(f"{len(rows):,} {words.get(key, key)}" for key, rows in groups.items())
    return f"{plural(sum(map(len, groups.values())), 'job')}: {counts}."


def _show_differences(applied: Applied) -> None:
    for change in applied.changes:
        say(Styled(f"{'~' if change.old else '+'} {named(change.new.job)}", "bold"))
        old, new = _lines(change.old), _lines(change.new.job)
        if not old:
            new = [line for line in new if not line.startswith(("name = ", "anchor = "))]
        for line in list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]:
            if not line.startswith("@@"):
                masked = re.sub(r"""https?://[^\s"']+""", lambda url: mask_url(url[0]), line[1:])
                say_verbatim(Styled(f"    {line[0]} {masked}", "green" if line[0] == "+" else "red"))
        if old == new:
            say(f"    now from {change.new.job.managed_by}")
    for row in applied.removed:
        say(Styled(f"- {named(row.job)}", "bold red"))


def _lines(job: Job | None) -> list[str]:
    return [line for line in dump_job(job).split("\n")[1:-1] if not line.startswith("id = ")] if job else []
