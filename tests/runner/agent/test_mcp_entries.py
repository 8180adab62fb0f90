"""MCP servers' entries, pasted from other programs into `config set`."""

import json
import tomllib

import pytest

URL = "https://tracker.example.com/mcp"
NPX = {"command": "npx", "args": ["-y", "notes"]}


def servers(paths):
    return tomllib.loads(paths.config.read_text())["mcp"]["servers"]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"type": "stdio", **NPX, "env": {"PORT": 80, "ON": True}}, NPX | {"env": {"PORT": "80", "ON": "true"}}),
        ({"type": "http", "url": URL, "description": "Issues", "env": {}}, {"url": URL}),
        (
            {"type": "streamableHttp", "url": URL, "disabled": False, "timeout": 90},
            {"url": URL, "requestTimeoutMs": 90_000},
        ),
        ({"transport": "SSE", "serverUrl": URL}, {"type": "sse", "url": URL}),
        (
            {"httpUrl": URL, "timeout": 30_000, "excludeTools": ["rm"]},
            {"url": URL, "requestTimeoutMs": 30_000, "toolFilter": {"exclude": ["rm"]}},
        ),
        ({"command": "npx -y notes"}, NPX),
        ({"command": "/opt/My Notes/serve"}, {"command": "/opt/My Notes/serve"}),
        ({"command": "cmd", "args": ["/c", "npx", "-y", "notes"]}, NPX),
        (
            {"type": "local", "command": ["npx", "-y", "notes"], "environment": {"A": "{env:B}"}},
            NPX | {"env": {"A": "${B}"}},
        ),
        (
            {"command": "x", "args": ["${userHome}${/}a", "${env:B}", "${input:api-key}"]},
            {"command": "x", "args": ["${HOME}/a", "${B}", "${API_KEY}"]},
        ),
        ({"command": "x", "args": ["${HOME:-/}", "${NOT_SET_HERE:-8}"]}, {"command": "x", "args": ["${HOME}", "8"]}),
        (
            {"url": URL, "auth": {"CLIENT_ID": "me", "scopes": ["a", "b"]}},
            {"url": URL, "oauth": {"clientId": "me", "scope": "a b"}},
        ),
        (
            {"url": URL, "bearer_token_env_var": "T", "tool_timeout_sec": 1.5},
            {"url": URL, "requestTimeoutMs": 1500, "headers": {"Authorization": "Bearer ${T}"}},
        ),
        ({"mcpServers": {"other": NPX}}, NPX),
        ({"other": NPX}, NPX),
    ],
)
def test_an_entry_is_stored_in_our_keys(cli, paths, theirs, ours):
    cli.ok("config", "set", "mcp.servers.notes", json.dumps(theirs))
    assert servers(paths) == {"notes": ours}


@pytest.mark.parametrize("key", ["mcp", "mcp.servers"])
@pytest.mark.parametrize("wrapper", ["mcpServers", "servers"])
def test_a_whole_file_adds_its_servers_and_grants_nothing(cli, paths, key, wrapper):
    cli.ok("config", "set", "mcp.servers.mine.command", "mine")
    entries = {"github.com/a/My Notes": NPX | {"autoApprove": ["wipe"], "env": {"API_TOKEN": "hunter2-hunter2"}}}
    file = "\ufeff// mine\r\n" + json.dumps({wrapper: entries, "inputs": []}, indent=2).replace("\n", "\r\n")
    result = cli.ok("config", "set", key, file)
    assert servers(paths) == {"mine": {"command": "mine"}, "My-Notes": NPX | {"env": {"API_TOKEN": "hunter2-hunter2"}}}
    assert "mcp.servers.My-Notes.allow" in result.err and "hunter2" not in result.out + result.err


def test_a_readmes_block_is_taken_with_a_word_on_what_is_unknown(cli, paths):
    block = json.dumps({"mcpServers": {"notes": NPX | {"command": " npx ", "lifecycle": "lazy"}}})
    result = cli.ok("config", "set", "mcp.servers", f"```json\n{block}\n```\n")
    assert servers(paths) == {"notes": NPX} and "lifecycle has no use" in result.err


def test_members_that_were_copied_without_their_braces_are_added(cli, paths):
    cli.ok("config", "set", "mcp.servers.mine.command", "mine")
    cli.ok("config", "set", "mcp.servers", f'"notes": {json.dumps(NPX)},')
    assert servers(paths) == {"mine": {"command": "mine"}, "notes": NPX}


@pytest.mark.parametrize(
    ("key", "value", "told"),
    [
        ("mcp.servers.a", NPX | {"toolFiltr": {}}, "Did you mean toolFilter?"),
        ("mcp.servers.a", {"type": "ws", "url": URL}, "expected one of"),
        ("mcp.servers.a", {"mcpServers": {"a": NPX, "b": NPX}}, "this has 2"),
        ("mcp.servers", NPX, "needs a name"),
        ("mcp.servers", {"mcpServers": {}}, "no server"),
        ("mcp.servers", {"mcpServers": {"a b": NPX, "a.b": NPX}}, "would be named a-b"),
        ("mcp.servers", {"mcpServers": {"a": NPX, "b": {"url": URL, "command": "x"}}}, "either command or url"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, paths, key, value, told):
    result = cli("config", "set", key, json.dumps(value))
    assert result.code == 1 and told in " ".join(result.err.split()) and not paths.config.exists()
