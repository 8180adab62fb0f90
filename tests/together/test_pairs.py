"""Triggers, payloads, stages, subagents and deliveries, two at a time, in a real gateway.

Each job leaves words of its own in files, replies and logs, so that one gateway can run several and mix none up.
"""

import functools
import json
import re
import time

import pytest
import tomli_w

from tests.host.repos import git, make_repo, needs_sandbox
from tests.support.gateway import eventually
from tests.support.turns import use_model
from tests.together.cases import CHOICES, covering

SEED = 1
SUBAGENTS = {"none": "", "one": "a", "two": "ab", "failing": "x"}
all_cases = functools.cache(lambda: covering(SEED))


class Job:
    def __init__(self, case, number, root, cli, server):
        self.server = server
        self.case, self.cli, self.name, self.chat = case, cli, f"job{number:02}", str(100 + number)
        self.folder = root / self.name
        (self.folder / "logs").mkdir(parents=True)
        self.project = None if case.place == "home" else make_repo(self.folder / "project")
        self.workspace = root / "state/workspace"
        self.event = f"event-{self.name}"

    def add(self):
        flags = [*self._trigger(), *self._payload(), *self._stages(), *self._delivery()]
        self.id = self.cli.ok("cron", "add", "--name", self.name, *flags).json["id"]

    def _trigger(self):
        match self.case.trigger:
            case "slot":
                return ["--at", "1s", "--keep-after-run"]
            case "manual":
                return ["--manual"]
            case "after":
                leader = f"before-{self.chat}", "--manual", "--no-deliver"
                self.cli.ok("cron", "add", *leader, "--command", f"echo {self.event}")
                return ["--after", f"before-{self.chat}"]
            case "watch":
                (self.folder / "watched").mkdir()
                return ["--watch", self.folder / "watched"]
            case "stream":
                return ["--stream-command", json.dumps(["sh", "-c", f"echo {self.event}; exec sleep 600"])]
            case "on-exit":
                return ["--on-exit", f"echo {self.event}", "--keep-after-run"]

    def _payload(self):
        match self.case.payload:
            case "remind":
                return ["--remind", f"done-{self.name}"]
            case "message":
                return ["--message", f"Work on {self.name}."]
            case "flow":
                steps = [
                    {"id": "pass", "command": f"{self._log('step')}; touch {self.name}-step.txt; cat"},
                    {"id": "work", "needs": ["pass"], "message": f"Work on {self.name}."},
                ]
                (self.folder / "flow.toml").write_text(tomli_w.dumps({"steps": steps}))
                return ["--flow", self.folder / "flow.toml"]
            case "command":
                tried = self.folder / "tried"
                fail = {"ok": "", "retried": f"mkdir {tried} 2>/dev/null && exit 3; ", "failed": "exit 3; "}
                return ["--command", f"{fail[self.case.ending]}echo made > {self.name}.txt; echo done-{self.name}; cat"]

    def _log(self, stage):
        return f"echo {stage} >> {self.folder}/logs/stages"

    def _stages(self):
        case, project = self.case, ["--project", self.project]
        places = {
            "home": [],
            "local": [*project, "--local"],
            "worktree": [*project, "--worktree"],
            "lasting": [*project, "--worktree", "--session", f"session:{self.name}"],
        }
        stages = {
            "when": f"{self._log('when')}; echo gate-{self.name}",
            "until": "false" if case.place == "lasting" else f"{self._log('until')}; false",  # there it is confined
            "setup": f"{self._log('setup')}; touch prepared",
            "verify": f"test -e {self.name}.txt && touch {self.name}.checked",
            "branch": "work",
        }
        chosen = [each for stage, value in stages.items() if getattr(case, stage) for each in (f"--{stage}", value)]
        chosen += ["--allow-write", self.folder / "logs"] if case.setup and case.payload != "remind" else []
        return [*places[case.place], *chosen, *(["--retries", 1] if case.ending == "retried" else [])]

    def _delivery(self):
        return {
            "inbox": [],
            "chat": ["--to", f"telegram:{self.chat}"],
            "webhook": ["--webhook", f"{self.server.url}/hook/{self.name}"],
            "none": ["--no-deliver"],
        }[self.case.delivery]

    def set_off(self):
        match self.case.trigger:
            case "manual":
                self.cli.ok("cron", "run", self.name, *(["--input", self.event] if self.inputs else []))
            case "after":
                self.cli.ok("cron", "run", f"before-{self.chat}")
            case "watch":
                (self.folder / "watched" / self.event).touch()

    @property
    def inputs(self):
        """The words that its payload should be given."""
        if self.case.payload == "remind":
            return []
        return [self.event] * (self.case.trigger != "slot") + [f"gate-{self.name}"] * self.case.when

    @property
    def made(self):
        """The files that its payload and subagents should leave."""
        works = self.case.payload != "remind" and self.case.ending != "failed"
        endings = [""] * works + list(SUBAGENTS[self.case.subagents].strip("x"))
        if self.case.payload == "flow" and self.project:
            endings.append("-step")
        return {f"{self.name}{each}.txt" for each in endings}

    @property
    def found(self):
        """The words that its subagents should report."""
        return [f"found-{self.name}{each}" for each in SUBAGENTS[self.case.subagents].strip("x")]

    @property
    def waits_for_subagents(self):
        """Such a turn replies once, for itself and for them."""
        return self.case.verify or self.case.branch

    def words_in(self, *texts):
        return re.findall(rf"\b(?:done|event|gate|found)-{self.name}\w?", "\n".join(texts))


class Model:
    """Writes a file, hands work to subagents, and repeats the words that it was given."""

    def __init__(self, jobs):
        self._jobs, self._refused = {job.name: job for job in jobs}, set()

    def __call__(self, request):
        messages = request.json["messages"]
        start = max(index for index, each in enumerate(messages) if each["role"] == "user")
        asked, calls_made = messages[start]["content"], sum(each["role"] == "tool" for each in messages[start:])
        job = self._jobs[re.search(r"job\d\d", asked)[0]]
        calls, reply = self._plan(job, asked, before=messages[start - 1]["content"])
        if calls_made < len(calls):
            request.call_tool(calls[calls_made][0], **calls[calls_made][1])
        else:
            request.say(reply)

    def _plan(self, job, asked, before):
        if helper := re.match(r"Help as (\w+)", asked):
            if helper[1].endswith("x"):
                return [], "FAILED: there is nothing to find."
            return [("write", {"path": f"{helper[1]}.txt", "content": "made\n"})], f"found-{helper[1]}"
        if not asked.startswith("Work on"):
            if before.startswith("FAILED"):  # and so did the check
                return [], before
            return [], " ".join(["Report:", *job.words_in(before * job.waits_for_subagents, asked)])
        if job.case.ending == "failed" or (job.case.ending == "retried" and job not in self._refused):
            self._refused.add(job)
            return [], "FAILED: not today."
        names = [job.name + each for each in SUBAGENTS[job.case.subagents]]
        spawns = [("sessions_spawn", {"task": f"Help as {name}.", "label": name}) for name in names]
        write = "write", {"path": f"{job.name}.txt", "content": "made\n"}
        return [write, *spawns], " ".join([f"done-{job.name}", *job.words_in(asked)])


def listed(cli, *command, key):
    return cli.ok(*command, "--json").json[key]


def wait_until_settled(cli, jobs):
    def settled():
        time.sleep(0.2)
        tasks = listed(cli, "tasks", "list", key="tasks")
        if {job.name for job in jobs} - {each["label"] for each in tasks}:
            return False
        active = [each for each in tasks if each["status"] in ("queued", "running")]
        return not active and not listed(cli, "deliveries", "list", "--status", "pending", key="deliveries")

    eventually(settled)


def check_history(job):
    runs = job.cli.ok("cron", "runs", job.name).json["entries"][::-1]
    statuses = {"ok": ["ok"], "retried": ["error", "ok"], "failed": ["error"]}[job.case.ending]
    assert [each["status"] for each in runs] == statuses, runs
    state = job.cli.ok("cron", "get", job.name).json["state"]
    assert state.get("consecutiveErrors", 0) == (job.case.ending == "failed")
    if job.case.ending != "failed":
        own = [f"done-{job.name}", *job.inputs, *job.found * job.waits_for_subagents]
        assert sorted(job.words_in(runs[-1]["summary"])) == sorted(own)


def check_subagents(job):
    tasks = listed(job.cli, "tasks", "list", "--runtime", "subagent", key="tasks")
    ended = {each["label"][-1]: each["status"] for each in tasks if each["label"].startswith(job.name)}
    assert ended == {each: "failed" if each == "x" else "succeeded" for each in SUBAGENTS[job.case.subagents]}


def check_stages(job):
    case, log = job.case, job.folder / "logs/stages"
    attempts = 1 + (case.ending == "retried")
    expected = {
        "until": attempts * (case.until and case.place != "lasting"),
        "when": case.when,  # a retry keeps what the gate gave
        "setup": case.setup * (attempts if case.place == "worktree" and case.payload != "flow" else 1),
        "step": case.payload == "flow",  # a retry repeats no finished step
    }
    ran = log.read_text().split() if log.exists() else []
    assert {stage: ran.count(stage) for stage in expected} == expected
    if not (case.until and case.place == "lasting"):  # that gate is asked in the worktree, so set-up comes first
        assert list(dict.fromkeys(ran)) == [stage for stage, count in expected.items() if count]


def check_files(job):
    case, folder = job.case, job.project or job.workspace
    if case.in_worktree:
        assert git(job.project, "status", "--porcelain") == ""
        worktrees = listed(job.cli, "worktrees", "list", key="worktrees")
        changed = [each for each in worktrees if each["project"] == str(job.project) and each.get("changes")]
        assert len(changed) == bool(job.made)
        if case.branch:
            made = git(job.project, "for-each-ref", "refs/heads/work")
            assert set(git(job.project, "diff", "--name-only", "main", "work").split() if made else ()) == job.made
        if not changed:
            return
        folder = job.workspace.with_name("worktrees") / changed[0]["name"]
    assert {each.name for each in folder.glob(f"{job.name}*.txt")} == job.made
    assert (folder / f"{job.name}.checked").exists() == (case.verify and case.ending != "failed")
    if case.in_worktree:
        job.cli.ok("worktrees", "apply", folder.name)
        assert set(git(job.project, "ls-files", "--others").split()) == job.made  # nothing of set-up's or the check's


def check_delivery(job):
    server = job.server
    items = listed(job.cli, "inbox", "list", key="items")
    posted = [each.json for each in server.requests("hook") if each.path.endswith(job.name)]
    got = {
        "chat": [each.json["text"] for each in server.requests("telegram") if each.json["chat_id"] == job.chat],
        "webhook": [each.get("summary", "") + each.get("text", "") + each.get("error", "") for each in posted],
        "inbox": [each["text"] for each in items if each["kind"] == "result"],
    }
    case = job.case
    words = [] if case.ending == "failed" else [f"done-{job.name}", *job.inputs, *job.found]
    for place, texts in got.items():
        if place == case.delivery:
            assert sorted(job.words_in(*texts)) == sorted(words), texts
        elif not (place == "inbox" and case.in_worktree):  # changes wait there for review, whoever gets the result
            assert job.words_in(*texts) == [], place
    told = [each for each in items if each["kind"] == "alert" and each.get("jobId") == job.id]
    if case.ending == "failed":
        assert told or got["chat"] or got["webhook"]
    elif case.subagents != "failing":
        assert told == []
    elif case.delivery != "none":
        assert any(f"{job.name}x failed" in text for text in got[case.delivery]), got


@needs_sandbox
@pytest.mark.parametrize("trigger", CHOICES["trigger"])
def test_every_two_features_work_together(cli, paths, server, gateway, tmp_path, trigger):
    cases = [(case, number) for number, case in enumerate(all_cases()) if case.trigger == trigger]
    jobs = [Job(case, number, tmp_path, cli, server) for case, number in cases]
    server.routes["model"] = Model(jobs)
    server.routes["telegram"] = lambda request: request.reply(body={"ok": True, "result": {"message_id": 1}})
    use_model(paths, server, {"channels": {"telegram": {"botToken": "1:token", "apiRoot": f"{server.url}/telegram"}}})
    for job in jobs:
        job.add()
    gateway.start()
    for job in jobs:
        job.set_off()
    wait_until_settled(cli, jobs)
    assert gateway.stop() == 0

    known = {each["name"] for each in listed(cli, "worktrees", "list", key="worktrees")}
    assert {each.name for each in paths.worktrees.glob("[!.]*")} <= known
    failures = []
    for job in jobs:
        for check in (
            check_history,
            check_subagents,
            check_stages,
            check_delivery,
            check_files,
        ):
            try:
                check(job)
            except AssertionError as error:
                error.add_note(f"In {job.name}: {job.case}")
                failures.append(error)
    if failures:
        raise ExceptionGroup("Features that do not work together", failures)


@pytest.mark.parametrize(
    ("payload", "stage"),
    [("flow", "verify"), ("flow", "branch"), ("remind", "setup"), ("remind", "verify"), ("remind", "branch")],
)
def test_a_stage_that_cannot_work_with_a_payload_is_refused_by_name(cli, tmp_path, payload, stage):
    (flow := tmp_path / "flow.toml").write_text('[[steps]]\nid = "one"\ncommand = "true"\n')
    project = make_repo(tmp_path / "project")
    refused = cli("cron", "add", "--manual", f"--{payload}", flow, "--project", project, f"--{stage}", "true")
    named = f"--{stage}" if payload == "flow" else "--project"
    assert (refused.code, f"{named} is for" in refused.err) == (1, True)
