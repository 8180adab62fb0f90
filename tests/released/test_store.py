"""Work that each release left in its store is carried on, through the command line and a real gateway only."""

import json
import sys

from tests.released.scene import RELEASES, folder_of
from tests.support.gateway import eventually
from tests.support.turns import ACP_AGENT

FIRST_JOBS = json.loads((folder_of("0.1.0") / "jobs.json").read_text(encoding="utf-8")).keys()


def differences(then, now, path=""):
    """What `now` has lost or changed. It may have further keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key in then for each in differences(then[key], now.get(key, "(missing)"), f"{path}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for index, old in enumerate(then) for each in differences(old, now[index], f"{path}[{index}]")]
    return [] if then == now else [f"{path}: {then!r} became {now!r}"]


def test_each_job_and_its_history_show_what_they_did(cli, scene):
    then = scene.read("jobs.json")
    now = {name: [cli.ok("cron", verb, name).json for verb in ("get", "runs")] for name in then}
    assert differences(then, now) == []
    assert (scene.root / f"state/backups/before-upgrade-format-{RELEASES[scene.release]}.db").exists()


def test_each_list_shows_every_row(cli, scene):
    lists = {
        ("tasks list", "tasks", "taskId label status error"): "SELECT id, label, status, error FROM tasks",
        ("tasks flow list", "flows", "flowId name status"): "SELECT id, name, status FROM flows",
        ("inbox list --all", "items", "id kind title decision"): "SELECT id, kind, title, decision FROM inbox",
        ("deliveries list", "deliveries", "id status attempts"): "SELECT id, status, attempts FROM deliveries",
        ("worktrees list", "worktrees", "name project"): "SELECT name, project FROM worktrees",
    }
    then = {view: set(scene.rows(query)) for view, query in lists.items()}
    for (line, name, keys), rows in then.items():
        shown = cli.ok(*line.split(), "--json").json[name]
        assert {tuple(map(each.get, keys.split())) for each in shown} == rows, line


def test_each_job_runs(cli, scene, gateway, server):
    (scene.root / "mended").touch()  # the jobs that failed or were held back wait for this file
    cli.ok("cron", "edit", "budget", "--clear-daily-tokens")
    cli.ok("config", "set", "acp.agents.coder.command", json.dumps([sys.executable, ACP_AGENT]))
    gateway.start()
    # The first needs a Temporal server. The others start by themselves.
    names = FIRST_JOBS - {"remote", "on-exit", "queued"}
    runs = {name: cli.ok("cron", "run", name).json["runId"] for name in sorted(names)}

    def entries(name):
        only = ("--run-id", runs[name]) if name in runs else ()
        found = cli.ok("cron", "runs", name, *only).json["entries"]
        return found if len(found) == (2 if name == "local" else 1) else None

    ended = {name: eventually(lambda name=name: entries(name)) for name in (*runs, "on-exit", "queued")}
    assert [entry for found in ended.values() for entry in found if entry["status"] != "ok"] == []
    said = {"cron": "你好", "seconds": "text", "gated": "open", "on-exit": "ended", "queued": "from the queue"}
    assert {name: ended[name][0]["summary"] for name in said} == said
    assert ended["turn"][0]["model"] == "small"
    eventually(lambda: any(each.get("message_thread_id") == 9 for each in scene.messages()))
    server.wait("ping", 2)
    server.wait("late", 2)  # the result that was pending, and today's


def test_a_pending_result_is_delivered(cli, scene, server):
    ((pending,),) = scene.rows("SELECT id FROM deliveries WHERE status = 'pending' AND text = 'late result'")
    cli.ok("deliveries", "retry", pending)
    (late,) = server.wait("late")
    assert (late.json["summary"], late.headers["Authorization"]) == ("late result", "Bearer test-webhook-token")
    assert "你好" in cli.ok("inbox", "show", "--job", "cron").out


def test_an_approved_step_runs_and_a_failed_flow_resumes(cli, scene):
    cli.ok("inbox", "approve", scene.approval("release: publish"))
    assert cli.ok("tasks", "flow", "show", "release", "--json").json["status"] == "succeeded"
    assert [(scene.root / name).read_text() for name in ("builds", "published")] == ["built\n", "built\n"]
    (scene.root / "mended").touch()
    cli.ok("tasks", "flow", "resume", "broken", "--wait")


def test_an_approved_draft_is_sent(cli, scene):
    cli.ok("inbox", "approve", scene.approval("Draft to telegram:777%"))
    assert scene.sent_to(777) == ["A draft for the team."]


def test_a_session_continues_with_its_history(cli, scene, server):
    cli.ok("agent", "--session-key", "notes", "-m", "What is the code word?")
    _, *history, asked = server.requests("model")[0].json["messages"]
    assert [each["role"] for each in history] == ["user", "assistant"]
    assert "The code word is 芝麻." in json.dumps(history, ensure_ascii=False)
    assert "What is the code word?" in asked["content"]


def test_a_queued_event_reaches_the_next_patrol(cli, scene, server):
    for (task,) in scene.rows("SELECT id FROM tasks WHERE status = 'queued'"):
        cli.ok("tasks", "cancel", task)  # a patrol waits while its agent has work
    cli.ok("heartbeat", "run")
    assert b"The deploy is done." in server.requests("model")[0].raw


def test_a_worktrees_change_applies(cli, scene):
    ((worktree,),) = scene.rows("SELECT name FROM worktrees WHERE label = 'worktree'")
    cli.ok("worktrees", "apply", worktree)
    assert (scene.root / "project/NOTES.md").read_text(encoding="utf-8") == "笔记\n"
