"""Send one message now, without the outbox, for a person or a script that waits for the answer."""

import os
from collections.abc import Sequence

from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.attachments import not_attached
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.masking import mask
from openclaw_cli.core.phrases import say, translated
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import one_line, well_formed
from openclaw_cli.outbox.channels.interface import Part, Receipt, Upload
from openclaw_cli.outbox.channels.registry import (
    configured_channels,
    open_channel,
    renders_markdown,
    resolve_target,
    setup_problem,
)
from openclaw_cli.outbox.channels.targets import make_target, parse_target, refuse_misspelt_channel

SET_ONE_UP = "Set one up with, for instance: openclaw config set channels.ntfy.topic TOPIC"


def find_target(
    settings: Settings, named: str | None, to: str | None, account: str | None, thread: str | None
) -> Target:
    """The target that the flags name, completed from the config. `named` is a channel or a whole target."""
    if to and not named and (whole := make_target(None, to, account, thread)):
        target = whole
    else:
        first = parse_target(named) if named else _default(settings)
        if to and not named:
            refuse_misspelt_channel(first.channel, to)
        target = make_target(first.channel, to or first.to, account or first.account, thread or first.thread) or first
    target = resolve_target(settings, target)
    if target == INBOX:
        raise UserError("The inbox is not a channel.", "See it with: openclaw inbox list")
    if problem := setup_problem(settings, target):
        raise UserError(problem)
    return target


def _default(settings: Settings) -> Target:
    if chosen := settings.config.channels.default_target:
        return parse_target(chosen)
    found = configured_channels(settings)
    if len(found) == 1:
        return found[0]
    if not found:
        raise UserError("No channel is set up.", SET_ONE_UP)
    raise UserError("More than one channel is set up.", f"Name one, as in: --channel {found[0].channel}")


def _upload(named: str) -> Upload:
    if "://" in named:
        raise UserError("An address cannot be attached.", "Download the file first, or put the link in the message.")
    path = expanded(named)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise UserError(f"{path} is not a file that can be read.", "Check the path. Nothing was sent.")
    if not (size := path.stat().st_size):
        raise UserError(f"{path} is empty.", "Chats take no empty file. Nothing was sent.")
    return Upload(one_line(path.name), path, size)


def greet(settings: Settings, target: Target) -> Receipt:
    """Send the message that shows that a chat is set up."""
    greeting = say("This chat is set up. Results of jobs will arrive here.")
    return send(settings, target, "openclaw", translated(greeting, settings.language))


def send(settings: Settings, target: Target, title: str, text: str, media: Sequence[str] = ()) -> Receipt:
    """Send every part. Returns the receipt of the first that did not arrive, file or text, or else of the first."""
    import asyncio

    from openclaw_cli.host import http

    channel, files = open_channel(settings, target), list(map(_upload, media))
    for file in files:
        if problem := channel.file_problem(file):
            raise UserError(not_attached(file.name, problem), "Nothing was sent. Leave it out, or use another channel.")
    text = mask(well_formed(text))
    parts = channel.compose(Part(new_id(), 0, text, title), len(text) * renders_markdown(settings, target), files)

    async def each_part() -> Receipt:
        receipts: list[Receipt] = []
        async with http.client():
            for part in parts:
                await asyncio.sleep(channel.gap_ms / 1000 if part.index else 0)
                receipts.append(await channel.send(part))
                if receipts[-1].status != "delivered":
                    return receipts[-1]
        if notes := " ".join(each.error for each in receipts if each.error):
            return Receipt("failed", receipts[0].message_id, notes)
        return receipts[0]

    return asyncio.run(each_part())
