import json

import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import sessions, turns
from tests.support.gateway import write_config
from tests.support.models import calls, says
from tests.support.turns import said_to_model, use_model, write_hook
from tests.support.world import World


@pytest.fixture
def world(paths, owner):
    made = World(paths, owner=owner.id)
    made.now = made.watching_since = now_ms() - 40 * DAY
    return made


def use(world, *keys, ago=None):
    at = world.now if ago is None else now_ms() - ago
    with world.store.write() as tx:
        for key in keys:
            spec = RunSpec("turn", "turn", "user", key.split(":")[1], AgentTurn("Hi"), session_key=key)
            turns.begin(tx, spec, world.owner, at)
            turns.end(tx, spec, Outcome("succeeded"), at)


def keys(cli, *flags):
    return [row["key"] for row in cli.ok("sessions", "--json", *flags).json["sessions"]]


def test_the_runs_of_a_job_are_one_row_that_stands_for_the_latest(cli, paths, server):
    use_model(paths, server)
    server.script("model", says("First."), calls("read", path="none"), says("第二"))
    job = cli.ok("cron", "add", "every 1h", "Sum up.", "--name", "digest").json
    runs = [cli.ok("cron", "run", "digest", "--wait").json["run"] for _ in range(2)]
    [row] = cli.ok("sessions", "list", "--json").json["sessions"]
    expected = {"key": f"agent:main:cron:{job['id']}", "kind": "cron", "label": "Cron: digest", "runs": 2}
    assert row.items() >= (expected | {"sessionId": runs[1]["sessionId"], "totalTokens": 30, "model": "tiny"}).items()
    assert row["startedBy"] == "cron" and row["contextTokens"] > 0
    assert f"agent:main:cron:{job['id'][:8]} " in cli.ok("sessions", "--verbose", terminal=True).out
    shown = cli.ok("sessions", "show", f"cron:{job['id'][:8]}").out
    assert "Sum up." in shown and "> read" in shown and "第二" in shown
    last = cli.ok("sessions", "show", runs[0]["sessionKey"], "--limit", 1, "--json").json["messages"]
    assert [each["text"] for each in last] == ["First."]
    cli.ok("agent", "--session-key", row["key"], "-m", "Why?")
    assert said_to_model(server.requests("model")[-1]) == ["Sum up.", "Why?"]
    assert "model/tiny" in cli.ok("sessions", "--verbose").out and "model/tiny" not in cli.ok("sessions").out


def test_list_filters(cli, world):
    assert "openclaw agent" in cli.ok("sessions").out
    use(world, "agent:main:old", ago=HOUR)
    use(world, "agent:ops:main", ago=2 * MINUTE)
    use(world, "agent:main:笔记", ago=0)
    assert keys(cli) == keys(cli, "--limit", "all") == ["agent:main:笔记", "agent:main:old"]
    assert keys(cli, "--agent", "ops") == ["agent:ops:main"]
    assert keys(cli, "--all-agents", "--active", 30) == ["agent:main:笔记", "agent:ops:main"]
    page = cli.ok("sessions", "--all-agents", "--limit", 1, "--json").json
    assert (page["path"], page["count"], page["totalCount"], page["hasMore"]) == (None, 1, 3, True)
    assert [each["agentId"] for each in page["stores"]] == ["main", "ops"]
    assert "1 more" in cli.ok("sessions", "--limit", 1).err


def test_reset_empties_the_session_and_calls_its_hook_with_no_gateway(cli, paths, server, tmp_path):
    use_model(paths, server)
    write_hook(paths, "memory", "command:reset", tmp_path / "event")
    assert cli.ok("sessions", "reset", "main", "--json").json["key"] == "agent:main:main"
    cli.ok("hooks", "enable", "memory")
    server.script("model", says("Noted. NO_REPLY"))
    cli.ok("agent", "-m", "Remember this")
    cli.ok("sessions", "reset", "agent:main:main")
    event = json.loads((tmp_path / "event").read_text())
    assert [each["text"] for each in event["context"]["messages"]] == ["Remember this", "Noted."]
    cli.ok("agent", "-m", "Afresh")
    assert said_to_model(server.requests("model")[-1]) == ["Afresh"]


def test_cleanup_removes_50_expired_runs_and_spares_the_live_one(cli, world):
    world.add("every 1h", AgentTurn("Work."))
    for _ in range(50):
        world.run(HOUR)
    [live] = world.tick(HOUR)
    preview = cli.ok("sessions", "cleanup", "--dry-run", "--json").json
    assert (preview["pruned"], len(preview["keys"]), preview["wouldMutate"]) == (50, 50, True)
    assert len(cli.ok("sessions", "cleanup", "--dry-run", "--enforce").out.splitlines()) == 52
    assert cli.ok("sessions", "cleanup", "--enforce").out == "Removed 50 of 51 sessions.\n"
    [row] = cli.ok("sessions", "--json").json["sessions"]
    assert (row["runKey"], row["runs"], row["status"]) == (live.session_key, 1, "running")


def test_cleanup_spares_what_is_main_recent_named_by_a_job_or_another_agents(cli, paths, world, monkeypatch):
    world.add("every 1h", AgentTurn("Work."), session_target="session:kept")
    use(world, *(f"agent:main:{name}" for name in ("main", "kept", "asked", "old")), "agent:ops:old")
    use(world, "agent:main:recent", "agent:main:hook:run:1", ago=2 * DAY)
    write_config(paths, {"cron": {"sessionRetention": "3d"}})
    assert cli.ok("sessions", "cleanup", "--active-key", "asked", "--json").json["keys"] == ["agent:main:old"]
    monkeypatch.setattr(sessions, "MOST_NAMED", 0)
    result = cli.ok("sessions", "cleanup", "--all-agents", "--json").json
    assert (result["pruned"], result["capped"], result["afterCount"]) == (2, 1, 3)


def test_cleanup_goes_on_past_one_chunk(cli, world):
    use(world, *(f"agent:main:hook:run:{number}" for number in range(sessions.CHUNK + 1)))
    assert cli.ok("sessions", "cleanup", "--json").json["pruned"] == sessions.CHUNK + 1 and keys(cli) == []


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["--store", "x"], "OPENCLAW_STATE_DIR"),
        (["cleanup", "--fix-missing"], "--fix-missing is not supported"),
        (["tail", "--follow"], "sessions show"),
        (["--limit", "0"], "or all"),
        (["--agent", "a", "--all-agents"], "contradict"),
        (["show", "nothing"], "no session agent:main:nothing"),
        (["reset", "nothing"], "no session"),
        (["claenup"], "Did you mean cleanup?"),
    ],
)
def test_refusals(cli, argv, cause):
    result = cli("sessions", *argv)
    assert result.code == 1 and cause in result.err
