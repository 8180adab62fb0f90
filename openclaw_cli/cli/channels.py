"""openclaw channels"""

import shlex
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from msgspec.json import encode

from openclaw_cli.cli.message import report
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, fields, print_json, progress, say
from openclaw_cli.cli.support.tables import Column, status_cell, table
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.targets import Target
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox import direct
from openclaw_cli.outbox.channels.registry import configured_channels, setup_problem
from openclaw_cli.outbox.channels.table import CHANNELS

app = make_app("The chat services that results go to, and that messages come from.", lists_by_default=True)


@app.command("list", epilog=example("openclaw channels list"))
def list_(json: JsonFlag = False) -> None:
    """List the channels in the config, and what each lacks. Nothing is sent."""
    settings = context.settings()
    rows = [_describe(settings, target) for target in configured_channels(settings)]
    if json:
        print_json({"channels": rows})
        return
    table(
        [Column("Channel"), Column("Account"), Column("Recipient", flexible=True), Column("Status")],
        ([row["channel"], row.get("account", "-"), row.get("to", "-"), status_cell(row["status"])] for row in rows),
        empty=f"No channel is set up, so results go to the inbox.\n{direct.SET_ONE_UP}",
    )
    for row in rows:
        if "problem" in row:
            say(f"\n{row['problem']}")


def _describe(settings: Settings, target: Target) -> dict[str, Any]:
    problem = setup_problem(settings, target, needs_recipient=False)
    return present(
        channel=target.channel,
        account=target.account,
        to=target.to or None,
        status="problem" if problem else "ready",
        problem=problem,
    )


@app.command(epilog=example("openclaw channels status"))
def status(json: JsonFlag = False) -> None:
    """Show which channels listen, whom they hear, and the last stranger who wrote. Nothing is sent."""
    from openclaw_cli.features.chat.status import describe

    settings, now = context.settings(), now_ms()
    rows = [
        _describe(settings, target) | context.read(describe, settings, target, now)
        for target in configured_channels(settings)
    ]
    if json:
        print_json({"channels": rows})
        return
    if not rows:
        say(f"No channel is set up.\n{direct.SET_ONE_UP}")
    for index, row in enumerate(rows):
        name = row["channel"] + (f" ({row['account']})" if "account" in row else "")
        say(Styled("\n" * bool(index) + name, "bold"))
        fields(_status_fields(row, now))


def _status_fields(row: dict[str, Any], now: int) -> Iterator[tuple[str, object]]:
    yield "Sending", row["problem"] if "problem" in row else status_cell("ready")
    if row["listen"] == "off":
        yield "Receiving", status_cell("off") if CHANNELS[row["channel"]].listener else Styled("not supported", "dim")
        return
    yield "Receiving", status_cell(row["listen"])
    yield "Bot", row.get("bot")
    yield "Hears", ", ".join(row["allowFrom"]) or "nobody"
    yield "Last heard", relative(row["lastHeardAtMs"], now) if "lastHeardAtMs" in row else None
    if stranger := row.get("lastStranger"):
        name = f" ({stranger['name']})" if stranger["name"] else ""
        allowed = shlex.quote(encode([*row["allowFrom"], stranger["id"]]).decode())
        allow = Styled(f"\nIf that is you:\nopenclaw config set {row['allowFromKey']} {allowed}", "dim")
        yield "Last stranger", [Styled(f"{stranger['id']}{name}, {relative(stranger['atMs'], now)}"), allow]
    for problem in row["listenProblems"]:
        yield "Problem", [Styled(problem["detail"], "yellow"), Styled(f"\n{problem['fix']}", "dim")]


@app.command(
    epilog=example(
        "openclaw channels test telegram:123456789",
        'openclaw channels test https://example.com/hook --message "Hello"',
    )
)
def test(
    named: Annotated[
        str | None,
        typer.Argument(metavar="TARGET", help="A channel, CHANNEL:RECIPIENT or a URL. Without one, the default."),
    ] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="The channel, in place of TARGET.")] = None,
    to: Annotated[str | None, typer.Option(metavar="RECIPIENT", help="The recipient on that channel.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="One of the channel's accounts.")] = None,
    thread_id: Annotated[str | None, typer.Option(metavar="ID", help="A thread or topic.")] = None,
    message: Annotated[str, typer.Option(metavar="TEXT", help="What to send.")] = "A test message from openclaw.",
    json: JsonFlag = False,
) -> None:
    """Send one message now, without the outbox. Exits 1 unless it is delivered."""
    settings = context.settings()
    if named and channel:
        raise UserError("TARGET and --channel both name a channel.", "Give one: openclaw channels test telegram:123")
    target = direct.find_target(settings, named or channel, to, account, thread_id)
    with progress(f"Sending to {target}"):
        receipt = direct.send(settings, target, "openclaw test", message)
    report(target, receipt, json)
