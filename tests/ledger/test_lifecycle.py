"""The ledger as a state machine: whatever is done in whatever order, its invariants hold."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import claim
from openclaw_cli.features.health import audit
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.ledger import control, recovery
from openclaw_cli.ledger.tables import sessions
from tests.support.world import FAILED, OK, World

SEATS = 2
MOVES = {"queued": {"running", "cancelled"}, "running": {"succeeded", "failed", "timed_out", "cancelled", "lost"}}
OUTCOMES = st.sampled_from([OK, FAILED, Outcome("timed_out", error="Too slow."), Outcome("cancelled")])


class Ledger(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.paths = Paths(Path(tempfile.mkdtemp()))
        self.owner = Owner(self.paths).__enter__()
        self.world = World(self.paths, {"cron": {"maxConcurrentRuns": SEATS}}, owner=self.owner.id)
        shared = {"payload": AgentTurn("Go."), "session_target": "session:shared"}
        self.jobs = [
            self.world.add("every 1m", retries=1),
            self.world.add("every 2m", overlap="queue", **shared),
            self.world.add("every 3m", overlap="replace", **shared),
            self.world.add("every 1m", missed="skip"),
        ]
        self.seen = {}

    def teardown(self):
        self.world.store.close()
        self.owner.__exit__()
        shutil.rmtree(self.paths.state)

    def pick(self, number):
        return list(self.seen.values())[-1 - number % len(self.seen)]

    @rule(change=st.integers(-MINUTE, 4 * MINUTE))
    def time_passes(self, change):
        self.world.go(change)
        self.world.claim()

    @rule()
    def seats_are_filled(self):
        self.world.start()

    @rule(number=st.integers(0, 3))
    def somebody_asks_for_a_run(self, number):
        world = self.world
        world.write(claim.request_run, world.settings, world.stored(self.jobs[number]), world.now)

    @precondition(lambda self: self.seen)
    @rule(number=st.integers(0, 8), outcome=OUTCOMES)
    def a_run_reports(self, number, outcome):
        if (task := self.pick(number)).status != "queued":
            assert self.world.finish(task, outcome) == (task.status == "running")

    @precondition(lambda self: self.seen)
    @rule(number=st.integers(0, 8))
    def somebody_cancels(self, number):
        self.world.write(control.cancel, self.world.settings, self.pick(number).id, "Enough.", self.world.now)

    @rule()
    def the_owner_dies(self):
        world = self.world
        running = {task.id for task in self.seen.values() if task.status == "running"}
        assert not self.zombies()
        self.owner.__exit__()
        assert self.zombies() == running
        self.owner = Owner(self.paths).__enter__()
        world.owner = self.owner.id
        assert world.write(recovery.recover, world.settings, world.now) == len(running)

    def zombies(self):
        found = self.world.read(audit.audit, self.world.settings, self.world.now + HOUR)
        assert not [each for each in found if each.code in ("inconsistent_timestamps", "missing_cleanup")]
        return {each.task_id for each in found if each.code == "zombie"}

    @invariant()
    def holds(self):
        now = {task.id: task for task in self.world.tasks()}
        for before in self.seen.values():
            after = now[before.id]
            assert after == before if not before.is_active else after.status in {before.status, *MOVES[before.status]}
        self.seen = now
        running = [task for task in now.values() if task.status == "running"]
        assert len({task.job_id for task in running}) == len(running) <= SEATS
        leased = sorted(lease.run_id for lease in self.world.read(sessions.leases))
        assert leased == sorted(task.id for task in running if task.session_key) and len(leased) <= 1
        entered = Counter(entry.get("taskId") for job in self.jobs for entry in self.world.history(job))
        assert all(entered[task.id] == (not task.is_active) for task in now.values())
        assert not [item for item in self.world.inbox() if item.title.startswith(("Not recorded", "Set aside"))]


TestLedger = Ledger.TestCase
TestLedger.settings = settings(max_examples=30, stateful_step_count=40)


def test_a_task_ends_and_keeps_its_result_even_if_its_history_cannot_be_written(paths):
    world = World(paths)
    world.add("every 1m")
    [task] = world.tick(MINUTE)
    refuse = "CREATE TRIGGER refuse BEFORE INSERT ON history BEGIN SELECT RAISE(ABORT, 'no'); END"
    world.write(lambda tx: tx.execute(refuse))
    world.finish(task)
    [item] = world.inbox()
    assert (world.tasks()[0].status, item.title, item.text.endswith("fine")) == ("succeeded", "Not recorded: job", True)
