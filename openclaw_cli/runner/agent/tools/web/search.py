"""The web_search tool. The operator chose the service, so its address needs no grant."""

import asyncio
import html
from collections.abc import Callable
from typing import Any

import httpx2
import msgspec

from openclaw_cli.config.secrets import require
from openclaw_cli.config.settings import Settings
from openclaw_cli.config.web import SearchProvider
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.host import http
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runner.reader.download import read_body

DEFAULT_COUNT = 5
MAX_COUNT = 20
MAX_QUERY_CHARS = 400
SECONDS = 30
_MAX_BYTES = 2 * 1024 * 1024
_LONGEST_WAIT_MS = 5_000
_KEYS = "tools.web.search"
_WITHOUT = "Go on without searching, or say that you could not."


class _Result(msgspec.Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None
    published_date: str | None = None
    searx_date: str | None = msgspec.field(default=None, name="publishedDate")
    page_age: str | None = None


class _Results(msgspec.Struct):
    results: list[_Result]
    unresponsive_engines: list[list[Any]] = []  # SearXNG's: each engine's name and its trouble


class _BraveResults(msgspec.Struct):
    type: str
    web: _Results | None = None  # left out when nothing was found


class _Service(msgspec.Struct, frozen=True):
    name: str
    base_url: str | None
    path: str
    request: Callable[[str, int, str], dict[str, Any]]  # from the query, the count and the key
    parse: Callable[[bytes], _Results] = lambda body: msgspec.json.decode(body, type=_Results)
    needs_key: bool = True
    denied: str = f"Check {_KEYS}.apiKey, and the plan that it belongs to."


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


_SERVICES: dict[SearchProvider, _Service] = {
    "searxng": _Service(
        "SearXNG", None, "/search",
        lambda query, count, key: {"method": "GET", "params": {"q": query, "format": "json"}, "headers": _bearer(key)},
        needs_key=False, denied="Add json to search.formats in its settings.yml, and check its limiter and log-in.",
    ),
    "brave": _Service(
        "Brave", "https://api.search.brave.com", "/res/v1/web/search",
        lambda query, count, key: {
            "method": "GET", "params": {"q": query, "count": count, "text_decorations": "false"},
            "headers": {"Accept": "application/json", "X-Subscription-Token": key},
        },
        lambda body: msgspec.json.decode(body, type=_BraveResults).web or _Results([]),
    ),
    "tavily": _Service(
        "Tavily", "https://api.tavily.com", "/search",
        lambda query, count, key: {
            "method": "POST", "json": {"query": query, "max_results": count}, "headers": _bearer(key),
        },
    ),
}  # fmt: skip


async def search(settings: Settings, query: str, count: int | None) -> str:
    service, url, key = _configured(settings)
    query = query.strip()
    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise UserError(f"The query must have from 1 to {MAX_QUERY_CHARS} characters.")
    count = min(count, MAX_COUNT) if count and count > 0 else DEFAULT_COUNT
    try:
        async with asyncio.timeout(SECONDS):
            status, body = await _send(url, service.request(query, count, key))
    except TimeoutError:
        raise UserError(f"{service.name} did not answer within {SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = one_line(str(error) or type(error).__name__).rstrip(".")
        raise UserError(f"Cannot reach {service.name}: {cause}. Check {_KEYS}.baseUrl.") from None
    return await asyncio.to_thread(_present, service, status, body, count)


def _configured(settings: Settings) -> tuple[_Service, str, str]:
    """The service, its endpoint and its key. The model can mend none of this, so each fault is a refusal."""
    config = settings.config.tools.web.search
    if not config.provider:
        lift = f"Set {_KEYS}.provider to one of {', '.join(_SERVICES)}."
        raise Refused("No search service is set up.", "Use web_fetch if you know a URL.", lift=lift)
    service = _SERVICES[config.provider]
    try:
        base = require(config.base_url or service.base_url or "", f"{_KEYS}.baseUrl").rstrip("/")
        key = require(config.api_key or "", f"{_KEYS}.apiKey")
    except UserError as error:
        raise Refused(error.cause, _WITHOUT, lift=error.remedy) from None
    if not base or (service.needs_key and not key):
        missing = "apiKey" if base else "baseUrl"
        raise Refused(f"{service.name} is not fully set up.", _WITHOUT, lift=f"Set {_KEYS}.{missing}.")
    if not (key.isascii() and key.isprintable()):
        raise Refused(f"{_KEYS}.apiKey holds a character that no key has.", _WITHOUT, lift="Copy the key again.")
    return service, base.removesuffix(service.path) + service.path, key


async def _send(url: str, request: dict[str, Any]) -> tuple[int, bytes]:
    """Send the request, and once more after a short rate limit, since a free plan may allow one search a second."""
    for is_last in (False, True):
        async with http.client().stream(url=url, **request) as response:
            body = await read_body(response, _MAX_BYTES)
        wait = http.retry_after_ms(response.headers.get("Retry-After"), now_ms())
        if is_last or response.status_code != httpx2.codes.TOO_MANY_REQUESTS or (wait or 0) > _LONGEST_WAIT_MS:
            break
        await asyncio.sleep(1 if wait is None else wait / 1000)
    return response.status_code, body


def _present(service: _Service, status: int, body: bytes, count: int) -> str:
    def line(text: str | None, limit: int) -> str:
        return one_line(html.unescape(text or ""), limit)

    if status != httpx2.codes.OK:
        said = "" if body.lstrip().startswith(b"<") else line(body.decode(errors="replace"), 250)
        cause = f"{service.name} answered {status}{said and ': '}{said.rstrip('.')}."
        # Tavily says 432 and 433 when a plan is used up. Brave says 422 to a wrong key, as it does to a bad query.
        if status in (401, 402, 403, 432, 433) or (status == 422 and b"SUBSCRIPTION_TOKEN" in body):
            raise Refused(cause, _WITHOUT, lift=service.denied)
        raise UserError(f"{cause} Check {_KEYS}.baseUrl." if 300 <= status < 400 or status == 404 else cause)
    try:
        found = service.parse(body)
    except (ValueError, RecursionError):
        raise UserError(f"{service.name} did not answer with search results. Check {_KEYS}.baseUrl.") from None
    down = line(", ".join(": ".join(map(str, each)) for each in found.unresponsive_engines), 300)
    results = [each for each in found.results if each.url][:count]
    if not results:
        if down:
            raise UserError(f"{service.name} found nothing, and some of its engines failed ({down}).")
        return "Nothing was found."
    entries = []
    for number, each in enumerate(results, 1):
        url, date = one_line(each.url or "", 1000), each.published_date or each.searx_date or each.page_age
        lines = (f"{number}. {line(each.title, 150)}", url, line(date, 40), line(each.content or each.description, 500))
        entries.append("\n".join(filter(None, lines)))
    return user_prompt("The results, best first.", "\n\n".join(entries))
