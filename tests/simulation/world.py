"""The made-up world around the product: a clock, commands, a model, chats, and the faults of each."""

import heapq
import itertools
import math
import random
from collections import Counter

from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.runs import Attempt, Outcome, Usage
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.runner.agent.verdict import ToolTally, judge
from openclaw_cli.runner.command import conclude
from tests.simulation.books import DAY, GRACE, HOUR, MINUTE, SECOND, Books
from tests.simulation.gateway import Gateway

START = 1_803_859_200_000  # 2027-03-01T00:00:00Z
DEFAULT, TEAM, WEBHOOK = "telegram:100", "telegram:200", "webhook:http://127.0.0.1:9/…"
RUN_FAULTS = ("refused tool", "no network", "failing work", "hanging work", "broken gate")
PLACE_FAULTS = ("dead destination", "slow destination", "refusing destination")
GATEWAY_FAULTS = ("kill", "stall", "sleep", "clock ahead", "clock back")
TIME_LIMIT = 10 * MINUTE


class World:
    """With sparse schedules a fault at a random time would meet nothing, so most begin when a run or a send does."""

    def __init__(self, seed, settings, store, trace=None):
        self.chance = chance = random.Random(seed)
        self.settings, self._store, self._trace = settings, store, trace
        self.now, self.offset = START, 0
        self.end = START + chance.randint(14, 21) * DAY
        kinds = (*RUN_FAULTS, *PLACE_FAULTS, *GATEWAY_FAULTS)
        self.faults = [] if chance.random() < 0.2 else chance.sample(kinds, chance.randint(1, 5))
        self.books = Books(not self.faults, self._plan_audit)
        self.counts = Counter({"calm seeds": not self.faults, "days": (self.end - START) // DAY})
        self.plans = {}  # by job id
        self.topics = set()
        self.gateway, self._stalled, self._steady_since = None, False, START
        self._events, self._numbers = [], itertools.count()
        self._until = {}  # when each (fault, victim) ends
        self._inbox_seen, self._flow_inputs = set(), {}

    @property
    def wall(self):
        """What the machine's clock says."""
        return self.now + self.offset

    @property
    def serving(self):
        return self.gateway is not None and not self._stalled

    def say(self, text):
        if self._trace:
            days, rest = divmod(self.now - START, DAY)
            self._trace(f"day {days} {rest // HOUR:02}:{rest // MINUTE % 60:02}:{rest % MINUTE / SECOND:06.3f} {text}")

    def span(self, least, most):
        """Minutes are as likely as hours."""
        return int(math.exp(self.chance.uniform(math.log(least), math.log(most))))

    def word(self, kind):
        return f"<{kind}-{next(self._numbers)}>"

    def later(self, delay, function):
        heapq.heappush(self._events, (self.now + delay, next(self._numbers), function))

    def read(self, function, *arguments):
        with self._store.read() as tx:
            return function(tx, *arguments)

    def write(self, function, *arguments, **options):
        with self._store.write() as tx:
            changes = self._store.connection().total_changes
            result = function(tx, *arguments, **options)
            if self._store.connection().total_changes != changes:
                self._read_inbox(tx)
        self.topics |= tx.topics
        return result

    def _read_inbox(self, tx):
        for item, title, text, job_id in tx.execute("SELECT id, title, text, job_id FROM inbox WHERE kind = 'alert'"):
            if item not in self._inbox_seen:
                self._inbox_seen.add(item)
                self.say(f"inbox: {title}: {text!r}")
                self.counts["alerts"] += 1
                self.books.alerted(title, text, self.plans.get(job_id), DEFAULT, self.now)

    # Time

    def run(self):
        self._start_gateway()
        for _ in range(self.chance.randint(0, 2)):
            self.later(self.chance.randrange(self.end - START), lambda: self._upset_gateway(1))
        try:
            # The last day has no new faults, so that what is owed can fall due.
            while self.now < self.end + DAY:
                self._advance()
                while self._events and self._events[0][0] <= self.now:
                    heapq.heappop(self._events)[2]()
                if self.serving:
                    self.gateway.step()
        finally:
            if self.gateway:
                self.gateway.die()

    def _advance(self):
        slots = [(plan.slot_after(self.wall), plan) for plan in self.plans.values()]
        times = [self.end + DAY, *(slot - self.offset for slot, _ in slots if slot)]
        times += [self._events[0][0] if self._events else None, self.gateway.next_wake() if self.serving else None]
        self.now = max(self.now, min(filter(None, times)))
        for slot, plan in slots:
            if slot == self.wall and slot not in plan.passed:
                plan.passed.add(slot)
                self._slot_came(plan, slot, watched=self.serving)

    def _slot_came(self, plan, slot, *, watched):
        if plan.every is None:  # a one-shot is owed once, also when a wrong clock brought it early
            plan.passed.add(slot)
        if watched or not (plan.skips_missed and plan.every):
            self.counts["slots"] += 1
            self.say(f"slot {slot} of {plan.name}")
            self.books.owe("slot", plan, str(slot), self.now)

    # Audits

    def _plan_audit(self, debt, delay=0):
        self.later(delay or GRACE[debt.kind], lambda: self._audit(debt))

    def _audit(self, debt, looks_left=2):
        """The gateway is first given two looks, as it would have had many by now."""
        if debt not in self.books.debts:
            return
        since = max(self._steady_since, debt.plan.decided_at if debt.plan and debt.kind in ("slot", "input") else 0)
        if not self.serving or self.now - since < GRACE[debt.kind]:
            self._plan_audit(debt)
        elif looks_left:
            self.gateway.look()
            self.later(MINUTE, lambda: self._audit(debt, looks_left - 1))
        else:
            self.counts["debts that had to be told"] += 1
            self.books.audit(debt, self._was_unwell)
            self._plan_audit(debt, self.now - debt.since)

    def _was_unwell(self, place, since):
        """After an outage the next try may be ten minutes off. A kill may have cut the send off."""
        ends = (self._until.get((fault, place), 0) for fault in (*PLACE_FAULTS, "cut off"))
        return max(ends) >= since - 10 * MINUTE

    # Faults

    def _suffers(self, fault, victim, odds, longest=DAY):
        if self._until.get((fault, victim), 0) > self.now:
            return True
        if fault not in self.faults or self.now > self.end or self.chance.random() >= odds:
            return False
        lasts = self.span(10 * SECOND, longest)
        self._until[fault, victim] = self.now + lasts
        self.counts[fault] += 1
        self.say(f"FAULT {fault} for {victim}, {lasts / MINUTE:.1f} min")
        return True

    def _upset_gateway(self, odds, within=1):
        faults = [fault for fault in self.faults if fault in GATEWAY_FAULTS]
        if faults and self.now < self.end and self.chance.random() < odds:
            self.later(self.chance.randrange(within), lambda: self._strike(self.chance.choice(faults)))

    def _strike(self, fault):
        if not self.serving:
            return
        lasts = self.span(15 * SECOND, 3 * DAY)
        self.counts[fault] += 1
        self.say(f"FAULT {fault}, {lasts / MINUTE:.1f} min")
        if fault == "kill":
            for place in self.gateway.sending.values():
                self._until["cut off", place] = self.now
            self.gateway.die()
            self.gateway = None
            self.later(lasts, self._start_gateway)
        elif fault in ("stall", "sleep"):
            self._stalled = True
            self.later(lasts, lambda: self._go_on(fault))
        else:
            size = self.span(MINUTE, 10 * DAY) * (1 if fault == "clock ahead" else -1)
            self._step_clock(size)
            if self.chance.random() < 0.7:
                self.later(lasts, lambda: self._step_clock(-size))

    def _start_gateway(self):
        self.say("a gateway starts")
        self._steady_since = self.now
        self.gateway = Gateway(self, f"gateway{next(self._numbers)}")

    def _go_on(self, fault):
        self.say("the gateway goes on")
        self._stalled, self._steady_since = False, self.now
        self.gateway.wake_all()
        if fault == "stall":
            self.gateway.go_on_after_stall()

    def _step_clock(self, size):
        self.say(f"the clock steps by {size / MINUTE:+.1f} min")
        for plan in self.plans.values():
            slot, jumped = plan.slot_after(self.wall), None
            while slot and slot <= self.wall + size:
                slot, jumped = plan.slot_after(slot), slot
            if jumped and jumped not in plan.passed:
                self._slot_came(plan, jumped, watched=False)
        self.offset += size
        self._steady_since = self.now
        if self.gateway:
            self.gateway.wake_all()

    # Gates, commands, the model and the chats

    def run_started(self, task, spec):
        self.say(f"task {task.id[:8]} ({task.label}) starts, slot {task.slot}, attempt {task.attempt}")
        self.plans[spec.job_id].passed.add(task.slot)

    async def ask_gate(self, run, line, printed=None):
        """It reports each piece of news once, as a gate that keeps a cursor does."""
        plan, gate = self.plans[run.spec.job_id], Command(("sh", "-lc", line))
        self.counts["gates"] += 1
        if self._suffers("broken gate", plan.name, 0.2):
            return gate, ProcessResult(127, "", "sh: news: not found")
        if self.chance.random() < 0.3:
            if not run.spec.input.gate:  # the owner's own rule says that there is nothing to do
                self.books.release(plan, "slot")
                self.books.handled(run.spec.input.data)
            return gate, ProcessResult(1, "", "")
        self.books.owe("input", plan, news := self.word("news"), self.now)
        printed.add(news.encode())
        return gate, ProcessResult(0, news, "")

    def flow_of(self, spec, data):
        plan = self.plans[spec.job_id]
        self.counts["flows"] += 1
        steps = (
            Step("gather", Command(("true",)), retries=self.chance.randint(0, 1)),
            Step("publish", AgentTurn("Publish."), ("gather",), approval=plan.approval),
        )
        return FlowDefinition(plan.name, steps), spec.with_data(data or None)

    def work(self, task, spec, data):
        """How long it takes, and a function that ends it and gives its outcome."""
        plan, said = self.plans[spec.job_id], self.word("result")
        self.counts["runs"] += 1
        if self._suffers("hanging work", plan.name, 0.15):
            took, done, outcome = TIME_LIMIT, False, Outcome("timed_out", error="It took too long.", reason="timeout")
        else:
            took = self.chance.choice((SECOND, SECOND, 8 * SECOND, 2 * MINUTE))
            done, outcome = (self._turn if isinstance(spec.payload, AgentTurn) else self._command)(plan, spec, said)
        self._upset_gateway(0.15, 2 * took)

        def end():
            if done:
                self._done(plan, task, data, said if said in outcome.summary else None)
            elif outcome.summary and outcome.status == "succeeded":
                # It answered without doing the work, which its reader must be told.
                self.books.owe("result", plan, f"{said}\n\nWarning: ", self.now, plan.destination)
                self.books.handled(self._flow_inputs.get(task.root, data))
                if not (plan.every and plan.enabled):
                    self.books.release(plan, "slot")
            return outcome

        return took, end

    def _done(self, plan, task, data, said):
        if task.step_id:
            self.books.step_done(task.root, task.step_id)
        if task.step_id == "gather":
            self._flow_inputs[task.root] = data
            if plan.approval:
                self.counts["approvals"] += 1
                self.books.awaiting[task.root] = plan
                self.books.owe("approval", plan, f"To approve: {plan.name}", self.now, plan.alerts_to)
                self.owner.will_decide(task, data)
            return
        self.books.release(plan, "slot")
        self.books.handled(self._flow_inputs.get(task.root, data))
        if said:
            self.books.owe("result", plan, said, self.now, plan.destination)

    def _command(self, plan, spec, said):
        fails = self._suffers("failing work", plan.name, 0.2)
        result = (
            ProcessResult(3, "", "It broke.") if fails else ProcessResult(0, self.chance.choice((said, said, "")), "")
        )
        return not fails, conclude(result, spec.payload, str)

    def _turn(self, plan, spec, said):
        """Whether the work was really done, and what the product makes of the turn."""
        if self._suffers("no network", "the machine", 0.2, 8 * HOUR):
            calls = (Attempt("made-up", "model", "network", 1),)
            return False, Outcome("failed", error="No connection.", reason="network", transient=True, attempts=calls)
        tools, done, reply = ToolTally(), False, self.chance.choice((said, said, "NO_REPLY", ""))
        if self._suffers("refused tool", plan.name, 0.2, 5 * DAY):
            tools.refused("read", "It is outside the folder.")
        elif self._suffers("failing work", plan.name, 0.2):
            tools.failed("exec", "Not found.")
            reply = self.chance.choice((reply, "FAILED: the program is gone."))
        else:
            done = True
            # A plain success, a grep that finds nothing, and a mistake that the model mends.
            for code, stderr in self.chance.choice(([(0, "")], [(1, "")], [(2, "Usage"), (0, "")])):
                tools.failed("exec", stderr) if command_failed(code, stderr) else tools.succeeded()
        calls = (Attempt("made-up", "model", "ok", 1),)
        return done, judge(Outcome("succeeded", reply, usage=Usage(10, 5), attempts=calls), tools, spec, None)

    def send(self, message):
        """How long the service takes, and a function that gives its answer."""
        place = str(message.to)
        self.counts["sends"] += 1
        if self._suffers("dead destination", place, 0.1, 2 * DAY if self.chance.random() < 0.03 else HOUR):
            return SECOND, lambda: Receipt("retry", error="Connection refused.")
        if self._suffers("refusing destination", place, 0.1):
            return SECOND, lambda: Receipt("failed", error="The chat was not found.")
        took = self.span(MINUTE, 40 * MINUTE) if self._suffers("slow destination", place, 0.15) else SECOND
        if took > SECOND:
            self._until["slow destination", place] = max(self._until["slow destination", place], self.now + took)
        self._upset_gateway(0.05, took)

        def answer():
            self.say(f"{place} gets {message.title}: {message.text!r}")
            self.books.arrived(place, message.title, message.text)
            return Receipt("delivered")

        return took, answer
