"""The web tools in whole runs."""

import asyncio
import json
import sys

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.runner.agent.instructions import system_prompt
from tests.gateway.test_loop_audit import is_allowed
from tests.support import gateway as gateway_support
from tests.support import loop_audit
from tests.support.models import calls, chain_config, refuses, says
from tests.support.runs import make_run, run_turn
from tests.support.turns import said_to_model, use_model, write_checklist

SEARCH = {"tools": {"web": {"search": {"provider": "searxng", "baseUrl": "http://search.invalid"}}}}


def first_request(paths, owner, server, **fields):
    turn = AgentTurn("Say hello.", light_context=True)
    asyncio.run(
        run_turn(make_run(paths, owner, turn, chain_config(server, "model/a") | SEARCH, job_id="0" * 36, **fields))
    )
    return server.seen[-1]


def test_a_light_cron_request_with_the_web_is_at_most_4_kb(paths, owner, server):
    request = first_request(paths, owner, server, allow_web=True)
    assert {"web_fetch", "web_search"} <= {tool["function"]["name"] for tool in request.json["tools"]}
    assert len(request.raw) <= 4000


@pytest.mark.parametrize(
    ("rights", "offered"),
    [
        ({}, []),
        ({"allow_hosts": ("nas.lan",)}, ["web_fetch"]),
        ({"allow_network": True}, ["web_fetch", "web_search"]),
        ({"allow_web": True, "queue": "far", "sandbox": "read-only"}, ["web_fetch", "web_search"]),
    ],
)
def test_the_rights_choose_the_tools(tools, rights, offered):
    definitions = tools(config=SEARCH, **rights).box.definitions
    assert [tool.name for tool in definitions if tool.name.startswith("web_")] == offered


def test_search_is_not_offered_with_no_service(tools):
    run = tools(allow_web=True)
    assert [tool.name for tool in run.box.definitions if tool.name.startswith("web_")] == ["web_fetch"]
    assert "takes tools.web.search.provider" in system_prompt(run.run, light=True, note=print)
    assert "web_search" not in run.refused("browse")
    assert "No search service" in run.refused("web_search", query="tea")


def test_a_job_and_a_patrol_use_the_web_clear_of_the_event_loop(cli, paths, server, gateway, tmp_path, monkeypatch):
    report = tmp_path / "report"
    monkeypatch.setattr(gateway_support, "OPENCLAW", (sys.executable, "-P", loop_audit.__file__, report))
    server.routes["search"] = refuses(200, {"results": [{"url": "https://news.example/", "title": "Tea"}]})
    server.routes["page"] = refuses(200, "<h1>Cake</h1>", {"Content-Type": "text/html"})
    steps = calls("web_search", query="tea"), calls("web_fetch", url=f"{server.url}/page"), says("Done.")
    server.script("model", *steps, *steps)
    tables = {"tools": {"web": {"search": {"provider": "searxng", "baseUrl": server.url}}}}
    use_model(paths, server, tables, rights={"allowWeb": True, "allowHosts": ["127.0.0.1"]})
    write_checklist(paths)
    gateway.start()
    started = len(report.read_text().splitlines())
    job = cli.ok("cron", "add", "--every", "1d", "--name", "news", "--message", "Read.", "--json").json
    cli.ok("cron", "run", job["id"], "--wait")
    cli.ok("system", "event", "--text", "News.", "--mode", "now")
    for request in server.wait("model", 6)[2::3]:
        results, page = said_to_model(request, "tool")[-2:]
        assert "1. Tea" in results and "# Cake" in page
    found = [json.loads(line) for line in report.read_text().splitlines()[started:]]
    assert [each for each in found if not is_allowed(**each)] == []


def test_a_model_without_the_web_is_told_the_flag(paths, owner, server):
    assert b"--allow-web" in first_request(paths, owner, server).raw
    assert b"--allow-web" not in first_request(paths, owner, server, allow_web=True).raw
