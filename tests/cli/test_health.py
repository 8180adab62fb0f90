import os
import signal

import pytest

from openclaw_cli.host.process import lag
from tests.support.flows import step, write_flow
from tests.support.gateway import eventually, write_config
from tests.support.receivers import Telegram


@pytest.fixture
def telegram(paths, server):
    chat = Telegram(server)
    write_config(paths, {"channels": {"telegram": chat.config, "defaultTarget": chat.target}})
    return chat


def codes(listed):
    return {each["code"] for each in listed if "code" in each}


def test_nothing_is_wrong_and_nothing_is_made(cli, paths):
    assert cli.ok("health", "--json").json == {"ok": True, "conditions": []}
    assert not paths.database.exists()


def test_the_views_agree_and_change_nothing(cli, paths, telegram, tmp_path):
    flow = write_flow(tmp_path, step("publish", approval=True))
    for name, *flags in (
        ("备份", "--command", "exit 3"),
        ("blocked", "--command", "echo hi", "--to", f"telegram:{telegram.blocked_chat}"),
        ("release", "--flow", str(flow), "--to", "telegram:77"),
    ):
        cli.ok("cron", "add", "--name", name, "--every", "1d", *flags)
        cli.ok("cron", "run", name)
    for _ in range(2):
        cli("gateway", "run", "--once")
    assert sorted(text.split()[0] for text in telegram.texts) == ["Delivery", "report:", "备份"]

    before = [file.read_bytes() for file in paths.state.glob("*.db")]
    health = cli("health", "--json")
    found = health.json["conditions"]
    assert (health.code, health.json["ok"]) == (1, False)
    assert codes(found) == {"job_failing", "delivery_failed", "approval_waiting", "gateway_down"}
    assert all({"severity", "detail", "since", "fix"} <= set(each) for each in found)
    status, doctor = cli.ok("status", "--json").json, cli("doctor", "--json")
    assert codes(status["conditions"]) == codes(doctor.json["checks"]) == codes(found) and doctor.code == 1
    audit = cli.ok("tasks", "audit", "--json").json["findings"]
    assert codes(audit) == codes(status["findings"]) == codes(found) - {"job_failing", "approval_waiting"}
    for job in cli.ok("cron", "list", "--json").json["jobs"]:
        own = codes(each for each in found if each.get("jobId") == job["id"])
        assert codes(cli.ok("cron", "why", job["id"], "--json").json["reasons"]) == own != set()
    assert before == [file.read_bytes() for file in paths.state.glob("*.db")]

    lines = cli("health", terminal=True).out.splitlines()
    assert max(map(len, lines)) <= 80 and all(f"  Run: {each['fix']}" in lines for each in found)


def test_why_points_only_at_output_that_exists(cli, tmp_path):
    flow = write_flow(tmp_path, step("a", command="echo the real cause; exit 3"))
    for name, *flags in (("mute", "--command", "exit 3"), ("steps", "--flow", str(flow))):
        cli.ok("cron", "add", "--name", name, "--every", "1d", *flags)
        cli("cron", "run", name, "--wait")
    mute, steps = (cli.ok("cron", "why", name, "--json").json["reasons"][0]["remedy"] for name in ("mute", "steps"))
    assert "tasks logs" not in mute
    assert "the real cause" in cli.ok(*steps.partition("openclaw ")[2].split()).out


def test_doctor_does_not_count_a_job_whose_program_is_gone(cli, tmp_path):
    (program := tmp_path / "check").write_text("#!/bin/sh\n")
    program.chmod(0o755)
    cli.ok("cron", "add", "--every", "1d", "--command", str(program))
    program.unlink()
    assert [each["status"] for each in cli("doctor", "--json").json["checks"] if each["check"] == "jobs"] == ["problem"]


def test_a_broken_config_is_a_condition(cli, paths):
    write_config(paths, {"cron": {"enabeld": True}})
    assert codes(cli("health", "--json").json["conditions"]) == {"config_broken"}


def test_a_stalled_gateway_shows_at_once_and_is_no_news_if_nothing_was_lost(cli, paths, telegram, gateway):
    gateway.start()
    os.kill(gateway.pid, signal.SIGSTOP)
    try:
        eventually(lambda: lag.gateway_lag(paths).stalled, timeout=30)
        assert codes(cli("health", "--json").json["conditions"]) == {"gateway_stalled"}
        assert "stalled" in cli.ok("status").out.splitlines()[0]
    finally:
        os.kill(gateway.pid, signal.SIGCONT)
    eventually(lambda: not cli("health", "--json").json["conditions"])
    assert (gateway.stop(), telegram.texts) == (0, [])
