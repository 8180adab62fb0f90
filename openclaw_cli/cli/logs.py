"""openclaw logs"""

import itertools
from json import dumps
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say_verbatim, warn
from openclaw_cli.host.log_files import LogReader
from openclaw_cli.host.log_records import decode, prose

app = make_app("The gateway's log.")


@app.command(epilog=example("openclaw logs --limit 20", "openclaw logs --follow"))
def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines until Ctrl-C.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, metavar="N", help="How many lines.")] = 200,
    json: JsonFlag = False,
) -> None:
    """Print the end of the gateway's log."""
    log = context.paths().log
    context.learn_zone()
    with LogReader(log) as reader:
        records = [decode(line) for line in reader.last(limit)]
        lines = [line for record in records for line in prose(record).split("\n")]
        lines = lines[max(0, len(lines) - limit) :]
        if json and not follow:
            print_json({"path": str(log), "lines": lines, "records": records})
            return
        if not log.exists():
            warn("There is no log yet. Start the gateway with: openclaw gateway run")
        new_records = map(decode, reader.follow() if follow else ())
        if json:
            for record in itertools.chain(records, new_records):
                say_verbatim(dumps({"line": prose(record), **record}))
        else:
            for line in itertools.chain(lines, map(prose, new_records)):
                say_verbatim(line)
