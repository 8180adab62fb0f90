"""One streaming call to one model. Every way that it can go wrong, loud or silent, is a `CallError`."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any

import msgspec

from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import one_line
from openclaw_cli.core.transcript import Message
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.http import client, retry_after_ms
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import REPLY_MAX_CHARS, Draft, Request
from openclaw_cli.runner.providers.failures import CallError, http_failure
from openclaw_cli.runner.providers.parameters import Parameters
from openclaw_cli.runner.providers.prompt_cut import prompt_cut
from openclaw_cli.runner.providers.tool_schemas import fitted_tools
from openclaw_cli.runner.providers.wires import WIRES

if TYPE_CHECKING:
    import httpx2

_ERROR_BODY_BYTES = 32 * 1024
_ERROR_BODY_SECONDS = 0.5
_REPLY_BYTES = 8 * REPLY_MAX_CHARS  # JSON may spend six bytes on a character


class Call:
    def __init__(self, model: Model, request: Request) -> None:
        self.model = model
        self.request = msgspec.structs.replace(request, tools=fitted_tools(model, request.tools))
        self.draft = Draft()
        self._wire = WIRES[model.api]
        self._response: httpx2.Response | None = None
        self._client = client()  # slow the first time, which must not count as the model's silence
        self._clock = asyncio.get_running_loop().time
        self._started = self._last_content_at = self._clock()
        self._bytes_at_last_content = 0

    @property
    def duration_ms(self) -> int:
        return round((self._clock() - self._started) * 1000)

    async def reply(self, stall_deadline: Callable[[], float | None]) -> Message:
        """Make the call and return the model's message.

        `stall_deadline` gives the loop time by which the next content must come, or None for no limit.
        """
        import httpx2

        try:
            async with asyncio.timeout_at(stall_deadline()) as stall:
                await self._ask(lambda: None if stall.expired() else stall.reschedule(stall_deadline()))
        except TimeoutError:
            raise CallError("stalled", self.describe_silence()) from None
        except httpx2.InvalidURL as error:
            raise CallError("bad_request", f"baseUrl cannot be used: {error}") from None
        except httpx2.SSEError as error:
            raise CallError("server_error", str(error)) from None
        except (httpx2.HTTPError, OSError) as error:
            place = "The stream broke" if self._response else f"No answer from {_address(self.model)}"
            raise CallError("network", f"{place}: {str(error) or type(error).__name__}") from None
        if not (self.draft.closed or self.draft.stop_reason):
            raise CallError("network", f"The stream was cut after {self.draft.content_chars:,} characters")
        message = self.draft.message(self.model.name)
        if not (message.text.strip() or message.tool_calls or self._ends_tool_work()):
            what = "reasoning but no answer" if self.draft.content_chars else "no text and no tool call"
            raise CallError("empty", f"The reply had {what} (stop reason: {self.draft.stop_reason or 'none'})")
        return message

    def _ends_tool_work(self) -> bool:
        """Whether the model stopped of its own accord after a tool's result. It may then have nothing to add."""
        after_tools = any(each.role == "tool" for each in self.request.messages[-1:])
        return after_tools and self.draft.stop_reason in (None, "stop", "end_turn", "completed")

    def describe_silence(self) -> str:
        silence = f"No content for {self._clock() - self._last_content_at:.1f}s"
        if self._response is None:
            return f"{silence}: the server sent no response headers"
        if self.draft.content_chars:
            silence += f" after {self.draft.content_chars:,} characters"
        kept_alive = self._response.num_bytes_downloaded > self._bytes_at_last_content
        return f"{silence}: {'only keep-alives came' if kept_alive else 'the stream was open but silent'}"

    def quote(self, error: str) -> str:
        """An error on one line. The key and the headers are masked first, or the cut could leave half of one."""
        sent = [value for value in (self.model.api_key, *self.model.headers.values()) if len(value) > 8]
        return one_line(mask(error, sent), 600)

    async def _ask(self, on_content: Callable[[], object]) -> None:
        """Send the request. If it is refused before any output, adjust it and send it again."""
        model, request, wire = self.model, self.request, self._wire
        parameters = Parameters(wire, model, request)
        while True:
            try:
                await self._stream(parameters.body(), on_content)
                break
            except CallError as failure:
                begun = self.draft.content_chars or self.draft.usage
                if begun or not (wire.adjust(model, request, failure) or parameters.leave_one_out(failure)):
                    raise
                self.draft, self._response = Draft(), None
        self.draft.warnings += parameters.accepted()
        if cut := prompt_cut(model, request, self.draft.usage, wire.counts_whole_prompt):
            self.draft.warnings.append(cut)

    async def _stream(self, fields: dict[str, Any], on_content: Callable[[], object]) -> None:
        model, draft = self.model, self.draft
        headers = {"content-type": "application/json", "accept-encoding": "identity", **self._wire.headers(model)}
        headers |= {name.lower(): value for name, value in model.headers.items()}
        body = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        url = self._wire.url(model) + (f"?{model.query}" if model.query else "")
        async with self._client.stream("POST", url, headers=headers, content=body) as response:
            self._response = response
            if not response.is_success:
                raise await _refusal(response)
            kind = response.headers.get("content-type", "").lower()
            if "text/event-stream" not in kind and "ndjson" not in kind:
                await self._take_whole(response)
                return
            async for data in _lines(response) if "ndjson" in kind else _events(response):
                before = draft.content_chars
                try:
                    if data.strip():
                        self._wire.read(draft, data)
                except (msgspec.DecodeError, RecursionError) as error:
                    raise CallError("server_error", f"Unreadable event ({error}): {data}") from None
                if draft.closed:
                    return
                if draft.content_chars > before:
                    self._last_content_at, self._bytes_at_last_content = self._clock(), response.num_bytes_downloaded
                    on_content()

    async def _take_whole(self, response: "httpx2.Response") -> None:
        """Read a reply that came in one piece, as some servers and proxies send it although a stream was asked for."""
        body = bytearray()
        await _read_into(body, response, _REPLY_BYTES)
        text = body.decode("utf-8-sig", errors="replace")
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            self._wire.read_whole(self.draft, text)
        if not self.draft.closed:
            raise http_failure(response.status_code, text[:_ERROR_BODY_BYTES], None)


async def _events(response: "httpx2.Response") -> AsyncIterator[str]:
    import httpx2

    response.encoding = "utf-8-sig"  # a byte order mark would hide the first event
    async for event in httpx2.EventSource(response, max_event_size=_REPLY_BYTES):
        if event.event != "ping":
            yield event.data


async def _lines(response: "httpx2.Response") -> AsyncIterator[str]:
    """Split a response into lines of a limited length.

    httpx's own `aiter_lines` has no limit, and also splits at U+2028, which JSON may hold as it is.
    """
    line = bytearray()
    async for chunk in response.aiter_bytes():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield (line + end).decode("utf-8-sig", errors="replace")
            line.clear()
        line += rest
        if len(line) > _REPLY_BYTES:
            raise CallError("server_error", f"A line of the reply passed the limit of {_REPLY_BYTES:,} bytes")
    yield line.decode("utf-8-sig", errors="replace")


async def _read_into(body: bytearray, response: "httpx2.Response", most: int) -> None:
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) >= most:
            break


def _address(model: Model) -> str:
    return model.base_url.split("/")[2].rpartition("@")[2]


async def _refusal(response: "httpx2.Response") -> CallError:
    import httpx2

    body = bytearray()
    # The status is the verdict. A body that is slow to come must not hold up the next model.
    with contextlib.suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            await _read_into(body, response, _ERROR_BODY_BYTES)
    exact = response.headers.get("retry-after-ms", "")
    is_exact = exact.isdecimal() and len(exact) < 12
    wait = int(exact) if is_exact else retry_after_ms(response.headers.get("retry-after"), now_ms())
    return http_failure(response.status_code, body[:_ERROR_BODY_BYTES].decode(errors="replace"), wait)
