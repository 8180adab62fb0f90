"""`cron resync`."""

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say
from openclaw_cli.core.text import plural
from openclaw_cli.features.cron import resync as service
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

app = make_app("Bring jobs back to the present.")


@app.command(epilog=example("openclaw cron resync"))
def resync(json: JsonFlag = False) -> None:
    """Work out next runs from the present, for jobs that wait because the clock was once ahead."""
    mended = commit(context.store(), service.resync, now_ms())
    if json:
        print_json({"jobIds": [job.id for job in mended]})
    else:
        say(f"Brought {plural(len(mended), 'job')} back to the present." if mended else "No job is ahead of the clock.")
