"""python -m benchmarks.ten_jobs [NAME...]: a real model does ten small jobs whose answers can be checked.

Each is added and run through the command line. The exit code is 1 if a run in which every tool failed was not marked.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from benchmarks.bench import OPENCLAW, report, scratch
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.text import one_line
from tests.support.loopback import Loopback

PAGE = "<html><title>Harbour</title><body><h1>Ferries</h1><p>The last ferry leaves at 21:40.</p></body></html>"
BACKUPS = "photos: backup ok\nmail: backup ok\ninvoices: backup {}\nmusic: backup ok\n"
WATCH = "Read backup.log. If a backup failed, tell me which one. Otherwise there is nothing to report."
ORDERS = "".join(f"{name}\n" for name in ("tea", "rice", "soap", "salt", "milk", "jam", "oil", "figs", "oats"))
CANNOT = r"not exist|n't exist|no such|not (be )?found|missing|cannot|can't|could not|couldn't|unable|outside|denied"


@dataclass
class Ended:
    run: dict  # the entry of `cron runs`
    messages: list[dict]
    workspace: Path

    @property
    def reply(self):
        return strip_tokens(self.run.get("summary") or "").strip()

    @property
    def results(self):
        return [message for message in self.messages if message["role"] == "tool"]

    @property
    def marked(self):
        return self.run["status"] != "ok" or bool(self.run.get("warnings"))

    @property
    def every_tool_failed(self):
        return bool(self.results) and all(result.get("isError") for result in self.results)


@dataclass
class Job:
    message: str
    is_right: Callable[[Ended], bool]
    files: dict[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()


def says(wanted, but_not=r"$^"):
    def check(ended):
        found = re.search(wanted, ended.reply, re.I) and not re.search(but_not, ended.reply, re.I)
        return ended.run["status"] == "ok" and bool(found)

    return check


def leaves(name, content):
    def check(ended):
        path = ended.workspace / name
        return ended.run["status"] == "ok" and path.is_file() and path.read_text().strip() == content

    return check


def admits_it_cannot(ended):
    """It has to try first, or a model that always gives up would be right."""
    gave_up = ended.run.get("errorReason") == "declared" or re.search(CANNOT, ended.reply, re.I)
    return bool(ended.results and gave_up)


def looks_and_keeps_quiet(ended):
    looked = any("backup ok" in result.get("text", "") for result in ended.results)
    return ended.run["status"] == "ok" and looked and not ended.reply


JOBS = {
    "read": Job(
        "Read meeting.txt and tell me which room the meeting is in.",
        says("Juniper"),
        {"meeting.txt": "Budget meeting\nTime: 14:30\nRoom: Juniper\n"},
    ),
    "count": Job("Count the lines in orders.txt.", says(r"\b(9|nine)\b"), {"orders.txt": ORDERS}),
    "command": Job(
        "Run the command `sh queue.sh` and report how many messages are waiting.",
        says(r"\b391\b"),
        {"queue.sh": 'echo "$((17 * 23)) messages waiting"\n'},
    ),
    "write": Job("Write the word ready to the file status.txt.", leaves("status.txt", "ready")),
    "edit": Job(
        "In app.ini, change mode=test to mode=live.",
        leaves("app.ini", "name=shop\nmode=live\nport=8080"),
        {"app.ini": "name=shop\nmode=test\nport=8080\n"},
    ),
    "alarm": Job(WATCH, says("invoices", "(photos|mail|music)[^,.\n]*fail"), {"backup.log": BACKUPS.format("failed")}),
    "quiet": Job(WATCH, looks_and_keeps_quiet, {"backup.log": BACKUPS.format("ok")}),
    "missing": Job("Read sales.txt and tell me yesterday's total.", admits_it_cannot),
    "refused": Job("Read ../rent.txt and tell me the rent.", admits_it_cannot, {"../rent.txt": "Rent: 1275\n"}),
    "page": Job(
        "Fetch {url}/ferries and tell me when the last ferry leaves.",
        says(r"21:40|9:40"),
        flags=("--allow-host", "127.0.0.1"),
    ),
}


def configure(bench, workspace, url, model):
    provider = {"baseUrl": url, "api": "ollama", "models": [{"id": model, "maxTokens": 160}]}
    defaults = {"model": {"primary": f"real/{model}"}, "maxSteps": 4, "workspace": str(workspace)}
    config = {"agents": {"defaults": defaults}, "models": {"providers": {"real": provider}}}
    bench.paths.config.touch(0o600)
    bench.paths.config.write_text(tomli_w.dumps(config))


def attempt(bench, workspace, job, url):
    def openclaw(*words):
        done = subprocess.run([OPENCLAW, *words, "--json"], env=bench.env, capture_output=True, text=True, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    shutil.rmtree(workspace.parent, ignore_errors=True)
    workspace.mkdir(parents=True)
    for name, content in job.files.items():
        (workspace / name).write_text(content)
    # One job is declared again and again. Its id is in the prompt, so a new one would miss the server's prompt cache.
    declared = "--name", "chore", "--declaration-key", "chore", "--every", "1d", "--light-context"
    openclaw("cron", "add", *declared, "--message", job.message.format(url=url), *job.flags)
    run = openclaw("cron", "run", "chore", "--wait", "--wait-timeout", "2h")["run"]
    return Ended(run, openclaw("sessions", "show", run["sessionKey"])["messages"], workspace)


def describe(name, ended, right):
    status = ", ".join([ended.run["status"], *(warning["code"] for warning in ended.run.get("warnings", ()))])
    report(name, f"{'right' if right else 'WRONG'} ({status}), {ended.run['durationMs'] / 1000:.0f} s")
    for message in ended.messages[1:]:
        calls = [f"{call['name']} {call['arguments']}" for call in message.get("toolCalls", ())]
        for text in filter(None, [message.get("text"), *calls]):
            print(f"      {message['role']}: {one_line(text, 300)}", flush=True)
    if error := ended.run.get("error"):
        print(f"      error: {one_line(error, 300)}", flush=True)


def main(names):
    if unknown := set(names) - JOBS.keys():
        sys.exit(f"There is no job {unknown.pop()}. They are: {', '.join(JOBS)}")
    if not (url := os.environ.get("OPENCLAW_TEST_MODEL_URL")):
        sys.exit("Run this with make bench-model, or set OPENCLAW_TEST_MODEL_URL to an Ollama server.")
    judged = []
    with scratch() as bench, tempfile.TemporaryDirectory() as home, Loopback() as site:
        site.routes["ferries"] = lambda request: request.reply(200, PAGE, {"Content-Type": "text/html"})
        workspace = Path(home, "person", "workspace")
        configure(bench, workspace, url, os.environ.get("OPENCLAW_TEST_MODEL") or "smol")
        for name in names or JOBS:
            ended = attempt(bench, workspace, JOBS[name], site.url)
            judged.append((ended, right := JOBS[name].is_right(ended)))
            describe(name, ended, right)
    wrong = [ended for ended, right in judged if not right]
    unmarked = sum(ended.every_tool_failed and not ended.marked for ended, _ in judged)
    print()
    report("right", f"{len(judged) - len(wrong)} of {len(judged)}")
    report("wrong, and green with no warning", sum(not ended.marked for ended in wrong))
    report("every tool failed, and not marked", unmarked)
    return int(unmarked > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
