"""Green means that the work was done, whatever started the turn."""

import json
import signal

import pytest

from tests.support.gateway import eventually
from tests.support.models import calls, hangs, says
from tests.support.turns import inbox_texts, said_to_model, use_model, write_checklist

REFUSED = calls("read", path="/srv/elsewhere/stock.txt")
MISSING = calls("exec", command="/opt/gone/tool list")
WORKS = calls("write", path="a.txt", content="a")


def add(cli, *flags):
    cli.ok("cron", "add", "--name", "j", "--every", "1d", *flags)


def run(cli):
    cli("cron", "run", "j", "--wait")
    return cli.ok("cron", "runs", "j").json["entries"][0]


def codes(record):
    return [each["code"] for each in record.get("warnings", [])]


@pytest.mark.parametrize(
    ("steps", "reply", "status", "reason", "warnings"),
    [
        ([MISSING, WORKS], "Done.", "ok", None, []),
        ([calls("shell", command="ls"), WORKS], "NO_REPLY", "ok", None, []),
        ([calls("exec", command="echo a | grep b")], "NO_REPLY", "ok", None, []),
        ([WORKS], "", "ok", None, []),
        ([], "The build FAILED: see the log.", "ok", None, []),
        ([REFUSED, WORKS], "Three bolts.", "ok", None, ["tool_refused"]),
        ([WORKS, calls("cron", action="add")], "I added it.", "ok", None, ["tool_refused"]),
        ([MISSING], "Three bolts.", "ok", None, ["tools_failed"]),
        ([MISSING], "NO_REPLY", "error", "blocked", []),
        ([REFUSED, WORKS], "", "error", "blocked", []),
        ([WORKS], "**FAILED:** 没有库存文件", "error", "declared", []),
    ],
)
def test_a_turns_status_takes_account_of_its_tools(cli, paths, server, steps, reply, status, reason, warnings):
    use_model(paths, server)
    server.script("model", *steps, says(reply))
    add(cli, "--message", "Count.", "--sandbox", "workspace-write" if REFUSED in steps else "none")
    entry = run(cli)
    assert (entry["status"], entry.get("errorReason"), codes(entry)) == (status, reason, warnings)
    assert len(server.seen) == len(steps) + 1


def test_a_blocked_run_alerts_with_the_cause_and_the_remedy(cli, paths, server):
    use_model(paths, server)
    server.script("model", REFUSED, says("NO_REPLY"))
    add(cli, "--message", "Count.")
    run(cli)
    assert any("is outside" in text and "--allow-read /srv/elsewhere/stock.txt\n" in text for text in inbox_texts(cli))


def test_a_warning_reaches_every_reader_and_a_clean_run_clears_it(cli, paths, server):
    use_model(paths, server)
    server.script("model", REFUSED, says("Three bolts."))
    server.routes["hook"] = server.routes["ping"] = lambda request: request.reply()
    add(
        cli,
        "--message",
        "Count.",
        "--deliver-to",
        f"{server.url}/hook",
        "--deliver-to",
        "inbox",
        "--ping",
        f"{server.url}/ping",
    )
    entry = run(cli)
    alert, text = inbox_texts(cli)
    assert "could not do all of its work: read was refused" in alert
    assert text.startswith("Three bolts.\n\nWarning: read was refused") and entry["summary"] == "Three bolts."
    body = server.wait("hook")[0].json
    assert (body["summary"], codes(body)) == ("Three bolts.", ["tool_refused"])
    assert b"read was refused" in server.wait("ping", 2)[1].raw
    assert codes(cli.ok("tasks", "show", entry["taskId"], "--json").json) == ["tool_refused"]
    for command in (("cron", "list"), ("cron", "runs", "j"), ("tasks", "show", entry["taskId"]), ("tasks", "list")):
        shown = cli.ok(*command, terminal=True)
        assert "read was" in shown.out + shown.err, command
    run(cli)
    assert "lastWarnings" not in cli.ok("cron", "list", "--json").json["jobs"][0]["state"]


def test_a_patrol_that_could_check_nothing_has_failed(cli, paths, server):
    use_model(paths, server)
    write_checklist(paths)
    server.script("model", REFUSED, says("All is well. HEARTBEAT_OK"), REFUSED, says("A box is missing."))
    entry = cli("heartbeat", "run", "--json").json
    assert (entry["status"], entry["errorReason"]) == ("failed", "blocked")
    assert codes(cli.ok("heartbeat", "run", "--json").json) == ["tool_refused"]
    items = {item["title"]: item["text"] for item in cli.ok("inbox", "list", "--json").json["items"]}
    assert items.pop("Cleared: Heartbeat failed")
    assert items.keys() == {"Heartbeat failed", "Heartbeat"}  # the warning is told once, under the finding
    assert all("read was refused" in text for text in items.values())


def test_agent_and_flows_keep_warnings_out_of_what_a_script_reads(cli, paths, server, tmp_path):
    use_model(paths, server)
    server.script("model", REFUSED, says("3"), REFUSED, says("3"))
    (flow := tmp_path / "f.toml").write_text(
        '[[steps]]\nid="a"\nmessage="Count."\n[[steps]]\nid="b"\nneeds=["a"]\ncommand="cat"\n'
    )
    for result in (cli.ok("agent", "-m", "Count."), cli.ok("tasks", "flow", "run", flow, "--wait")):
        assert result.out == "3\n" and "read was refused" in result.err
    assert "Warning: Step a: read was refused" in inbox_texts(cli)[0]


@pytest.mark.parametrize(
    ("answer", "told"), [("Three bolts.", "Subagent count: read was"), ("NO_REPLY", "count failed")]
)
def test_a_subagents_trouble_reaches_the_reader_though_its_parent_is_silent(cli, paths, server, gateway, answer, told):
    def model(request):
        fresh = request.json["messages"][-1]["role"] == "user"
        if said_to_model(request)[-1].startswith("count"):
            return (REFUSED if fresh else says(answer))(request)
        spawns = fresh and said_to_model(request)[-1].startswith("Delegate.")
        return (calls("sessions_spawn", task="count") if spawns else says("NO_REPLY"))(request)

    use_model(paths, server)
    server.routes["model"] = model
    add(cli, "--message", "Delegate.")
    gateway.start()
    run(cli)
    assert told in eventually(lambda: inbox_texts(cli))[0]


def test_subagents_share_their_jobs_budget(cli, paths, server, gateway):
    def model(request):
        if not said_to_model(request)[0].startswith("Delegate."):
            return request.call_tool("write", path="a.txt", content="a")
        more = len(said_to_model(request, "tool")) < 4
        return request.call_tool("sessions_spawn", task="Go on.") if more else request.say("Started.")

    use_model(paths, server)
    server.routes["model"] = model
    add(cli, "--message", "Delegate.", "--daily-tokens", 20 * 15)
    gateway.start()
    run(cli)
    eventually(lambda: all("endedAt" in each for each in cli.ok("tasks", "list", "--json").json["tasks"]))
    assert 20 <= len(server.seen) <= 20 + 5
    assert cli.ok("cron", "usage", "--json").json["total"]["totalTokens"] == 15 * len(server.seen)


def test_tokens_spent_before_a_kill_are_counted_and_cached_ones_too(cli, paths, server, gateway):
    def cached(request):
        call = {"index": 0, "id": "1", "function": {"name": "read", "arguments": json.dumps({"path": "a"})}}
        usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}}
        request.begin_stream()
        request.event({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}], "usage": usage})

    use_model(paths, server)
    server.script("model", cached, cached, hangs)
    add(cli, "--message", "Count.", "--daily-tokens", 10_000)
    gateway.start()
    cli.ok("cron", "run", "j")
    server.wait("model", 3)
    gateway.stop(signal.SIGKILL)
    total = cli.ok("cron", "usage", "--json").json["total"]
    assert (total["runs"], total["totalTokens"], total["cacheReadTokens"]) == (1, 210, 160)


def test_a_jobs_path_comes_before_the_profiles(cli, tmp_path, monkeypatch):
    (tools := tmp_path / "my tools").mkdir()
    (tools / "crates").write_text("#!/bin/sh\necho seven\n")
    (tools / "crates").chmod(0o755)
    (tmp_path / ".profile").write_text("PATH=/usr/bin:/bin\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    add(cli, "--command", "crates | cat", "--when", "crates", "--command-env", f"PATH={tools}:/bin")
    assert run(cli)["summary"] == "seven"


def test_a_secret_across_the_cut_is_masked_and_the_cut_is_a_warning(cli, monkeypatch):
    monkeypatch.setenv("DEMO_API_KEY", "sk-abcdefghijklmnopqrstuvwxyz")
    add(cli, "--command", 'printf "%030d$DEMO_API_KEY%0200d" 0 0', "--output-max-bytes", 100)
    entry = run(cli)
    assert "0***0" in entry["summary"] and codes(entry) == ["output_cut"]


def failing(cli):
    return "job_failing" in [each["code"] for each in cli("health", "--json").json["conditions"]]


@pytest.mark.parametrize(
    ("flag", "answers", "recovers"),
    [
        ("--when", ["exit 2", "exit 2", "exit 1"], True),
        ("--when", ["sleep 60", "exit 1"], True),
        ("--until", ["exit 127", "exit 0"], True),
        ("--when", ["exit 0", "exit 1"], False),
        ("--when", ["exit 0", "exit 2", "exit 1"], False),
        ("--when", ["exit 2", "exit 0", "exit 1"], False),
    ],
)
def test_a_quiet_pass_ends_the_gates_failures_and_not_the_payloads(cli, tmp_path, flag, answers, recovers):
    gate = tmp_path / "gate"
    add(cli, "--command", "false", flag, f"sh {gate}", "--timeout-seconds", 1 if "sleep 60" in answers else 600)
    for answer in answers:
        gate.write_text(answer)
        assert run(cli)["status"] == "skipped" or failing(cli)
    assert failing(cli) != recovers
    assert sum("has recovered" in text for text in inbox_texts(cli)) == recovers
    assert ("its gate has worked since" in cli("cron", "why", "j").out) == recovers


def test_a_run_that_its_gate_held_back_is_listed_as_skipped(cli):
    add(cli, "--command", "true", "--when", "false")
    run(cli)
    assert "skipped" in (table := cli.ok("tasks", "list").out) and "succeeded" not in table
    assert cli.ok("tasks", "list", "--json").json["tasks"][0]["status"] == "succeeded"
