"""One request, and whether a failed one may have been accepted all the same."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import aclosing, contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx2
import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import url_host
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.http import client, retry_after_ms
from openclaw_cli.outbox.channels.base import Undelivered, content_of
from openclaw_cli.outbox.channels.interface import Status, Upload

JSON_TYPE = "application/json; charset=utf-8"

_MOST_BYTES = 1 << 20  # Feishu repeats the whole message in its answer
_BODY_SECONDS = 10
_LONGEST_WAIT_MS = 86_400_000
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.PoolTimeout)

# httpx2 logs each URL at INFO, and these URLs hold tokens.
logging.getLogger("httpx2").setLevel(logging.WARNING)


class Reply:
    def __init__(self, status: int, headers: httpx2.Headers, body: bytes) -> None:
        self.status = status
        self.headers = headers
        self.body = body
        self.ok = 200 <= status < 300

    @cached_property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @cached_property
    def _json(self) -> Any:
        try:
            return msgspec.json.decode(self.text)
        except (msgspec.DecodeError, RecursionError):
            return None

    def get(self, *path: str) -> str | int | float | None:
        """A plain value from the JSON body; None whatever else the body holds."""
        value = self._json
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str | int | float) else None

    def string(self, *path: str) -> str | None:
        value = self.get(*path)
        return None if value is None else str(value)

    def refusal(self, words: str | None = None, status: Status | None = None, wait: object = None) -> Undelivered:
        """Make the error for a refused request.

        `words`, `status` and `wait`, in seconds, are what the service's own error says. HTTP decides the rest.
        """
        if 300 <= self.status < 400:
            return Undelivered("failed", f"HTTP {self.status}: redirects are not followed. Give the final address.")
        status = status or self._status(explained=words is not None)
        if words is None:
            words = f"unexpected answer: {self.text}" if self.ok else self.text.strip()
        hints = (retry_after_ms(str(hint), now_ms()) for hint in (wait, self.headers.get("Retry-After")) if hint)
        wait_ms = max((min(hint, _LONGEST_WAIT_MS) for hint in hints if hint is not None), default=None)
        error = words if self.ok else f"HTTP {self.status}: {words}".removesuffix(": ")
        shut_out = self.status in (401, 404, 410)
        return Undelivered(status, error, wait_ms if status != "failed" else None, shut_out=shut_out)

    def check_errcode(self, transient: tuple[str, ...]) -> None:
        """Read the {errcode, errmsg} that DingTalk's and WeCom's robots answer with."""
        code = self.string("errcode")
        if not (self.ok and code == "0"):
            words = None if code in (None, "0") else f"{self.get('errmsg') or 'error'} (code {code})"
            raise self.refusal(words, "retry" if code in transient else None)

    def _status(self, explained: bool) -> Status:
        if self.status in (408, 425, 429, 503):
            return "retry"
        # Any other 5xx can come from a proxy after the service behind it has posted the message.
        return "unknown" if self.status >= 500 or (self.ok and not explained) else "failed"


def encode(body: object) -> bytes:
    return msgspec.json.encode(body)


def with_query(url: str, **values: str) -> str:
    """The URL with these parameters set, and its others as they were written."""
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and pair.partition("=")[0] not in values]
    return parts._replace(query="&".join([*kept, urlencode(values)])).geturl()


async def post_json(url: str, body: object, authorization: str = "") -> Reply:
    headers = {"Content-Type": JSON_TYPE} | ({"Authorization": authorization} if authorization else {})
    return await post(url, encode(body), headers)


async def post_form(url: str, fields: Mapping[str, str], authorization: str) -> Reply:
    return await _request("POST", url, {"Authorization": authorization}, fields=fields)


async def post_file(
    url: str, field: str, file: Upload, fields: dict[str, str] | None = None, headers: dict[str, str] | None = None
) -> Reply:
    """Post a multipart form. Services tell a file's type for themselves, and a guess here would read the disk."""
    part = (file.name, await content_of(file), "application/octet-stream")
    return await _request("POST", url, headers or {}, fields=fields, files={field: part})


async def post(url: str, content: bytes, headers: dict[str, str]) -> Reply:
    return await _request("POST", url, headers, content=content)


async def get(url: str, authorization: str) -> Reply:
    return await _request("GET", url, {"Authorization": authorization})


async def download(url: str, authorization: str, most: int) -> Reply:
    """Get up to `most` bytes. Unlike an answer to a post, a file that breaks off is a failure."""
    headers = {"Authorization": authorization} if authorization else {}
    return await _request("GET", url, headers, file_bytes=most)


async def _request(
    method: str,
    url: str,
    headers: dict[str, str],
    *,
    content: bytes | None = None,
    fields: Mapping[str, str] | None = None,
    files: Mapping[str, tuple[str, bytes, str]] | None = None,
    file_bytes: int | None = None,
) -> Reply:
    try:
        http = client()
    except UserError as error:
        raise Undelivered("retry", str(error)) from None
    # Nothing is decompressed, so that the cap on the body is a cap on memory.
    headers = headers | {"Accept-Encoding": "identity"}
    try:
        request = http.build_request(method, url, content=content, headers=headers, data=fields, files=files)
        response = await http.send(request, stream=True)
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, httpx2.LocalProtocolError, UnicodeError):
        raise Undelivered("failed", f"No request can be made to {url_host(url)}. Check the address.") from None
    except _NEVER_SENT as error:
        raise Undelivered("retry", f"Cannot connect to {url_host(url)}: {_cause(error)}", unreached=True) from None
    except (httpx2.HTTPError, OSError) as error:
        raise Undelivered("unknown", f"The connection broke before an answer came: {_cause(error)}") from None
    body = bytearray()
    try:
        seconds = None if file_bytes else _BODY_SECONDS
        async with aclosing(response), asyncio.timeout(seconds), aclosing(response.aiter_raw()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) >= (file_bytes or _MOST_BYTES):
                    break
    except (httpx2.HTTPError, OSError) as error:
        # The status is an answer already: a body that breaks off or never ends does not undo it.
        if file_bytes:
            raise Undelivered("retry", f"The download broke off: {_cause(error)}") from None
    return Reply(response.status_code, response.headers, bytes(body))


@contextmanager
def posting_nothing() -> Iterator[None]:
    """Make an unknown outcome a retry, around a request that only prepares a message and so is safe to repeat."""
    try:
        yield
    except Undelivered as stop:
        if stop.receipt.status == "unknown":
            raise Undelivered("retry", stop.receipt.error or "") from None
        raise


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
