"""`cron scratch`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.inputs import read_input
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, json_mode, print_json, say, say_verbatim, warn
from openclaw_cli.cli.support.words import JobArgument
from openclaw_cli.config.files import read_text
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, FlowFile
from openclaw_cli.core.memory import MAX_NOTES_BYTES
from openclaw_cli.core.text import printable, well_formed
from openclaw_cli.features.cron import notes
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

app = make_app("The notes that a job keeps.", client_flags=True)


@app.command(epilog=example("openclaw cron scratch papers", 'openclaw cron scratch papers --set "Seen up to 2411.07"'))
def scratch(
    reference: JobArgument,
    text: Annotated[
        str | None, typer.Option("--set", metavar="TEXT", help="Replace them with this; - is stdin.")
    ] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Replace them with this file; - is stdin.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Remove them.")] = False,
    expected_revision: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Change them only if they are at this revision.")
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="DIR", help="Which project's, if the job has several.")] = None,
    json: JsonFlag = False,
) -> None:
    """Read or replace a job's notes, which each of its runs is shown. They hold at most 256 KiB."""
    changes = (text is not None) + (file is not None) + unset
    json = json_mode(json, when_piped=bool(changes))
    if changes > 1:
        raise UserError("Only one of --set, --file and --unset can be used.", "Keep one of them.")
    if expected_revision is not None and not changes:
        raise UserError("--expected-revision guards a change.", "Add --set, --file or --unset.")
    project = project and os.path.abspath(os.path.expanduser(project))
    job, stored = context.read(notes.read if changes else notes.read_even_if_removed, reference, project)
    if not changes:
        if json:
            print_json(notes.notes_json(stored))
        elif not sys.stdout.isatty():
            sys.stdout.write(printable(stored.content or ""))
        else:
            say_verbatim(stored.content.rstrip("\n") if stored.content else f"{job.name} has no notes.")
        return
    file = "-" if text == "-" else file
    content = _read(file) if file is not None else text and well_formed(text)
    # Reading stdin may take long, and a run may end meanwhile.
    expected = stored.revision if expected_revision is None else expected_revision
    stored = commit(context.store(), notes.change, job.id, project, content, expected, now_ms())
    if json:
        print_json({"ok": True, **notes.notes_json(stored)})
    else:
        say(f"{'Removed' if unset else 'Saved'} the notes of {job.name} (revision {stored.revision}).")
    if content and not isinstance(job.payload, AgentTurn | FlowFile):
        warn("Only a message job or a flow shows its notes to a model. A script can read them with cron scratch.")


def _read(file: str) -> str:
    if file == "-":
        return read_input(file, "The text on stdin", MAX_NOTES_BYTES)
    return read_text(Path(file).expanduser(), MAX_NOTES_BYTES)
