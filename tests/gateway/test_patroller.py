"""A real gateway with a stand-in model."""

import asyncio

from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.heartbeat import events, patroller
from openclaw_cli.ledger import run_host
from openclaw_cli.ledger.tables import sessions
from openclaw_cli.runtime.runtime import running
from tests.support.gateway import eventually
from tests.support.models import hangs, says
from tests.support.outbox import Post
from tests.support.turns import Held, said_to_model, use_model, write_checklist


def test_a_timer_runs_a_job_to_a_webhook_while_the_heartbeat_waits_and_then_runs_once(cli, paths, server, gateway):
    use_model(paths, server)
    write_checklist(paths, "tasks:\n- name: boxes\n  interval: 1h\n  prompt: Count the boxes\n")
    server.script("model", held := Held("早上好"), says("HEARTBEAT_OK"))
    gateway.start()
    cli.ok("cron", "add", "--at", "1s", "--message", "Greet.", "--webhook", f"{server.url}/hook")
    server.wait("model")
    use_model(paths, server, heartbeat={"every": "1s"})
    gateway.wait_for("skipped (busy)")
    assert cli.ok("heartbeat", "status", "--json").json["agents"][0]["owedSinceMs"]
    held.release()
    assert server.wait("hook")[0].json["summary"] == "早上好"
    gateway.wait_for("no-tasks-due")
    assert gateway.stop() == 0
    history = cli.ok("heartbeat", "history", "--limit", 1000, "--json").json["entries"][::-1]
    assert [each["reason"] for each in history[:3]] == ["busy", "interval", "no-tasks-due"]
    assert len(server.requests("model")) == 2
    assert [task["status"] for task in cli.ok("tasks", "list", "--json").json["tasks"]] == ["succeeded"]


def test_a_wake_runs_though_patrols_are_disabled_and_survives_a_stop(cli, paths, server, gateway):
    use_model(paths, server, {"gateway": {"drainSeconds": 0}})
    server.script("model", hangs, says("Noted."))
    cli.ok("heartbeat", "disable")
    gateway.start()
    assert cli.ok("system", "event", "--text", "The deploy is done.", "--mode", "now").err == ""
    server.wait("model")
    assert gateway.stop() == 0
    assert cli.ok("system", "heartbeat", "last").json["reason"] == "interrupted"
    gateway.start()
    eventually(lambda: cli.ok("system", "heartbeat", "last").json["status"] == "sent")
    assert "The deploy is done." in said_to_model(server.requests("model")[1])[0]


def test_a_patrols_reply_that_the_store_refuses_frees_its_session(paths, monkeypatch):
    world = Post(paths)
    world.write(events.add, "main", None, "Deployed.", wake=True, now=world.now)

    async def says_half_a_character(*_):
        return Outcome("succeeded", "news \ud83d")

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            return await patroller.run_patrol(runtime, "main", "wake")

    monkeypatch.setattr(run_host, "execute", says_half_a_character)
    assert asyncio.run(work()).status == "failed"
    assert not world.read(sessions.leases)
