"""Keep a listener running for each account that the config asks to listen on."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import lazy
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.lazy import Lazy
from openclaw_cli.core.masking import mask
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.features.chat import state
from openclaw_cli.host import http
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.accounts import listening_accounts
from openclaw_cli.outbox.channels.interface import Route
from openclaw_cli.outbox.channels.listening import Incoming, Listener, ListenProblem
from openclaw_cli.outbox.channels.registry import listening_route
from openclaw_cli.outbox.channels.table import CHANNELS
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Store

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 60


class Chat(Duty):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._settings: Settings | None = None  # that `_wanted` was read from
        self._wanted: dict[Target, Route | str] = {}  # a route, or what the account lacks
        self._running: dict[Target, Route | str] = {}

    async def step(self) -> int | None:
        settings = self.runtime.settings
        if self._settings is not settings:
            self._wanted, self._settings = await asyncio.to_thread(_routes, settings), settings
        # While the gateway drains, messages wait at the service for the next one.
        wanted = {} if self.runtime.draining else self._wanted
        for account in {*wanted, *self._running}:
            name = state.name_of(account)
            if work := self.work.get(name):
                if self._running[account] != wanted.get(account) and not work.cancelling():
                    work.cancel()
            elif account in wanted:
                self._running[account] = wanted[account]
                self.start(name, _Connection(self.runtime, account).keep(wanted[account]))
        return None


def listener_class(channel: str) -> Lazy[type[Listener]]:
    return Lazy(f"outbox.channels.{CHANNELS[channel].listener}")


def _routes(settings: Settings) -> dict[Target, Route | str]:
    found: dict[Target, Route | str] = {}
    for account in listening_accounts(settings):
        try:
            found[account] = listening_route(settings, account)
        except UserError as error:
            found[account] = str(error)
    return found


class _Connection:
    """One account's `Receiver`."""

    def __init__(self, runtime: Runtime, account: Target) -> None:
        self.owner = runtime.owner
        self._runtime = runtime
        self._account = account
        self._name = state.name_of(account)
        self._connected = False
        self._secrets: list[str] = []
        self._listener: Listener | None = None

    async def keep(self, route: Route | str) -> None:
        """Listen until cancelled, and reconnect after each problem with a growing pause."""
        if isinstance(route, str):
            await self.troubled(ListenProblem(route))
            await asyncio.Event().wait()
            return
        self._secrets = list(filter(None, (route.token, quote(route.token, ":"), route.app_token, route.secret)))
        pause = _FIRST_PAUSE_SECONDS
        while True:
            began, problem = time.monotonic(), await self._listen(route)
            await self.troubled(problem)
            pause = _FIRST_PAUSE_SECONDS if time.monotonic() - began > _LONGEST_PAUSE_SECONDS else pause
            await asyncio.sleep(max(pause, problem.wait_ms / 1000))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def _load(self, route: Route) -> Listener:
        try:
            listener = await listener_class(self._account.channel).load()
            await http.prepare()
        except ImportError as error:
            raise ListenProblem(f"Its library could not be loaded ({error}). Install openclaw again.") from None
        return listener(route, self)

    async def _listen(self, route: Route) -> ListenProblem:
        try:
            self._listener = self._listener or await self._load(route)
            await self._listener.listen()
        except ListenProblem as problem:
            return problem
        except StoreError as error:
            return ListenProblem(f"A message could not be stored. {error}", transient=True)
        except Exception as error:
            self._runtime.complain(f"Listening on {self._name}", error)
            return ListenProblem(f"Internal error: {type(error).__name__}.", "openclaw logs")
        return ListenProblem("The connection ended.", transient=True)

    async def troubled(self, problem: ListenProblem) -> None:
        cause = one_line(mask(problem.cause, self._secrets), 500)
        self._connected = False
        await self._runtime.write_with_retry(
            lambda tx: state.note_problem(tx, self._account, cause, problem.fix, problem.transient, now_ms())
        )

    async def connected(self, bot: str = "") -> None:
        if not self._connected:
            await self._runtime.write(lambda tx: state.note_connected(tx, self._account, bot, now_ms()))
            self._connected = True

    async def store(self, messages: Sequence[Incoming]) -> list[str | None]:
        """Store incoming messages. For each, return a short line to show whoever pressed a button, or None.

        This uses a thread and a connection of its own, since the services behind a command read files and probe locks.
        """
        if not messages:
            return []
        await lazy.load("openclaw_cli.features.chat.receiving", "openclaw_cli.features.chat.sent_files")
        from openclaw_cli.features.chat.receiving import new_sends, receive
        from openclaw_cli.features.chat.sent_files import with_files_saved

        runtime, account, flashes = self._runtime, self._account, {}
        for request in await self._on_a_thread(
            partial(new_sends, settings=runtime.settings, account=account, messages=messages, now=now_ms())
        ):
            assert self._listener
            message = await with_files_saved(self._listener, request)
            take = partial(receive, settings=runtime.settings, account=account, message=message, now=now_ms())
            flashes[message.key], records = await self._on_a_thread(take)
            for record in records:
                runtime.say(record.event, record.message, **record.fields)
        return [flashes.get(each.key) for each in messages]

    async def _on_a_thread(self, function: Callable[[Store], T]) -> T:
        def call() -> T:
            with contextlib.closing(Store(self._runtime.settings.paths)) as store:
                return function(store)

        return await asyncio.to_thread(call)
