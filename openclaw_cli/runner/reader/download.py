"""GET one URL within a run's rights and the limits on size, time and redirects."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable
from urllib.request import getproxies

import httpx2
import msgspec

from openclaw_cli import __version__
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.text import one_line
from openclaw_cli.host import proxies
from openclaw_cli.runner.reader.addresses import check_addresses, check_host
from openclaw_cli.runner.reader.documents import MAX_BYTES
from openclaw_cli.runner.reader.errors import Unreadable

MAX_REDIRECTS = 10
SECONDS = 30
_CONNECT_SECONDS = 8
_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; openclaw-cli/{__version__})",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}
_CONDITIONS = ("If-None-Match", "If-Modified-Since")

Lookup = Callable[[str, int], Awaitable[list[str]]]


class Download(msgspec.Struct, frozen=True):
    url: str  # after redirects
    status: int
    media_type: str
    charset: str | None
    body: bytes
    etag: str | None = None
    last_modified: str | None = None


async def look_up(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def host_and_port(written: str | httpx2.URL) -> tuple[str, int]:
    try:
        url = httpx2.URL(written)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise _invalid(error) from None
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]{1,254}", host) or not 0 < port < 65_536:
        raise UserError(f"{one_line(_shown(url))} is not a web address.", "Give a whole http:// or https:// URL.")
    return host, port


def _invalid(error: Exception) -> UserError:
    return UserError(f"That is not a valid URL: {one_line(str(error)).rstrip('.')}.")


def _shown(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b"") if url.userinfo else url)


class _Guard(httpx2.AsyncBaseTransport):
    """A transport that checks every request against the run's rights, so a redirect is checked as the first URL is."""

    def __init__(self, rights: Rights, lookup: Lookup) -> None:
        self._rights = rights
        self._lookup = lookup
        certificates = httpx2.create_ssl_context()
        # The pool knows a connection by its address, so one that was kept could serve a name it was not verified for.
        self._direct = httpx2.AsyncHTTPTransport(verify=certificates, limits=httpx2.Limits(max_keepalive_connections=0))
        self._router = proxies.Router(certificates)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        host, port = host_and_port(url)
        check_host(self._rights, host, port)
        proxied = proxies.choose(url, getproxies()) is not None
        try:
            addresses = await self._lookup(host, port)
        except (OSError, UnicodeError) as error:
            if not proxied:
                cause = getattr(error, "strerror", None) or error
                raise Unreadable(f"Cannot look up {host}: {cause}.", transient=True, lack=lack_in(str(error))) from None
            addresses = []
        check_addresses(self._rights, host, port, addresses, proxied=proxied)
        if proxied:
            return await self._router.handle_async_request(request)
        for address in addresses[:-1]:
            try:
                return await self._send_to(address, request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send_to(addresses[-1], request)

    async def _send_to(self, address: str, request: httpx2.Request) -> httpx2.Response:
        """Send the request to an address that has been checked.

        The name is not looked up again. It stays in the Host header, and the certificate must be for it.
        """
        extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode().rstrip(".")}
        pinned = httpx2.Request("GET", request.url.copy_with(host=address), headers=request.headers)
        pinned.extensions = extensions
        return await self._direct.handle_async_request(pinned)

    async def aclose(self) -> None:
        await self._direct.aclose()
        await self._router.aclose()


async def read_body(response: httpx2.Response, limit: int) -> bytes:
    """Read a response's body, and raise if it is over `limit` bytes.

    The limit is on the decompressed bytes, which the library hands over a bounded piece at a time.
    """
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > limit:
            raise UserError(f"The answer from {response.url.host} is over the limit of {limit // 1024**2} MiB.")
    return bytes(body)


async def download(
    url: str,
    rights: Rights,
    lookup: Lookup = look_up,
    seconds: float = SECONDS,
    *,
    headers: Callable[[str], dict[str, str]] = lambda url: {},
    onward: Callable[[Download], str | None] = lambda got: None,
) -> Download:
    """GET a URL and follow its redirects.

    `headers` gives further headers for each URL on the way. `onward` gives the address to which a page itself forwards.
    """
    url = url.strip()
    url = url if re.match(r"[A-Za-z][\w+.-]*:(?!\d+(/|$))", url) else f"https://{url.lstrip('/')}"
    timeout, host = httpx2.Timeout(None, connect=_CONNECT_SECONDS), ""
    try:
        client = httpx2.AsyncClient(transport=_Guard(rights, lookup), headers=_HEADERS, timeout=timeout)
        async with client, asyncio.timeout(seconds):
            request = client.build_request("GET", url)
            # The library would follow redirects too, but it reads each one's body without a limit.
            for _ in range(MAX_REDIRECTS + 1):
                host = request.url.host
                for name in _CONDITIONS:  # a redirect copies those of the URL before
                    request.headers.pop(name, None)
                request.headers.update(headers(_shown(request.url)))
                response = await client.send(request, stream=True)
                try:
                    if response.next_request:
                        request = response.next_request
                        continue
                    got = await _read(response)
                    if not (response.is_success and (further := onward(got))):
                        return got
                    request = client.build_request("GET", request.url.join(further))
                finally:
                    await response.aclose()
    except TimeoutError:
        raise Unreadable(f"{host} did not answer in full within {seconds:g} seconds.", transient=True) from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise _invalid(error) from None
    except (httpx2.HTTPError, OSError) as error:
        cause = one_line(str(error) or type(error).__name__, 300).rstrip(".")
        lack = lack_in(str(error))
        raise Unreadable(f"Cannot fetch from {host or 'the web'}: {cause}.", transient=True, lack=lack) from None
    raise UserError(f"{host} redirected more than {MAX_REDIRECTS} times.")


async def _read(response: httpx2.Response) -> Download:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    body = await read_body(response, MAX_BYTES)
    etag, last_modified = (_validator(response, name) for name in ("ETag", "Last-Modified"))
    url, charset = _shown(response.url), response.charset_encoding
    return Download(url, response.status_code, media_type, charset, body, etag, last_modified)


def _validator(response: httpx2.Response, name: str) -> str | None:
    """The header's value, if it can be stored and sent back."""
    value = response.headers.get(name, "")
    return value if re.fullmatch(r"[ -~]{1,500}", value) else None
