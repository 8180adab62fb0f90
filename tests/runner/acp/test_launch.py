"""What an outside agent can reach. Most of these agents are shell scripts, started as a real one would be."""

import asyncio
import subprocess
from pathlib import Path

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.runner.acp.known import recognise
from openclaw_cli.runner.acp.launch import launch
from openclaw_cli.runner.acp.permissions import Permissions, ToolRequest
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.providers.catalog import find_acp_agent
from tests.host.repos import needs_sandbox, write_script
from tests.support.gateway import write_config
from tests.support.runs import make_run
from tests.support.turns import acp_coder

pytestmark = needs_sandbox
ADD = ("cron", "add", "every 1d", '[["say", "Done."]]', "--name", "code", "--model", "acp/coder")


@pytest.fixture
def start(paths, owner):
    def run_it(line, sandbox=None, **keys):
        config = {"acp": {"agents": {"coder": {"command": ["sh", "-c", line], **keys}}}}
        run = make_run(paths, owner, AgentTurn("Go."), config, sandbox=sandbox)

        async def go():
            async with launch(TurnState(run), "coder", find_acp_agent(run.settings, "coder")) as started:
                return subprocess.run(
                    started.argv,
                    env=started.env,
                    pass_fds=started.descriptors,
                    cwd=run.workdir,
                    capture_output=True,
                    text=True,
                )

        return asyncio.run(go())

    return run_it


def at_home(name, text=None):
    path = Path.home() / name
    if text is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


@pytest.fixture
def policy(tmp_path, monkeypatch):
    file = tmp_path / "requirements.toml"
    monkeypatch.setattr("openclaw_cli.config.policy.policy_files", lambda: [file])
    return file


@pytest.mark.parametrize(("sandbox", "writes"), [("workspace-write", True), ("read-only", False), ("none", True)])
def test_it_writes_by_the_jobs_sandbox_and_always_its_state(start, paths, sandbox, writes):
    write_config(paths, {"cron": {"enabled": True}})
    diary = at_home("diary", "dear diary")
    done = start(f"touch made ~/.coder/kept ~/left; cat {diary} {paths.config}", sandbox, state=["~/.coder"])
    assert (paths.state / "workspace" / "made").exists() == writes
    assert at_home("left").exists() == bool(done.stdout) == (sandbox == "none")
    assert at_home(".coder/kept").exists() or sandbox == "none"


def test_a_known_agent_keeps_its_sessions_but_can_plant_nothing(start):
    given = {".claude/settings.json": "settings", ".claude.json": "servers", ".claude/hooks/run": "hook"}
    for name, text in {**given, ".claude/projects/-other/talk": "private"}.items():
        at_home(name, text)
    names = " ".join(given)
    line = f"cd; cat {names} .claude/projects/-other/talk; for d in .claude/projects/*; do touch $d/talk; done"
    line += f"; for f in {names} .claude/new-hooks; do echo x > $f; echo x > {Path.home()}/$f; done"
    assert start(line, kind="claude").stdout == "settingsservershook"
    assert {name: at_home(name).read_text() for name in given} == given
    assert not at_home(".claude/new-hooks").exists()
    assert len(list(at_home(".claude/projects").glob("*/talk"))) == 2


@pytest.mark.parametrize("save", ["echo new > auth.json", "echo new > draft && mv draft auth.json"])
def test_a_refreshed_login_is_kept_wherever_the_agents_folder_is(start, save):
    login = at_home("moved/auth.json", "old")
    done = start(f"cd ${{CODEX_HOME:-~/.codex}}; cat auth.json; {save}", kind="codex", env={"CODEX_HOME": "~/moved"})
    assert (done.stdout, login.read_text()) == ("old", "new\n")


def test_a_child_that_outlives_the_agent_may_still_save_its_state(start):
    line = "(while kill -0 $$; do sleep 0.05; done; touch ~/.coder/saved) >/dev/null 2>&1 &"
    start(line, state=["~/.coder"])
    assert at_home(".coder/saved").exists()


def test_settings_may_be_links_into_a_dotfiles_folder(start):
    at_home("dotfiles/claude/rules/style", "rule")
    at_home("dotfiles/claude/settings.json", "settings")
    at_home(".claude").symlink_to("dotfiles/claude")
    assert (
        start("cd ~/.claude; cat settings.json rules/style; cd projects/*/ && touch talk", kind="claude").stdout
        == "settingsrule"
    )
    assert list(at_home(".claude/projects").glob("*/talk"))


def test_an_install_under_the_home_folder_starts_and_shows_nothing_beside_it(start):
    reads = '"$(dirname "$(readlink -f "$1")")/../helper/data" ${0%/bin/*}/share/*'
    write_script(at_home(".local/bin/node"), f"cat {reads}")
    at_home(".local/share/keys", "private")
    at_home("npm/lib/node_modules/helper/data", "found")
    at_home("npm/lib/node_modules/coder/main.js", "#!/usr/bin/env node\n").chmod(0o755)
    at_home("npm/bin").mkdir()
    at_home("npm/bin/coder").symlink_to("../lib/node_modules/coder/main.js")
    search_path = f"{at_home('npm/bin')}:{at_home('.local/bin')}:/usr/bin:/bin"
    done = start("", command=["coder"], env={"PATH": search_path})
    assert done.stdout == "found", done.stderr


def test_a_program_that_a_model_can_rewrite_brings_nothing_into_sight(start, paths):
    private = write_script(at_home("tools/bin/private"), "echo seen")
    write_script(paths.state / "workspace" / "coder", "").write_text(f"#!{private}\n")
    done = start("", command=["./coder"])
    assert done.returncode and not done.stdout


@pytest.mark.parametrize("folder", ["~", "/usr", "{state}", "{state}/workspace/x", "{state}/..", "relative"])
def test_state_that_would_undo_the_sandbox_is_refused(start, paths, folder):
    with pytest.raises(UserError, match=r"undo the sandbox|own files|whole path"):
        start("true", state=[folder.format(state=paths.state)])


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("claude-agent-acp", "claude"),
        ("npx -y @agentclientprotocol/codex-acp@2", "codex"),
        ("node /x/node_modules/@qwen-code/qwen-code/cli.js --acp", "qwen"),
        ("/opt/opencode acp", "opencode"),
        ("/home/claude/bin/coder", None),
        ("coder --model claude-opus", None),
    ],
)
def test_an_agent_is_known_by_its_command(command, kind):
    assert recognise(tuple(command.split())) == kind


def test_in_the_sandbox_commands_are_granted_unless_the_jobs_tools_leave_them_out(paths, owner):
    run = make_run(paths, owner, AgentTurn("Go."), sandbox="read-only")
    free, narrowed = (Permissions(run.bounds(), tools) for tools in (None, ("read",)))
    assert free.objection(ToolRequest("execute", command="make test | tail")) is None
    assert free.objection(ToolRequest("edit", paths=frozenset(["/run/home/plan.md"]))) is None
    assert "read-only" in free.objection(ToolRequest("edit", paths=frozenset("a")))
    assert "--tools" in narrowed.objection(ToolRequest("execute", command="make test"))


def test_without_a_sandbox_an_agent_runs_only_if_the_owner_says_so(cli, paths, monkeypatch):
    monkeypatch.setattr("openclaw_cli.host.sandbox.confine._program", lambda: None)
    write_config(paths, {"acp": {"agents": {"coder": acp_coder()}}})
    assert "does not run" in " ".join(cli.ok(*ADD).err.split())
    run = cli("cron", "run", "code", "--wait").json["run"]
    assert run["status"] == "error" and "--sandbox none" in run["error"]
    cli.ok("cron", "edit", "code", "--sandbox", "none")
    assert cli.ok("cron", "run", "code", "--wait").json["run"]["status"] == "ok"


@pytest.mark.parametrize(
    ("rule", "keys"),
    [("allowNetwork", {}), ("allowRead", {"read": ["/srv"]}), ("allowSandboxNone", {"state": ["~/.coder"]})],
)
def test_the_managed_policy_is_honoured_when_a_job_is_added_and_when_it_runs(cli, paths, policy, start, rule, keys):
    policy.write_text(f"{rule} = false")
    write_config(paths, {"acp": {"agents": {"coder": {"command": ["true"], **keys}}}})
    added = cli(*ADD)
    assert added.code and "managed policy" in " ".join((added.err + added.out).split())
    with pytest.raises(UserError, match="managed policy"):
        start("true", **keys)
