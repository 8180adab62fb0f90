"""Keep the port for inbound triggers and metrics open while the config asks for it."""

import errno
import os
from contextlib import AsyncExitStack

from openclaw_cli.config.secrets import require
from openclaw_cli.core import lazy
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import is_loopback
from openclaw_cli.features.health import of_gateway
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runtime.runtime import WATCH_SECONDS, Duty, Runtime

_HOSTS = {"loopback": "127.0.0.1", "localhost": "127.0.0.1", "lan": "0.0.0.0"}


def host_for(bind: str) -> str:
    from ipaddress import ip_address

    try:
        return _HOSTS.get(bind.strip().lower()) or str(ip_address(bind.strip()))
    except ValueError:
        raise UserError(
            f"{bind!r} is not a place to listen on.", "Set --bind or gateway.bind to loopback, lan or an IP address."
        ) from None


class Inbound(Duty):
    """Opens and closes the port as the config changes. `port` and `bind` override the config's."""

    def __init__(self, runtime: Runtime, port: int | None, bind: str | None) -> None:
        super().__init__(runtime)
        self._port = port
        self._bind = bind
        self._address: tuple[str, int] | None = None
        self._serves = "Inbound hooks"
        self._server: AsyncExitStack | None = None
        self._problem: str | None = ""  # unknown at first: the last gateway may have left a fault

    async def open(self) -> None:
        """Open the port when the gateway starts.

        A failure here stops the gateway, while a later one is only reported.
        """
        await self._follow_config()
        if (self._port or self._bind) and not self._address:
            self.runtime.say("inbound.off", "No port is open: --port and --bind need hooks.enabled or gateway.metrics")

    async def step(self) -> int | None:
        try:
            await self._follow_config()
        except UserError as error:
            await self._close()
            await self._report(f"{self._serves} are down. {error}")
            return now_ms() + int(WATCH_SECONDS * 1000)
        if self.runtime.settings.config.opens_port:
            await self._report(None)
        return None

    async def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            await self.runtime.write(lambda tx: of_gateway.report(tx, "inbound_down", problem, now_ms()))
            self._problem = problem

    def _wanted(self) -> tuple[str, int] | None:
        config = self.runtime.settings.config
        if not config.opens_port:
            return None
        self._serves = "Inbound hooks" if config.hooks.enabled else "Metrics"
        host = host_for(self._bind or config.gateway.bind)
        if (config.hooks.enabled or not is_loopback(host)) and not require(config.hooks.token or "", "hooks.token"):
            why = "" if config.hooks.enabled else f", and /metrics needs it on {host}, which is not loopback"
            remedy = 'Run: openclaw config set hooks.token "$(openssl rand -hex 24)"'
            raise UserError(f"hooks.token is blank{why}.", remedy)
        return host, self._port or config.gateway.port

    async def _follow_config(self) -> None:
        wanted = self._wanted()
        if wanted == self._address:
            return
        await self._close()
        if not wanted:
            return
        await lazy.load("openclaw_cli.gateway.inbound_http")
        from openclaw_cli.gateway.inbound_http import listen

        host, port = wanted
        shown = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        try:
            self._server, self._address = await listen(self.runtime, host, port), wanted
        except OSError as error:
            remedy = "Choose another with --port and --bind, or gateway.port and gateway.bind."
            if error.errno == errno.EADDRINUSE:
                raise UserError(f"Port {port} on {host} is in use by another program.", remedy) from None
            why = os.strerror(error.errno) if error.errno else "it is not an address of this machine"
            raise UserError(f"{self._serves} cannot listen on {shown}: {why}.", remedy) from None
        self.runtime.say("inbound.listening", f"{self._serves} listen on http://{shown}", address=shown)

    async def _close(self) -> None:
        server, self._server, self._address = self._server, None, None
        if server:
            await server.aclose()
            self.runtime.say("inbound.stopped", f"{self._serves} have stopped listening")

    async def end(self) -> None:
        await super().end()
        await self._close()
