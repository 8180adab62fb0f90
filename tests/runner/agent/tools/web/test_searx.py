"""Debian's searx, of which SearXNG is a fork, with a source on loopback. It runs where there is no other network."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.gateway import eventually
from tests.support.temporal import free_port

# Debian's package has no default settings, only this example.
EXAMPLE = Path("/usr/share/doc/searx/examples/settings.yml")

pytestmark = pytest.mark.skipif(
    not (EXAMPLE.exists() and shutil.which("bwrap")), reason="needs Debian's searx and bubblewrap"
)


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def test_searx(request, tools, server, tmp_path):
    if not is_isolated():
        assert not os.environ.get("SEARX_ISOLATED"), "the namespace has more than loopback"
        isolated = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", sys.executable]
        argv = [*isolated, "-m", "pytest", "-q", f"--basetemp={tmp_path}/inner", __file__]
        done = subprocess.run(argv, env={**os.environ, "SEARX_ISOLATED": "1"}, capture_output=True, text=True)
        assert done.returncode == 0 and done.stdout.splitlines()[-1].startswith("1 passed"), done.stdout + done.stderr
        return
    port = free_port()
    source = {
        "name": "notes", "engine": "json_engine", "shortcut": "n", "categories": "general", "enable_http": True,
        "search_url": f"{server.url}/source?q={{query}}", "results_query": "hits", "url_query": "link",
        "title_query": "name", "content_query": "text", "timeout": 30,
    }  # fmt: skip
    settings = yaml.safe_load(EXAMPLE.read_text(encoding="utf-8")) | {"engines": [source]}
    settings["server"] |= {"port": port, "bind_address": "127.0.0.1", "secret_key": "only-for-this-test"}
    (tmp_path / "settings.yml").write_text(json.dumps(settings))
    env = {**os.environ, "SEARX_SETTINGS_PATH": str(tmp_path / "settings.yml")}
    searx = subprocess.Popen(["searx-run"], env=env)
    request.addfinalizer(lambda: (searx.kill(), searx.wait()))

    def is_up():
        assert searx.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(is_up)
    table = {"provider": "searxng", "baseUrl": f"http://127.0.0.1:{port}"}
    run = tools(allow_web=True, config={"tools": {"web": {"search": table}}})
    hits = [{"link": f"https://news.example/{n}", "name": f"绿茶 {n}", "text": "Tea & cake"} for n in range(4)]
    server.script("source", lambda r: r.reply(200, {"hits": hits}), lambda r: r.reply(200, {"hits": []}))
    said = run.ok("web_search", query="绿茶 prices", count=2)
    assert "\n1. 绿茶 0\nhttps://news.example/0\nTea & cake\n\n2. 绿茶 1\n" in said and "绿茶 2" not in said
    assert server.seen[0].path == "/source?q=%E7%BB%BF%E8%8C%B6+prices"
    assert run.ok("web_search", query="coffee") == "Nothing was found."
    server.routes["source"] = lambda r: r.reply(500)
    assert "engines failed (notes: " in run.refused("web_search", query="cocoa")
