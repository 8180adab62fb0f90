"""The person: adds, edits, runs, pauses and removes jobs, decides on approvals, and may follow an alert's advice."""

from msgspec.structs import replace

from openclaw_cli.core import jobs as domain
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.times import iso_utc
from openclaw_cli.features.cron import claim, edit, events, pausing
from openclaw_cli.features.cron.resync import resync
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.features.triage.decisions import decide
from openclaw_cli.ledger import receipts
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import deliveries, inbox
from tests.simulation.books import Plan
from tests.simulation.causes import DAY, HOUR, MINUTE, SECOND
from tests.simulation.setting import DEFAULT, START, TEAM, WEBHOOK

PAYLOADS = {
    "command": domain.Command(("true",)),
    "turn": domain.AgentTurn("Work."),
    "flow": domain.FlowFile("flow.toml"),
    "reminder": domain.Reminder("Take the pills."),
}
DELIVERIES = {
    DEFAULT: domain.ANNOUNCE,
    TEAM: domain.Delivery("announce", *TEAM.split(":")),
    WEBHOOK: domain.Delivery("webhook", to="http://127.0.0.1:9/hook"),
}


class Owner:
    def __init__(self, world):
        self.world, self.chance, self.books = world, world.chance, world.books
        self._will_retry = False

    def add(self, plan, schedule, job_id=None, **options):
        wall, job_id = self.world.wall, job_id or new_id()
        plan.succeeded_at = wall
        options |= {"urgent": plan.urgent or None, "expect_every_ms": plan.expect_every}
        job = domain.Job(
            job_id, plan.name, True, wall, wall, schedule, "isolated", "now", PAYLOADS[plan.kind],
            DELIVERIES[plan.destination], daily_cost_usd=plan.daily_cost, **options,
        )  # fmt: skip
        plan.replaces = job.overlap == "replace"
        self.world.plans[job_id] = plan
        self._save(job)

    def add_daily(self, name, kind, hour, minute, place=DEFAULT, *, urgent=False, expect_every=None, **options):
        plan = Plan(name, kind, place, TEAM if place == TEAM else DEFAULT, hour * HOUR + minute * MINUTE, DAY)
        plan.urgent, plan.expect_every = urgent, expect_every
        self.add(plan, domain.CronSchedule(f"{minute} {hour} * * *", "UTC", 0), **options)

    def _save(self, job):
        world = self.world
        world.counts["edits"] += 1
        plan = world.plans[job.id]
        plan.saved_at = world.wall
        world.say(f"saved {job.name}: on={job.enabled} {job.schedule} {plan.kind} missed={job.missed} "
                  f"overlap={job.overlap} retries={job.retries} when={job.when} urgent={job.urgent} "
                  f"expect={job.expect_every_ms}")  # fmt: skip
        world.write(edit.save, world.settings, replace(job, updated_at_ms=world.wall), Validation((), ()), world.wall)

    def pause(self, job_id, lasts, *, has_end=True):
        """Pause a job, or with no id all of them. One with no end is resumed by hand."""
        world, wall = self.world, self.world.wall
        until = wall + lasts if has_end else None
        world.counts["pauses"] += 1
        world.say(f"paused {world.plans[job_id].name if job_id else 'all'} for {lasts / MINUTE:.1f} min, until {until}")
        paused = [each for each in ([job_id] if job_id else world.plans) if each is None or self._is_on(each)]
        for plan in map(world.plans.get, paused):
            plan.paused_until = until or wall + 1000 * DAY
            self.books.release(plan, "slot")
        if not job_id:
            world.write(pausing.pause_all, world.settings, until, wall)
        elif paused:
            world.write(pausing.pause, world.settings, world.read(jobs.get, job_id), until, wall)
        if not has_end:
            world.later(lasts, self._resume_all)

    def _is_on(self, job_id):
        stored = self.world.read(jobs.get, job_id)
        return stored and stored.job.enabled

    def _resume_all(self):
        world = self.world
        world.say("resumed all")
        for plan in world.plans.values():
            plan.paused_until = min(plan.paused_until, world.wall)
        world.write(pausing.resume_all, world.wall)

    def sees_the_clock_step(self, size):
        """A pause that the clock has gone back into may hold again or not.

        So its owner ends it, and sets --expect-every anew, which counted from that pause's end.
        """
        world, wall = self.world, self.world.wall
        unsure = {job_id: plan for job_id, plan in world.plans.items() if wall < plan.paused_until <= wall - size}
        if unsure:
            self._resume_all()
        for job_id, plan in unsure.items():
            if plan.expect_every and (stored := world.read(jobs.get, job_id)):
                plan.succeeded_at = wall
                for job in (replace(stored.job, expect_every_ms=None), stored.job):
                    world.write(edit.save, world.settings, job, Validation((), ()), wall)

    def is_asked(self, plan, job_id, task, data, slot):
        """A step waits for approval. That is a cause of its own, of the question and of runs that wait behind it."""
        world, cause = self.world, self.world.faults.cause("approval", did_harm=True)
        world.counts["approvals"] += 1
        self.books.awaiting[task.root] = plan
        self.books.owe("approval", plan, f"{plan.name}: publish waits for approval")
        cause.victims.add(plan.name)

        def decision():
            approved = self.chance.random() < 0.8
            del self.books.awaiting[task.root]
            if len(world.read(tasks.active_of_job, job_id)) > 1:
                cause.symptoms |= {"the question", "a run waits"}
            plan.decided_at = cause.until = world.now
            world.say(f"{'approved' if approved else 'rejected'} the step of {plan.name}")
            self.books.decided(plan, slot, approved=approved)
            if not approved:
                self.books.handled(data)
            (item,) = (each for each in world.read(inbox.awaiting_decision, 100) if each.flow_id == task.flow_id)
            world.write(decide, world.settings, item, approved=approved, now=world.wall)

        world.later(world.span(MINUTE, 2 * DAY), decision)

    def hears(self, text):
        """Mostly, a lost message is sent again as its alert advises."""
        if "openclaw deliveries " in text and not self._will_retry and self.chance.random() < 0.7:
            self._will_retry = True
            self.world.later(self.world.span(10 * MINUTE, DAY), self._retry)

    def _retry(self):
        world, self._will_retry = self.world, False
        if not world.setting.since_quiet(world.wall):
            return
        for message in world.read(deliveries.undelivered):
            world.say(f"deliveries retry {message.id[:8]}")
            world.work.retried.add(message.id)
            world.write(receipts.retry, message, world.wall)


class FickleOwner(Owner):
    """Adds, edits, runs and removes jobs by chance."""

    def __init__(self, world):
        super().__init__(world)
        self._add()
        self._add()
        kind = "command" if "full disk" in world.setting.faults else "turn"
        for number in range(world.setting.crowd):
            place, missed = self.chance.choice((DEFAULT, DEFAULT, TEAM)), self.chance.choice(("once", "once", "skip"))
            hour, expect_every = self.chance.choice((8, 8, 8, 15)), 26 * HOUR if self._uses("expect-every") else None
            self.add_daily(
                f"crowd{number}", kind, hour, 0, place, missed=missed, urgent=self._uses("urgent", 0.2),
                expect_every=expect_every,
            )  # fmt: skip
        if "pause" in world.setting.options:
            world.later(self.chance.randrange(world.end - START), self._pause)
        for _ in range(self.chance.randint(2, 5)):
            deed = self.chance.choice(
                (self._add, self._reschedule, self._switch, self._ask, self._remove, self._resync)
            )
            world.later(self.chance.randrange(world.end - START), deed)

    def _uses(self, option, odds=0.6):
        return option in self.world.setting.options and self.chance.random() < odds

    def _pause(self):
        """One pause at a time, and then perhaps another."""
        world, lasts = self.world, self.world.span(20 * MINUTE, 4 * DAY)
        if world.now < world.end and all(plan.paused_until <= world.wall for plan in world.plans.values()):
            job_id = self.chance.choice([None, *filter(None, world.plans)])
            self.pause(job_id, lasts, has_end=self.chance.random() < 0.6)
            world.later(lasts + world.span(HOUR, 10 * DAY), self._pause)

    def _schedule(self, job_id, plan):
        """A job that fires often is soon disabled, to keep a seed cheap."""
        chance, wall = self.chance, self.world.wall
        shapes = ("every", "daily", "daily", "weekly", "often", "hours")
        shape = chance.choice(shapes if plan.expect_every else (*shapes, "once"))
        if shape == "weekly":
            day, hour, minute = chance.randrange(7), chance.randrange(24), chance.randrange(1, 60)
            plan.first, plan.every = (3 + day) * DAY + hour * HOUR + minute * MINUTE, 7 * DAY  # day 3 of 1970: a Sunday
            return domain.CronSchedule(f"{minute} {hour} * * {day}", "UTC")
        if shape == "daily":
            hour, minute = chance.randrange(24), chance.randrange(1, 60)
            plan.first, plan.every = hour * HOUR + minute * MINUTE, DAY
            return domain.CronSchedule(f"{minute} {hour} * * *", "UTC")
        if shape == "once":
            plan.first, plan.every = wall + self.world.span(MINUTE, 7 * DAY), None
            if chance.random() < 0.5:  # a trial shortly before its time
                self.world.later(max(plan.first - wall - 20 * MINUTE, 0), lambda: self._ask(job_id))
            return domain.AtSchedule(iso_utc(plan.first))
        least, most, unit = {"often": (7, 40, MINUTE), "hours": (6, 12, HOUR), "every": (24, 6 * 24, HOUR)}[shape]
        plan.every = chance.randint(least, most) * unit
        plan.first = wall + plan.every
        if shape != "every":
            slots = 25 if plan.every < 8 * MINUTE else chance.randint(2, 4 if shape == "often" else 12)
            self.world.later(plan.every * slots + SECOND, lambda: self._reschedule(job_id))
        return domain.EverySchedule(plan.every, wall)

    def _add(self):
        chance, job_id = self.chance, new_id()
        kind, place = chance.choice(("command", "turn", "turn", "flow")), chance.choice(list(DELIVERIES))
        plan = Plan(f"job{len(self.world.plans)}", kind, place, TEAM if place == TEAM else DEFAULT)
        plan.approval = kind == "flow" and chance.random() < 0.5
        plan.daily_cost = 1.0 if kind == "turn" and chance.random() < 0.3 else None
        plan.urgent = self._uses("urgent")
        plan.expect_every = chance.choice((13, 26, 26, 50, 100)) * HOUR if self._uses("expect-every") else None
        self.add(
            plan, self._schedule(job_id, plan), job_id,
            missed=chance.choice(("once", "once", "skip", "all")), retries=chance.choice((0, 0, 1, 2)),
            overlap="skip" if kind == "flow" else chance.choice(("skip", "queue", "replace")),
            when="news" if chance.random() < 0.3 else None, delete_after_run=chance.random() < 0.5,
        )  # fmt: skip

    def _pick(self, job_id=None):
        job_id = job_id or self.chance.choice(list(filter(None, self.world.plans)))
        stored = self.world.read(jobs.get, job_id)
        return stored and stored.job, self.world.plans[job_id]

    def _reschedule(self, job_id=None):
        job, plan = self._pick(job_id)
        if job:
            self.books.release(plan, "slot")
            plan.succeeded_at = plan.succeeded_at if job.enabled else self.world.wall
            plan.enabled = True
            self._save(replace(job, enabled=True, schedule=self._schedule(job.id, plan)))

    def _switch(self):
        job, plan = self._pick()
        if job and plan.every:
            plan.enabled, plan.succeeded_at = not plan.enabled, self.world.wall
            self.books.release(plan, "slot", "input")
            self._save(replace(job, enabled=plan.enabled))

    def _remove(self):
        job, plan = self._pick()
        if job:
            self.world.say(f"removed {job.name}")
            plan.enabled = False
            self.books.release(plan, "slot", "input")
            self.world.write(edit.remove, self.world.settings, job.id, self.world.wall)

    def _ask(self, job_id=None):
        """`cron run`, or an inbound request with a body."""
        world, (job, plan) = self.world, self._pick(job_id)
        if not (job and job.enabled):
            return
        data = world.word("body") if self.chance.random() < 0.5 else None
        how, given = (claim.request_run, ()) if data is None else (events.request_with, (data,))
        asked = world.write(how, world.settings, world.read(jobs.get, job.id), *given, world.wall)
        world.say(f"asked for a run of {job.name} with {data}: {asked.refusal or 'accepted'}")
        if not asked.refusal:
            self.books.owe("input" if data else "slot", plan, data or "that was asked for")

    def _resync(self):
        self.world.say("cron resync")
        self.world.write(resync, self.world.wall)
