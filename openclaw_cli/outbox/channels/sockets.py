"""What the listeners share whose SDK opens a WebSocket of its own."""

import re
from urllib.request import getproxies

import httpx2

from openclaw_cli.core.targets import url_host
from openclaw_cli.host.proxies import choose
from openclaw_cli.outbox.channels.listening import ListenProblem

OPEN_SECONDS = 15


def proxy_for(api_root: str) -> str | None:
    """The proxy that our own requests to the service take. Left alone, each SDK would choose by other rules."""
    if not (key := choose(httpx2.URL(api_root), settings := getproxies())):
        return None
    if (written := settings[key].strip()).lower().startswith("socks"):
        raise ListenProblem(
            f"The service's SDK cannot use the SOCKS proxy in {key.upper()}_PROXY. Start the gateway with an HTTP "
            "proxy in HTTPS_PROXY, or with the service in NO_PROXY."
        )
    return written if "://" in written else f"http://{written}"


def without_tickets(error: str) -> str:
    """Remove secrets from an error: a socket's address holds the ticket that opens it, and a proxy's a password."""
    return re.sub(r"\w+://[^\s'\"]+", lambda found: url_host(found[0]), error)
