"""`tasks audit`."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say
from openclaw_cli.core.conditions import Severity
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.text import plural
from openclaw_cli.features.health.audit import FLOW_CODES, TASK_CODES, finding_json, findings_among, summary
from openclaw_cli.features.health.conditions import conditions
from openclaw_cli.host.clock import now_ms

app = make_app("What has gone wrong.")

_CODES = tuple(dict.fromkeys((*TASK_CODES, *FLOW_CODES)))


@app.command("audit", epilog=example("openclaw tasks audit", "openclaw tasks audit --fail-on error --json"))
def audit_tasks(
    severity: Annotated[Severity | None, typer.Option(metavar="LEVEL", help="Only warn, or only error.")] = None,
    code: Annotated[str | None, typer.Option("--code", metavar="CODE", help="Only this code, such as zombie.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, max=10**9, help="Show at most so many.")] = None,
    fail_on: Annotated[
        Severity | None, typer.Option(metavar="LEVEL", help="Exit 1 on a finding this bad or worse: warn or error.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Find dead, stuck and undelivered work. It changes nothing and needs no gateway."""
    if code is not None and code not in _CODES:
        raise UserError(f"There is no code {code!r}.", did_you_mean(code, _CODES) or f"Use: {', '.join(_CODES)}")
    now = now_ms()
    found = context.read(conditions, context.settings(), now)
    findings = findings_among(found)
    matching = [each for each in findings if severity in (None, each.severity) and code in (None, each.code)]
    shown = matching[:limit]
    if json:
        print_json(
            {
                "count": len(findings),
                "filteredCount": len(matching),
                "displayed": len(shown),
                "filters": {"severity": severity, "code": code, "limit": limit},
                "summary": summary(findings),
                "findings": [finding_json(each, now) for each in shown],
            }
        )
    else:
        from openclaw_cli.cli.health import show

        others = len(found) - len(findings)
        show(findings, shown, "Nothing is stuck, lost or undelivered." if others else "Nothing is wrong.")
        if others:
            say(f"See {plural(others, 'other condition')} with: openclaw health")
    if any(fail_on in ("warn", each.severity) for each in matching):
        raise typer.Exit(1)
