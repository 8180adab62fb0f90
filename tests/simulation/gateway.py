"""One life of a gateway, without its event loop: the same services in the same order, on the made-up clock."""

import fcntl
import os
from types import SimpleNamespace

from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import FlowFile
from openclaw_cli.core.runs import CANCELLED
from openclaw_cli.core.text import joined
from openclaw_cli.features.cron import claim
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.flows import control as flow_control
from openclaw_cli.features.health import announce, maintenance, of_gateway
from openclaw_cli.features.health.probes import Probes
from openclaw_cli.features.heartbeat import due as heartbeat
from openclaw_cli.features.heartbeat import patrol
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.host.process import lag
from openclaw_cli.ledger import lifecycle, receipts, recovery
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import notice_rules, sending
from openclaw_cli.outbox.tables import deliveries, incidents
from openclaw_cli.runner.run import Run
from openclaw_cli.runner.stages.gates import pass_gates
from tests.simulation.causes import DAY, HOUR, SECOND


def finished(coroutine):
    """The value of a coroutine that never has to wait."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("It waited.")


def _has_trouble(tx):
    return incidents.listed(tx) or deliveries.heads(tx) or tasks.total(tx, status="queued")


class Gateway:
    def __init__(self, world, owner):
        self.world, self.owner, self.settings = world, owner, world.settings
        self.read, self.write = world.read, world.write
        paths = self.settings.paths
        self._lock = os.open(paths.owners / owner, os.O_CREAT | os.O_RDWR)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.sleeps = []
        self._went_wrong = set(world.plans)
        self.timers = []  # (true time, function), which die with it and wait while it is stalled
        self.running = {}  # the job of each run, which for a patrol is None
        self.sending = {}  # the place and the text, by destination
        self._started_at, self._swept_at, self._owes_patrol = world.wall, 0, False
        self._look_at, self._look_gap = None, 0
        self._due = {}  # when each duty has next to run, on the machine's clock
        self.write(of_gateway.start_afresh, world.wall)
        self.write(recovery.release, self.settings, self.read(recovery.dead_owners, paths), world.wall)
        self.wake_all()

    def die(self):
        os.close(self._lock)

    def wake_all(self):
        """As the watchdog does after a step of the clock, or another process's commit."""
        self.world.topics |= {"schedule", "dispatch", "deliver", "patrol", "health"}

    def later(self, delay, function):
        self.timers.append((self.world.now + delay, function))

    def next_wake(self):
        due = [at - self.world.offset for at in self._due.values() if at is not None]
        due += [at for at, _ in self.timers] + ([] if self._look_at is None else [self._look_at])
        return self.world.now if self.world.topics else min(due, default=None)

    def step(self):
        world = self.world
        for timer in sorted((each for each in self.timers if each[0] <= world.now), key=lambda each: each[0]):
            self.timers.remove(timer)
            timer[1]()
        if self._look_at is not None and self._look_at <= world.now:
            self._routine_look()
        topics = world.topics | {topic for topic, at in self._due.items() if at is not None and at <= world.wall}
        world.topics = set()
        if "health" in topics:
            self._due["health"] = None
        for topic, duty in (("schedule", self._schedule), ("dispatch", self._dispatch), ("deliver", self._deliver)):
            if topic in topics:
                self._due[topic] = duty()
        if "patrol" in topics or (self._owes_patrol and "dispatch" in topics):
            self._due["patrol"] = self._patrol()
        # The real one looks every 10 s. This one does when woken, after some other events, and before each audit.
        if "health" in topics:
            self.look_in(world.chance.choice((0, SECOND, 10 * SECOND)))
        elif topics and world.chance.random() < 0.03:
            self.look_in(10 * SECOND)

    def look_in(self, delay):
        at = self.world.now + delay
        if self._look_at is None or at < self._look_at:
            self._look_at, self._look_gap = at, delay

    def _routine_look(self):
        """While there is anything to tell of, it looks again, less and less often."""
        world, self._look_at = self.world, None
        if self.look():
            self.look_in(notice_rules.SETTLE_MS)
        elif self.sending or self.read(_has_trouble):
            self.look_in(min(10 * self._look_gap + 31 * SECOND, 13 * HOUR))
        if world.now - self._swept_at > 8 * DAY:
            self._swept_at = world.now
            for clean_up in maintenance.clean_ups(self.settings, world.wall).values():
                while self.write(clean_up):
                    pass

    def look(self):
        wall, probes = self.world.wall, Probes(True, lag.Lag(0, 0, 0, tuple(self.sleeps)), set())
        if news := self.read(announce.has_news, self.settings, wall, probes):
            while self.write(announce.announce, self.settings, wall, probes):
                pass
        self._due["health"] = notice_rules.quiet_until(self.settings, wall)
        return news

    def go_on_after_stall(self):
        self.wake_all()
        self.write(of_gateway.report_stall, True, self.world.wall)
        self.look()
        self.later(5 * SECOND, lambda: self.write(of_gateway.report_stall, False, self.world.wall))

    def go_on_after_sleep(self, since, lasted):
        """What was under way has slept too. The look may come before anything has caught up."""
        self.sleeps.append((since, since + lasted))
        self.timers = [(at + lasted, function) for at, function in self.timers]
        self._look_at = self.world.now + self.world.chance.choice((0, 10 * SECOND))
        self.wake_all()

    def _why_missed(self, slot):
        if slot < self._started_at:
            return "no-gateway"
        return "asleep" if any(since <= slot < to for since, to in self.sleeps) else "stalled"

    def _schedule(self):
        wall = self.world.wall
        self._started_at = min(self._started_at, wall)
        due = self.read(jobs.next_due)
        while due is not None and due <= wall:
            due = self.write(claim.claim_due, self.settings, wall, self._started_at, self._why_missed)
        return due

    def _patrol(self):
        settings, wall = self.settings, self.world.wall
        if not self.world.setting.patrol_every:
            return None
        self.write(heartbeat.start_counting, settings, wall)
        due, next_at = self.read(heartbeat.due, settings, wall)
        for agent_id, reason in () if None in self.running.values() else due.items():
            agent = settings.agent(agent_id)
            begun = self.write(patrol.begin, settings, agent, None, self.owner, new_id(), reason, wall)
            if isinstance(begun, patrol.Patrol):
                self.running[begun.spec.id] = None
                took, end = self.world.work.run(None, begun.spec, None)
                self.later(took, lambda begun=begun, end=end: self._conclude(begun, end()))
        self._owes_patrol = self.read(patrols.any_owed)
        return next_at

    def _conclude(self, begun, outcome):
        del self.running[begun.spec.id]
        self.world.say(f"the patrol ends as {outcome.status} {outcome.reason or ''}")
        self.write(patrol.conclude, self.settings, begun, outcome, (), self.world.wall)
        self._look_after(None, outcome)

    def _look_after(self, job_id, outcome):
        """Look soon after a run that went wrong, and after the one that follows it."""
        went_wrong = outcome.is_failure or outcome.warnings or outcome.reason == "budget"
        if went_wrong or job_id in self._went_wrong or (job_id is None and self.read(incidents.present_members)):
            (self._went_wrong.add if went_wrong else self._went_wrong.discard)(job_id)
            self.look_in(self.world.chance.randrange(10 * SECOND))
            if not went_wrong and self.read(incidents.listed):  # what came and went may have settled by then
                self.later(notice_rules.STEADY_MS + 20 * SECOND, self.look)

    def _dispatch(self):
        for task in self.read(tasks.running) if self.running else ():
            if task.cancel_reason and task.id in self.running:
                self.world.work.cancelled(task, self.running[task.id])
                self._finish(task, CANCELLED)
        for started in self.write(lifecycle.start_admitted, self.settings, self.owner, self.world.wall):
            self.running[started.task.id] = started.spec.job_id
            self._run(started.task, started.spec)
        return self.read(tasks.next_ready, self.world.wall)

    def _run(self, task, spec):
        world = self.world

        async def keep_gate(output):
            self.write(lifecycle.keep_gate, task.id, output)

        world.work.started(task, spec)
        host = SimpleNamespace(keep_gate=keep_gate)
        gated = finished(pass_gates(Run(spec, self.settings, host, None, self.settings.paths.state)))
        if gated.status != "succeeded":
            self._finish(task, gated)
        elif isinstance(spec.payload, FlowFile):
            self._start_flow(task, spec, joined(spec.input.data, gated.summary))
        else:
            took, end = world.work.run(task, spec, joined(spec.input.data, gated.summary))
            self.later(took, lambda: task.id in self.running and self._finish(task, end()))

    def _start_flow(self, task, spec, data):
        self.running.pop(task.id, None)
        if not spec.input.resumes:
            definition, spec = self.world.work.flow_of(spec, data)
            self.write(flow_control.start_flow, self.settings, definition, spec, self.world.wall, task)
        elif outcome := self.write(
            flow_control.continue_flow, self.settings, spec.input.resumes, task, self.world.wall
        ):
            self._finish(task, outcome)

    def _finish(self, task, outcome):
        self.running.pop(task.id, None)
        self.world.say(f"task {task.id[:8]} ({task.label}) ends as {outcome.status} {outcome.reason or ''}")
        self.write(lifecycle.finish_if_running, self.settings, task.id, outcome, self.world.wall)
        self._look_after(task.job_id or task.step_id, outcome)

    def _deliver(self):
        wall, later = self.world.wall, []
        for message in self.read(deliveries.heads):
            if message.owner or message.destination in self.sending:
                continue
            repeatable_until = wall + DAY if message.to.channel == "webhook" else None
            if not sending.is_due(message, wall):
                later.append(message.next_attempt_at)
            elif self.write(sending.begin_part, message, self.owner, repeatable_until, wall):
                self.sending[message.destination] = str(message.to), message.text
                took, answer = self.world.work.send(message)
                if took > SECOND:
                    self.look_in(10 * SECOND)
                self.later(took, lambda message=message, answer=answer: self._sent(message, answer()))
        if later and self.read(sending.clock_went_back, wall):
            self.write(sending.end_waits, wall)
        return min(later, default=None)

    def _sent(self, message, receipt):
        del self.sending[message.destination]
        self.write(receipts.store, message.id, receipt, 1, self.world.wall)
        self.world.topics.add("deliver")
        if receipt.status == "retry" and self.world.chance.random() < 0.3:
            self.look_in(70 * SECOND)
