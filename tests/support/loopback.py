"""A real HTTP server on loopback that stands in for model providers and receivers."""

import contextlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Request(BaseHTTPRequestHandler):
    def handle_one(self):
        self.raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.at = time.monotonic()
        self.route = self.path.split("?")[0].split("/")[1]
        self.server.note(self)
        with contextlib.suppress(OSError):
            self.server.routes.get(self.route, lambda request: request.reply(404))(self)

    do_GET = do_POST = handle_one

    @property
    def is_whole(self):
        """False if its sender was killed between the headers and the body's end."""
        return len(self.raw) == int(self.headers.get("Content-Length") or 0)

    @property
    def json(self):
        return json.loads(self.raw)

    def reply(self, status=200, body=None, headers=None):
        data = body.encode() if isinstance(body, str) else json.dumps({} if body is None else body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def hang_up(self):
        self.connection.shutdown(socket.SHUT_RDWR)

    def begin_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()

    def event(self, data, name=None):
        line = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
        self.wfile.write((f"event: {name}\n{line}" if name else line).encode())

    def say(self, text):
        """Answer as an OpenAI-compatible model, at 10 tokens in and 5 out."""
        self._complete({"content": text}, "stop")

    def call_tool(self, tool, **arguments):
        call = {"id": f"call-{len(self.server.seen)}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self._complete({"tool_calls": [{"index": 0, "type": "function", **call}]}, "tool_calls")

    def _complete(self, delta, finish_reason):
        self.begin_stream()
        self.event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
        self.event({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
        self.event("[DONE]")

    def log_message(self, *_):
        pass


class Loopback(ThreadingHTTPServer):
    """`routes` maps the first part of a path to a function that answers the request."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {"model": lambda request: request.say("Done."), "hook": lambda request: request.reply()}
        self.seen = []
        self.closing = threading.Event()
        self._arrived = threading.Condition()
        self._serving = threading.Thread(target=self._serve, daemon=True)
        self._serving.start()

    def _serve(self):
        """Unlike `serve_forever`, this does not poll."""
        while not self.closing.is_set():
            self.handle_request()

    def verify_request(self, *_):
        return not self.closing.is_set()

    def __exit__(self, *_):
        self.closing.set()
        with socket.socket() as knock:
            knock.connect(self.server_address)
        self._serving.join()
        self.server_close()

    def note(self, request):
        with self._arrived:
            self.seen.append(request)
            self._arrived.notify_all()

    def requests(self, route):
        return [request for request in self.seen if request.route == route]

    def wait(self, route, count=1, timeout=60):
        with self._arrived:
            arrived = self._arrived.wait_for(lambda: len(self.requests(route)) >= count, timeout)
        assert arrived, f"{len(self.requests(route))} of {count} requests reached /{route}"
        return self.requests(route)

    def script(self, route, *answers):
        """Answer each request with the next function, and keep to the last one."""
        self.routes[route] = lambda request: answers[min(len(self.requests(route)), len(answers)) - 1](request)

    def provider(self, route="model", **keys):
        """The config table that makes a route a provider."""
        return {"baseUrl": f"{self.url}/{route}/v1", "api": "openai-completions", "apiKey": "sk-test-secret", **keys}
