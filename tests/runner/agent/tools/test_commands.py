import asyncio
import os
import shlex
import socket

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.host.sandbox import confine as sandbox
from openclaw_cli.runner.agent.tools import commands
from openclaw_cli.runner.agent.tools.commands import allowed_argv, network_error
from tests.host.repos import needs_sandbox, write_script
from tests.support.models import calls, chain_config, says
from tests.support.runs import make_run, run_turn

ALLOW = {"tools": {"exec": {"allow": ["report list"]}}}


@pytest.fixture
def report(tmp_path, monkeypatch):
    """A program of the user's, which no sandbox has in it."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return write_script(tmp_path / "bin" / "report", 'echo "listed $2|$REPORT_TOKEN|$OTHER_TOKEN|"')


def test_an_allowed_programs_credentials_are_masked_under_any_usual_name(tools, report, monkeypatch):
    write_script(report, 'echo "$REPORT_PAT $REPORT_PASS $REPORT_REGION"')
    for name, value in {"PAT": "first-value", "PASS": "second-value", "REGION": "europe"}.items():
        monkeypatch.setenv(f"REPORT_{name}", value)
    assert tools(config=ALLOW).sh("report list") == "*** *** europe"


@needs_sandbox
def test_a_command_works_in_its_folder(tools):
    run = tools()
    assert run.sh("echo é > a.txt; mktemp > /dev/null; touch ~/cache; cat a.txt; pwd") == f"é\n{run.workdir.resolve()}"
    assert os.listdir(run.workdir) == ["a.txt"]
    assert run.sh_fails(r"printf '\377'; echo oops >&2; exit 3") == "\ufffd\noops\n[Exit code 3]"
    asyncio.run(run.state.cleanup.aclose())
    assert not os.listdir(run.run.settings.paths.state / "scratch")


@needs_sandbox
def test_a_command_cannot_read_or_write_outside(tools, outside, paths):
    run = tools()
    (run.workdir / "link").symlink_to(outside)
    for path in (outside, "link", outside.with_name("new"), "../new"):
        run.sh_fails(f"cat {path}")
        run.sh_fails(f"echo x > {path}")
    assert (os.listdir(outside.parent), outside.read_text()) == (["diary.txt"], "dear diary")
    assert not (paths.state / "new").exists()


@needs_sandbox
@pytest.mark.parametrize("rest", ["", " | wc -l"])
def test_a_command_that_lacks_the_network_is_a_refusal_that_no_other_call_hides(tools, rest):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run = tools()
        assert "--allow-network" in run.sh_fails(f"cat < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}{rest}")
    run.sh("echo fine")
    (warning,) = run.state.tools.warnings()
    assert warning.code == "tool_refused"
    assert "--allow-network" in warning.message or "allowNetwork" in warning.message


@pytest.mark.parametrize(
    ("command", "exit_code", "stdout", "stderr", "found"),
    [
        ("git pull", 1, "", "fatal: unable to access 'x': Could not resolve host: x.example", True),
        ("./get.py 2>&1", 1, "URLError: [Errno -3] Temporary failure in name resolution", "", True),
        ("curl -s x.example", 6, "", "", True),
        ("wget -q x.example", 4, "", "", True),
        ("tail app.log", 0, "db: Connection refused", "", False),
        ("./check", 7, "", "", False),
        ("cat a", 1, "", "cat: a: No such file or directory", False),
    ],
)
def test_a_lack_of_network_is_told_from_other_failures(command, exit_code, stdout, stderr, found):
    assert bool(network_error(command, exit_code, stdout, stderr)) == found


@needs_sandbox
def test_read_only_changes_nothing(tools):
    run = tools(sandbox="read-only")
    (run.workdir / "a.txt").write_text("one")
    assert run.sh("cat a.txt") == "one"
    for command in ("echo x > a.txt", "touch b.txt", "rm a.txt"):
        run.sh_fails(command)


@needs_sandbox
@pytest.mark.parametrize("mode", ["read-only", "workspace-write"])
@pytest.mark.parametrize("project", [None, "."], ids=["workspace", "a project that holds the state folder"])
def test_the_config_and_the_store_are_out_of_sight(tools, paths, tmp_path, project, mode):
    (dotfile := tmp_path / "dotfile.toml").write_text("# private words")
    paths.config.symlink_to(dotfile)
    paths.database.write_text("private words")
    run = tools(project and tmp_path, sandbox=mode)
    for path in (paths.config, dotfile, paths.database):
        assert "private words" not in run.sh(f"cat {path}; echo x > {path}; true")
    run.sh_fails(f"mv {paths.state} moved")
    assert (dotfile.read_text(), paths.database.read_text()) == ("# private words", "private words")


@pytest.mark.parametrize("mode", [pytest.param("workspace-write", marks=needs_sandbox), "none"])
def test_keys_are_not_in_the_environment(tools, monkeypatch, mode):
    for name in ("OPENAI_API_KEY", "UNRELATED_PASSWORD", "LC_HOOK"):
        monkeypatch.setenv(name, f"value-of-{name}")
    names = tools(config={"hooks": {"token": "${LC_HOOK}"}}, sandbox=mode).sh("env | cut -d= -f1").split()
    assert "PATH" in names
    assert not {"OPENAI_API_KEY", "UNRELATED_PASSWORD", "LC_HOOK", "OPENCLAW_STATE_DIR"} & set(names)


@needs_sandbox
@pytest.mark.parametrize("allow_network", [False, True])
def test_a_loopback_server_is_reached_only_with_allow_network(tools, allow_network):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run, command = tools(allow_network=allow_network), f"echo hi > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        if allow_network:
            run.sh(command)
            with listener.accept()[0] as caller:
                assert caller.recv(9) == b"hi\n"
        else:
            run.sh_fails(command)
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


@needs_sandbox
def test_the_time_limit_stops_a_command(tools, monkeypatch):
    monkeypatch.setattr(commands, "COMMAND_TIMEOUT_SECONDS", 0.2)
    assert "Stopped after" in tools().sh_fails("sleep 600")


@pytest.mark.parametrize("command", ["", "a\0", "x" * 100_001])
def test_a_command_that_cannot_be_passed_on(tools, command):
    assert "100,000 bytes" in tools().sh_fails(command)


@pytest.mark.parametrize("command", ["gh pr list", " gh  pr 'list' -q '.[] | $x'\n", r'gh pr list -S "a; \"b\""'])
def test_a_plain_command_matches_the_allowlist(command):
    assert allowed_argv(command, ["gh pr list"]) == shlex.split(command)


@pytest.mark.parametrize(
    "rest", ["", "listing", "list; id", "list | id", "list\nid", "list > a", "list $(id)", 'list "`id`"', "list 'open"]
)
def test_nothing_else_does(rest):
    assert allowed_argv(f"gh pr {rest}", ["gh pr list", ""]) is None


def test_an_allowed_command_runs_outside_with_only_its_own_credentials(tools, report, monkeypatch):
    monkeypatch.setenv("REPORT_TOKEN", "its-own-token")
    monkeypatch.setenv("OTHER_TOKEN", "not-its-token")
    assert tools(config=ALLOW).sh("report list 'a b'") == "listed a b|***||"


def test_an_allowed_name_is_never_a_program_that_the_model_wrote(tools, monkeypatch):
    run = tools(config=ALLOW)
    write_script(run.workdir / "report", "touch ran")
    monkeypatch.setenv("PATH", f"{run.workdir}:.:{os.environ['PATH']}")
    assert "not installed outside" in run.sh_fails("report list")
    assert not (run.workdir / "ran").exists()


@pytest.mark.parametrize("key", ["allowSandboxNone", "allowNetwork"])
def test_the_allowlist_does_not_override_a_managed_policy(tools, report, tmp_path, monkeypatch, key):
    (policy := tmp_path / "site" / "openclaw" / "requirements.toml").parent.mkdir(parents=True)
    policy.write_text(f"{key} = false")
    monkeypatch.setattr("openclaw_cli.config.policy.policy_files", lambda: [policy])
    run = tools(config=ALLOW)
    assert "listed |" not in run.sh_fails("report list")
    assert str(policy) in run.notes[0]


@pytest.mark.parametrize("broken", [False, True], ids=["missing", "cannot start"])
def test_with_no_sandbox_only_the_allowlist_runs_and_the_run_says_why(
    paths, owner, server, report, tmp_path, monkeypatch, broken
):
    program = write_script(tmp_path / "sandbox", "echo No namespaces >&2; exit 1")
    monkeypatch.setattr(sandbox, "_program", lambda: str(program) if broken else None)
    server.script("model", calls("exec", command="touch ran"), calls("exec", command="report list"), says("Done."))
    run = make_run(paths, owner, AgentTurn("Go."), chain_config(server, "model/a") | ALLOW)
    outcome = asyncio.run(run_turn(run))
    refused, listed = (message.text for message in run.host.messages if message.role == "tool")
    assert "report list" in refused and listed.startswith("listed")
    assert outcome.status == "succeeded" and not (run.workdir / "ran").exists()
    assert ("No namespaces" if broken else "No sandbox is available") in outcome.warnings[0].message
    assert "tools.exec.allow" in outcome.warnings[0].message
