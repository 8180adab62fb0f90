"""`mcp serve` with the official client, and with the MCP Inspector's command line."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import OPENCLAW

READING = {"cron_get", "cron_runs", "cron_list", "cron_why", "tasks_list", "tasks_show", "tasks_audit", "inbox_list"}
WRITING = {"cron_pause", "cron_add", "cron_edit", "cron_remove", "cron_run", "notify"}


def test_the_official_client_lists_and_calls(cli):
    import mcp

    async def talk():
        server = mcp.StdioServerParameters(
            command=OPENCLAW[0], args=[*OPENCLAW[1:], "mcp", "serve"], env={**os.environ}
        )
        async with mcp.Client(server) as client:
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            assert set(hints) == READING | WRITING and {n for n in hints if hints[n].read_only_hint} == READING
            assert {n for n in hints if hints[n].destructive_hint} == {
                "cron_edit",
                "cron_pause",
                "cron_remove",
                "cron_run",
            }
            added = await client.call_tool("cron_add", {"schedule": "2h", "remind": "喝水"})
            held = await client.call_tool("cron_add", {"schedule": "2h", "command": "true"})
            wrong = await client.call_tool("cron_why", {"job": "nothing"})
            assert added.structured_content["remind"] == "喝水" and "awaiting_approval" in held.content[0].text
            assert wrong.is_error and "There is no job" in wrong.content[0].text

    asyncio.run(talk())
    assert [job["name"] for job in cli.ok("cron", "list", "--json").json["jobs"]] == ["喝水"]


@pytest.mark.mcp_reference
def test_the_inspector_lists_and_calls(cli, paths, tmp_path):
    server = {"command": str(Path(sys.executable).with_name("openclaw")), "args": ["mcp", "serve", "--allow-commands"]}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"ours": server | {"env": {"OPENCLAW_STATE_DIR": str(paths.state)}}}}))

    def inspect(*flags):
        argv = ["mcp-inspector", "--cli", "--config", config, "--server", "ours", "--method", *flags]
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert {tool["name"] for tool in inspect("tools/list")["tools"]} == READING | WRITING
    inspect("tools/call", "--tool-name", "cron_add", "--tool-arg", "schedule=every 1h", "command=echo hi")
    assert [job["name"] for job in cli.ok("cron", "list", "--json").json["jobs"]] == ["echo hi"]


def test_an_endless_line_ends_the_server_with_a_reason(paths):
    with open("/dev/zero", "rb") as endless:
        done = subprocess.run([*OPENCLAW, "mcp", "serve"], stdin=endless, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "characters long" in done.stderr
