"""Slack's Socket Mode. Echoing an envelope's id is what acknowledges it.

The SDK holds the socket and keeps it alive. It would also retry for ever and tell only its logger, so each of its
clients is used for one connection, and the gateway decides what happens after that.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from aiohttp import ClientError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from openclaw_cli.host import http
from openclaw_cli.outbox.channels.base import Undelivered
from openclaw_cli.outbox.channels.interface import Route
from openclaw_cli.outbox.channels.listening import Listener, ListenProblem, SentFile
from openclaw_cli.outbox.channels.slack import checked
from openclaw_cli.outbox.channels.slack_events import read_payload
from openclaw_cli.outbox.channels.sockets import OPEN_SECONDS, proxy_for, without_tickets
from openclaw_cli.outbox.channels.transport import Reply, download, post_json

_CLOSE_SECONDS = 1
_SHORTEST_SECONDS = 1  # between two connections, for a server that asks for a new one at once
_RECOUNT_SECONDS = 45  # Slack counts an app's connections only when one opens
_RENEWALS = ("warning", "refresh_requested")
_WANTED = {
    "botToken": "It takes the Bot User OAuth Token (xoxb-) of an installed app.",
    "appToken": "It takes an app-level token (xapp-) with the scope connections:write.",
}


class _Failures(logging.Handler):
    """Where the SDK's records end, since they quote tickets and messages. An exception in one ends the connection."""

    def __init__(self, arrivals: "asyncio.Queue[dict[str, Any] | ListenProblem]") -> None:
        super().__init__()
        self._arrivals = arrivals

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            self._arrivals.put_nowait(_lost(without_tickets(str(error)) or type(error).__name__))


class _Socket(SocketModeClient):
    def __init__(self, route: Route, address: str, proxy: str | None) -> None:
        self._arrivals: asyncio.Queue[dict[str, Any] | ListenProblem] = asyncio.Queue()
        logger = logging.Logger("slack", logging.ERROR)
        logger.addHandler(_Failures(self._arrivals))
        web = AsyncWebClient(base_url=f"{route.url}/", ssl=http.trusted(), logger=logger)
        super().__init__(route.app_token, logger, web)
        self.wss_uri, self.proxy = address, proxy

    async def next(self) -> dict[str, Any]:
        if isinstance(arrival := await self._arrivals.get(), ListenProblem):
            raise arrival
        return arrival

    async def run_message_listeners(self, message: dict[str, Any], raw_message: str) -> None:
        self._arrivals.put_nowait(message)

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self._arrivals.put_nowait(_lost("it was closed, or fell silent"))

    async def disconnect(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await super().disconnect()  # type: ignore[no-untyped-call]


class SlackListener(Listener):
    async def listen(self) -> None:
        me = await self._call("auth.test", "botToken", self.route.token)
        if not me.get("bot_id"):  # with a person's token, the answers would be heard as that person's messages
            raise self._wrong("botToken", "it is not a bot's")
        proxy = proxy_for(self.route.url)
        while True:
            began = time.monotonic()
            opened = await self._call("apps.connections.open", "appToken", self.route.app_token)
            socket = _Socket(self.route, opened.string("url") or "", proxy)
            connecting = asyncio.create_task(socket.connect())  # type: ignore[no-untyped-call]
            try:
                await self._receive(socket, me.string("user_id") or "", f"@{me.get('user')}")
            finally:
                connecting.cancel()
                await socket.close()  # type: ignore[no-untyped-call]
            await asyncio.sleep(began + _SHORTEST_SECONDS - time.monotonic())

    async def _receive(self, socket: _Socket, bot_id: str, bot_name: str) -> None:
        """Handle the socket's messages until the connection is due to be renewed."""
        clock, greeted = asyncio.get_running_loop().time, False
        deadline: float | None = clock() + OPEN_SECONDS
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    message = await socket.next()
            except TimeoutError:
                if greeted:
                    return
                raise _lost(f"it did not open within {OPEN_SECONDS} s") from None
            if message.get("type") == "hello":
                greeted, is_shared = True, message.get("num_connections", 1) > 1
                deadline = clock() + _RECOUNT_SECONDS if is_shared else None
                await (
                    self.receiver.troubled(self._shared_app_problem())
                    if is_shared
                    else self.receiver.connected(bot_name)
                )
            elif message.get("type") == "disconnect":
                if message.get("reason") in _RENEWALS:
                    return
                raise self._sent_away(message.get("reason"))
            elif envelope := message.get("envelope_id"):
                if incoming := read_payload(message.get("payload") or {}, bot_id):
                    await self.receiver.store([incoming])
                try:
                    await socket.send_socket_mode_response({"envelope_id": envelope})
                except (ClientError, OSError):
                    raise _lost("it was closed") from None

    async def fetch(self, file: SentFile, most: int) -> bytes:
        """The token goes only to Slack. A file that is kept elsewhere, as on a shared drive, has that address."""
        own = (("https", "files.slack.com"), urlsplit(self.route.url)[:2])
        if not file.source.startswith(tuple(f"{scheme}://{host}/" for scheme, host in own)):
            raise Undelivered("failed", "Slack does not hold it.")
        reply = await download(file.source, f"Bearer {self.route.token}", most)
        # Without the scope, Slack answers with its page for signing in.
        if not reply.ok or (file.size and len(reply.body) != file.size):
            raise Undelivered("failed", f"Slack did not give it (HTTP {reply.status}). The app needs files:read.")
        return reply.body

    async def _call(self, method: str, key: str, token: str) -> Reply:
        reply = None
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                return checked(reply := await post_json(f"{self.route.url}/{method}", {}, f"Bearer {token}"))
        except TimeoutError:
            raise ListenProblem(f"Slack gave no answer within {OPEN_SECONDS} s.", transient=True) from None
        except Undelivered as stop:
            if stop.receipt.status == "failed" and reply and (error := reply.string("error")):
                raise self._wrong(key, error) from None
            raise ListenProblem.of(stop.receipt) from None

    def _wrong(self, key: str, why: str) -> ListenProblem:
        cause = f"Slack's {key} cannot be used: {why}. {_WANTED[key]}"
        return ListenProblem(cause, f"openclaw config set {self.place}.{key} TOKEN")

    def _shared_app_problem(self) -> ListenProblem:
        """Make the problem that another program is connected as this app.

        It is transient, because Slack goes on counting a broken connection of our own for a while.
        """
        return ListenProblem(
            "Another program, such as OpenClaw or a second gateway, is connected as this Slack app and takes some of "
            "its messages. Stop that program, or make a separate app.",
            f"openclaw config set {self.place}.appToken TOKEN",
            transient=True,
        )

    def _sent_away(self, reason: object) -> ListenProblem:
        if reason == "link_disabled":
            return ListenProblem("Socket Mode is turned off. Turn it on in the app's settings at api.slack.com/apps.")
        return self._shared_app_problem() if reason == "too_many_websockets" else _lost(f"Slack ended it ({reason})")


def _lost(why: str) -> ListenProblem:
    return ListenProblem(f"The connection to Slack failed: {why}.", transient=True)
