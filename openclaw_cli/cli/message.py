"""openclaw message"""

from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, progress, say, warn
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import Target
from openclaw_cli.outbox import direct
from openclaw_cli.outbox.channels.interface import Receipt

app = make_app("Send a message or a file to a chat.")

_ADVICE = {
    "retry": "This may pass: a job's result would be retried.",
    "unknown": "It may have arrived. Look before you send it again.",
}


@app.callback()
def _group() -> None:
    pass  # without this callback, the only command would take its group's place


@app.command(
    epilog=example(
        'openclaw message send --target telegram:123456789 --message "**Done**"',
        "openclaw message send --channel ntfy --target alerts --media chart.png",
    )
)
def send(
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="The channel. Without one, the default.")] = None,
    target: Annotated[
        str | None, typer.Option("--target", "-t", metavar="TARGET", help="A recipient, CHANNEL:RECIPIENT or a URL.")
    ] = None,
    message: Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="What to send, as Markdown.")] = "",
    media: Annotated[list[str] | None, typer.Option(metavar="PATH", help="A file to attach. Repeatable.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="One of the channel's accounts.")] = None,
    thread_id: Annotated[str | None, typer.Option(metavar="ID", help="A thread or topic.")] = None,
    json: JsonFlag = False,
) -> None:
    """Send a message now. Exits 1 unless all of it is delivered."""
    if not (message.strip() or media):
        raise UserError("There is nothing to send.", "Give --message TEXT, --media PATH or both.")
    settings = context.settings()
    found = direct.find_target(settings, channel, target, account, thread_id)
    with progress(f"Sending to {found}"):
        receipt = direct.send(settings, found, "", message, media or ())
    report(found, receipt, json)


def report(target: Target, receipt: Receipt, json: bool) -> None:
    delivered = receipt.status == "delivered"
    if json:
        print_json({"ok": delivered, "target": str(target), **receipt.as_json()})
    elif delivered:
        say(f"Delivered to {target}" + (f" as message {receipt.message_id}." if receipt.message_id else "."))
    if not delivered:
        advice = _ADVICE.get(receipt.status, "Check the recipient and the channel's settings.")
        warn(f"Not confirmed by {target}: {receipt.error}\n{advice}")
        raise typer.Exit(1)
