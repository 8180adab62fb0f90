"""One life of a gateway, without its event loop: the same services in the same order, on the made-up clock."""

import fcntl
import os
import time
from types import SimpleNamespace

from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import CANCELLED
from openclaw_cli.core.text import joined
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.health import announce, maintenance, of_gateway
from openclaw_cli.host.process import lag, locks
from openclaw_cli.ledger import lifecycle, receipts, recovery
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notice_rules, sending
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.runner.run import Run
from openclaw_cli.runner.stages.gates import pass_gates
from tests.simulation.books import DAY, SECOND


def finished(coroutine):
    """The value of a coroutine that never has to wait."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("It waited.")


class Gateway:
    def __init__(self, world, owner):
        self.world, self.owner, self.settings = world, owner, world.settings
        self.read, self.write = world.read, world.write
        paths = self.settings.paths
        self._locks = [locks.hold_gateway_lock(paths), os.open(paths.owners / owner, os.O_CREAT | os.O_RDWR)]
        fcntl.flock(self._locks[1], fcntl.LOCK_EX)
        lag.note_due(paths, time.monotonic() + 3600, 0)
        self.timers = []  # (true time, function), which die with it and wait while it is stalled
        self.running, self.sending = set(), {}
        self._started_at, self._swept_at, self._look_at = world.wall, 0, None
        self._due = {}  # when each duty has next to run, on the machine's clock
        self.write(of_gateway.start_afresh, world.wall)
        self.write(recovery.release, self.settings, self.read(recovery.dead_owners, paths), world.wall)
        self.wake_all()

    def die(self):
        for descriptor in self._locks:
            os.close(descriptor)

    def wake_all(self):
        """As the watchdog does after a step of the clock, or another process's commit."""
        self.world.topics |= {"schedule", "dispatch", "deliver", "health"}

    def later(self, delay, function):
        self.timers.append((self.world.now + delay, function))

    def next_wake(self):
        due = [at - self.world.offset for at in self._due.values() if at is not None]
        return self.world.now if self.world.topics else min([*due, *(at for at, _ in self.timers)], default=None)

    def step(self):
        world = self.world
        for timer in sorted((each for each in self.timers if each[0] <= world.now), key=lambda each: each[0]):
            self.timers.remove(timer)
            timer[1]()
        topics = world.topics | {topic for topic, at in self._due.items() if at is not None and at <= world.wall}
        world.topics = set()
        for topic, duty in (("schedule", self._schedule), ("dispatch", self._dispatch), ("deliver", self._deliver)):
            if topic in topics:
                self._due[topic] = duty()
        # The real one looks every 10 s. This one does when woken, after some other events, and before each audit.
        if self._look_at is None and ("health" in topics or (topics and world.chance.random() < 0.15)):
            self._look_at = world.now + 10 * SECOND
            self.later(10 * SECOND, self._routine_look)

    def _routine_look(self):
        self._look_at = None
        if self.look():
            self.later(notice_rules.SETTLE_MS, self.look)
        if self.world.now - self._swept_at > 8 * DAY:
            self._swept_at = self.world.now
            for clean_up in maintenance.clean_ups(self.settings, self.world.wall).values():
                while self.write(clean_up):
                    pass

    def look(self):
        if news := self.read(announce.has_news, self.settings, self.world.wall):
            while self.write(announce.announce, self.settings, self.world.wall):
                pass
        return news

    def go_on_after_stall(self):
        self.write(of_gateway.report_stall, True, self.world.wall)
        self.look()
        self.later(SECOND, lambda: self.write(of_gateway.report_stall, False, self.world.wall))

    def _schedule(self):
        wall = self.world.wall
        self._started_at = min(self._started_at, wall)
        due = self.read(jobs.next_due)
        while due is not None and due <= wall:
            due = self.write(claim.claim_due, self.settings, wall, self._started_at)
        return due

    def _dispatch(self):
        for task in self.read(tasks.running) if self.running else ():
            if task.cancel_reason and task.id in self.running:
                self._finish(task, CANCELLED)
        for started in self.write(lifecycle.start_admitted, self.settings, self.owner, self.world.wall):
            self.running.add(started.task.id)
            self._run(started.task, started.spec)
        return self.read(tasks.next_ready, self.world.wall)

    def _run(self, task, spec):
        world = self.world

        async def keep_gate(output):
            self.write(lifecycle.keep_gate, task.id, output)

        world.run_started(task, spec)
        host = SimpleNamespace(keep_gate=keep_gate)
        gated = finished(pass_gates(Run(spec, self.settings, host, None, self.settings.paths.state)))
        if gated.status != "succeeded":
            self._finish(task, gated)
        elif isinstance(spec.payload, FlowFile):
            self._start_flow(task, spec, joined(spec.input.data, gated.summary))
        else:
            took, end = world.work(task, spec, joined(spec.input.data, gated.summary))
            self.later(took, lambda: task.id in self.running and self._finish(task, end()))

    def _start_flow(self, task, spec, data):
        self.running.discard(task.id)
        if not spec.input.resumes:
            definition, spec = self.world.flow_of(spec, data)
            self.write(flow_control.start_flow, self.settings, definition, spec, self.world.wall, task)
        elif outcome := self.write(
            flow_control.continue_flow, self.settings, spec.input.resumes, task, self.world.wall
        ):
            self._finish(task, outcome)

    def _finish(self, task, outcome):
        self.running.discard(task.id)
        self.world.say(f"task {task.id[:8]} ({task.label}) ends as {outcome.status} {outcome.reason or ''}")
        self.write(lifecycle.finish_if_running, self.settings, task.id, outcome, self.world.wall)

    def _deliver(self):
        wall, later = self.world.wall, []
        for message in self.read(deliveries.heads):
            if message.owner or message.destination in self.sending:
                continue
            repeatable_until = wall + DAY if message.to.channel == "webhook" else None
            if not sending.is_due(message, wall):
                later.append(message.next_attempt_at)
            elif self.write(sending.begin_part, message, self.owner, repeatable_until, wall):
                self.sending[message.destination] = str(message.to)
                took, answer = self.world.send(message)
                self.later(took, lambda message=message, answer=answer: self._sent(message, answer()))
        return min(later, default=None)

    def _sent(self, message, receipt):
        del self.sending[message.destination]
        self.write(receipts.store, message.id, receipt, 1, self.world.wall)
        self.world.topics.add("deliver")
