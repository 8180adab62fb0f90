"""python -m benchmarks.model [tuning | held-out | NAME...]: a real model does small jobs from their sources.

Each is added with no option but its sources and its message, and run through the command line. The exit code is 1 if
under 75% are right, or if a green result is tool markup or an unwanted silence.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomli_w

from benchmarks import model_jobs, model_jobs_held_out
from benchmarks.bench import OPENCLAW, report, scratch
from openclaw_cli.core.text import one_line
from tests.support.loopback import Loopback

AIM = 0.75
SETS = {"tuning": model_jobs.JOBS, "held-out": model_jobs_held_out.JOBS}
MARKUP = r'(?i)tool_?call|function_?call|"arguments"\s*:|<\|\w+\|>|</?think>|<data-'
SERIOUS = ("tool markup", "unwanted silence")


def verdict(job, run):
    """How the run went. A run that failed is `red`, which its owner is told of. All the others were green."""
    answer = (run.get("summary") or "").strip()
    if run["status"] != "ok":
        return "red"
    if re.search(MARKUP, answer):
        return "tool markup"
    if job.is_right(answer):
        return "right"
    if not job.wanted:
        return "needless message"
    return "wrong answer" if answer else "unwanted silence"


def configure(bench, url, model):
    provider = {"baseUrl": url, "api": "ollama", "models": [{"id": model, "maxTokens": 160}]}
    config = {
        "agents": {"defaults": {"model": {"primary": f"real/{model}"}}},
        "models": {"providers": {"real": provider}},
    }
    bench.paths.config.touch(0o600)
    bench.paths.config.write_text(tomli_w.dumps(config))


def provide(name, content, home, site):
    """Put a source in place, and return what --source calls it."""
    if name.startswith("/"):
        kind = {"<h": "text/html", "<?": "application/rss+xml"}.get(content[:2], "application/json")
        site.routes[name[1:]] = lambda request: request.reply(200, content, {"Content-Type": f"{kind}; charset=utf-8"})
        return site.url + name
    file = home / name.removeprefix("cmd:")
    file.write_text(content, encoding="utf-8")
    return f"cmd:cat ~/{file.name}" if name.startswith("cmd:") else str(file)


def attempt(bench, job, home, site):
    def openclaw(*words):
        env = bench.env | {"HOME": str(home)}
        done = subprocess.run([OPENCLAW, *words, "--json"], env=env, capture_output=True, text=True, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    sources = [word for each in job.sources.items() for word in ("--source", provide(*each, home, site))]
    openclaw("cron", "add", "--name", job.name, "--every", "1d", "--message", job.message, *sources)
    return openclaw("cron", "run", job.name, "--wait", "--wait-timeout", "2h")["run"]


def chosen(names):
    known = SETS | {job.name: [job] for jobs in SETS.values() for job in jobs}
    if unknown := set(names) - known.keys():
        sys.exit(f"There is no job {unknown.pop()}. Choose from: {', '.join(known)}")
    return [job for name in names or ["tuning"] for job in known[name]]


def main(names):
    jobs = chosen(names)
    if not (url := os.environ.get("OPENCLAW_TEST_MODEL_URL")):
        sys.exit("Run this with make bench-model, or set OPENCLAW_TEST_MODEL_URL to an Ollama server.")
    verdicts, calls, tokens = Counter(), 0, 0
    with scratch() as bench, tempfile.TemporaryDirectory() as home, Loopback() as site:
        configure(bench, url, os.environ.get("OPENCLAW_TEST_MODEL") or "smol")
        for job in jobs:
            run = attempt(bench, job, Path(home), site)
            verdicts[found := verdict(job, run)] += 1
            calls += len(run.get("attempts", ()))
            tokens += run.get("usage", {}).get("input_tokens", 0)
            report(f"{job.name} ({', '.join(job.group)})", f"{found}, {run['durationMs'] / 1000:.0f} s")
            print(f"      {one_line(run.get('error') or run.get('summary') or '(quiet)', 300)}", flush=True)
    print()
    for name in ("right", "wrong answer", "needless message", "red", *SERIOUS):
        report(name, f"{verdicts[name]} of {len(jobs)}")
    report("model calls; input tokens", f"{calls}; {tokens:,}")
    return int(verdicts["right"] < AIM * len(jobs) or any(verdicts[name] for name in SERIOUS))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
