"""`cron pause`, `resume`, `skip`, `done` and `snooze`."""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say
from openclaw_cli.cli.support.words import JobArgument
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Words
from openclaw_cli.features.cron import pausing, reminders
from openclaw_cli.host.clock import now_ms
from openclaw_cli.store.commit import commit

app = make_app("Put jobs and reminders off.", client_flags=True)

Jobs = Annotated[list[str] | None, typer.Argument(metavar="JOB", help="Names or ids.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Every job, and the heartbeat's patrols.")]


@app.command(epilog=example('openclaw cron pause --all --until "2031-10-08 07:00"', "openclaw cron pause backup"))
def pause(
    references: Jobs = None,
    everything: AllFlag = False,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A time, a delay such as 3d, or the start of a date.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Skip jobs' slots for a time. They are not made up for. Events wait, and cron run still works."""
    _check_choice(references, everything)
    settings, now = context.settings(), now_ms()
    end = pausing.end_of(settings, until, now)
    if everything:
        _answer(commit(context.store(), pausing.pause_all, settings, end, now), json)
    else:
        _answer(commit(context.store(), pausing.pause_named, settings, references or (), end, now), json)


@app.command(epilog=example("openclaw cron resume --all", "openclaw cron resume backup"))
def resume(references: Jobs = None, everything: AllFlag = False, json: JsonFlag = False) -> None:
    """End a pause. A job that you name also loses its skips, and is enabled if it was disabled."""
    _check_choice(references, everything)
    settings, now = context.settings(), now_ms()
    if everything:
        _answer(commit(context.store(), pausing.resume_all, now), json)
    else:
        _answer(commit(context.store(), pausing.resume_named, settings, references or (), now), json)
    context.warn_if_no_gateway("no job runs yet")


@app.command(epilog=example("openclaw cron skip pill"))
def skip(reference: JobArgument, json: JsonFlag = False) -> None:
    """Pass over a job's next slot. Again for one more; cron resume undoes it."""
    settings, now = context.settings(), now_ms()
    _answer(commit(context.store(), pausing.skip_named, settings, reference, now), json)


@app.command(epilog=example("openclaw cron done pill"))
def done(reference: JobArgument, json: JsonFlag = False) -> None:
    """Mark the reminder that a job last sent as done, so that it is not sent again."""
    _answer(commit(context.store(), reminders.done, reference), json)


@app.command(epilog=example("openclaw cron snooze pill 20m"))
def snooze(
    reference: JobArgument,
    delay: Annotated[str | None, typer.Argument(metavar="DUR", help="By default 10m.")] = None,
    json: JsonFlag = False,
) -> None:
    """Have the reminder that a job last sent come again after a delay."""
    settings, now, delay_ms = context.settings(), now_ms(), reminders.snooze_ms(delay)
    _answer(commit(context.store(), reminders.snooze, settings, reference, delay_ms, now), json)
    context.warn_if_no_gateway("it will not be sent yet")


def _check_choice(references: list[str] | None, everything: bool) -> None:
    if bool(references) == everything:
        raise UserError("Name jobs or give --all, but not both.", "See the jobs with: openclaw cron list")


def _answer(words: Words, json: bool) -> None:
    said = str(words)
    if json:
        print_json({"ok": True, "message": said})
    else:
        for line in said.split("\n"):
            say(line)
