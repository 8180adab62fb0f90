"""`cron why`."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, fields, print_json, say
from openclaw_cli.cli.support.words import JobArgument, named, when_it_runs
from openclaw_cli.core.conditions import Diagnosis
from openclaw_cli.features.health.why import explain
from openclaw_cli.host.clock import now_ms

app = make_app("Why a job did or did not run.", client_flags=True)

_STYLES = {"ok": "green", "info": "", "warn": "yellow", "error": "red"}


@app.command(epilog=example("openclaw cron why backup"))
def why(reference: JobArgument, json: JsonFlag = False) -> None:
    """Why a job did or did not last run or deliver, and what to do about it."""
    job, reasons = explain(context.store(), context.settings(), reference, now_ms())
    if json:
        print_json({"jobId": job.id, "name": job.name, "reasons": [each.as_json() for each in reasons]})
        return
    say([Styled(named(job), "bold"), Styled(f": {when_it_runs(job)}")])
    fields((reason.topic, _lines(reason)) for reason in reasons)


def _lines(reason: Diagnosis) -> list[Styled]:
    remedy = str(reason.what_to_do())
    return [Styled(str(reason.detail), _STYLES[reason.severity]), Styled(remedy and f"\n{remedy}", "dim")]
