"""The HTTP client that providers and channels share. It is loaded on first use, so an idle gateway has none."""

import asyncio
import contextlib
import os
from functools import cache
from typing import TYPE_CHECKING

from openclaw_cli.core import lazy
from openclaw_cli.core.errors import UserError

if TYPE_CHECKING:
    import ssl

    import httpx2

_LOADED_BY_A_REQUEST = ("httpcore2", "anyio._backends._asyncio")


@cache
def _certificates(*_variables: str | None) -> "ssl.SSLContext":
    import httpx2

    return httpx2.create_ssl_context()


def trusted() -> "ssl.SSLContext":
    return _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _client_of(_loop: asyncio.AbstractEventLoop) -> "httpx2.AsyncClient":
    import httpx2

    from openclaw_cli import __version__
    from openclaw_cli.host.proxies import Router

    # Callers set their own deadlines. A redirect could carry a token to another host, so none is followed.
    return httpx2.AsyncClient(
        headers={"User-Agent": f"openclaw-cli/{__version__}"},
        timeout=httpx2.Timeout(None, connect=10),
        transport=Router(trusted()),
        follow_redirects=False,
    )


async def prepare() -> None:
    """Load the libraries and the certificates on a thread, which `client` would otherwise do on the loop."""
    await lazy.load("openclaw_cli.host.proxies", *_LOADED_BY_A_REQUEST)
    if not _certificates.cache_info().currsize:
        with contextlib.suppress(OSError):  # `client` reports it
            await asyncio.to_thread(trusted)


def client() -> "httpx2.AsyncClient":
    try:
        return _client_of(asyncio.get_running_loop())
    except OSError as error:
        raise UserError(
            f"The certificate settings cannot be used: {str(error).rstrip('.')}.",
            "Check SSL_CERT_FILE and SSL_CERT_DIR where the gateway runs.",
        ) from None


def retry_after_ms(header: str | None, now: int) -> int | None:
    """A Retry-After header, given in seconds or as a date."""
    from email.utils import parsedate_to_datetime

    if not header:
        return None
    try:
        is_seconds = header.strip().replace(".", "", 1).isdecimal()
        wait = float(header) * 1000 if is_seconds else parsedate_to_datetime(header).timestamp() * 1000 - now
        return max(0, round(wait))
    except (ValueError, OverflowError):
        return None
