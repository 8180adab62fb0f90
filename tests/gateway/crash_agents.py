"""The turns, subagents, flows, hooks and patrols that the crash test kills, and what must hold for each afterwards."""

import contextlib
import itertools
import json
import os
import re
import sqlite3
from collections import Counter

from openclaw_cli.host.clock import now_ms
from tests.support.flows import step, write_flow
from tests.support.gateway import write_config
from tests.support.hooks import write_hook
from tests.support.models import chain_config
from tests.support.turns import said_to_model, write_checklist

ROUTES = ("patrols", "turns", "parents", "steps")
TOKENS_PER_CALL = 15
NEEDS = {"first": (), "think": ("first",), "count": ("first",), "last": ("think", "count")}
# No other process has this argument, so a tool's command is found whatever its environment.
FOR_EVER = f"600.{os.getpid()}"


class Agents:
    """It is the model too, and keeps its own count of what it was asked and what it asked for."""

    def __init__(self, cli, paths, server, folder, effects):
        self.cli, self.paths, self.server = cli, paths, server
        self.killing = False
        self.hook_backlog = 0
        self.events = []  # the texts of the system events that were acknowledged
        self._numbers = itertools.count()
        self._answered, self._followed_up, self._tools_seen_done = [], [], []
        self._cut_calls = {}
        self._jobs = {route: [] for route in ROUTES}
        self._tool_log = folder / "tools"
        self._tool_log.touch()
        server.routes.update(dict.fromkeys(ROUTES, self._answer))
        models = (f"{route}/tiny" for route in ROUTES)
        config = chain_config(
            server, *models, rights={"sandbox": "none"}, heartbeat={"every": "1s", "skipWhenBusy": False}
        )
        config["agents"]["defaults"]["model"]["fallbacks"] = []
        write_config(paths, config | {"cron": {"maxConcurrentRuns": 16}})
        write_checklist(paths)
        self._hook = write_hook(paths, "listener", ["task:finished"], 'printf "%s\\n" "$(cat)" >> heard')
        cli.ok("hooks", "enable", "listener")
        work = {"think": {"message": "Think.", "model": "steps/tiny", "retries": 1}}
        steps = (step(name, *needs, **work.get(name, {"command": effects})) for name, needs in NEEDS.items())
        self._flow = write_flow(folder, *steps)

    def _answer(self, request):
        self._answered.append(request.route)
        asked, number = said_to_model(request)[-1], next(self._numbers)
        last = request.json["messages"][-1]
        if last["role"] == "tool":
            self._followed_up.append(request.route)
            self._tools_seen_done += re.findall(r"tool-\d+", last["content"])
            # A patrol is also shown the alerts that it has sent, which quote earlier events.
            listed = asked.partition("These events have come in.")[2].partition("\n\n")[0]
            request.say(" ".join(re.findall(r"event-\d+-\d+", listed)) or "NO_REPLY")
        elif asked.startswith("Delegate."):
            request.call_tool("sessions_spawn", task="Help.", label=f"helper-{number}")
        elif asked.startswith("The subagent"):
            request.say("NO_REPLY")
        else:
            pause = FOR_EVER if self.killing and request.route == "turns" and number % 3 == 0 else 0.02
            request.call_tool("exec", command=f"echo tool-{number} | tee -a {self._tool_log}; sleep {pause}")

    def add_jobs(self):
        self.cli.ok("heartbeat", "enable")
        added = {
            "turns": ("900ms", "--message", "Work.", "--model", "turns/tiny"),
            "parents": ("3s", "--message", "Delegate.", "--model", "parents/tiny"),
            "steps": ("2s", "--flow", self._flow, "--retries", "2"),
        }
        for route, flags in added.items():
            self._jobs[route].append(self.cli.ok("cron", "add", "--no-deliver", "--every", *flags).json["id"])

    def stop_jobs(self):
        self.cli.ok("heartbeat", "disable")
        for route in ROUTES[1:]:
            self.cli.ok("cron", "disable", self._jobs[route][-1])

    def note_kill(self):
        """Which hook call was cut off, and whether the owner already knew that the hook is failing."""
        with contextlib.closing(sqlite3.connect(f"file:{self.paths.database}?mode=ro", uri=True)) as database:
            (self.hook_backlog,) = database.execute("SELECT count(*) FROM hook_calls").fetchone()
            known = database.execute("SELECT 1 FROM incidents WHERE key LIKE 'hook_failed|%'").fetchall()
            for (body,) in database.execute("SELECT body FROM hook_calls WHERE owner IS NOT NULL"):
                self._cut_calls.setdefault(json.loads(body)["context"]["taskId"], (now_ms(), bool(known)))

    def check(self, database):
        """Returns how much of each kind there was."""
        database.row_factory = sqlite3.Row
        tasks = database.execute("SELECT * FROM tasks ORDER BY seq").fetchall()
        for table in ("leases", "hook_calls", "events", "sessions WHERE last_status = 'running'"):
            assert not database.execute(f"SELECT * FROM {table}").fetchall(), table
        return {
            **self._check_turns(database, tasks),
            **self._check_subagents(tasks),
            **self._check_flows(database, tasks),
            **self._check_hooks(database, tasks),
            **self._check_patrols(database),
        }

    def _check_turns(self, database, tasks):
        """A call is counted if its turn went on from it, and no call is counted twice. No tool call runs twice."""
        ran = Counter(self._tool_log.read_text().split())
        assert set(ran.values()) <= {1}
        assert set(self._tools_seen_done) <= ran.keys()
        spent = Counter()
        for source, tokens in database.execute("SELECT source, input_tokens + output_tokens FROM usage"):
            spent[next((route for route in ROUTES if source in self._jobs[route]), "patrols")] += tokens
        turns = [task for task in tasks if task["session_key"]]
        done = Counter(json.loads(task["spec"])["payload"]["model"] for task in turns if task["status"] == "succeeded")
        for route in ROUTES:
            least = self._followed_up.count(route) + done[f"{route}/tiny"]
            assert least <= spent[route] / TOKENS_PER_CALL <= self._answered.count(route), route
        assert {task["status"] for task in turns} <= {"succeeded", "lost", "cancelled"}
        return {
            "turns": len(turns),
            "turns lost": sum(task["status"] == "lost" for task in turns),
            "model calls": len(self._answered),
            "calls counted": spent.total() // TOKENS_PER_CALL,
            "tool calls": len(ran),
        }

    def _check_subagents(self, tasks):
        """One spawn is one subagent, and however it ends, one turn is given its result."""
        helpers = [task for task in tasks if task["runtime"] == "subagent"]
        assert len({task["label"] for task in helpers}) == len(helpers)
        reports = Counter(task["parent_id"] for task in tasks)
        assert all(reports[task["id"]] == 1 for task in helpers)
        return {"subagents": len(helpers), "subagents lost": sum(task["status"] == "lost" for task in helpers)}

    def _check_flows(self, database, tasks):
        """A step starts only after its needs, and never again once it has succeeded."""
        succeeded, steps = set(), [task for task in tasks if task["step_id"]]
        for task in steps:
            assert (task["flow_id"], task["step_id"]) not in succeeded
            assert all((task["flow_id"], need) in succeeded for need in NEEDS[task["step_id"]])
            if task["status"] == "succeeded":
                succeeded.add((task["flow_id"], task["step_id"]))
        flows = database.execute("SELECT id, status FROM flows").fetchall()
        for flow_id, status in flows:
            assert status in ("succeeded", "blocked", "failed", "cancelled")
            assert (status == "succeeded") == ((flow_id, "last") in succeeded)
        return {"flows": len(flows), "steps": len(steps), "steps lost": sum(task["status"] == "lost" for task in steps)}

    def _check_hooks(self, database, tasks):
        """The hook hears of each task's end once, unless a kill cut that call off, which the inbox then says."""
        lines = (self._hook / "heard").read_text().splitlines()
        heard = Counter(json.loads(line)["context"]["taskId"] for line in lines if line)
        assert set(heard.values()) == {1}
        assert {task["id"] for task in tasks} - heard.keys() <= self._cut_calls.keys()
        (told_at,) = database.execute("SELECT max(created_at) FROM inbox WHERE title LIKE 'Hook failed%'").fetchone()
        assert all(known or at <= (told_at or 0) for at, known in self._cut_calls.values())
        return {"hook calls": len(heard), "hook calls cut": len(self._cut_calls)}

    def _check_patrols(self, database):
        """The model passes each event on, so each reaches the inbox once, however often its patrol was killed."""
        texts = " ".join(text for (text,) in database.execute("SELECT text FROM inbox WHERE title = 'Heartbeat'"))
        assert Counter(re.findall(r"event-\d+-\d+", texts)) == Counter(self.events)
        patrols = [json.loads(entry) for (entry,) in database.execute("SELECT entry FROM patrol_history")]
        failed = [entry for entry in patrols if entry["status"] == "failed"]
        assert {entry["reason"] for entry in failed} <= {"interrupted"}
        return {"events": len(self.events), "patrols": len(patrols), "patrols cut": len(failed)}
