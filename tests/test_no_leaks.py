"""Made-up secrets are planted in every place that can hold one, and looked for in everything that leaves."""

import asyncio
import contextlib
import random
import string
from pathlib import Path

import msgspec
import pytest

from openclaw_cli.config.environment import read_environment
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import masking
from openclaw_cli.core.exact_text import from_bytes, passed_on, passed_to_a_reader, to_bytes
from openclaw_cli.core.jobs import Command, Reminder
from openclaw_cli.core.runs import RunSpec, Stages
from openclaw_cli.features.health.metrics import exposition
from openclaw_cli.host.clock import now_ms
from openclaw_cli.mcp_server import tools
from openclaw_cli.runner.exact_output import ExactOutput
from openclaw_cli.runner.temporal.worker_run import WorkerRun
from openclaw_cli.store.database import Store
from tests.host.repos import git, make_repo, needs_sandbox
from tests.support.models import calls, says
from tests.support.receivers import Telegram
from tests.support.turns import use_model
from tests.support.uploads import takes_files

PLACES = "provider header server file shell database line variable argument gate hook name dotenv nested remote"
# What the owner wrote is stored as written, or the job could not run.
AS_WRITTEN = {
    "jobs.definition",
    "jobs.name",
    "tasks.spec",
    "sessions.last_prompt",
    "deliveries.target",
    "deliveries.destination",
}


class Planted:
    """A state folder and a project full of secrets. `left` has all that was printed or answered."""

    def __init__(self, paths, server, cli, owner, folder, monkeypatch):
        dice = random.Random(7)
        letters = string.ascii_letters + string.digits
        self.secrets = {place: "".join(dice.choices(letters, k=23)) + "7" for place in PLACES.split()}
        self.paths, self.server, self.owner, self._cli, self.left = paths, server, owner, cli, {}
        self._monkeypatch = monkeypatch
        self.chat = takes_files(Telegram(server))
        tables = {
            "channels": {"defaultTarget": self.chat.target, "telegram": self.chat.config},
            "models": {
                "providers": {
                    "model": server.provider(apiKey=self["provider"], headers={"X-Auth-Token": self["header"]})
                }
            },
            "mcp": {"servers": {"db": {"command": "db", "args": ["--password", self["server"]]}}},
        }
        use_model(paths, server, tables, rights={"sandbox": "none"})
        paths.variables.write_text(
            f"export GITHUB_TOKEN='{self['file']}'\nDATABASE_URL=postgres://shop:{self['database']}@db/shop\n"
        )
        monkeypatch.setenv("DEPLOY_PASSWORD", self["shell"])
        self.project = make_repo(folder / "project")
        git(self.project, "config", "user.name", "Test")
        git(self.project, "config", "user.email", "test@example.invalid")
        git(self.project, "remote", "add", "origin", f"https://test:{self['remote']}@git.invalid/shop.git")
        (self.project / ".env").write_text(f'DB_PASSWORD="{self["dotenv"]}"\r\nPORT=8080\r\n')
        (self.project / "lib/.env.local").write_text(f"STRIPE_KEY={self['nested']}\n")
        self.everything = folder / "everything.txt"
        self.everything.write_text(self.text)

    def __getitem__(self, place):
        return self.secrets[place]

    @property
    def text(self):
        return " ".join(self.secrets.values())

    def cli(self, *argv, **options):
        """Run a command that knows only what a new process would."""
        masking.forget()
        result = self._cli(*argv, **options)
        self.left[" ".join(argv[:2]) + f" #{len(self.left)}"] = result.out + result.err
        return result

    def start_afresh(self):
        """Know only what a new server's process would."""
        masking.forget()
        for name, value in read_environment(self.paths).items():
            self._monkeypatch.setenv(name, value)

    def add(self, name, *options):
        added = self.cli("cron", "add", "--name", name, "--every", "1d", *map(str, options))
        assert added.code == 0, added.err

    def run(self, name, *options):
        self.add(name, *options)
        self.cli("cron", "run", name, "--wait")
        return self.cli("cron", "runs", name, "--json").json["entries"][0]

    def add_keeper(self):
        """A job that holds the secrets which only a job can hold. Listing it makes them known."""
        line = f"PGPASSWORD={self['line']} true --token {self['argument']}; cat {self.everything} >&2; false"
        self.add(
            f"PGPASSWORD={self['name']} dump", "--project", self.project, "--command", line,
            "--command-env", f"API_TOKEN={self['variable']}", "--webhook", f"{self.server.url}/hook/{self['hook']}",
            "--when", f"true -H 'Authorization: Bearer {self['gate']}'",
        )  # fmt: skip
        return self.cli("cron", "list", "--json").json["jobs"][0]["id"]

    def outside(self):
        """The secrets that are known without any job."""
        return " ".join(self[place] for place in ("provider", "header", "server", "file", "shell", "database"))

    def leaks(self):
        """Where a secret, or ten characters of one, can be found."""
        found = dict(self.left)
        for request in self.server.seen:
            found[request.route] = found.get(request.route, "") + request.raw.decode(errors="replace")
        found["attached"] = str(self.chat.files)
        found["log"] = self.paths.log.read_text() if self.paths.log.exists() else ""
        found["commits"] = git(self.project, "log", "--all", "--patch")
        found |= self._stored()
        pieces = [secret[at : at + 10] for secret in self.secrets.values() for at in (0, 7, 14)]
        return sorted(place for place, text in found.items() if any(piece in text for piece in pieces))

    def _stored(self):
        with contextlib.closing(Store(self.paths)) as store, store.read() as tx:
            found = {}
            for (table,) in tx.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                rows = tx.execute(f"SELECT * FROM {table}")
                names = [f"{table}.{column[0]}" for column in rows.description]
                found |= {
                    name: str(values) for name, values in zip(names, zip(*rows.fetchall(), strict=True), strict=False)
                }
        # So is a job's name, wherever the store refers to the job by it. Messages have it masked.
        for name in found.keys() & {"incident_members.name", "incidents.state"}:
            found[name] = found[name].replace(self["name"], "")
        return {name: text for name, text in found.items() if name not in AS_WRITTEN}


def a_command_fails(planted):
    job = planted.add_keeper()
    planted.cli("cron", "run", job, "--wait")
    assert "***" in planted.chat.texts[0]
    task = planted.cli("tasks", "list", "--json").json["tasks"][0]["taskId"]
    views = [("cron", "list"), ("cron", "show", job), ("cron", "why", job), ("cron", "runs", job), ("inbox", "list")]
    for view in (*views, ("tasks", "show", task), ("tasks", "logs", task), ("deliveries", "list"), ("config", "get")):
        for flags, terminal in ((), True), (("--json",), False):
            assert planted.cli(*view, *flags, terminal=terminal).out
    for tool, given in (
        ("cron_why", {"job": job}),
        ("tasks_show", {"task": task}),
        ("inbox_list", {}),
        ("cron_list", {}),
    ):
        planted.start_afresh()
        planted.left[tool] = tools.call(planted.paths, tool, given, now_ms(), allow_commands=False).text


def a_job_is_looked_at(planted):
    job = planted.add_keeper()
    planted.add("told", "--message", planted.outside())
    for view in ("cron", "show", job), ("cron", "export"), ("cron", "export", "--json"), ("metrics",), ("doctor",):
        assert planted.cli(*view, terminal=True).out
    planted.start_afresh()
    planted.left["mcp"] = tools.call(planted.paths, "cron_list", {}, now_ms(), allow_commands=False).text
    planted.start_afresh()
    with contextlib.closing(Store(planted.paths)) as store, store.read() as tx:
        planted.left["/metrics"] = "".join(exposition(tx, Settings.load(planted.paths), now_ms()))


def a_webhook_gets_the_job(planted):
    planted.run(
        "poll", "--command", f"echo hi; : --token {planted['argument']}", "--webhook", f"{planted.server.url}/hook"
    )
    assert planted.server.requests("hook")


def output_is_cut_inside_a_secret(planted):
    planted.run("cut", "--command", 'echo "$GITHUB_TOKEN$(seq 99)$GITHUB_TOKEN"', "--output-max-bytes", 40)
    assert "left out" in planted.chat.texts[0]


def a_reminder_quotes_them(planted):
    assert planted.run("note", "--remind", planted.outside())["summary"] == " ".join(["***"] * 6)


def a_gateway_runs_it(planted):
    planted.cli("cron", "run", planted.add_keeper())
    planted.cli("gateway", "run", "--once")
    assert "dump" in planted.paths.log.read_text()


def a_model_reads_and_attaches_them(planted):
    (planted.project / "dump.bin").write_bytes(b"\0" + planted["dotenv"].encode())
    look = calls("exec", command="git remote -v; cat lib/.env.local")
    planted.server.script(
        "model", look, calls("read", path=".env"), says(f"{planted.outside()}\nMEDIA:.env\nMEDIA:dump.bin")
    )
    planted.run("look", "--message", f"Use {planted.outside()}", "--project", planted.project, "--local")
    assert "git.invalid" in planted.server.requests("model")[-1].raw.decode()
    assert planted.chat.files[0][1].endswith(b"PORT=8080\r\n")


def a_chore_commits(planted):
    chore = ("--project", planted.project, "--worktree", "--setup", f"env > env.txt; : TOKEN={planted['line']}")
    tidy = planted.run(
        f"tidy {planted['file']}", *chore, "--branch", "tidy", "--command", "mv env.txt kept.txt; echo 2 > a.txt"
    )
    assert tidy["status"] == "ok" and "PATH=" in git(planted.project, "show", "tidy:kept.txt")


def a_reply_becomes_a_commit_message(planted):
    planted.server.script("model", calls("write", path="new.txt", content="1"), says(f"Used {planted.outside()}"))
    assert planted.run("write", "--message", "Go", "--project", planted.project, "--branch", "write")["status"] == "ok"


def a_chore_would_commit_one(planted):
    planted.run(
        "copy",
        "--project",
        planted.project,
        "--worktree",
        "--branch",
        "copy",
        "--command",
        "echo $GITHUB_TOKEN > a.txt",
    )


def a_worker_reports(planted):
    line = f"PGPASSWORD={planted['line']}; echo $PGPASSWORD $DEPLOY_PASSWORD {planted['provider']}; false"
    for payload in Command(("sh", "-c", line)), Reminder(planted["provider"]):
        planted.start_afresh()
        run = WorkerRun(Settings.load(planted.paths), "worker")
        outcome = asyncio.run(run.execute(RunSpec("task", "label", "cron", "main", payload), planted.owner))
        assert outcome.summary
        planted.left[f"wire {len(planted.left)}"] = msgspec.json.encode(run.report(outcome)).decode()


def a_source_is_a_file_of_secrets(planted):
    watched = planted.run("watch", "--source", planted.project / ".env", "--on-change")
    assert "PORT=8080" in watched["summary"]


def a_source_prints_them(planted):
    line = f"cmd:cat lib/.env.local; echo {planted['line']} $GITHUB_TOKEN # TOKEN={planted['line']}"
    watched = planted.run("watch", "--project", planted.project, "--local", "--source", line, "--on-change")
    assert "STRIPE_KEY" in watched["summary"]


def a_source_has_one_in_its_address(planted):
    planted.server.script("model", says("Nothing."))
    address = f"{planted.server.url}/none?token={planted['hook']}"
    assert "token=***" in planted.run("page", "--message", "Go", "--source", address)["error"]
    planted.server.seen[:] = [each for each in planted.server.seen if not each.route.startswith("none")]


def a_model_follows_a_command_in_another_process(planted):
    planted.server.script("model", says("Fine."))
    planted.add("dump", "--command", "cat .env", "--command-cwd", planted.project, "--no-deliver")
    assert planted.cli("cron", "add", "judge", "--after", "dump", "--message", "Judge it.").code == 0
    planted.cli("cron", "run", "dump", "--wait")
    planted.cli("gateway", "run", "--once")
    assert "PORT=8080" in planted.server.requests("model")[0].raw.decode()


def a_model_takes_the_next_step_in_another_process(planted):
    planted.server.script("model", says("Fine."))
    (file := planted.project / "flow.toml").write_text(
        'name = "judge"\n[[steps]]\nid = "dump"\ncommand = "cat .env"\n'
        '[[steps]]\nid = "judge"\nneeds = ["dump"]\napproval = true\nmessage = "Judge it."\n'
    )
    planted.cli("tasks", "flow", "run", str(file))
    planted.cli("gateway", "run", "--once")
    (item,) = planted.cli("inbox", "list", "--json").json["items"]
    planted.cli("inbox", "approve", item["id"])
    assert "PORT=8080" in planted.server.requests("model")[0].raw.decode()


def a_command_follows_a_command_in_another_process(planted):
    planted.add("dump", "--command", "cat .env", "--command-cwd", planted.project, "--no-deliver")
    copy = planted.everything.with_name("copy")
    assert planted.cli("cron", "add", "show", "--after", "dump", "--command", f"tee {copy}").code == 0
    planted.cli("cron", "run", "dump", "--wait")
    planted.cli("gateway", "run", "--once")
    assert copy.read_bytes() == (planted.project / ".env").read_bytes()
    assert "PORT=8080" in planted.chat.texts[0]


def a_command_takes_the_next_step_in_another_process(planted):
    (file := planted.everything.with_name("flow.toml")).write_text(
        f'name = "show"\n[[steps]]\nid = "dump"\ncommand = "cat .env"\ncwd = "{planted.project}"\n'
        '[[steps]]\nid = "show"\nneeds = ["dump"]\napproval = true\ncommand = "cat"\ncwd = "/usr"\n'
    )
    planted.cli("tasks", "flow", "run", str(file))
    planted.cli("gateway", "run", "--once")
    (item,) = planted.cli("inbox", "list", "--json").json["items"]
    planted.cli("inbox", "approve", item["id"])
    flow = planted.cli("tasks", "flow", "list", "--json").json["flows"][0]["flowId"]
    assert planted.cli("tasks", "flow", "show", flow, "--json").out.count("PORT=8080") >= 2
    planted.cli("tasks", "flow", "show", flow)


def a_worker_reports_a_gate(planted):
    planted.start_afresh()
    run = WorkerRun(Settings.load(planted.paths), "worker")
    spec = RunSpec("task", "label", "cron", "main", Reminder("Hi"), stages=Stages(when="echo is $DEPLOY_PASSWORD"))
    report = run.report(asyncio.run(run.execute(spec, planted.owner)))
    assert report.last.gate == "is ***\n"
    planted.left["wire"] = msgspec.json.encode(report).decode()


class Unmasked:
    """In the place of a `StreamMask`."""

    def __init__(self, secrets):
        pass

    def feed(self, piece, final=False):
        return piece


def as_it_is(text, *_):
    return text


# Each mask, what it is replaced with, a scene in which nothing else stands behind it, and where the secret then shows.
MASKS = [
    ("host.process.output.StreamMask", Unmasked, output_is_cut_inside_a_secret, "tasks.summary"),
    ("runner.execute.sanitize", as_it_is, a_worker_reports, "wire"),
    ("runner.agent.context.mask", as_it_is, a_model_reads_and_attaches_them, "model"),
    ("runner.stages.secrets.hide", as_it_is, a_model_reads_and_attaches_them, "model"),
    ("runner.attaching.StreamMask", Unmasked, a_model_reads_and_attaches_them, "attached"),
    ("runner.reader.read.hide", as_it_is, a_source_is_a_file_of_secrets, "deliveries"),
    ("core.exact_text.known", list, a_command_follows_a_command_in_another_process, "deliveries"),
    ("runner.execute.sealed_in", lambda _: (), a_command_takes_the_next_step_in_another_process, "tasks flow"),
    ("core.exact_text.known", list, a_command_takes_the_next_step_in_another_process, "tasks flow"),
    ("ledger.run_host.mask", as_it_is, a_chore_commits, "task_logs"),
    ("runner.stages.commit.sanitize", as_it_is, a_reply_becomes_a_commit_message, "commits"),
    ("host.git.branches.known", list, a_chore_would_commit_one, "commits"),
    ("outbox.outbox.mask_values", as_it_is, a_webhook_gets_the_job, "hook"),
    ("outbox.outbox.mask", as_it_is, a_gateway_runs_it, "deliveries"),
    ("outbox.tables.inbox.mask", as_it_is, a_gateway_runs_it, "inbox"),
    ("runtime.log.mask", as_it_is, a_gateway_runs_it, "log"),
    ("cli.support.output.mask", as_it_is, a_job_is_looked_at, "cron show"),
    ("cli.support.output.mask_json", as_it_is, a_job_is_looked_at, "cron list"),
    ("cli.cron.apply.mask", as_it_is, a_job_is_looked_at, "cron export"),
    ("features.health.metrics.mask", as_it_is, a_job_is_looked_at, "/metrics"),
    ("mcp_server.tools.mask", as_it_is, a_job_is_looked_at, "mcp"),
]
SCENES = [a_command_fails, a_reminder_quotes_them, a_source_prints_them, a_source_has_one_in_its_address]
SCENES += [a_model_follows_a_command_in_another_process, a_model_takes_the_next_step_in_another_process]
SCENES += [a_worker_reports_a_gate]
SCENES += dict.fromkeys(scene for _, _, scene, _ in MASKS)


@pytest.fixture
def planted(paths, server, cli, owner, tmp_path, monkeypatch):
    return Planted(paths, server, cli, owner, tmp_path, monkeypatch)


@pytest.mark.parametrize("scene", SCENES)
def test_no_secret_leaves(planted, scene):
    scene(planted)
    assert not planted.leaks(), " | ".join(planted.leaks())


@pytest.mark.parametrize(("name", "stand_in", "scene", "place"), MASKS, ids=[each[0] for each in MASKS])
def test_a_secret_is_found_when_a_mask_is_taken_out(planted, monkeypatch, name, stand_in, scene, place):
    monkeypatch.setattr(f"openclaw_cli.{name}", stand_in)
    scene(planted)
    assert [each for each in planted.leaks() if each.startswith(place)]


@pytest.mark.parametrize("sandbox", ["none", pytest.param("workspace-write", marks=needs_sandbox)])
def test_a_set_up_gets_only_the_secrets_that_were_granted(planted, sandbox):
    setup = ("--setup", "env > given", "--secret", "DEPLOY_PASSWORD", "--sandbox", sandbox)
    run = planted.run("deps", "--message", "Bump.", "--project", planted.project, *setup)
    given = Path(run["worktree"], "given").read_text()
    assert [place for place, secret in planted.secrets.items() if secret in given] == ["shell"] and "HOME=" in given


def test_a_model_that_follows_a_worker_gets_no_secret_that_only_the_worker_knows(planted):
    planted.start_afresh()
    run = WorkerRun(Settings.load(planted.paths), "worker")
    spec = RunSpec("task", "label", "cron", "main", Command(("sh", "-c", "echo is $GITHUB_TOKEN")), followed=True)
    outcome = run.report(asyncio.run(run.execute(spec, planted.owner))).outcome
    masking.forget()
    assert to_bytes(passed_on(outcome)).decode() == f"is {planted['file']}\n"
    assert passed_to_a_reader(outcome) == masking.mask(passed_on(outcome)) == "is ***\n"


@pytest.mark.parametrize("before", [0, *range(256 * 1024 - 24, 256 * 1024 + 1, 4)])
def test_output_that_is_passed_on_gives_back_its_bytes_and_tells_its_secrets(before):
    secrets = {"pass-密码-word", "another-one"}
    masking.hide(secrets)
    data = b"x" * before + "pass-密码-wordanother-one \U0010fe41\U0010ff00".encode() + b"\xff"
    output = ExactOutput(len(data))
    output.add(data)
    text = "".join(output.pieces())
    assert text == from_bytes(data)
    masking.forget()
    assert (to_bytes(text), masking.sealed_in(text)) == (data, secrets)
    assert masking.mask(text)[before:].startswith("****** ")


@pytest.mark.parametrize("when", ["", 'when = "always"'])
def test_a_command_gets_a_secret_whole_though_a_model_needs_the_same_step(planted, when):
    planted.server.script("model", says("Fine."))
    (file := planted.project / "flow.toml").write_text(
        'name = "share"\n[[steps]]\nid = "dump"\ncommand = "cat .env"\n'
        '[[steps]]\nid = "judge"\nneeds = ["dump"]\nmessage = "Judge it."\n'
        f'[[steps]]\nid = "copy"\nneeds = ["dump"]\ncommand = "cat > copy"\n{when}\n'
    )
    assert planted.cli("tasks", "flow", "run", str(file), "--wait").code == 0
    assert (planted.project / "copy").read_bytes().startswith((planted.project / ".env").read_bytes())
    assert "model" not in planted.leaks()


def test_a_job_without_a_name_is_named_after_its_program(cli):
    added = cli.ok("cron", "add", "@daily", "--command", "cd /srv && PW='a b' nice /bin/pg_dump -W hunter2")
    assert added.json["name"] == "pg_dump"


def test_an_export_names_its_variables_and_applying_it_keeps_the_values(planted, tmp_path):
    planted.add_keeper()
    planted.add(
        "plain", "--command-argv", f'["login", "--password", "{planted["line"]}"]', "--ping", f"{planted.server.url}/p"
    )
    whole, exported = (planted.cli("cron", "export", *flags) for flags in (["--show-secrets"], []))
    assert all(planted[place] in whole.out for place in ("line", "variable", "gate", "hook", "argument"))
    assert 'API_TOKEN = "${API_TOKEN}"' in exported.out and "API_TOKEN" in exported.err and "PLAIN_PING" in exported.err
    (file := tmp_path / "jobs.toml").write_text(exported.out)
    applied = planted.cli("cron", "apply", str(file))
    assert applied.code == 0 and "keeps its stored value" in applied.err
    assert planted.cli("cron", "export", "--show-secrets").out == whole.out
    file.write_text(exported.out.replace("login", "logon"))
    assert "would replace a secret" in planted.cli("cron", "apply", str(file)).err


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_an_exported_line_works_where_its_variable_is_set(planted, tmp_path, monkeypatch, quote):
    planted.add("a", "--command", f"echo {quote}TOKEN={planted['line']}{quote} > {tmp_path}/said")
    (file := tmp_path / "jobs.toml").write_text(planted.cli("cron", "export").out)
    monkeypatch.setenv("A_SECRET", "a new * one")
    planted.cli("cron", "apply", str(file))
    planted.cli("cron", "run", "a", "--wait")
    assert (tmp_path / "said").read_text() == "TOKEN=a new * one\n"


def test_a_script_that_hands_back_what_it_was_shown_changes_no_secret(planted):
    job = planted.add_keeper()
    whole = planted.cli("cron", "export", "--show-secrets").out
    shown = planted.cli("cron", "list", "--json").json["jobs"][0]
    line, url = shown["payload"]["argv"][-1], shown["delivery"]["to"]
    assert (
        planted.cli("cron", "edit", job, "--command", line, "--webhook", url, "--command-env", "API_TOKEN=***").code
        == 0
    )
    assert "would replace it" in planted.cli("cron", "edit", job, "--command", f"{line}; true").err
    assert planted.cli("cron", "export", "--show-secrets").out == whole
    assert "was not changed" in planted.cli("config", "set", "models.providers.model.apiKey", "***").err


@pytest.mark.parametrize(
    ("call", "port"),
    [
        (calls("write", path=".env", content='DB_PASSWORD="***"\r\nPORT=9\r\n'), 9),
        (calls("edit", path=".env", oldText='***"\nPORT=8080', newText='***"\nPORT=9'), 9),
        (calls("write", path=".env", content="PASSWORD=***\nPORT=9\n"), 8080),
        (calls("exec", command="cat > .env <<END\nDB_PASSWORD=***\nPORT=9\nEND"), 8080),
    ],
)
def test_a_model_never_writes_a_mask_over_a_secret(planted, call, port):
    planted.server.script("model", calls("read", path=".env"), call, says("Done."))
    planted.run("tidy", "--message", "Go", "--project", planted.project, "--local")
    assert (planted.project / ".env").read_bytes().decode() == f'DB_PASSWORD="{planted["dotenv"]}"\r\nPORT={port}\r\n'
