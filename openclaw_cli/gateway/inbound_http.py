"""The HTTP side of inbound triggers and metrics: who may ask, how much, and how each answer is worded."""

import asyncio
import contextlib
import hmac
import io
import math
import re
import time
from collections import deque
from collections.abc import Iterable
from hashlib import sha256
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import lazy
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.targets import is_loopback
from openclaw_cli.core.text import one_line
from openclaw_cli.core.variables import REFERENCE
from openclaw_cli.features.hooks import inbound
from openclaw_cli.features.hooks.inbound import Answer, Refusal
from openclaw_cli.gateway.http_server import HttpServer, transport_of
from openclaw_cli.gateway.inbound_port import MOST_CONNECTIONS, Port
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx

MAX_BYTES = 256 * 1024
STRANGERS_PER_MINUTE = 20
MOST_WAITING = MOST_CONNECTIONS // 2  # callers that wait for their turn's end, who must leave room for the others
_LOOK_SECONDS = 0.1
_PROBES = ("/health", "/healthz", "/ready", "/readyz")
_BODY_SECONDS = 15
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
_KEY_HEADERS = ("X-GitHub-Delivery", "Idempotency-Key", "X-OpenClaw-Idempotency-Key")


class Allowance:
    """The requests of the last minute."""

    def __init__(self) -> None:
        self._taken: deque[float] = deque()

    def wait(self, per_minute: int, now: float) -> int:
        """Count a request and return 0, or return the seconds until the limit allows one."""
        while self._taken and self._taken[0] <= now - 60:
            self._taken.popleft()
        if len(self._taken) >= per_minute:
            return math.ceil(self._taken[-per_minute] + 60 - now)
        self._taken.append(now)
        return 0


async def listen(runtime: Runtime, host: str, number: int) -> contextlib.AsyncExitStack:
    """Start the HTTP server. Closing the returned stack stops it."""
    port, stack = Port(runtime, host, number), contextlib.AsyncExitStack()
    handler = _Handler(runtime, port, is_loopback(host))
    server = HttpServer(handler.answer)
    port.serve(server.connection)
    stack.push_async_callback(server.close)
    stack.push_async_callback(port.close)
    stack.callback(handler.stop_waiting)
    return stack


def _secret(written: str | None) -> bytes:
    """A configured secret as bytes. Empty if it names a variable that is not set, since anyone could guess the name."""
    return b"" if not written or re.search(REFERENCE, written) else written.strip().encode(errors="surrogateescape")


def _same(given: str, expected: bytes) -> bool:
    """Compare a secret in constant time. Digests are compared, so that not even its length shows."""
    digest = sha256(given.encode("latin-1").strip()).digest()  # a header's bytes, as they were sent
    return bool(expected) and hmac.compare_digest(digest, sha256(expected).digest())


def _has_token(request: Request, settings: Settings) -> bool:
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    given = bearer if scheme.lower() == "bearer" else request.headers.get("X-OpenClaw-Token", "")
    return _same(given, _secret(settings.config.hooks.token))


def _is_from_here(request: Request) -> bool:
    """Whether a request on loopback came straight from a program on this machine.

    A tunnel for hooks also arrives on loopback, and so does a web page whose own name resolves to it.
    """
    host = re.sub(r":\d+$", "", request.headers.get("Host", "localhost")).strip("[]")
    return is_loopback(host) and not any(name in request.headers for name in _PROXY_HEADERS)


async def _body(request: Request) -> bytes:
    """The request's body, which is read once and kept."""
    if not hasattr(request.state, "body"):
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                request.state.body = await _within_limit(request)
        except TimeoutError:
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, f"The body did not arrive within {_BODY_SECONDS} s.") from None
        except ClientDisconnect:
            raise UserError("The body broke off.") from None
    return bytes(request.state.body)


async def _within_limit(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is over the limit of 256 KiB.")
    return body


async def _text(request: Request) -> str:
    try:
        return (await _body(request)).decode("utf-8-sig")
    except UnicodeError:
        raise UserError("The body is not UTF-8 text.", "Send it as text, uncompressed.") from None


def _joined(pieces: Iterable[str]) -> bytes:
    """Encode text that comes in pieces, without holding it twice."""
    whole = io.BytesIO()
    whole.writelines(map(str.encode, pieces))
    return whole.getvalue()


def _plain(status: HTTPStatus, text: str = "", headers: dict[str, str] | None = None) -> Response:
    return PlainTextResponse(text or status.phrase, status, headers)


def _error(status: HTTPStatus, text: str, wait: int = 10) -> Response:
    transient = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    headers = {"Retry-After": str(wait)} if transient else None
    return JSONResponse({"ok": False, "error": text}, status_code=status, headers=headers)


def _unfinished(answer: Answer, why: str) -> Response:
    """The answer to a caller whose turn is stored, and whose wait cannot go on."""
    error = f"{why}, so the turn's end is not awaited. Follow it with: openclaw tasks wait {answer['runId']}"
    return JSONResponse(answer | {"ok": False, "error": error}, status_code=HTTPStatus.GATEWAY_TIMEOUT)


class _Handler:
    """Answers each request.

    Strangers have an allowance apart, so that they can neither use up that of real callers nor fill the log.
    """

    def __init__(self, runtime: Runtime, port: Port, on_loopback: bool) -> None:
        self._runtime = runtime
        self._port = port
        self._on_loopback = on_loopback
        self._scraping = asyncio.Lock()
        self._callers = Allowance()
        self._strangers = Allowance()
        self._since = time.monotonic()
        self._waiting = 0
        self._is_closing = False

    def stop_waiting(self) -> None:
        self._is_closing = True

    async def answer(self, request: Request) -> Response:
        runtime, settings = self._runtime, self._runtime.settings
        try:
            return await self._route(request, settings)
        except StoreError as error:
            runtime.complain("An inbound request was refused", error)
            return _error(HTTPStatus.SERVICE_UNAVAILABLE, "The store cannot be used. Try again later.")
        except UserError as error:
            return _error(error.status if isinstance(error, Refusal) else HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:
            runtime.complain("An inbound request failed", error)
            return _error(HTTPStatus.INTERNAL_SERVER_ERROR, "Internal error. See: openclaw logs")

    async def _route(self, request: Request, settings: Settings) -> Response:
        hooks, path = settings.config.hooks, request.scope["path"]
        if path in _PROBES and request.method in ("GET", "HEAD"):
            return self._probe(path)
        if path == "/metrics" and settings.config.gateway.metrics:
            return await self._metrics(request, settings)
        if hooks.enabled and f"{path}/".startswith(f"{hooks.path}/"):
            return await self._hook(request, settings, path.removeprefix(hooks.path).strip("/"))
        return _plain(HTTPStatus.NOT_FOUND)

    async def _hook(self, request: Request, settings: Settings, route: str) -> Response:
        objection = await self._objection(request, settings, route)
        if objection is not None:
            return objection
        answer = await self._accept(request, settings, route)
        if route == "agent" and inbound.wants_completion(await _text(request)):
            return await self._when_complete(request, answer)
        return JSONResponse(answer)

    async def _objection(self, request: Request, settings: Settings, route: str) -> Response | None:
        """The answer to a request that may not start work. Only an authentic caller learns which routes exist."""
        if "token" in request.query_params:
            return _plain(
                HTTPStatus.BAD_REQUEST, "A token in the URL ends up in logs. Send: Authorization: Bearer TOKEN"
            )
        if request.method != "POST":
            return _plain(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "POST"})
        if not await self._is_authentic(request, settings, route):
            return self._turn_away(request)
        if wait := self._callers.wait(settings.config.hooks.requests_per_minute, time.monotonic()):
            return _error(HTTPStatus.TOO_MANY_REQUESTS, "There are more requests than hooks.requestsPerMinute.", wait)
        if route not in ("wake", "agent") and not route.startswith("job/"):
            return _plain(HTTPStatus.NOT_FOUND)
        return None

    async def _accept(self, request: Request, settings: Settings, route: str) -> Answer:
        """Store the work that the request asks for, and log whether it was taken."""
        name = one_line(route, 100)
        try:
            with self._port.in_use(transport_of(request)):
                await settings.policy.refresh()
                answer = await self._store(request, settings, route)
        except StoreError:
            raise
        except UserError as error:
            self._runtime.say("inbound.refused", f"Inbound {name} refused: {one_line(error.cause, 300)}", route=name)
            raise
        self._runtime.say("inbound.accepted", f"Inbound {name} accepted", route=name)
        return answer

    async def _when_complete(self, request: Request, answer: Answer) -> Response:
        """Answer when the turn has ended. It goes on if the caller leaves."""
        if self._waiting >= MOST_WAITING:
            return _unfinished(answer, "Too many callers are waiting")
        self._waiting += 1
        try:
            with self._port.in_use(transport_of(request)):
                while not transport_of(request).is_closing() and not self._is_closing:
                    await asyncio.sleep(_LOOK_SECONDS)
                    if ended := self._runtime.read(lambda tx: inbound.completion(tx, answer["runId"])):
                        return JSONResponse(answer | {"completion": ended})
        finally:
            self._waiting -= 1
        return _unfinished(answer, "The gateway is stopping")

    def _probe(self, path: str) -> Response:
        """Whether the gateway lives, or whether it is ready, for which its store must take writes too."""
        failing = ["draining"] if self._runtime.draining else []
        body: Answer = {"ok": not failing, "status": "draining" if failing else "live"}
        if path.startswith("/ready"):
            failing += ["store"] if self._runtime.writer.refusal else []
            body = {"ready": not failing, "failing": failing, "uptimeMs": int((time.monotonic() - self._since) * 1000)}
        return JSONResponse(body, status_code=HTTPStatus.SERVICE_UNAVAILABLE if failing else HTTPStatus.OK)

    async def _metrics(self, request: Request, settings: Settings) -> Response:
        if request.method not in ("GET", "HEAD"):
            return _plain(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "GET, HEAD"})
        if not ((self._on_loopback and _is_from_here(request)) or _has_token(request, settings)):
            return self._turn_away(request)
        await lazy.load("openclaw_cli.features.health.metrics")
        from openclaw_cli.features.health.metrics import CONTENT_TYPE, exposition

        with self._port.in_use(transport_of(request)):
            async with self._scraping:  # one thread at a time, however many ask
                if transport_of(request).is_closing():
                    return _plain(HTTPStatus.REQUEST_TIMEOUT)  # it gave up while it waited
                body = await self._runtime.read_large(lambda tx: _joined(exposition(tx, settings, now_ms())))
        return Response(body, headers={"Content-Type": CONTENT_TYPE})

    async def _is_authentic(self, request: Request, settings: Settings, route: str) -> bool:
        """Whether the request has the token, or a valid GitHub signature.

        GitHub cannot send a token, so its signature stands in for one, but only to run a stored job.
        """
        signature, key = request.headers.get("X-Hub-Signature-256"), _secret(settings.config.hooks.github_secret)
        if not (signature and key and route.startswith("job/")):
            return _has_token(request, settings)
        return _same(signature, b"sha256=" + hmac.digest(key, await _body(request), "sha256").hex().encode())

    def _turn_away(self, request: Request) -> Response:
        if wait := self._strangers.wait(STRANGERS_PER_MINUTE, time.monotonic()):
            return _plain(HTTPStatus.TOO_MANY_REQUESTS, headers={"Retry-After": str(wait)})
        remote = request.client.host if request.client else None
        said = f"Inbound request from {remote} refused: no valid token or signature"
        self._runtime.say("inbound.unauthorized", said, remote=remote)
        return _plain(HTTPStatus.UNAUTHORIZED, headers={"WWW-Authenticate": "Bearer"})

    async def _store(self, request: Request, settings: Settings, route: str) -> Answer:
        body = await _text(request)
        if self._runtime.draining:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The gateway is stopping.", "Try again later.")
        key = next(filter(None, map(request.headers.get, _KEY_HEADERS)), None)

        def store(tx: Tx) -> Answer:
            kind, _, name = route.partition("/")
            if kind != "job":
                return (inbound.wake if kind == "wake" else inbound.agent)(tx, settings, body, key, now_ms())
            if request.headers.get("X-GitHub-Event") == "ping":  # GitHub's test of a new webhook
                inbound.find_job(tx, name)
                return {"ok": True, "ran": False, "reason": "ping"}
            return inbound.job(tx, settings, name, body, key, now_ms())

        return await self._runtime.write(store)
