"""Flows in a project, with input, and with steps for failure and clean-up."""

import os
import signal
import subprocess

import pytest

from openclaw_cli.core.tasks import ending_words
from tests.host.repos import git, make_repo
from tests.support.cli import OPENCLAW

FINAL = """
[[steps]]
id = "clean"
when = "Always"
needs = ["tell", "make"]
command = "cat >> cleaned; echo end >> cleaned"

[[steps]]
id = "tell"
when = "failure"
command = "cat >> told"
"""


def write(tmp_path, *commands, top="", more=""):
    steps = ""
    for before, name, command in zip((None, "make"), ("make", "use"), commands, strict=False):
        steps += f"[[steps]]\nid = '{name}'\nneeds = {[before] if before else []}\ncommand = '''{command}'''\n"
    (file := tmp_path / "chore.toml").write_text(f"{top}\n{steps}{more}", encoding="utf-8")
    return file


def states(cli):
    flow = cli.ok("tasks", "flow", "show", "chore", "--json").json
    return flow["status"], [step["status"] for step in flow["steps"]]


def offered(cli):
    return [item for item in cli.ok("inbox", "list", "--json").json["items"] if "changes" in item]


def test_steps_share_a_worktree_that_is_set_up_once_and_reaches_the_inbox_once(cli, tmp_path):
    repo = make_repo(tmp_path / "repo")
    git(repo, "tag", "start")
    git(repo, "commit", "-qm", "Unfinished", "--allow-empty")
    top = 'project = "repo"\nbase = "start"\nsetup = "echo once >> setups"'
    file = write(tmp_path, "cat > a.txt", f"test -e {tmp_path}/go && cat a.txt && git describe --tags", top=top)
    assert cli("tasks", "flow", "run", file, "--input", "你好 $(id)\n", "--wait").code == 1
    assert len(offered(cli)) == 1
    (tmp_path / "go").touch()
    assert cli.ok("tasks", "flow", "resume", "chore", "--wait").out == "你好 $(id)\nstart\n"
    (item,) = offered(cli)
    (setups,) = tmp_path.glob("state/worktrees/*/setups")
    assert (item["project"], setups.read_text(), git(repo, "status", "-s")) == (str(repo), "once\n", "")
    assert cli.ok("tasks", "flow", "show", item["id"], "--json").json["worktree"] == item["worktree"]
    assert cli.ok("worktrees", "apply", item["flowId"], "--json").json["files"] == ["a.txt"]


def test_a_jobs_project_wins_and_a_waiting_flow_holds_its_worktree(cli, tmp_path):
    repo, _ = make_repo(tmp_path / "repo"), make_repo(tmp_path / "other")
    file = write(
        tmp_path, "echo x > new", "echo y > newer; false", top='project = "other"', more="cwd = 'lib'\napproval = true"
    )
    cli.ok("cron", "add", "--name", "job", "--every", "1h", "--flow", file, "--project", repo)
    cli("cron", "run", "job")
    cli("tasks", "wait", cli.ok("tasks", "list", "--json").json["tasks"][0]["taskId"], "--timeout", "4s")
    flow = cli.ok("tasks", "flow", "show", "chore", "--json").json
    assert "A run is using" in cli("worktrees", "discard", flow["flowId"]).err
    assert cli("inbox", "approve", flow["worktree"]).code == 1  # the approved step fails
    (item,) = offered(cli)
    assert (item["project"], item["changes"]) == (str(repo), "2 files changed, +2 -0: lib/newer, new")
    cli.ok("worktrees", "discard", item["taskId"])
    assert "was discarded" in cli("tasks", "flow", "resume", "chore").err


@pytest.mark.parametrize(
    ("top", "more", "said"),
    [
        ('project = "repo"', 'queue = "gpu"', "Step make has a queue"),
        ('project = "nowhere"', "", "nowhere is not a folder"),
        ('setup = "make"', "", "setup is for a worktree"),
        ('project = "repo"\nbase = "--all"', "", "is not a branch"),
        ("", 'when = "never"', "'never' is not known"),
        ("", 'when = "always"', "only steps for failure"),
        ("", 'when = "always"\napproval = true', "approval does not go"),
        ("", 'when = "always"\n[[steps]]\nid = "b"\nneeds = ["make"]\ncommand = "true"', "runs after this step"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, tmp_path, top, more, said):
    make_repo(tmp_path / "repo")
    assert said in cli("tasks", "flow", "run", write(tmp_path, "true", top=top, more=more)).err


def test_final_steps_get_the_failure_and_run_again_after_a_resume(cli, tmp_path):
    file = write(tmp_path, "echo vm-7", "test -e go || { echo broken; exit 3; }; echo fine", more=FINAL)
    assert cli("tasks", "flow", "run", file, "--wait").code == 1
    failure = "Step use failed: The command exited with code 3.\nbroken\n"
    assert states(cli) == ("failed", ["succeeded", "failed", "succeeded", "succeeded"])
    (tmp_path / "go").touch()
    assert cli.ok("tasks", "flow", "resume", "chore", "--wait").out == "fine\n"
    assert states(cli) == ("succeeded", ["succeeded", "succeeded", "skipped", "succeeded"])
    assert (tmp_path / "told").read_text() == failure
    assert (tmp_path / "cleaned").read_text() == f"vm-7\n{failure}end\nvm-7\nend\n"


def test_a_failed_final_step_is_named_and_does_not_stop_the_next(cli, tmp_path):
    file = write(tmp_path, "true", "sleep 30", more="timeout = '1s'\n" + FINAL.replace("cat >> told", "false"))
    said = cli("tasks", "flow", "run", file, "--wait").err
    assert "failed: Step use timed out" in said and "Step tell failed" in said
    assert states(cli) == ("failed", ["succeeded", "timed_out", "failed", "succeeded"])


def test_a_cancel_runs_the_final_steps(cli, tmp_path):
    cli.ok("tasks", "flow", "run", write(tmp_path, "true", more=FINAL))
    assert "Cancelled flow" in cli.ok("tasks", "flow", "cancel", "chore").out
    assert states(cli) == ("cancelled", ["cancelled", "succeeded", "succeeded"])
    assert (tmp_path / "told").read_text().startswith("The flow was cancelled: Cancelled by the user.\n")


@pytest.mark.parametrize(
    ("number", "status", "step"), [(signal.SIGINT, "failed", "cancelled"), (signal.SIGKILL, "blocked", "lost")]
)
def test_final_steps_run_after_an_interrupt_or_a_kill(cli, tmp_path, number, status, step):
    os.mkfifo(started := tmp_path / "started")
    file = write(tmp_path, "cat > started; sleep 60", more=FINAL)
    with subprocess.Popen(
        [*OPENCLAW, "tasks", "flow", "run", file, "--input", "-", "--wait"],
        stdin=subprocess.PIPE,
    ) as process:
        process.stdin.write(b"\xef\xbb\xbfpiped\n")
        process.stdin.close()
        assert started.read_text() == "piped\n"
        process.send_signal(number)
    if number == signal.SIGKILL:
        cli.ok("tasks", "maintenance", "--apply")
        cli.ok("tasks", "wait", cli.ok("tasks", "list", "--json").json["tasks"][0]["taskId"])
        cli("tasks", "wait", cli.ok("tasks", "list", "--json").json["tasks"][0]["taskId"])
    assert states(cli) == (status, [step, "succeeded", "succeeded"])
    assert f"Step make {ending_words(step)}" in (tmp_path / "cleaned").read_text()


def test_a_jobs_retry_goes_on_in_the_same_worktree(cli, tmp_path):
    make_repo(tmp_path / "repo")
    file = write(tmp_path, "echo x >> new", "test -e tried || { touch tried; false; }", top='project = "repo"')
    cli.ok("cron", "add", "--name", "job", "--every", "1h", "--flow", file, "--retries", 1)
    answer = cli.ok("cron", "run", "job", "--wait").json
    (item,) = offered(cli)
    assert (item["project"], item["changes"]) == (str(tmp_path / "repo"), "2 files changed, +1 -0: new, tried")
    assert cli.ok("worktrees", "diff", answer["runId"], "--json").json["name"] == item["worktree"]
    assert cli.ok("tasks", "show", item["worktree"], "--json").json["status"] == "succeeded"
