import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from openclaw_cli.features.health.doctor import examine
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.store.database import Store
from tests.host.repos import make_repo, write_script
from tests.support.gateway import write_config


def problems(cli):
    result = cli("doctor", "--json")
    # Whether this machine can sandbox is not up to the test.
    found = [each for each in result.json["checks"] if each["status"] == "problem"]
    assert (result.code, result.json["ok"]) == ((1, False) if found else (0, True))
    return "\n".join(f"{each['check']}: {each['detail']}" for each in found if each["check"] != "sandbox")


def test_a_fresh_set_up_has_only_warnings_and_stays_untouched(cli, paths):
    out = cli.ok("doctor", terminal=True).out
    assert "openclaw gateway run\n" in out
    assert "0 problems" in out
    assert not paths.state.exists()


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"cron": {"enable": True}}, "Did you mean enabled?"),
        ({"agents": {"defaults": {"model": "deepseek/chat"}}}, "Put DEEPSEEK_API_KEY"),
        ({"agents": {"defaults": {"heartbeat": {"target": "slack"}}}}, "heartbeat: main: slack is not set up"),
        ({"channels": {"wecom": {"webhookUrl": "${WECOM_URL}"}}}, "channels: wecom"),
        ({"channels": {"defaultTarget": "telegarm"}}, "channels.defaultTarget"),
        ({"hooks": {"enabled": True, "token": "${HOOK_TOKEN}"}}, "keys: hooks.token"),
    ],
)
def test_a_fault_in_the_config_is_named(cli, paths, config, said):
    write_config(paths, config)
    assert said in problems(cli)


def test_each_enabled_jobs_model_target_and_folder_are_checked(cli, tmp_path):
    (tmp_path / "project").mkdir()
    add = ("cron", "add", "--every", "1h", "--name")
    cli.ok(*add, "日报", "--message", "Report.")
    cli.ok(*add, "chat", "--command", "true", "--announce", "--channel", "telegram", "--to", "1")
    cli.ok(*add, "build", "--command", "true", "--project", tmp_path / "project")
    cli.ok(*add, "paused", "--message", "Report.", "--disabled")
    assert "build" not in problems(cli)
    (tmp_path / "project").rmdir()
    found = problems(cli)
    assert "jobs: 日报: No model is set" in found
    assert "jobs: chat: telegram is not set up" in found
    assert "jobs: build: The project" in found
    assert "paused" not in found


def test_a_missing_gateway_becomes_a_problem_when_a_job_is_overdue(cli, paths):
    cli.ok("cron", "add", "--every", "1h", "--command", "true")
    assert not problems(cli)
    with contextlib.closing(Store(paths)) as store:
        later = examine(store, now_ms() + 2 * 3_600_000)
    assert [each.topic for each in later if each.severity == "error"] == ["health", "gateway"]


def test_a_missing_gateway_is_said_once(cli):
    cli.ok("cron", "add", "--every", "1h", "--command", "true")
    (said,) = [each for each in cli("doctor", "--json").json["checks"] if "gateway run" in each["detail"]]
    assert (said["check"], said["status"], said["code"]) == ("gateway", "warn", "gateway_down")


def test_a_damaged_store_does_not_stop_the_other_checks(cli, paths):
    write_config(paths, {"agents": {"defaults": {"model": "nobody/x"}}})
    paths.database.write_text("no database" * 99)
    found = problems(cli)
    assert "backup restore" in found
    assert "models: nobody/x" in found


def test_the_checklist_and_hooks_are_checked(cli, paths):
    (paths.state / "workspace").mkdir(parents=True)
    (paths.state / "workspace" / "HEARTBEAT.md").write_text("- Check the disk\n")
    with contextlib.closing(Store(paths)) as store, store.write() as tx:
        hook_calls.enable(tx, hook_calls.EnabledHook("gone"))
    found = problems(cli)
    assert "a checklist but no model" in found
    assert "openclaw hooks disable gone" in found


def test_a_managed_policy_is_reported(cli, tmp_path, monkeypatch):
    (tmp_path / "openclaw").mkdir()
    (tmp_path / "openclaw" / "requirements.toml").write_text("localAutomations = false\n")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path))
    assert "policy: The managed policy" in problems(cli)


def test_keys_are_looked_for_where_the_service_gets_them(cli, paths, monkeypatch):
    write_config(paths, {"agents": {"defaults": {"model": "deepseek/chat"}}})
    monkeypatch.setenv("DEEPSEEK_API_KEY", "hush-hush")
    keys = Path(cli.ok("gateway", "install", "--json").json["environmentFile"])
    assert "service is not given DEEPSEEK_API_KEY" in problems(cli)
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    keys.write_text("DEEPSEEK_API_KEY='hush-hush'\n")
    assert not problems(cli)


def test_an_sqlite_that_is_too_old_is_a_problem_before_there_is_a_store(cli, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    assert problems(cli).startswith("store: This Python has SQLite")


def test_a_git_that_is_too_old_is_a_problem_once_a_job_needs_it(cli, tmp_path, monkeypatch):
    job = ("--name", "chore", "--every", "1d", "--command", "true", "--branch", "fix", "--disabled")
    cli.ok("cron", "add", *job, "--project", make_repo(tmp_path / "repo"))
    write_script(tmp_path / "old/git", "echo git version 2.30.2")
    monkeypatch.setenv("PATH", f"{tmp_path}/old:{os.environ['PATH']}")
    assert ("git 2.30.2" in cli("doctor").out, problems(cli)) == (True, "")
    assert "needs 2.31" in cli("cron", "enable", "chore").err
    with monkeypatch.context() as newer:
        newer.setenv("PATH", os.environ["PATH"].partition(":")[2])
        cli.ok("cron", "enable", "chore")
    assert "git: This is git 2.30.2, and openclaw needs 2.31" in problems(cli)


def test_a_large_store_is_read_through_only_on_request(cli, paths, monkeypatch):
    with contextlib.closing(Store(paths)) as store:
        store.connection().executescript("CREATE TABLE spare (text); INSERT INTO spare VALUES ('x')")
        (page,) = store.connection().execute("SELECT rootpage FROM sqlite_master WHERE name = 'spare'").fetchone()
        (size,) = store.connection().execute("PRAGMA page_size").fetchone()
        store.connection().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with paths.database.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "is damaged" in problems(cli)
    monkeypatch.setattr("openclaw_cli.features.health.doctor._QUICKLY_READ_BYTES", size)
    assert "openclaw doctor --thorough" in cli.ok("doctor").out
    assert "is damaged" in cli("doctor", "--thorough").out
