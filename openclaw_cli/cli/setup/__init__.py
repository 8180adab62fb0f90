"""openclaw setup"""

import contextlib
import enum
import os
import sys
from collections.abc import Container, Iterator
from typing import Annotated, Any

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import conflict, example, flag, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, say, warn
from openclaw_cli.core.errors import UserError

app = make_app("Set up a model, a chat, a first job and the service.")

FlagsByStep = dict[str, dict[str, Any]]


class StepName(enum.StrEnum):
    zone = "zone"
    model = "model"
    chat = "chat"
    job = "job"
    service = "service"
    ping = "ping"


def _option(panel: str, metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel)


@app.command(
    epilog=example(
        "openclaw setup",
        "openclaw setup --model deepseek/deepseek-flash --channel ntfy --to my-topic \\",
        '  --message "Plan my day." --schedule "0 9 * * *" --service --non-interactive',
    )
)
def setup(
    *,
    tz: Annotated[str | None, typer.Option(metavar="ZONE", help="Your time zone, such as Asia/Shanghai.")] = None,
    language: Annotated[str | None, typer.Option(metavar="LANGUAGE", help="Of notices in a chat: en or zh.")] = None,
    model: Annotated[str | None, _option("Model", "MODEL", "PROVIDER/MODEL.")] = None,
    base_url: Annotated[
        str | None, _option("Model", "URL", "The provider's address, if it is not a known one.")
    ] = None,
    api_key: Annotated[str | None, _option("Model", "SECRET", "Its key, if not in the provider's variable.")] = None,
    channel: Annotated[str | None, _option("Chat", "CHANNEL", "telegram, ntfy, email, feishu and so on.")] = None,
    to: Annotated[str | None, _option("Chat", "RECIPIENT", "A Telegram chat id, ntfy topic or address.")] = None,
    token: Annotated[str | None, _option("Chat", "SECRET", "Telegram's or ntfy's, or the mail password.")] = None,
    server: Annotated[str | None, _option("Chat", "URL", "Your ntfy, Bot API or SMTP (HOST:PORT) server.")] = None,
    user: Annotated[str | None, _option("Chat", "NAME", "The mail account that sends (--to).")] = None,
    listen: Annotated[
        bool | None, typer.Option("--listen/--no-listen", help="Answer you on Telegram.", rich_help_panel="Chat")
    ] = None,
    webhook_url: Annotated[str | None, _option("Chat", "SECRET", "For every other channel.")] = None,
    signing_secret: Annotated[str | None, _option("Chat", "SECRET", "Of a Feishu or DingTalk webhook.")] = None,
    message: Annotated[str | None, _option("First job", "TEXT", "A prompt for the agent.")] = None,
    remind: Annotated[str | None, _option("First job", "TEXT", "Or text to deliver as it is.")] = None,
    schedule: Annotated[str | None, _option("First job", "WHEN", "As for cron add (0 9 * * *).")] = None,
    service: Annotated[bool, typer.Option("--service", help="Install the service and start it.")] = False,
    ping: Annotated[str | None, typer.Option(metavar="SECRET", help="The URL of an outside watcher.")] = None,
    skip: Annotated[
        list[StepName] | None, typer.Option(metavar="STEP", help="zone, model, chat, job, service, ping. Repeatable.")
    ] = None,
    non_interactive: Annotated[bool, typer.Option("--non-interactive", help="Ask nothing, on a terminal too.")] = False,
    json: JsonFlag = False,
) -> None:
    """Set up your zone, a model, a chat, a first job, the service and an outside watcher, and test each.

    It asks what the options leave open, and keeps what you have. With no terminal it takes only the steps that have
    options. A SECRET may be '${VARIABLE}', which keeps it off the command line. Exits 1 if a step failed.
    """
    from openclaw_cli.core.record import present

    hooks = present(webhook_url=webhook_url, signing_secret=signing_secret)
    flags = {
        "zone": present(tz=tz, language=language),
        "model": present(model=model, base_url=base_url, api_key=api_key),
        "chat": present(channel=channel, to=to, token=token, server=server, user=user, listen=listen) | hooks,
        "job": present(message=message, remind=remind, schedule=schedule),
        "service": present(service=service or None),
        "ping": present(ping=ping),
    }
    skipped = skip or []
    _check_flags(flags, skipped)
    interactive = sys.stdin.isatty() and sys.stdout.isatty() and not (non_interactive or json)
    with contextlib.redirect_stdout(sys.stderr if json else sys.stdout):
        ended = _take_steps(flags, skipped, interactive)
    failed = [step for step, (status, _) in ended.items() if status == "failed"]
    if json:
        ended["zone"] = ended.pop("zone")  # last, since scripts may read the others by their place
        steps = [present(step=step, status=status, detail=detail or None) for step, (status, detail) in ended.items()]
        print_json({"ok": not failed, "steps": steps})
    else:
        _say_what_next(failed, did_nothing=not interactive and not any(flags.values()))
    job_status, _ = ended["job"]
    if job_status in ("done", "kept"):
        context.warn_if_no_gateway("jobs will not run yet")
    raise typer.Exit(1 if failed else 0)


def _check_flags(flags: FlagsByStep, skipped: Container[str]) -> None:
    """Refuse a flag that is empty, or that belongs to a skipped step."""
    for step, given in flags.items():
        for name, value in given.items():
            if step in skipped:
                raise conflict(f"--skip {step}", flag(name))
            if isinstance(value, str) and not value.strip():
                raise UserError(f"{flag(name)} is empty.", "Give it a value, or leave it out.")


def _take_steps(flags: FlagsByStep, skipped: Container[str], interactive: bool) -> dict[str, tuple[str, str]]:
    """Take the steps in order, and return the status and the detail of each."""
    from openclaw_cli.cli.setup.steps import take

    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` line editing, which wide characters need)
        say("Six steps. Enter takes the answer in [brackets], and Ctrl-C keeps what is done.")
    with _environment_restored():
        try:
            return {
                step: take(step, given, skipped=step in skipped, interactive=interactive)
                for step, given in flags.items()
            }
        except (KeyboardInterrupt, EOFError):
            warn("\nStopped. What was done is saved. To go on: openclaw setup")
            raise typer.Exit(130) from None


def _say_what_next(failed: list[str], *, did_nothing: bool) -> None:
    if failed:
        say(f"\nNot set up: {', '.join(failed)}. To try again: openclaw setup")
    elif did_nothing:
        say("\nNothing was asked or changed. Use a terminal, or give the answers as options:\n  openclaw setup --help")
    else:
        say("\nSee how things stand:  openclaw status\nAdd more jobs:         openclaw cron add -h")


@contextlib.contextmanager
def _environment_restored() -> Iterator[None]:
    """Put the environment back afterwards, since a step sets an API key there to test it."""
    context.paths()
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
