"""One suite for both executors: this process, and a real worker behind a real Temporal server."""

import asyncio
import json
import stat

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.runner.execute import execute
from openclaw_cli.runner.temporal.wire import Progress, Report
from tests.host.repos import commit, git, needs_sandbox
from tests.runner.helpers import is_gone, leaves_a_child, make_repository, shell, until
from tests.support.gateway import eventually, write_config
from tests.support.models import calls, chain_config, refuses, says
from tests.support.runs import RecordingHost, make_spec
from tests.support.temporal import TemporalServer, Worker


class Executor:
    def __call__(self, payload, *, config=None, cancel_when=None, **fields):
        self.host = RecordingHost()
        self.spec = make_spec(payload, id=new_id(), **fields, queue=self.queue)
        return asyncio.run(self._run(config or {}, cancel_when))

    async def _run(self, config, cancel_when):
        running = asyncio.create_task(self.execute(config))
        if cancel_when:
            await until(cancel_when)
            await self.cancel(running)
        return await running


class Local(Executor):
    queue = None

    def __init__(self, paths, owner):
        self.paths, self.owner = paths, owner

    async def execute(self, config):
        return await execute(self.spec, Settings(self.paths, config), self.host, self.owner)

    async def cancel(self, running):
        running.cancel()


class OnWorker(Executor):
    queue = "suite"

    def __init__(self, server, worker):
        self.server, self.worker, self.paths = server, worker, worker.paths

    async def execute(self, config):
        from openclaw_cli.runner.temporal.client import Temporal, connect

        write_config(self.paths, config | self.server.config)
        settings = Settings(self.paths, self.server.config)
        self.temporal = Temporal(await connect(settings), settings)
        await self.temporal.offer(self.spec)
        async for event in self.temporal.follow(self.spec.id):
            if isinstance(progress := event.news.last if isinstance(event.news, Report) else event.news, Progress):
                self.host.logged = self.host.logged[: progress.offset] + progress.log
        self.host.messages = list(event.news.messages)
        assert event.news.outcome.worker == self.worker.name
        return event.news.outcome

    async def cancel(self, running):
        await self.temporal.cancel(self.spec.id)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        TemporalServer() as server,
        Worker(tmp_path_factory.mktemp("worker"), server.start().config, "suite") as worker,
    ):
        yield server, worker.ready()


@pytest.fixture(params=["local", pytest.param("temporal", marks=pytest.mark.temporal)])
def run(request, paths, owner):
    return Local(paths, owner) if request.param == "local" else OnWorker(*request.getfixturevalue("cluster"))


@pytest.mark.parametrize(
    ("line", "summary"),
    [
        ("true", ""),
        ("echo 你好", "你好"),
        ("echo oops >&2", "oops"),
        ("echo A; echo B >&2", "stdout:\nA\n\nstderr:\nB"),
        ("echo ' M file'", "M file"),
        (r"printf '\033[2Jred\377\000'", "red\ufffd"),
    ],
)
def test_the_summary_is_the_output(run, line, summary):
    outcome = run(shell(line))
    assert (outcome.status, outcome.exit_code, outcome.summary) == ("succeeded", 0, summary)


def test_a_step_passes_on_exactly_its_stdout(run):
    assert run(shell("echo ' M file'; echo B >&2"), trigger="flow").stdout == " M file\n"


@pytest.mark.parametrize(
    ("line", "code", "error", "transient"),
    [
        ("echo first >&2; echo last >&2; exit 3", 3, "exited with code 3: last", False),
        ("exit 75", 75, "exited with code 75.", True),
        ("kill -9 $$", 137, "ended by signal 9", False),
    ],
)
def test_a_failure_keeps_its_exit_code(run, line, code, error, transient):
    outcome = run(shell(line))
    assert (outcome.status, outcome.exit_code, outcome.transient) == ("failed", code, transient)
    assert error in outcome.error


def test_what_cannot_start_says_why(run, tmp_path):
    assert "Cannot start no-such-program" in run(Command(("no-such-program",))).error
    assert f"{tmp_path}/gone does not exist" in run(shell("true", cwd=f"{tmp_path}/gone")).error
    assert f"{tmp_path}/gone does not exist" in run(AgentTurn("Hi"), project=f"{tmp_path}/gone").error


def test_input_environment_and_folder(run):
    line = "cat; echo; pwd -P; echo $MINE $OPENCLAW_JOB_ID $OPENCLAW_TASK_ID $OPENCLAW_HOOK_CHAIN $OPENCLAW_STATE_DIR"
    outcome = run(shell(line, input="input", env={"MINE": "1"}), data="data", job_id="job", hook_chain="hook")
    workspace = run.paths.state / "workspace"
    variables = f"1 job {run.spec.id} hook {run.paths.state}"
    assert outcome.summary.splitlines() == ["input", "data", str(workspace.resolve()), variables]
    assert stat.S_IMODE(workspace.stat().st_mode) == 0o700


def test_a_relative_folder_is_inside_the_project(run, tmp_path):
    (tmp_path / "sub").mkdir()
    assert run(shell("pwd -P", cwd="sub"), project=str(tmp_path)).summary == str(tmp_path.resolve() / "sub")


@pytest.mark.parametrize("limit", ["timeout_seconds", "no_output_timeout_seconds"])
def test_a_time_limit_ends_the_group(run, tmp_path, limit):
    outcome = run(shell(f"echo begun; {leaves_a_child(tmp_path / 'pid')}", **{limit: 1}))
    assert (outcome.status, outcome.reason, outcome.transient, outcome.summary) == (
        "timed_out",
        "timeout",
        True,
        "begun",
    )
    assert f"--{limit.replace('_', '-')}" in outcome.error
    eventually(lambda: is_gone(tmp_path / "pid"))


def test_the_log_flows_and_a_cancel_ends_the_group(run, tmp_path):
    pid = tmp_path / "pid"
    outcome = run(shell(f"echo begun; {leaves_a_child(pid)}"), cancel_when=lambda: pid.exists() and run.host.logged)
    assert (outcome.status, run.host.logged) == ("cancelled", "begun\n")
    eventually(lambda: is_gone(pid))


@pytest.mark.parametrize("cap", [None, 50_000_000])
def test_a_flood_keeps_its_start_and_end(run, cap):
    outcome = run(shell("echo start; yes 字字字 | head -n 300000 | tee /dev/stderr; echo end", output_max_bytes=cap))
    assert outcome.status == "succeeded"
    assert outcome.summary.startswith("stdout:\nstart\n") and "\nend\n\nstderr:" in outcome.summary
    assert "start\n" in run.host.logged[:100_000] and "end\n" in run.host.logged[-100_000:]
    assert ("bytes left out" in outcome.summary) == bool(not cap or run.queue)
    assert [each.code for each in outcome.warnings] == ["output_cut"] * bool(not cap or run.queue)


def test_secrets_of_the_config_are_hidden(run):
    outcome = run(shell(r"printf 'hunter\033[0m22\n' >&2; exit 1"), config={"cron": {"webhookToken": "hunter22"}})
    assert (outcome.summary, outcome.error) == ("***", "The command exited with code 1: ***")


@pytest.mark.parametrize(
    ("gates", "status", "reason"),
    [
        ({"when": "exit 1"}, "skipped", "when"),
        ({"when": "exit 2"}, "failed", "gate"),
        ({"until": "true", "when": "exit 2"}, "skipped", "until"),
        ({"until": "false"}, "succeeded", None),
        ({"until": "ls no-such-file"}, "succeeded", None),
        ({"until": "no-such-program"}, "failed", "gate"),
    ],
)
def test_gates(run, tmp_path, gates, status, reason):
    outcome = run(shell(f"touch {tmp_path}/ran"), **gates)
    assert (outcome.status, outcome.reason, (tmp_path / "ran").exists()) == (status, reason, status == "succeeded")


def test_a_gate_has_the_time_limit_of_its_payload(run):
    outcome = run(shell("true", timeout_seconds=1), when="sleep 300")
    assert outcome.status == "timed_out" and outcome.error.startswith("The --when command timed out after 1s")


def test_what_when_prints_is_data_for_the_payload(run, tmp_path):
    (tmp_path / "news").write_text("$(news)\n")
    outcome = run(shell("cat", cwd=str(tmp_path)), when="grep -q body && cat news", data="body")
    assert outcome.summary == "body\n$(news)"


@pytest.mark.parametrize("cwd", ["src", "{project}/src"])
def test_a_worktree_keeps_the_checkout_as_it_was(run, tmp_path, cwd):
    project, name = make_repository(tmp_path / "project"), new_id()
    outcome = run(
        shell("echo two >> a.txt; exit 1", cwd=cwd.format(project=project)), project=str(project), worktree=name
    )
    assert outcome.status == "failed"
    assert (project / "src/a.txt").read_text() == "one\n"
    assert (run.paths.worktrees / name / "src/a.txt").read_text() == "one\ntwo\n"
    told = json.dumps(outcome.as_json())
    assert str(run.paths.worktrees / name) in told and "1 file changed, +1 -0: src/a.txt" in told


def test_a_chore_starts_from_its_base_and_is_set_up_and_checked(run, tmp_path):
    project = make_repository(tmp_path / "project")
    git(project, "tag", "start")
    commit(project, {"src/a.txt": "later\n"})
    chore = {"project": str(project), "base": "start", "setup": "cp src/a.txt made", "sandbox": "none"}
    good = run(shell("cat made; echo two > src/a.txt"), worktree=new_id(), verify="grep two src/a.txt", **chore)
    assert (good.status, good.summary, good.check.passed) == ("succeeded", "one", True)
    bad = run(shell("true"), worktree=new_id(), verify="grep two src/a.txt", **chore)
    assert (bad.status, bad.reason) == ("failed", "unverified")


def test_a_job_files_variables_come_from_where_it_runs(run):
    outcome = run(shell('echo "$MINE"', env={"MINE": "${OPENCLAW_TEST_UNSET}"}, fill_env=True))
    assert outcome.status == "failed" and "$OPENCLAW_TEST_UNSET, which is not set" in outcome.error
    outcome = run(shell('test "$MINE" = "$HOME/bin"', env={"MINE": "${HOME}/bin"}, fill_env=True))
    assert outcome.status == "succeeded"


def test_without_its_worktree_nothing_runs(run, tmp_path):
    outcome = run(shell("touch ran"), project=str(tmp_path), worktree="w")
    assert (outcome.status, outcome.reason, (tmp_path / "ran").exists()) == ("failed", "worktree", False)


def test_a_turn_fetches_and_searches_from_where_it_runs(run, server):
    server.routes["search"] = refuses(200, {"results": [{"url": "https://news.example/", "title": "Tea"}]})
    server.routes["page"] = refuses(200, "<h1>Cake</h1>", {"Content-Type": "text/html"})
    server.script("model", calls("web_search", query="tea"), calls("web_fetch", url=f"{server.url}/page"), says("Ok."))
    search = {"provider": "searxng", "baseUrl": server.url}
    config = chain_config(server, "model/a") | {"tools": {"web": {"search": search}}}
    outcome = run(AgentTurn("Read."), config=config, allow_web=True, allow_hosts=("127.0.0.1",))
    assert (outcome.status, outcome.warnings) == ("succeeded", ())
    assert "1. Tea" in run.host.messages[2].text and "# Cake" in run.host.messages[4].text


def test_a_turn_uses_the_models_and_folder_of_where_it_runs(run, server):
    server.script("down", refuses(401))
    server.script("model", calls("write", path="note.txt", content="hi"), says("\x1b[1mWritten."))
    outcome = run(AgentTurn("Write it."), config=chain_config(server, "down/a", "model/b"), when="echo fresh news")
    assert (outcome.status, outcome.summary, outcome.model) == ("succeeded", "Written.", "b")
    assert (outcome.usage.total_tokens, outcome.attempts[0].outcome) == (30, "auth")
    assert (run.paths.state / "workspace/note.txt").read_text() == "hi"
    assert [message.role for message in run.host.messages] == ["user", "assistant", "tool", "assistant"]
    assert "fresh news" in run.host.messages[0].text and "> write" in run.host.logged


def test_a_turn_is_cancelled(run, server):
    server.script("model", lambda request: server.closing.wait())
    outcome = run(AgentTurn("Hi"), config=chain_config(server, "model/a"), cancel_when=lambda: server.seen)
    assert outcome.status == "cancelled"


@needs_sandbox
def test_a_reply_is_held_to_its_schema_its_check_and_its_links(run, server):
    server.script("model", says("NO_REPLY"), says('["one"]'), says('["https://made.example/two"]'))
    turn = AgentTurn("List them.", output_schema='{"type":"array"}')
    outcome = run(turn, config=chain_config(server, "model/m"), verify="grep -q two")
    assert (outcome.summary, outcome.check.runs) == ('["https://made.example/two"]', 2)
    assert [each.code for each in outcome.warnings] == ["unsourced"]
