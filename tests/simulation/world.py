"""The made-up world around the product: its clock, the lives of its gateways, and the audits of what is owed."""

import heapq
import itertools
import math
import random
from collections import Counter

from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx
from tests.simulation.books import GRACE, Books, Plan
from tests.simulation.causes import DAY, HOUR, MINUTE, SECOND
from tests.simulation.faults import Faults
from tests.simulation.gateway import Gateway
from tests.simulation.setting import DEFAULT, START
from tests.simulation.work import Work


class World:
    def __init__(self, seed, setting, settings, connection, trace=None):
        self.chance = random.Random(seed)
        self.setting, self.settings, self._connection, self._trace = setting, settings, connection, trace
        self.now, self.offset = START, 0
        self.set_back_by = 0  # in all
        self.awake = 0  # how long a gateway has been at work
        self.end = START + setting.days * DAY
        self.plans = {}  # by job id, and the patrol's under None
        self.books = Books(self, self.plans, self._plan_audit)
        self.faults = Faults(self)
        self.work = Work(self)
        self.owner = None
        self.heard = []  # (time, place, text)
        self.counts = Counter({"calm seeds": not setting.faults, "days": setting.days})
        self.topics = set()
        self.gateway, self._absence, self._steady_since = None, None, START
        self._events, self._numbers = [], itertools.count()
        self._inbox_seen = set()
        self._latest_wall, self._set_back, self._set_back_since = 0, None, None  # of a clock that has gone back
        self._trusted_since = START  # None from when the default chat lost a message until it takes one
        if setting.patrol_every:
            self.plans[None] = Plan("heartbeat", "patrol", DEFAULT, DEFAULT, every=setting.patrol_every)

    @property
    def wall(self):
        """What the machine's clock says."""
        return self.now + self.offset

    @property
    def serving(self):
        return self.gateway is not None and not self._absence

    def say(self, text):
        if self._trace:
            days, rest = divmod(self.now - START, DAY)
            self._trace(f"day {days} {rest // HOUR:02}:{rest // MINUTE % 60:02}:{rest % MINUTE / SECOND:06.3f} {text}")

    def id_of(self, plan):
        return next(job_id for job_id, each in self.plans.items() if each is plan)

    def span(self, least, most):
        """Minutes are as likely as hours."""
        return int(math.exp(self.chance.uniform(math.log(least), math.log(most))))

    def word(self, kind):
        return f"<{kind}-{next(self._numbers)}>"

    def later(self, delay, function):
        heapq.heappush(self._events, (self.now + delay, next(self._numbers), function))

    def read(self, function, *arguments, **options):
        return function(Tx(self._connection), *arguments, **options)

    def write(self, function, *arguments, **options):
        tx, changes = Tx(self._connection), self._connection.total_changes
        result = function(tx, *arguments, **options)
        if self._connection.total_changes != changes:
            self._read_inbox(tx)
        self.topics |= tx.topics
        return result

    def _read_inbox(self, tx):
        for (item,) in tx.execute("SELECT id FROM inbox WHERE kind = 'alert'").fetchall():
            if item not in self._inbox_seen:
                self._inbox_seen.add(item)
                title, text = tx.execute("SELECT title, text FROM inbox WHERE id = ?", (item,)).fetchone()
                self.say(f"inbox: {title}: {text!r}")
                self.books.filed(title, text)
                if title.startswith("Undelivered") and f"delivered to {DEFAULT}" in text:
                    self._trusted_since = None

    def hears(self, place, text):
        self.say(f"{place} gets {text!r}")
        self.heard.append((self.now, place, text))
        if place == DEFAULT and self._trusted_since is None:
            self._trusted_since = self.now
        self.owner.hears(text)

    # Time

    def run(self):
        self._start_gateway()
        for _ in range(self.chance.randint(0, 2)):
            self.later(self.chance.randrange(self.end - START), lambda: self.faults.upset_gateway(1))
        for day in range(self.setting.days if self.setting.sleeps_nightly else 0):
            self.later(day * DAY + 22 * HOUR + self.chance.randrange(2 * HOUR), self._go_to_bed)
        try:
            # The last days have no new faults, so that what is owed can fall due.
            while self.now < self.end + 2 * DAY:
                self._advance()
                while self._events and self._events[0][0] <= self.now:
                    heapq.heappop(self._events)[2]()
                self._watch_expectations()
                if self.serving:
                    self.gateway.step()
                    self._watch_expectations()
            self.counts["alerts"] += len(self.books.alerts)
            self.books.close()
        finally:
            if self.gateway:
                self.gateway.die()

    def _advance(self):
        wall = self.wall
        slots = [(slot, plan) for plan in self.plans.values() if (slot := plan.slot_after(wall))]
        times = [self.end + 2 * DAY, *(slot - self.offset for slot, _ in slots)]
        times += [self._events[0][0] if self._events else None, self.gateway.next_wake() if self.serving else None]
        times += [at - self.offset for plan in self.plans.values() if (at := plan.stale_at) and at > wall]
        passing = max(min(filter(None, times)) - self.now, 0)
        self.now += passing
        self.awake += passing * self.serving
        for slot, plan in slots:
            if slot == wall + passing and slot not in plan.passed:
                self._slot_came(plan, slot, self._absence)

    def _slot_came(self, plan, slot, absence):
        plan.passed.add(slot)
        if absence and slot < plan.saved_at:  # only a clock that went back has brought it, and no gateway saw that
            return
        if slot < plan.paused_until:
            self._paused_slot_came(plan, slot)
            return
        self.counts["slots"] += 1
        self.say(f"slot {slot} of {plan.name}")
        debt = self.books.owe("slot", plan, slot, absence=absence)
        if spent := self.work.own_budget_spent(plan):
            self.books.hit(plan, spent)
        if slot <= self._latest_wall:  # a job that will sleep through it is told of beforehand
            debt.causes.add(self._set_back)
            debt.is_told = plan.told_at >= self._set_back_since

    def _paused_slot_came(self, plan, slot):
        """It is not owed. But a one-shot has no other, which its owner must hear of."""
        self.counts["paused slots"] += 1
        self.say(f"paused slot {slot} of {plan.name}")
        if not plan.every:
            self.books.owe("slot", plan, slot, absence=self.faults.cause("paused one-shot", did_harm=True))

    def _watch_expectations(self):
        for plan in self.plans.values():
            if not (plan.expect_every or plan.staleness):
                continue
            is_stale = bool(plan.stale_at and plan.stale_at <= self.wall)
            if is_stale != bool(plan.staleness):
                self.say(f"{plan.name} is {'stale' if is_stale else 'no longer stale'}")
                self.counts["stale jobs"] += is_stale
                self.books.went_stale(plan, self.faults.cause("stale")) if is_stale else self.books.is_fresh(plan)
                if self.gateway:
                    self.gateway.look_in(10 * SECOND)
            if is_stale:
                self.books.is_still_stale(plan)

    # Audits

    def _plan_audit(self, debt, delay=0):
        self.later(delay or GRACE[debt.kind], lambda: self._audit(debt))

    def _heard_for(self, debt):
        """For how long nothing has kept the gateway from doing the work or telling of it."""
        if not (self.serving and self._trusted_since):
            return 0
        plan = debt.plan
        decided_at = plan.decided_at if debt.kind in ("slot", "input") else 0
        steady = self.now - max(self._steady_since, self._trusted_since, decided_at)
        if debt.kind == "input":  # it waits out a pause
            steady = min(steady, self.wall - plan.paused_until)
        if not plan.urgent:
            steady = min(steady, self.setting.since_quiet(self.wall))
        chats = (DEFAULT,) if debt.kind == "result" else (DEFAULT, plan.alerts_to)
        return min(steady, *map(self.faults.well_for, chats))

    def _audit(self, debt, looks_left=2):
        """The gateway is first given two looks, as it would have had many by now."""
        if not debt.is_open:
            return
        if self._heard_for(debt) < GRACE[debt.kind]:
            self._plan_audit(debt, max(GRACE[debt.kind], HOUR))
        elif looks_left and not debt.is_told:
            self.gateway.look()
            self.later(MINUTE, lambda: self._audit(debt, looks_left - 1))
        else:
            self.counts["debts that had to be told"] += 1
            job_id = self.id_of(debt.plan)
            self.books.audit(debt, is_held=bool(job_id and self.read(tasks.active_of_job, job_id)))
            self._plan_audit(debt, min(self.now - debt.since, DAY // 2 + HOUR))

    # The machine

    def _start_gateway(self):
        self.say("a gateway starts")
        self._absence, self._steady_since = None, self.now
        self.gateway = Gateway(self, f"gateway{next(self._numbers)}")

    def kill(self, lasts):
        for place, text in self.gateway.sending.values():
            self.books.held_up(text, self.faults.cause("cut-off message", word=place, did_harm=True))
        for job_id in self.gateway.running.values():
            self.books.hit(self.plans[job_id], self.faults.cause("cut-off run"))
        self.gateway.die()
        self.gateway, self._absence = None, self.faults.cause("no gateway", lasts, is_absence=True)
        self.later(lasts, self._start_gateway)

    def _go_to_bed(self):
        self.faults.strike("nightly sleep", self.chance.randrange(7 * HOUR, 10 * HOUR))

    def suspend(self, fault, lasts):
        """The gateway is stalled, or its machine sleeps."""
        self._absence, since = self.faults.cause(fault, lasts, is_absence=True), self.wall

        def go_on():
            self.say("the gateway goes on")
            self._absence, self._steady_since = None, self.now
            if fault == "stall":
                self.gateway.go_on_after_stall()
            else:
                self.gateway.go_on_after_sleep(since, lasts)

        self.later(lasts, go_on)

    def step_clock(self, size):
        """One that goes back puts work off. One that goes ahead skips slots, and brings on what is told daily."""
        self.say(f"the clock steps by {size / MINUTE:+.1f} min")
        is_troubled = any(cause.suffering or cause.until > self.now for cause in self.books.causes if cause.did_harm)
        cause = self.faults.cause(
            "clock step", abs(size), word="clock", upsets_all=True, is_absence=True, did_harm=size < 0 or is_troubled
        )
        if size < 0:
            self.set_back_by -= size
            if self.wall <= self._latest_wall:  # the owner may know already that the clock has been set back
                cause.told_at = self._set_back.told_at
            self._set_back_since = self._set_back_since if self.wall <= self._latest_wall else self.now
            self._latest_wall, self._set_back = max(self._latest_wall, self.wall), cause
            cause.victims |= {plan.name for plan in self.plans.values()}
            cause.until += self._latest_wall - self.wall
        for plan in self.plans.values():
            slot = plan.slot_after(max(self.wall, self._latest_wall))
            while slot and slot <= self.wall + size:
                if slot not in plan.passed:
                    self._slot_came(plan, slot, cause)
                slot = plan.slot_after(slot)
        if self.gateway and size > 0:
            self.gateway.sleeps.append((self.wall, self.wall + size))
        self.offset += size
        self.owner.sees_the_clock_step(size)
        if self._absence:
            self.books.take_back(self._absence)
        self._steady_since = self.now
        if self.gateway:
            self.gateway.wake_all()
