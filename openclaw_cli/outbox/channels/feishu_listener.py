"""Feishu's long connection. The SDK runs in a child, feishu_bridge.py, which acknowledges an event when told to."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from openclaw_cli.core.errors import StoreError
from openclaw_cli.host.process.helper import helper_command
from openclaw_cli.host.process.piped import MESSAGE_MAX_BYTES, PipedProcess
from openclaw_cli.outbox.channels.base import Undelivered
from openclaw_cli.outbox.channels.feishu import FeishuApp
from openclaw_cli.outbox.channels.feishu_events import read_event
from openclaw_cli.outbox.channels.listening import Listener, ListenProblem, SentFile
from openclaw_cli.outbox.channels.sockets import OPEN_SECONDS, proxy_for, without_tickets
from openclaw_cli.outbox.channels.transport import download, encode

_BRIDGE = helper_command("openclaw_cli.outbox.channels.feishu_bridge")
_TOO_MANY_CONNECTIONS = 514  # the only refusal that the SDK gives this code
_COUNT_SECONDS = 2  # an event may be waiting, and has 3 s to be acknowledged
# The waits between two counts, by how many in a row have found another connection. That may be our own last one.
# They are long otherwise, since an organisation may have a monthly quota of calls.
_RECOUNT_SECONDS = (1_800, 45, 45, 45, 45, 600)


class _Line(msgspec.Struct):
    connected: bool = False
    event: dict[str, Any] | None = None
    error: str = ""
    refused: int | None = None  # Feishu's code, if trying again will not help


class _Files(FeishuApp):
    async def fetch(self, resource: str, most: int) -> bytes:
        """A file that was sent to the bot. A refusal may be for a stale token, so a new one is tried."""
        url = f"{self.route.url}/open-apis/im/v1/messages/{quote(resource)}?type=file"
        for renew in (False, True):
            reply = await download(url, await self._authorization(renew), most)
            if reply.ok:
                return reply.body
        raise reply.refusal(self.safe(reply.string("msg") or ""))


class FeishuListener(Listener):
    async def listen(self) -> None:
        bot_id, bot_name = await self._who_am_i()
        route, owner = self.route, self.receiver.owner
        # The secret goes through the pipe, since anyone on the machine can read a command line.
        client = {"app_id": route.app_id, "app_secret": route.secret, "domain": route.url}
        options = {"proxy_url": proxy_for(route.url), "handshake_timeout": OPEN_SECONDS}
        env = {name: value for name, value in owner.environment.items() if not name.upper().endswith("_PROXY")}
        child = PipedProcess(owner, _BRIDGE, env, Path("/"))
        counting: asyncio.Task[None] | None = None
        try:
            writer, reader = await child.streams(lambda: None, MESSAGE_MAX_BYTES)
            writer.write(encode(client | options) + b"\n")
            while (raw := await reader.readline()).endswith(b"\n"):
                line = msgspec.json.decode(raw, type=_Line)
                if line.connected:
                    is_shared = await self._report_connection(bot_name, was_shared=False)
                    counting = asyncio.create_task(self._keep_counting(bot_name, int(is_shared)))
                elif line.event:
                    message = read_event(line.event, bot_id)
                    [flash] = await self.receiver.store([message]) if message else [None]
                    writer.write(encode(flash) + b"\n")
                else:
                    raise self._problem(line)
            code = await child.exit_code(within=1)
            words = without_tickets(child.stderr.rpartition("\n")[2]) or f"exit code {code}"
            raise ListenProblem(f"Feishu's SDK stopped: {words}", transient=True)
        finally:
            if counting:
                counting.cancel()
            await child.end(save_seconds=0)

    async def _keep_counting(self, bot_name: str, times_shared: int) -> None:
        while True:
            await asyncio.sleep(_RECOUNT_SECONDS[min(times_shared, len(_RECOUNT_SECONDS) - 1)])
            with contextlib.suppress(StoreError):  # the next count says it again
                is_shared = await self._report_connection(bot_name, was_shared=bool(times_shared))
                times_shared = times_shared + 1 if is_shared else 0

    async def _report_connection(self, bot_name: str, *, was_shared: bool) -> bool:
        """Report, and return, whether the app is shared. Feishu gives each message to only one of its connections."""
        is_shared = was_shared
        with contextlib.suppress(TimeoutError, Undelivered):
            async with asyncio.timeout(_COUNT_SECONDS):
                is_shared = await FeishuApp(self.route).connections() > 1
        if not is_shared:
            await self.receiver.connected(bot_name)
            return False
        problem = ListenProblem(
            "Another program, such as OpenClaw or a second gateway, is connected as this Feishu app and takes some of "
            "its messages. Stop that program, or make a separate app.",
            f"openclaw config set {self.place}.appId ID",
            transient=True,
        )
        await self.receiver.troubled(problem)
        return True

    async def fetch(self, file: SentFile, most: int) -> bytes:
        return await _Files(self.route).fetch(file.source, most)

    async def _who_am_i(self) -> tuple[str, str]:
        app = FeishuApp(self.route)
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                return await app.identity()
        except TimeoutError:
            raise ListenProblem(f"Feishu gave no answer within {OPEN_SECONDS} s.", transient=True) from None
        except Undelivered as stop:
            receipt = msgspec.structs.replace(stop.receipt, error=app.safe(stop.receipt.error or ""))
            raise self._refused(receipt.error) if receipt.status == "failed" else ListenProblem.of(receipt) from None

    def _problem(self, line: _Line) -> ListenProblem:
        words = without_tickets(line.error)
        if line.refused == _TOO_MANY_CONNECTIONS:
            return ListenProblem(
                f"Other programs hold all of this Feishu app's connections ({words}). Stop them, or make another app.",
                f"openclaw config set {self.place}.appId ID",
            )
        if line.refused is not None:
            return self._refused(words)
        return ListenProblem(f"The connection to Feishu failed: {words}.", transient=True)

    def _refused(self, words: str | None) -> ListenProblem:
        return ListenProblem(
            f"Feishu refused this app: {words}. Check appId, appSecret and domain, and that the app is your "
            "organisation's own, has a bot and is published.",
            f"openclaw config set {self.place}.appSecret SECRET",
        )
