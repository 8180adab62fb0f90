"""Import real users' files and real OpenClaw stores, twice each, and check the results.

Usage: check_samples.py FOLDER

FOLDER has data/stores/VERSION/{openclaw.sql,cron-list.json,openclaw.json}, data/files/{jobs,codex,crontab,config,
heartbeat} and data/moving-in. These are other people's files, so they are not in this repository.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from openclaw_cli.config.files import read_text
from openclaw_cli.features.heartbeat.checklist import parse_checklist

BUILT_IN = ("heartbeat:", "memory-core:", "skill-collection-review:")


class Product:
    """The command line on a state folder of its own."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._environment = os.environ | {"OPENCLAW_STATE_DIR": str(scratch / "state"), "TZ": "UTC"}

    def run(self, *argv: object) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "openclaw_cli", *map(str, argv)]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True, check=False)

    def json(self, *argv: object) -> dict:
        return json.loads(self.run(*argv, "--json").stdout)

    def imports(self, source: Path, count: int, rejected: int = 0) -> dict:
        """The first import's report, once a second one has been seen to change nothing."""
        done = self.run("cron", "import", source, "--json")
        first, listed = json.loads(done.stdout), self.json("cron", "list", "--all")["jobs"]
        assert (len(first["imported"]), len(first["rejected"])) == (count, rejected), first["rejected"] or first
        assert done.returncode == bool(rejected)
        assert all(each["name"] and each["reason"] for each in first["rejected"])
        assert len(listed) == count and all(job["status"] in ("idle", "disabled") for job in listed)
        second = self.json("cron", "import", source)
        assert (second["imported"], len(second["unchanged"]), second["rejected"]) == ([], count, first["rejected"])
        assert not [warning for warning in second["warnings"] if "differs" in warning]
        assert self.json("cron", "list", "--all")["jobs"] == listed
        return first


def store(folder: Path, product: Product) -> None:
    database = product.scratch / "old" / "state" / "openclaw.sqlite"
    database.parent.mkdir(parents=True)
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(read_text(folder / "openclaw.sql", 64 * 1024**2))
        kept = [json.loads(text) for (text,) in connection.execute("SELECT job_json FROM cron_jobs")]
    before = database.read_bytes()
    same_jobs(kept, partial(product.imports, product.scratch / "old"))
    assert database.read_bytes() == before and os.listdir(database.parent) == [database.name]


def listing(folder: Path, product: Product) -> None:
    source = folder / "cron-list.json"
    same_jobs(json.loads(read_text(source))["jobs"], partial(product.imports, source))


def same_jobs(written: list[dict], imports: Callable[[int], dict]) -> None:
    theirs = {job["id"]: job for job in written if not job.get("declarationKey", "").startswith(BUILT_IN)}
    report = imports(len(theirs))
    for job in report["imported"]:
        for key in ("name", "schedule", "payload", "delivery", "sessionTarget", "wakeMode", "agentId", "failureAlert"):
            assert job.get(key) == theirs[job["id"]].get(key), (job["name"], key)
    assert all(job["name"] in " ".join(report["warnings"]) for job in written if job["id"] not in theirs)


def jobs_01(source: Path, product: Product) -> None:
    for job in product.imports(source, 7)["imported"]:
        assert job["payload"]["kind"] == "agentTurn"
        assert [job["delivery"][key] for key in ("mode", "channel", "to")] == ["announce", "telegram", "1000000001"]


def jobs_02(source: Path, product: Product) -> None:
    jobs = product.imports(source, 9)["imported"]
    assert {job["id"] for job in jobs} == {job["jobId"] for job in json.loads(read_text(source))["jobs"]}
    assert sum(job["delivery"]["mode"] == "announce" and "to" not in job["delivery"] for job in jobs) == 7


def jobs_03(source: Path, product: Product) -> None:
    jobs = product.imports(source, 4)["imported"]
    assert {(job["sessionTarget"], job["payload"]["kind"]) for job in jobs} == {("main", "systemEvent")}
    assert sorted(job["schedule"]["kind"] for job in jobs) == ["cron", "cron", "cron", "every"]


def jobs_05(source: Path, product: Product) -> None:
    report = product.imports(source, 1)
    assert not report["imported"][0]["enabled"] and "in the past" in " ".join(report["warnings"])


def jobs_07(source: Path, product: Product) -> None:
    assert any("everyMs" in job["schedule"] for job in product.imports(source, 3)["imported"])


def jobs_09(source: Path, product: Product) -> None:
    assert all(each["name"] in read_text(source) for each in product.imports(source, 0, rejected=2)["rejected"])


def jobs_10(source: Path, product: Product) -> None:
    report = product.imports(source, 2)
    warning = next(warning for warning in report["warnings"] if "'silent'" in warning)
    assert [job["delivery"]["mode"] for job in report["imported"] if job["name"] in warning] == ["none"]


def codex(next_run: str, wanted: Callable[[dict], object], source: Path, product: Product) -> None:
    (job,) = product.imports(source, 1)["imported"]
    assert product.json("cron", "next", job["id"], "--from", "2026-07-03T20:00")["next"][0].startswith(next_run)
    assert wanted(job)


def crontab_01(source: Path, product: Product) -> None:
    commands = " ".join(job["payload"]["argv"][-1] for job in product.imports(source, 3)["imported"])
    assert "%" in commands and "\\%" not in commands


def delivered_to(channels: list[str], source: Path, product: Product) -> None:
    assert [job["delivery"]["channel"] for job in product.imports(source, len(channels))["imported"]] == channels


def valid_config(source: Path, product: Product) -> None:
    for _ in range(2):
        done = product.run("config", "import", source)
        assert done.returncode == 0, done.stderr


def invalid_config(source: Path, product: Product) -> None:
    done = product.run("config", "import", source)
    assert done.returncode == 1 and "line 10" in done.stderr


def checklist(is_empty: bool, source: Path, _: Product) -> None:
    assert parse_checklist(read_text(source)).is_empty == is_empty


def checklist_10(source: Path, _: Product) -> None:
    read = parse_checklist(read_text(source))
    assert [check.every_ms for check in read.checks] == [30 * 60_000] and read.prose


FILES = {
    "jobs/01": jobs_01, "jobs/02": jobs_02, "jobs/03": jobs_03, "jobs/05": jobs_05, "jobs/07": jobs_07,
    "jobs/09": jobs_09, "jobs/10": jobs_10, "crontab/01": crontab_01,
    "codex/01": partial(codex, "2026-07-03T21:00", lambda job: job["sessionTarget"] == "isolated"),
    "codex/03": partial(codex, "2026-07-03T22:45", lambda job: job["sessionTarget"].startswith("session:")),
    "codex/04": partial(codex, "2026-07-06T05:15", lambda job: job["worktree"]),
    "config/01": valid_config, "config/03": valid_config, "config/04": invalid_config,
    **{f"heartbeat/{number}": partial(checklist, True) for number in ("01", "04", "05")},
    **{f"heartbeat/{number}": partial(checklist, False) for number in ("07", "09", "12")},
    "heartbeat/10": checklist_10,
}  # fmt: skip
OTHERS = {
    "hermes-jobs.json": partial(delivered_to, ["discord"] * 6),
    "nanobot-0.3.5-jobs.json": partial(delivered_to, ["telegram"]),
    "plugin-channel-jobs.json": partial(delivered_to, ["inbox"]),
    "ollama-openclaw.json": valid_config,
}


def main(folder: str) -> int:
    data = Path(folder, "data")
    checks = [(path, FILES[f"{path.parent.name}/{path.name[:2]}"]) for path in sorted(data.glob("files/*/*"))]
    checks += [(data / "moving-in" / name, check) for name, check in OTHERS.items()]
    for version in sorted(data.glob("stores/*")):
        checks += [(version, store), (version, listing), (version / "openclaw.json", valid_config)]
    failed = 0
    for path, check in checks:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(path, Product(Path(scratch)))
            except (AssertionError, LookupError, StopIteration, ValueError) as error:
                failed += 1
                print(f"{path.relative_to(data)}: {error!r}")
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed or not checks else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
