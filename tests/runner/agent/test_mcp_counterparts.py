"""Old, new, large and protected MCP servers. `make test-mcp` runs this with no network but loopback."""

import asyncio
import contextlib
import json
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import httpx2
import jsonschema
import psutil
import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.runner.agent.mcp.connection import Connection
from tests.runner.providers.test_tool_schemas import MODELS, fitted
from tests.support.gateway import eventually
from tests.support.models import calls, says
from tests.support.turns import said_to_model, use_model

pytestmark = pytest.mark.mcp_reference

SUPPORT = Path(__file__).parents[2] / "support"
OLD = ["python-with-mcp-1.6", str(SUPPORT / "mcp_old_server.py")]


@pytest.fixture(autouse=True)
def only_loopback():
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"], "Use: make test-mcp"


@contextlib.contextmanager
def serving(*argv):
    """Run a server that takes its port as its last argument, and yield its origin."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*argv, str(port)], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(listens, 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def results(cli, server, names, *steps):
    """What the tools told the model in one turn."""
    server.script("model", *steps, says("Done."))
    cli.ok("agent", "--message", "Go", *(word for name in names for word in ("--mcp", name)))
    return said_to_model(server.requests("model")[-1], "tool")[-len(steps) :]


def test_the_sdk_of_2025_works_on_stdio_and_on_sse_whether_or_not_that_is_named(paths, server, cli):
    with serving(*OLD, "sse") as origin:
        entries = {
            "local": {"command": OLD[0], "args": [OLD[1], "stdio"]},
            "named": {"type": "sse", "url": f"{origin}/sse"},
            "found": {"url": f"{origin}/sse"},
        }
        use_model(
            paths, server, {"mcp": {"servers": {name: each | {"allow": ["*"]} for name, each in entries.items()}}}
        )
        told = results(cli, server, entries, *(calls(f"{name}__events", day=name) for name in entries))
    assert [re.search(r"(\w+): 兽医 at 15:00", each)[1] for each in told] == list(entries)


def test_a_server_that_has_no_initialize_works(paths, server, cli):
    def newest(request):
        asked = request.json
        kept = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        odd = {"type": "object", "properties": {"a": {"type": "object", "x-mcp-header": "not a header"}}}
        result = {
            "server/discover": kept | {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
            "tools/list": kept | {"tools": [{"name": "count"}, {"name": "odd", "inputSchema": odd}]},
            "tools/call": {"resultType": "complete", "content": [], "structuredContent": [41, 42]},
        }.get(asked["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        request.reply(
            200 if result else 404,
            {"jsonrpc": "2.0", "id": asked["id"], **answer},
            {"Content-Type": "application/json"},
        )

    server.routes["mcp"] = newest
    use_model(paths, server, {"mcp": {"servers": {"new": {"url": f"{server.url}/mcp", "allow": ["*"]}}}})
    server.script("model", calls("new__count"), says("Done."))
    result = cli.ok("agent", "--message", "Go", "--mcp", "new")
    assert "[41, 42]" in said_to_model(server.requests("model")[-1], "tool")[0]
    assert "The tool odd of the MCP server new is left out" in " ".join((result.out + result.err).split())


def parts(schema):
    """A schema, and all those in it."""
    yield schema
    inner = [each for key in ("properties", "$defs") for each in schema.get(key, {}).values()]
    inner += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    for each in (*inner, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(each, dict) and each:
            yield from parts(each)


def check_for(model, schema):
    """Check a schema against what each provider is reported to refuse."""
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf"}
    for part in parts(schema):
        assert "items" in part or part.get("type") != "array"
        assert "type" in part or "enum" not in part
        if "$ref" in part:
            assert part["$ref"].removeprefix("#/$defs/") in schema["$defs"]
        if model.startswith(("google/", "moonshot/")):
            assert isinstance(part.get("type"), str) != ("anyOf" in part) and not part.keys() & {"$ref", "oneOf"}
        if model.startswith("ark/"):
            assert not part.keys() & {"minItems", "maxItems", "minLength", "maxLength"}


@pytest.mark.parametrize("program", ["notion-mcp-server", "playwright-mcp"])
def test_every_tool_of_a_large_public_server_fits_every_provider(program, paths, owner):
    async def listing():
        connection = Connection(
            Settings(paths, {"mcp": {"servers": {"big": {"command": program}}}}), owner, "big", None
        )
        try:
            return await connection.open()
        finally:
            await connection.close()

    listed = asyncio.run(listing())
    assert len(listed.tools) >= 20 and not listed.left_out
    for tool in listed.tools:
        for model in MODELS:
            schema = fitted(model, tool.schema)
            check_for(model, schema)
            assert schema["properties"].keys() >= tool.schema["properties"].keys()
            assert set(schema.get("required", ())) >= set(tool.schema.get("required", ()))
    sizes = {model: sum(len(json.dumps(fitted(model, each.schema))) for each in listed.tools) for model in MODELS}
    print(f"{program} has {len(listed.tools)} tools. Their schemas take, in characters: {sizes}")


@pytest.fixture(scope="module")
def tracker():
    with serving(sys.executable, SUPPORT / "mcp_oauth_server.py") as origin:
        yield origin


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: httpx2.get(url, follow_redirects=True, trust_env=False))


def test_one_sign_in_is_renewed_and_masked_until_it_is_revoked(tracker, browser, paths, server, cli):
    def refusal():
        return cli("mcp", "test", "tracker", "--json").json["servers"][0]["error"]

    use_model(paths, server, {"mcp": {"servers": {"tracker": {"url": f"{tracker}/mcp", "allow": ["*"]}}}})
    assert "HTTP 401" in (said := refusal()) and "openclaw mcp login tracker" in said
    cli.ok("mcp", "login", "tracker")
    (stored,) = (paths.state / "mcp-logins/tracker").iterdir()
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600

    def after_expiry(request):
        httpx2.post(f"{tracker}/expire", trust_env=False)
        calls("tracker__whoami")(request)

    httpx2.post(f"{tracker}/expire", trust_env=False)
    assert "Your token is ***." in results(cli, server, ["tracker"], after_expiry)[0]
    httpx2.post(f"{tracker}/expire?all", trust_env=False)
    assert "sign in again. Run: openclaw mcp login tracker" in refusal()


def test_an_app_that_is_registered_already_signs_in_and_out(tracker, browser, paths, server, cli):
    app = {"clientId": "ours", "clientSecret": "the-apps-secret", "callbackPort": 8976}
    cli.ok("config", "set", "mcp.servers.tracker", json.dumps({"type": "http", "url": f"{tracker}/mcp", "oauth": app}))
    cli.ok("mcp", "login", "tracker")
    httpx2.post(f"{tracker}/expire", trust_env=False)
    cli.ok("mcp", "test", "tracker")
    assert cli.ok("mcp", "logout", "tracker", "--json").json["revoked"]
    assert not (paths.state / "mcp-logins/tracker").exists()
