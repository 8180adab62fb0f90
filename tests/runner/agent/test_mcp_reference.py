"""Two reference MCP servers, one on each transport. `make test-mcp` runs this with no network but loopback."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.gateway import eventually
from tests.support.models import calls, says
from tests.support.turns import inbox_texts, said_to_model, use_model, write_checklist

pytestmark = pytest.mark.mcp_reference

TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}


@pytest.fixture(scope="module")
def everything():
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"], "Use: make test-mcp"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    argv, env = ["mcp-server-everything", "streamableHttp"], {**os.environ, "PORT": str(port)}
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(listens)
            yield {"url": f"http://127.0.0.1:{port}/mcp"}
        finally:
            process.kill()


def test_a_job_uses_both_and_the_gateway_loads_no_sdk(everything, paths, server, cli, gateway):
    use_model(paths, server, {"mcp": {"servers": {"time": TIME, "all": everything}}})
    server.script(
        "model",
        calls("time__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"),
        calls("time__get_current_time", timezone="Nowhere/Land"),
        calls("all__echo", message="你好"),
        calls("all__get-tiny-image"),
        calls("all__get-structured-content", location="Chicago"),
        calls("all__get-resource-links", count=2),
        calls("all__gzip-file-as-resource", name="a.gz", data="data:text/plain;base64,aGk=", outputType="resource"),
        calls("web_fetch", url=f"{server.url}/page"),
        says("Done."),
    )
    server.routes["page"] = lambda request: request.reply(200, "<h1>A page</h1>", {"Content-Type": "text/html"})
    gateway.start()
    rights = ("--mcp", "time", "--mcp", "all", "--allow-host", "127.0.0.1")
    cli.ok("cron", "add", "--name", "both", "--every", "1d", "--message", "Go", *rights)
    cli.ok("cron", "run", "both", "--wait")
    *results, page = said_to_model(server.requests("model")[-1], "tool")
    converted, wrong, echoed, image, structured, links, held = results
    assert "T21:00:00+09:00" in converted and "failed" in wrong and "Nowhere/Land" in wrong and "你好" in echoed
    assert Path(re.search(r"saved as (.*)\]", image)[1]).read_bytes().startswith(b"\x89PNG")
    assert "temperature" in structured and "demo://" in links and "Not run yet" in held and "A page" in page

    cli.ok("inbox", "approve", "--all")
    told = eventually(lambda: next((text for text in inbox_texts(cli) if "was made" in text), None))
    assert Path(re.search(r"saved as (.*)\]", told)[1]).read_bytes().startswith(b"\x1f\x8b")
    process = psutil.Process(gateway.pid)
    assert not any("pydantic_core" in each.path for each in process.memory_maps())
    assert [child.cmdline()[3] for child in process.children(recursive=True)] == ["openclaw-janitor"]
    print(f"The gateway holds {process.memory_info().rss / 1e6:.1f} MB.")


def test_a_heartbeat_gets_its_agents_servers(paths, server, cli):
    use_model(paths, server, {"mcp": {"servers": {"time": TIME}}}, rights={"mcp": ["time"]})
    write_checklist(paths)
    server.script("model", calls("time__get_current_time", timezone="Asia/Tokyo"), says("HEARTBEAT_OK"))
    cli.ok("heartbeat", "run")
    assert "+09:00" in said_to_model(server.requests("model")[-1], "tool")[0]


def test_a_slow_call_over_http_ends_at_its_limit(everything, paths, server, cli):
    use_model(paths, server, {"mcp": {"servers": {"all": everything | {"requestTimeoutMs": 1000}}}})
    server.script("model", calls("all__trigger-long-running-operation", duration=60, steps=600), says("Too slow."))
    cli.ok("agent", "--message", "Go", "--mcp", "all")
    assert "gave no answer within 1s" in said_to_model(server.requests("model")[-1], "tool")[0]
