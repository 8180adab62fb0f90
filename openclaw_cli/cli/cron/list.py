"""`cron list`."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say
from openclaw_cli.cli.support.words import warn_of
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Corrupt, Stored
from openclaw_cli.features.cron.views import delivery_preview, job_json, job_status
from openclaw_cli.host.clock import now_ms

app = make_app("The jobs, by next run.", client_flags=True)


@app.command("list", epilog=example("openclaw cron list --all"))
def list_jobs(
    disabled_too: Annotated[bool, typer.Option("--all", help="Disabled jobs too.")] = False,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent's jobs.")] = None,
    json: JsonFlag = False,
) -> None:
    """The jobs, by next run. Recent is the latest outcomes, newest last: ✓ ok, ✗ error, - skipped."""
    if agent is not None:
        from openclaw_cli.features.cron.job_rules import check_agent_id

        check_agent_id(agent.lower())
    default_agent = context.settings().default_agent_id
    context.settle_jobs()
    with context.store().read() as tx:
        rows, corrupt = jobs.listed(tx, disabled_too=disabled_too or agent is not None)
        stored = jobs.total(tx) - len(corrupt)
        if agent is not None:
            own = [row for row in rows if (row.job.agent_id or default_agent) == agent.lower()]
            rows = [row for row in own if disabled_too or row.job.enabled]
            stored = len(own)
        running = jobs.running_since(tx)
    if json:
        print_json(listing(rows, corrupt, running))
    elif agent is not None and not stored:
        say(f"The agent {agent} has no jobs. See every agent's with: openclaw cron list")
    else:
        from openclaw_cli.cli.cron.job_table import say_jobs

        say_jobs(rows, running.keys(), hidden=stored - len(rows))
    warn_of([str(row.error()) for row in corrupt])


def listing(rows: list[Stored], corrupt: list[Corrupt], running: dict[str, int]) -> dict[str, object]:
    settings = context.settings()
    return {
        "jobs": [
            job_json(row.job, row.state, running.get(row.job.id))
            | {
                "status": job_status(row.job, row.state, row.job.id in running, now_ms()),
                "effectiveAgentId": row.job.agent_id or settings.default_agent_id,
            }
            for row in rows
        ],
        "total": len(rows),
        "offset": 0,
        "limit": len(rows),
        "hasMore": False,
        "nextOffset": None,
        "deliveryPreviews": {row.job.id: delivery_preview(settings, row.job) for row in rows},
        "corrupt": corrupt,
    }
