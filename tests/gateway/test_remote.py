"""A real gateway, real workers and a real Temporal server."""

import signal
import subprocess
from collections import Counter

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.ids import new_id
from openclaw_cli.ledger import remote
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.store import switches
from openclaw_cli.store.database import Store
from tests.runner.helpers import is_gone, leaves_a_child, make_repository, shell
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually, write_config
from tests.support.models import calls, chain_config, says
from tests.support.runs import make_spec
from tests.support.skills import write_skill
from tests.support.temporal import TemporalServer, Worker, free_port

needs_temporal = pytest.mark.temporal


@pytest.fixture(scope="module")
def temporal():
    with TemporalServer() as server:
        yield server.start()


class Site:
    """The gateway's machine, with a queue that no other test uses."""

    def __init__(self, cli, paths, folder):
        self.cli, self.paths, self.folder = cli, paths, folder
        self.queue = f"queue-{new_id()[:8]}"
        self.store = Store(paths)
        self.workers = []

    def use(self, config):
        self.config = config
        write_config(self.paths, config)

    def worker(self, *flags, **config):
        self.workers.append(
            Worker(self.folder / f"worker-{len(self.workers)}", self.config | config, self.queue, *flags)
        )
        return self.workers[-1]

    def add(self, *flags):
        return self.cli.ok("cron", "add", "--every", "1d", "--queue", self.queue, *flags).json["id"]

    def run(self, line, *flags):
        job = self.add("--command", line, "--no-deliver", *flags)
        self.cli.ok("cron", "run", job)
        return job

    def read(self, function, *arguments):
        with self.store.read() as tx:
            return function(tx, *arguments)

    def tasks(self, job=None):
        listed = self.read(lambda tx: list(tasks.listed(tx, None, None, None)))
        return [task for task in reversed(listed) if job in (None, task.job_id)]

    def task(self, job, status):
        return eventually(lambda: next((task for task in self.tasks(job) if task.status == status), None))

    def log(self, task):
        return "".join(text for _, text in self.read(tasks.log_since, task.id, 0))

    def why_waiting(self):
        return self.read(switches.get, f"remote:{self.queue}") or ""


@pytest.fixture
def offline(cli, paths, tmp_path):
    made = Site(cli, paths, tmp_path)
    yield made
    for worker in made.workers:
        worker.kill()
    made.store.close()


@pytest.fixture
def site(offline, temporal):
    offline.use(temporal.config)
    return offline


def waits_for(file):
    return f"until [ -e {file} ]; do sleep 0.05; done"


def test_without_temporal_tasks_wait_and_say_why_while_local_jobs_go_on(offline, gateway, cli):
    address = f"127.0.0.1:{free_port()}"
    offline.use({"temporal": {"address": address}})
    gateway.start()
    job = offline.run("true")
    local = cli.ok("cron", "add", "--every", "1d", "--command", "true").json["id"]
    cli.ok("cron", "run", local, "--wait")
    eventually(offline.why_waiting)
    assert f"Temporal at {address}" in cli.ok("tasks", "audit", "--json").out
    assert f"Temporal at {address}" in cli("cron", "why", job, "--json").out
    cli.ok("tasks", "cancel", offline.task(job, "queued").id)
    assert [task.status for task in offline.tasks(job)] == ["cancelled"]


def test_a_command_that_waits_says_why_its_remote_run_has_not_started(offline, cli):
    job = offline.run("echo far away")
    waited = cli("tasks", "wait", offline.task(job, "queued").id, "--timeout", "8s")
    assert offline.why_waiting() in waited.err


def test_a_worker_that_cannot_reach_temporal_says_so(offline):
    offline.use({"temporal": {"address": f"127.0.0.1:{free_port()}"}})
    worker = offline.worker()
    assert worker.process.wait(60) == 1
    assert "Temporal at 127.0.0.1" in worker.log and "Traceback" not in worker.log


@needs_temporal
@pytest.mark.parametrize("setting", [{"namespace": "other"}, {"tls": True}, {"apiKey": "hunter22"}])
def test_the_connection_follows_the_config(site, setting):
    """The development server has one namespace and no TLS, which an API key turns on."""
    worker = site.worker(temporal=site.config["temporal"] | setting)
    assert worker.process.wait(60) == 1
    assert "cannot be used" in worker.log and "hunter22" not in worker.log


@needs_temporal
def test_a_task_waits_for_a_worker_and_then_names_it(site, gateway, cli):
    job = site.run("echo far away")
    cli.ok("gateway", "run", "--once")
    assert "No worker is polling" in site.why_waiting()
    gateway.start()
    assert "No worker is polling" in cli("cron", "why", job, "--json").out
    worker = site.worker()
    task = site.task(job, "succeeded")
    assert (task.worker, task.owner, task.summary) == (worker.name, None, "far away")
    assert cli.ok("tasks", "logs", task.id).out == "far away\n"
    assert worker.name in cli.ok("tasks", "show", task.id).out
    eventually(lambda: not site.why_waiting())
    assert worker.stop() == 0


@needs_temporal
def test_without_a_gateway_a_command_follows_its_own_tasks(site, cli, tmp_path):
    site.worker().ready()
    assert cli.ok("cron", "run", site.add("--command", "echo waited"), "--wait").json["run"]["summary"] == "waited"

    site.run("exit 3")
    assert cli("gateway", "run", "--once").code == 1

    steps = f'[[steps]]\nid = "a"\nqueue = "{site.queue}"\ncommand = "echo $HOME"\n'
    (tmp_path / "flow.toml").write_text(f'name = "f"\n{steps}[[steps]]\nid = "b"\nneeds = ["a"]\ncommand = "cat"\n')
    cli.ok("tasks", "flow", "run", tmp_path / "flow.toml", "--wait")
    assert "worker-0" in site.tasks()[-1].summary

    job = site.add("--command", leaves_a_child(tmp_path / "pid"))
    with subprocess.Popen([*OPENCLAW, "cron", "run", job, "--wait"]) as waiting:
        eventually((tmp_path / "pid").exists)
        waiting.send_signal(signal.SIGINT)
    assert site.tasks(job)[0].status == "cancelled"
    eventually(lambda: is_gone(tmp_path / "pid"))


@needs_temporal
def test_a_turn_uses_the_workers_model_and_leaves_its_session_here(site, cli, server, tmp_path):
    site.worker(**chain_config(server, "model/far")).ready()
    project = make_repository(tmp_path / "project")
    entry = cli.ok("cron", "run", site.add("--message", "Hello", "--project", project), "--wait").json["run"]
    assert (entry["summary"], entry["model"], entry["usage"]["total_tokens"]) == ("Done.", "far", 15)
    assert [message.role for message in site.read(sessions.transcript, entry["sessionKey"])] == ["user", "assistant"]
    assert not list(site.workers[0].paths.worktrees.iterdir())

    cli.ok("cron", "run", site.add("--command", "touch new", "--project", project, "--worktree"), "--wait")
    assert f"kept on the worker {site.workers[0].name}" in cli.ok("inbox", "list", "--json").out


@needs_temporal
def test_a_worker_is_held_to_the_gateways_budget(site, cli, server):
    site.use(site.config | {"budget": {"dailyCost": 3, "callsPerRun": 2}})
    a_dollar_a_call = {"models": [{"id": "far", "cost": {"input": 100_000, "output": 0}}]}
    site.worker(**chain_config(server, "model/far", provider=a_dollar_a_call)).ready()
    server.routes["model"] = calls("read", path=".")
    job = site.add("--message", "Go")
    for status, calls_so_far in (("error", 2), ("error", 3), ("skipped", 3)):
        entry = cli("cron", "run", job, "--wait").json["run"]
        assert (entry["status"], len(server.requests("model"))) == (status, calls_so_far)
    assert "The budget is spent" in cli.ok("inbox", "list", "--json").out


@needs_temporal
def test_a_turn_on_a_worker_is_shown_its_jobs_notes_and_replaces_them(site, cli, server):
    site.worker(**chain_config(server, "model/far")).ready()
    server.script("model", calls("cron", action="note", text="seen: a b"), says("b"))
    cli.ok("cron", "scratch", job := site.add("--message", "What is new?"), "--set", "seen: a")
    cli.ok("cron", "run", job, "--wait")
    assert "\nseen: a\n" in server.requests("model")[0].json["messages"][-1]["content"]
    assert cli.ok("cron", "scratch", job).out == "seen: a b"


@needs_temporal
def test_a_secret_is_the_workers_own_and_never_comes_back(site, cli, server, monkeypatch):
    with monkeypatch.context() as there:
        there.setenv("MAIL_PASS", "open-sesame")
        site.worker(**chain_config(server, "model/far")).ready()
    server.script("model", calls("exec", command='echo "$MAIL_PASS ${#MAIL_PASS}"'), says("It is open-sesame"))
    entry = cli.ok("cron", "run", site.add("--message", "Go", "--secret", "MAIL_PASS"), "--wait").json["run"]
    assert entry["summary"] == "It is ***" and "*** 11" in site.log(site.tasks()[0])
    assert "open-sesame" not in repr(site.read(sessions.transcript, entry["sessionKey"])) + site.log(site.tasks()[0])


@needs_temporal
def test_a_turn_uses_the_workers_skills_and_their_variables(site, cli, server):
    entries = {"mail": {"env": {"LOGIN": "sesame-123"}}}
    worker = site.worker(**chain_config(server, "model/far"), skills={"entries": entries}).ready()
    mail = write_skill(worker.paths.skills, "mail", "Sort the mail.")
    server.script("model", calls("exec", command=f"echo $LOGIN; ls {mail}"), says("Done."))
    cli.ok("cron", "run", site.add("--message", "Hello", "--skill", "mail"), "--wait")
    messages = server.requests("model")[-1].json["messages"]
    assert "Sort the mail." in messages[0]["content"] and messages[-1]["content"] == "***\nSKILL.md"


@needs_temporal
def test_cancel_reaches_a_run_and_one_that_waits_for_a_seat_never_starts(site, gateway, cli, tmp_path):
    site.use(site.config | {"cron": {"maxConcurrentRuns": 1}})
    site.worker("--seats", 1)
    gateway.start()
    first = site.task(site.run(leaves_a_child(tmp_path / "pid")), "running")
    second = site.run(f"touch {tmp_path}/ran")
    cli.ok("cron", "run", cli.ok("cron", "add", "--every", "1d", "--command", "true").json["id"], "--wait")
    eventually(lambda: site.tasks(second)[0].worker == "")
    cli.ok("tasks", "cancel", site.task(second, "queued").id)
    assert site.task(second, "cancelled").started_at is None
    eventually((tmp_path / "pid").exists)
    cli.ok("tasks", "cancel", first.id)
    site.task(first.job_id, "cancelled")
    assert is_gone(tmp_path / "pid")
    site.task(site.run("true"), "succeeded")
    assert not (tmp_path / "ran").exists()


@needs_temporal
def test_runs_of_one_job_never_overlap(site, gateway, cli, tmp_path):
    site.worker().ready()
    line = f"mkdir {tmp_path}/busy && sleep 0.2 && rmdir {tmp_path}/busy"
    cli.ok("cron", "add", "--every", "50ms", "--overlap", "queue", "--queue", site.queue, "--command", line)
    gateway.start()
    eventually(lambda: sum(not task.is_active for task in site.tasks()) >= 5)
    assert {task.status for task in site.tasks() if not task.is_active} == {"succeeded"}


@needs_temporal
def test_a_new_gateway_takes_up_a_run_and_its_log(site, gateway, tmp_path):
    worker = site.worker()
    gateway.start()
    job = site.run(f"echo one; {waits_for(tmp_path / 'go')}; echo two")
    task = site.task(job, "running")
    eventually(lambda: site.log(task))
    gateway.kill()
    (tmp_path / "go").touch()
    eventually(lambda: "succeeded" in worker.log)
    gateway.start()
    assert site.log(site.task(job, "succeeded")) == "one\ntwo\n"
    assert worker.log.count("succeeded") == len(site.tasks()) == 1


@needs_temporal
def test_a_retry_on_a_worker_keeps_what_the_gate_said(site, gateway, tmp_path):
    site.worker()
    gateway.start()
    gate = f"[ -e {tmp_path}/seen ] && exit 1; touch {tmp_path}/seen; echo order 7"
    work = f"[ -e {tmp_path}/tried ] || {{ touch {tmp_path}/tried; exit 3; }}; cat"
    assert site.task(site.run(work, "--retries", 1, "--when", gate), "succeeded").summary == "order 7"


@needs_temporal
def test_a_killed_worker_loses_its_tasks_and_only_retries_repeat_them(site, gateway, tmp_path):
    worker = site.worker()
    gateway.start()
    once = site.run(leaves_a_child(tmp_path / "a"))
    again = site.run(f"[ -e {tmp_path}/b ] || {{ {leaves_a_child(tmp_path / 'b')}; }}", "--retries", 1)
    eventually(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
    worker.kill()
    eventually(lambda: is_gone(tmp_path / "a") and is_gone(tmp_path / "b"))
    assert site.task(once, "lost").worker == worker.name
    eventually(lambda: "No worker is polling" in site.why_waiting())
    second = site.worker()
    assert site.task(again, "succeeded").worker == second.name
    assert [task.status for task in site.tasks(once) + site.tasks(again)] == ["lost", "lost", "succeeded"]


@needs_temporal
def test_a_run_that_a_frozen_worker_never_began_goes_to_another(site, gateway, tmp_path):
    frozen = site.worker("--seats", 1)
    gateway.start()
    site.task(site.run("true"), "succeeded")
    frozen.process.send_signal(signal.SIGSTOP)  # its poll stays open, so Temporal delivers to it
    job = site.run(f"echo >> {tmp_path}/ran")
    other = site.worker()
    assert site.task(job, "succeeded").worker == other.name
    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.stop() == 0 and "Traceback" not in frozen.log
    assert (tmp_path / "ran").read_text() == "\n"


@needs_temporal
def test_a_stopping_worker_lets_runs_end_until_its_time_is_up(site, gateway, tmp_path):
    worker = site.worker(gateway={"drainSeconds": 3})
    gateway.start()
    jobs = site.run(waits_for(tmp_path / "go")), site.run("sleep 300")
    for job in jobs:
        site.task(job, "running")
    worker.process.terminate()
    eventually(lambda: "Worker stopping" in worker.log)
    (tmp_path / "go").touch()
    site.task(jobs[0], "succeeded")
    assert "worker was stopped" in site.task(jobs[1], "lost").error
    assert worker.process.wait(60) == 0


@needs_temporal
def test_a_run_that_temporal_has_forgotten_is_lost_and_not_sent_again(offline, gateway, tmp_path):
    with TemporalServer() as forgetful:
        offline.use(forgetful.start().config)
        offline.worker()
        gateway.start()
        job = offline.run(f"echo >> {tmp_path}/ran; {leaves_a_child(tmp_path / 'pid')}")
        offline.task(job, "running")
        eventually((tmp_path / "pid").exists)
        forgetful.kill()
        eventually(lambda: "cannot be used" in offline.why_waiting())
        later = offline.run("true")
        forgetful.start()
        assert "no longer has a record" in offline.task(job, "lost").error
        offline.task(later, "succeeded")
        eventually(lambda: is_gone(tmp_path / "pid"))
        assert (tmp_path / "ran").read_text() == "\n"


@needs_temporal
def test_three_workers_and_300_jobs_with_a_worker_and_the_gateway_killed(site, gateway, tmp_path):
    marks = tmp_path / "marks"
    marks.touch()
    workers = [site.worker("--seats", 4) for _ in range(3)]
    for _ in range(300):
        site.run(f"echo begun $OPENCLAW_TASK_ID >> {marks}; sleep 0.3; echo ended $OPENCLAW_TASK_ID >> {marks}")
    for worker in workers:
        worker.ready()
    gateway.start()
    for count, victim in ((80, workers[0]), (160, gateway)):
        eventually(lambda count=count: marks.read_text().count("ended") >= count)
        victim.kill()
    gateway.start()
    eventually(lambda: not site.read(tasks.has_remote), timeout=120)

    seen, ended = Counter(marks.read_text().splitlines()), site.tasks()
    assert len(ended) == 300 and set(seen.values()) == {1}
    lost = [task for task in ended if task.status != "succeeded"]
    assert len(lost) <= 8 and {(task.status, task.worker or workers[0].name) for task in lost} <= {
        ("lost", workers[0].name)
    }
    assert all(f"ended {task.id}" in seen for task in ended if task.status == "succeeded")
    assert all(task.worker for task in ended if f"begun {task.id}" in seen)
    assert {task.worker for task in ended} >= {worker.name for worker in workers}


def test_a_run_that_is_too_large_to_send_fails_with_the_limit(offline, paths):
    settings, spec = Settings(paths, {}), make_spec(shell("cat"), data="x" * 2_000_000, queue="q")
    with offline.store.write() as tx:
        enqueue(tx, settings, spec, "direct", 1)
        remote.hand_over(tx, settings, spec.id, 2)
        assert remote.spec_to_offer(tx, settings, spec.id, 3) is None
        assert "1,536 KiB" in tasks.get(tx, spec.id).error
