"""What only the local executor can show. The rest is in the suite that both share."""

import asyncio
import subprocess
import sys
import threading

import msgspec
import pytest

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import AgentTurn, FlowFile, SystemEvent
from openclaw_cli.host.git import worktrees
from openclaw_cli.runner.execute import execute
from tests.runner.helpers import make_repository, shell, until
from tests.runner.test_executors import Local
from tests.support.runs import RecordingHost, make_spec


@pytest.fixture
def run(paths, owner):
    return Local(paths, owner)


@pytest.fixture
def policy(tmp_path, monkeypatch):
    file = tmp_path / "requirements.toml"
    monkeypatch.setattr("openclaw_cli.config.policy.policy_files", lambda: [file])
    return file


def test_policy_stops_an_automation_before_its_gates_but_not_a_person(run, policy, tmp_path):
    policy.write_text("localAutomations = false")
    outcome = run(shell("true"), when=f"touch {tmp_path}/asked")
    assert (outcome.status, outcome.reason, (tmp_path / "asked").exists()) == ("skipped", "policy", False)
    assert str(policy) in outcome.error
    assert run(shell("true"), trigger="user").status == "succeeded"


def test_policy_on_rights_binds_every_turn(run, policy):
    policy.write_text("allowNetwork = false")
    assert run(AgentTurn("Hi"), trigger="user", allow_network=True).reason == "policy"
    assert run(AgentTurn("Hi"), trigger="user").reason == "no-model"


def test_a_payload_of_an_unknown_kind_fails(run):
    class Script(msgspec.Struct):
        source: str

    outcome = run(Script("1 + 1"))
    assert (outcome.status, outcome.reason) == ("failed", "internal") and "Script" in outcome.error


@pytest.mark.parametrize("payload", [SystemEvent("Wake up"), FlowFile("flow.toml")])
def test_events_and_flows_go_to_the_host_once_the_gates_have_passed(run, payload):
    assert (run(payload).status, run(payload).summary) == ("succeeded", "The host got None.")
    assert run(payload, when="echo news").summary == "The host got 'news\\n'."
    assert run(payload, when="false").reason == "when"


def test_a_gate_that_crashes_is_not_taken_for_one_with_nothing_to_say(run):
    crashed = run(shell("true"), when=f"{sys.executable} -S -c 'import nowhere'")
    assert (crashed.status, crashed.reason) == ("failed", "gate") and "No module named 'nowhere'" in crashed.error
    assert run(shell("true"), when="echo 100% read >&2; false").reason == "gate"
    assert run(shell("true"), when="echo nothing new; false").reason == "when"


def test_a_command_that_misses_a_relative_path_is_told_where_it_ran(run, paths, tmp_path):
    assert f"It ran in {paths.state / 'workspace'}. " in run(shell("cat todo.txt")).error
    for command in (shell(f"cat {tmp_path}/todo.txt"), shell("cat todo.txt", cwd=str(tmp_path))):
        assert run(command).error.endswith("No such file or directory")


def test_an_acp_model_goes_to_the_outside_agent(run):
    outcome = run(AgentTurn("Hi", model="ACP/coder"))
    assert outcome.provider == "acp" and "no outside agent named 'coder'" in outcome.error


def test_a_cancelled_run_still_reports_its_worktree(run, tmp_path, paths):
    project, made = str(make_repository(tmp_path / "project")), paths.worktrees / "w" / "new"
    outcome = run(shell("touch new; sleep 300"), project=project, worktree="w", cancel_when=made.exists)
    assert (outcome.status, outcome.worktree.path) == ("cancelled", str(made.parent))
    assert outcome.worktree.changes.endswith(": new")


def test_a_cancel_waits_for_the_worktree_that_is_being_made(paths, owner, tmp_path, monkeypatch):
    begun, go_on, real = threading.Event(), threading.Event(), worktrees.ensure_worktree
    monkeypatch.setattr(worktrees, "ensure_worktree", lambda *given: (begun.set(), go_on.wait(), real(*given))[-1])
    spec = make_spec(shell("touch ran"), project=str(make_repository(tmp_path / "project")), worktree="w")

    async def cancel_midway():
        running = asyncio.create_task(execute(spec, Settings(paths, {}), RecordingHost(), owner))
        await until(begun.is_set)
        running.cancel()
        go_on.set()
        return await running

    outcome = asyncio.run(cancel_midway())
    assert (outcome.status, outcome.worktree.changes) == ("cancelled", "")


def test_a_worktree_stays_in_its_folder(run, tmp_path):
    outcome = run(shell("true"), project=str(make_repository(tmp_path / "project")), worktree="../out")
    assert outcome.status == "failed" and "plain name" in outcome.error


def test_a_workspace_that_cannot_be_made_fails_the_run(run, tmp_path):
    (tmp_path / "file").touch()
    outcome = run(shell("true"), config={"agents": {"defaults": {"workspace": f"{tmp_path}/file/inside"}}})
    assert (outcome.status, outcome.reason) == ("failed", "setup")


def test_with_the_default_folders_a_command_finds_them_by_itself(owner, monkeypatch):
    monkeypatch.delenv("OPENCLAW_STATE_DIR")
    assert Local(Paths.from_environment(), owner)(shell("echo ${OPENCLAW_STATE_DIR-unset}")).summary == "unset"


def test_commands_load_no_code_for_models_worktrees_or_temporal():
    code = "import sys, openclaw_cli.runner.execute, openclaw_cli.runner.temporal.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {
        "temporalio",
        "httpx2",
        "acp",
        "psutil",
        "openclaw_cli.runner.agent.turn",
        "openclaw_cli.host.git.worktrees",
    }
    assert heavy.isdisjoint(loaded)


def test_a_commands_own_secret_is_hidden_in_its_result_and_log(cli):
    env = "--command-env", "MY_TOKEN=open-sesame", "--command-env", "SORT_KEY=cellar"
    cli.ok("cron", "add", "--name", "j", "--every", "1h", "--command", "echo $MY_TOKEN $SORT_KEY", *env)
    run = cli.ok("cron", "run", "j", "--wait", "--json").json["run"]
    assert run["summary"] == "*** cellar"
    assert "*** cellar" in cli.ok("tasks", "logs", run["taskId"]).out


def test_a_secret_that_arrives_in_two_pieces_is_hidden_in_the_log(paths, owner, tmp_path):
    class Listener(RecordingHost):
        def log(self, text):
            super().log(text)
            for word in text.split():
                (tmp_path / word).touch()

    def once_logged(word):
        return f"until [ -e {tmp_path}/{word} ]; do sleep 0.01; done"

    script = f"printf 'one open-'; {once_logged('one')}; echo ' two' >&2; {once_logged('two')}; printf 'sesame open'"
    host, spec = Listener(), make_spec(shell(script, env={"MY_TOKEN": "open-sesame"}, timeout_seconds=20))
    outcome = asyncio.run(execute(spec, Settings(paths, {}), host, owner))
    assert (outcome.status, host.logged) == ("succeeded", "one  two\n*** open")
