"""Kill a real gateway at seeded moments while several CLI processes write. OPENCLAW_TEST_KILLS sets how often."""

import contextlib
import json
import os
import random
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from openclaw_cli.features.hooks.calls import MOST_OWED
from tests.gateway.crash_agents import FOR_EVER, Agents
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually

KILLS = int(os.environ.get("OPENCLAW_TEST_KILLS", "8"))
WRITERS = 3
# Writers that never paused would take most of the processor from the gateway, and a long test would take hours.
MOVES_PER_KILL = 2
# Enough history is kept to count every slot of one round, so a long test is several rounds on the same store.
KILLS_PER_ROUND = 25
TICKERS = [
    ("40ms", "true", []),
    ("70ms", "sleep 0.1", ["--overlap", "queue"]),
    ("90ms", "sleep 0.05", ["--missed", "skip", "--retries", "1"]),
    ("300ms", "true", ["--missed", "all"]),
    ("250ms", "sleep 600 & sleep 600", ["--overlap", "replace"]),
]


def openclaw(*argv):
    done = subprocess.run([*OPENCLAW, *argv], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def keep_writing(number, stop, moves, effects, events):
    """Returns the ids of the jobs whose last acknowledged change left them stored, and of its one-shots."""
    chance, kept, one_shots = random.Random(number), [], []
    while moves.acquire() and not stop.is_set():
        move = chance.random()
        if move < 0.4 or not kept:
            kept.append(openclaw("cron", "add", "--every", "30d", "--command", "true")["id"])
        elif move < 0.5:
            events.append(text := f"event-{number}-{chance.getrandbits(48)}")
            openclaw("system", "event", "--text", text, "--mode", "now", "--json")
        elif move < 0.7:
            one_shots.append(openclaw("cron", "add", "--at", "50ms", "--command", effects)["id"])
        elif move < 0.85:
            openclaw("cron", "edit", chance.choice(kept), "--description", f"edit {move}")
        else:
            openclaw("cron", "rm", kept.pop(chance.randrange(len(kept))))
    return kept, one_shots


def survivors(paths):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            environment = process.environ()
            is_child = environment.keys() & {"OPENCLAW_TASK_ID", "OPENCLAW_HOOK_CHAIN"}
            if (
                is_child and environment.get("OPENCLAW_STATE_DIR") == str(paths.state)
            ) or FOR_EVER in process.cmdline():
                found.append(process.cmdline())
    return found


def kill_at_random(chance, gateway, agents, moves, kills):
    """Returns how many it made. It stops early rather than let the hook fall so far behind that calls are dropped."""
    agents.killing, made = True, 0
    while made < kills and agents.hook_backlog < MOST_OWED // 2:
        made += 1
        moves.release(MOVES_PER_KILL)
        if chance.random() < 0.2:  # while it starts up and recovers
            with subprocess.Popen([*OPENCLAW, "gateway", "run"], stderr=subprocess.DEVNULL) as starting:
                time.sleep(chance.uniform(0.1, 0.6))
                starting.kill()
        else:
            gateway.start()
            if chance.random() < 0.25:  # a first turn has libraries to load, so most kills would come before its call
                agents.server.seen.clear()
                eventually(lambda calls=chance.randint(1, 8): len(agents.server.seen) >= calls)  # noqa: B008
            time.sleep(chance.uniform(0, 0.4))
            gateway.kill()
        agents.note_kill()
    agents.killing, agents.hook_backlog = False, 0
    return made


def all_is_done(cli, paths):
    cli("gateway", "run", "--once")
    owed = (
        "tasks WHERE status IN ('queued', 'running')",
        "jobs WHERE enabled AND definition LIKE '%deleteAfterRun\":true%'",
        "events",
        "hook_calls",
    )
    with contextlib.closing(sqlite3.connect(paths.database)) as database:
        return not any(database.execute(f"SELECT 1 FROM {rows}").fetchone() for rows in owed)


def check_slots(database, job, stopped_at):
    """The entries of the history tile the job's grid, with no slot left out and none taken twice."""
    anchor, every = job["schedule"]["anchorMs"], job["schedule"]["everyMs"]
    rows = database.execute("SELECT entry FROM history WHERE job_id = ?", (job["id"],))
    covered = Counter()
    for entry in (json.loads(text) for (text,) in rows):
        if entry.get("attempt", 1) == 1:
            covered[entry["scheduledAtMs"], entry.get("lastSlotAtMs", entry["scheduledAtMs"])] += entry.get("slots", 1)
    slots = (stopped_at - anchor) // every
    assert sum(covered.values()) == slots
    assert all(
        (first - anchor) % every == 0 and count <= (last - first) // every + 1
        for (first, last), count in covered.items()
    )
    return slots


@pytest.mark.timeout(120 + 10 * KILLS)
def test_nothing_is_lost_or_doubled(cli, gateway, paths, server, tmp_path, capfd):
    chance, log = random.Random(2027), tmp_path / "effects"
    effects = f"echo $OPENCLAW_TASK_ID >> {log}"
    totals, agents = Counter(), Agents(cli, paths, server, tmp_path, effects)
    done = 0
    while done < KILLS:
        add = ("cron", "add", "--no-deliver", "--every")
        tickers = [
            cli.ok(*add, every, "--command", f"{effects}; {rest}", *flags).json for every, rest, flags in TICKERS
        ]
        agents.add_jobs()
        stop, moves = threading.Event(), threading.Semaphore(WRITERS)
        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [
                pool.submit(keep_writing, WRITERS * done + number, stop, moves, effects, agents.events)
                for number in range(WRITERS)
            ]
            try:
                done += kill_at_random(chance, gateway, agents, moves, min(KILLS_PER_ROUND, KILLS - done))
            finally:
                stop.set()
                moves.release(WRITERS)
        kept, one_shots = ([job for writer in writers for job in writer.result()[part]] for part in (0, 1))
        eventually(lambda: not survivors(paths))
        stopped = [cli.ok("cron", "disable", job["id"]).json["updatedAtMs"] for job in tickers]
        agents.stop_jobs()
        eventually(lambda: all_is_done(cli, paths), timeout=300)

        with contextlib.closing(sqlite3.connect(paths.database)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert set(kept) <= {job_id for (job_id,) in database.execute("SELECT id FROM jobs")}
            is_command = "session_key IS NULL AND (flow_id IS NULL OR step_id NOT NULL)"
            ledger = database.execute(f"SELECT id, job_id, slot, attempt, status, {is_command} FROM tasks").fetchall()
            totals["slots"] += sum(check_slots(database, *each) for each in zip(tickers, stopped, strict=True))
            counts = agents.check(database)
        assert not [row for row in ledger if row[4] in ("queued", "running")]
        claims = [row[1:4] for row in ledger if row[1]]
        assert len(set(claims)) == len(claims)
        runs = Counter(row[1] for row in ledger)
        assert [runs[job_id] for job_id in one_shots] == [1] * len(one_shots)
        ran = Counter(log.read_text().split())
        assert set(ran.values()) == {1}
        assert (
            {row[0] for row in ledger if row[4] == "succeeded" and row[5]} <= ran.keys() <= {row[0] for row in ledger}
        )
        totals["acknowledged jobs"] += len(kept) + len(one_shots)
        counts |= {"tasks": len(ledger), "lost": sum(row[4] == "lost" for row in ledger), **totals}
        with capfd.disabled():
            print(f"{done} kills: {counts}", flush=True)
    assert counts["lost"] > 0
    # A few kills may miss a kind of work. Many must have met every kind.
    assert all(counts.values()) or KILLS < 200
