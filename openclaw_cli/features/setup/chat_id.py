"""Learn the owner's chat from a message to their bot. Anyone can write to a bot, so the message must hold a code."""

import asyncio
from collections.abc import Callable, Sequence

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import Target
from openclaw_cli.features.chat.listeners import listener_class
from openclaw_cli.host import http
from openclaw_cli.host.process.locks import is_held
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.outbox.channels.accounts import is_heard_from
from openclaw_cli.outbox.channels.listening import Incoming, ListenProblem
from openclaw_cli.outbox.channels.registry import listening_route

_PATIENCE_SECONDS = 300
_ACKNOWLEDGE_SECONDS = 0.5


class _CodeReceiver:
    def __init__(self, owner: Owner, code: str, on_connected: Callable[[str], None]) -> None:
        self.owner = owner
        self.found: asyncio.Future[Incoming] = asyncio.Future()
        self._code, self._on_connected, self._has_connected = code, on_connected, False

    async def store(self, messages: Sequence[Incoming]) -> list[str | None]:
        for message in messages:
            if self._code in message.text and not self.found.done():
                self.found.set_result(message)
        return [None] * len(messages)

    async def connected(self, bot: str = "") -> None:
        if not self._has_connected:
            self._has_connected = True
            self._on_connected(bot)

    async def troubled(self, problem: ListenProblem) -> None:
        """Raise the problem at once, since a person is waiting."""
        raise problem


async def message_with(settings: Settings, channel: str, code: str, on_connected: Callable[[str], None]) -> Incoming:
    """Wait for a message that holds the code. `on_connected` gets the bot's name once messages can arrive."""
    if is_held(settings.paths.gateway_lock) and is_heard_from(settings, Target(channel, "anyone")):
        raise UserError(
            "The gateway is listening to this bot, and takes its messages.",
            "Write to the bot, and read your id in: openclaw channels status",
        )
    route = listening_route(settings, Target(channel))
    with Owner(settings.paths) as owner:
        receiver = _CodeReceiver(owner, code, on_connected)
        listener = listener_class(channel).get()(route, receiver)
        async with http.client():
            listening = asyncio.create_task(listener.listen())
            either: list[asyncio.Future[Incoming] | asyncio.Future[None]] = [listening, receiver.found]
            try:
                await asyncio.wait(either, timeout=_PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                # The listener's next request acknowledges the code, which a gateway would otherwise answer.
                await asyncio.wait([listening], timeout=_ACKNOWLEDGE_SECONDS)
            finally:  # at Ctrl-C too, or the listener would fail on the closed client with nobody to hear it
                listening.cancel()
                [ending] = await asyncio.gather(listening, return_exceptions=True)
    if receiver.found.done():
        return receiver.found.result()
    if isinstance(ending, ListenProblem):
        raise UserError(ending.cause)
    if isinstance(ending, Exception):
        raise ending
    raise UserError(f"No message with the code came within {_PATIENCE_SECONDS // 60} minutes.")
