"""openclaw doctor"""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, progress, say
from openclaw_cli.cli.support.tables import status_cell
from openclaw_cli.core.conditions import Code, Diagnosis
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import plural
from openclaw_cli.features.health.doctor import examine
from openclaw_cli.host.clock import now_ms

app = make_app("Check the whole set-up, and say what to mend.")

_INDENT = 19


class _Line(Record, frozen=True):
    """A diagnosis as it is printed."""

    check: str
    status: str
    detail: str  # with the remedy
    code: Code | None = None


def _line(found: Diagnosis) -> _Line:
    status = "problem" if found.severity == "error" else found.severity
    return _Line(found.topic, status, str(found.text()), found.code)


@app.command(epilog=example("openclaw doctor", "openclaw doctor --thorough"))
def doctor(
    thorough: Annotated[bool, typer.Option("--thorough", help="Read every page of a store over 32 MiB too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Check the config, store, gateway, sandbox, keys, hooks and every job.

    Nothing is run, sent or changed. Exits 1 on a problem; a warning alone exits 0.
    """
    with progress("Checking"):
        found = [_line(each) for each in examine(context.store(), now_ms(), thorough=thorough)]
    problems = sum(each.status == "problem" for each in found)
    if json:
        print_json({"ok": not problems, "checks": found})
    else:
        for finding in found:
            _show(finding)
        warnings = sum(each.status == "warn" for each in found)
        say(f"\n{plural(problems, 'problem')}, {plural(warnings, 'warning')}.")
    raise typer.Exit(1 if problems else 0)


def _show(finding: _Line) -> None:
    detail = str(finding.detail).replace("\n", "\n" + " " * _INDENT)
    word = status_cell(finding.status)
    say([Styled(f"{word.text:<8}", word.style), Styled(f"{finding.check:<11}", "bold"), Styled(detail)], _INDENT)
