import asyncio

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.registry import open_channel
from openclaw_cli.outbox.channels.targets import make_target


def settings(cron=None, **channels):
    return Settings(Paths.from_environment(), {"channels": channels, "cron": cron or {}})


def channel_to(receiver, to=None, thread=None, **keys):
    target = make_target(receiver.channel, to or receiver.to, None, thread)
    return open_channel(settings(**{receiver.channel: receiver.config | keys}), target)


def send(channel, text="Done.", id="d1", **fields):
    """The receipt of each part."""

    async def each_part():
        return [await channel.send(Part(id, index, part, **fields)) for index, part in enumerate(channel.split(text))]

    return asyncio.run(each_part())


def send_one(channel, text="Done.", **fields):
    (receipt,) = send(channel, text, **fields)
    return receipt
