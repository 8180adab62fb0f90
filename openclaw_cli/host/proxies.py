"""Which proxy a request goes through. The variables are read as curl reads them, and loopback is always direct."""

import ipaddress
import re
import ssl
from collections.abc import Mapping
from urllib.request import getproxies

import httpx2

_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5", "socks5h": "socks5h"}
_SOCKS_PORT = 1080


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _exempts(entry: str, host: str, port: int) -> bool:
    """Whether one entry of no_proxy covers the host: a domain with all below it, an address or a range."""
    entry = entry.rpartition("://")[2]
    if (with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d{1,5})", entry)) and int(with_port[2]) == port:
        entry = with_port[1]
    if address := _address(host):
        try:
            return address in ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
        except ValueError:
            return entry == "*"
    return entry == "*" or f".{host}".endswith(f".{entry.lstrip('*').strip('.')}")


def choose(url: httpx2.URL, settings: Mapping[str, str]) -> str | None:
    """The key of `settings` that names the proxy for this address: its scheme, or "all". None means direct."""
    host, port = url.host.lower().rstrip("."), url.port or (443 if url.scheme == "https" else 80)
    if (address := _address(host)) and (address.is_loopback or address.is_unspecified):
        return None
    exempt = ["localhost", *settings.get("no", "").lower().replace(",", " ").split()]
    if any(_exempts(entry, host, port) for entry in exempt):
        return None
    return next((key for key in (url.scheme, "all") if settings.get(key, "").strip()), None)


class Router(httpx2.AsyncBaseTransport):
    """Send each request through the proxy that applies to its address.

    A proxy setting that cannot be used fails only the requests that it applies to.
    """

    def __init__(self, certificates: ssl.SSLContext) -> None:
        self._settings = getproxies()
        self._certificates = certificates
        self._routes: dict[str | None, httpx2.AsyncHTTPTransport] = {None: self._transport(None)}

    def _transport(self, proxy: httpx2.URL | None) -> httpx2.AsyncHTTPTransport:
        return httpx2.AsyncHTTPTransport(verify=self._certificates, limits=_LIMITS, proxy=proxy)

    def _proxy(self, key: str) -> httpx2.URL:
        written = self._settings[key].strip()
        try:
            url = httpx2.URL(written if "://" in written else f"http://{written}")
        except httpx2.InvalidURL:
            url = httpx2.URL()  # the library's message could quote the password
        # An unescaped / ? or # in a password would make its first part pass for the host.
        if not url.host or url.scheme not in _SCHEMES or "@" in f"{url.raw_path!r}{url.fragment}":
            raise httpx2.ProxyError(
                f"the proxy in {key.upper()}_PROXY cannot be used. Write it as http://HOST:PORT, https://HOST:PORT or "
                "socks5://HOST:PORT, with any password percent-encoded"
            )
        port = url.port or (_SOCKS_PORT if url.scheme.startswith("socks") else None)
        return url.copy_with(scheme=_SCHEMES[url.scheme], port=port)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if not (key := choose(request.url, self._settings)):
            return await self._routes[None].handle_async_request(request)
        from socksio import SOCKSError

        proxy = self._proxy(key)
        if key not in self._routes:
            self._routes[key] = self._transport(proxy)
        through = f"through the proxy {proxy.netloc.decode()} from {key.upper()}_PROXY"
        try:
            response = await self._routes[key].handle_async_request(request)
        except (httpx2.TransportError, SOCKSError) as error:
            kind = type(error) if isinstance(error, httpx2.TransportError) else httpx2.ProxyError
            raise kind(f"{str(error) or type(error).__name__} ({through})") from None
        if response.status_code == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
            await response.aclose()
            raise httpx2.ProxyError(f"407 Proxy Authentication Required ({through})")
        return response

    async def aclose(self) -> None:
        for route in self._routes.values():
            await route.aclose()
