"""The person: adds, edits, runs and removes jobs, decides on approvals, and sometimes follows an alert's advice."""

from msgspec.structs import replace

from openclaw_cli.core import jobs as domain
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.times import iso_utc
from openclaw_cli.features.cron import claim, edit, events
from openclaw_cli.features.cron.resync import resync
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.validate import Validation
from openclaw_cli.features.triage.decisions import decide
from openclaw_cli.outbox.tables import inbox
from tests.simulation.books import DAY, HOUR, MINUTE, SECOND, Plan
from tests.simulation.world import DEFAULT, START, TEAM, WEBHOOK

PAYLOADS = {
    "command": domain.Command(("true",)),
    "turn": domain.AgentTurn("Work."),
    "flow": domain.FlowFile("flow.toml"),
}
DELIVERIES = {
    DEFAULT: domain.ANNOUNCE,
    TEAM: domain.Delivery("announce", *TEAM.split(":")),
    WEBHOOK: domain.Delivery("webhook", to="http://127.0.0.1:9/hook"),
}


class Owner:
    def __init__(self, world):
        self.world, self.chance, self.books = world, world.chance, world.books
        self._add()
        self._add()
        for _ in range(self.chance.randint(2, 5)):
            deed = self.chance.choice(
                (self._add, self._reschedule, self._switch, self._ask, self._remove, self._resync)
            )
            world.later(self.chance.randrange(world.end - START), deed)

    def _schedule(self, job_id, plan):
        """A job that fires often is soon disabled, to keep a seed cheap."""
        chance, wall = self.chance, self.world.wall
        shape = chance.choice(("every", "every", "weekly", "once", "often"))
        if shape == "weekly":
            day, hour, minute = chance.randrange(7), chance.randrange(24), chance.randrange(1, 60)
            plan.first, plan.every = (3 + day) * DAY + hour * HOUR + minute * MINUTE, 7 * DAY  # day 3 of 1970: a Sunday
            return domain.CronSchedule(f"{minute} {hour} * * {day}", "UTC")
        if shape == "once":
            plan.first, plan.every = wall + self.world.span(MINUTE, 7 * DAY), None
            if chance.random() < 0.5:  # a trial shortly before its time
                self.world.later(max(plan.first - wall - 20 * MINUTE, 0), lambda: self._ask(job_id))
            return domain.AtSchedule(iso_utc(plan.first))
        plan.every = chance.randint(7, 40) * MINUTE if shape == "often" else chance.randint(3 * 24, 8 * 24) * HOUR
        plan.first = wall + plan.every
        if shape == "often":
            self.world.later(
                plan.every * (25 if plan.every < 8 * MINUTE else chance.randint(2, 4)) + SECOND,
                lambda: self._reschedule(job_id),
            )
        return domain.EverySchedule(plan.every, wall)

    def _add(self):
        chance, wall, job_id = self.chance, self.world.wall, new_id()
        kind, place = chance.choice(list(PAYLOADS)), chance.choice(list(DELIVERIES))
        plan = Plan(f"job{len(self.world.plans)}", kind, place, TEAM if place == TEAM else DEFAULT)
        plan.approval = kind == "flow" and chance.random() < 0.5
        missed = chance.choice(("once", "once", "skip", "all"))
        plan.skips_missed = missed == "skip"
        job = domain.Job(
            job_id, plan.name, True, wall, wall, self._schedule(job_id, plan), "isolated", "now", PAYLOADS[kind],
            DELIVERIES[place], missed=missed, retries=chance.choice((0, 0, 1, 2)),
            overlap="skip" if kind == "flow" else chance.choice(("skip", "queue", "replace")),
            when="news" if chance.random() < 0.4 else None, delete_after_run=chance.random() < 0.5,
        )  # fmt: skip
        plan.replaces = job.overlap == "replace"
        self.world.plans[job_id] = plan
        self._save(job)

    def _save(self, job):
        world = self.world
        world.counts["edits"] += 1
        world.say(f"saved {job.name}: on={job.enabled} {job.schedule} {world.plans[job.id].kind} missed={job.missed} "
                  f"overlap={job.overlap} retries={job.retries} when={job.when}")  # fmt: skip
        world.write(edit.save, world.settings, replace(job, updated_at_ms=world.wall), Validation((), ()), world.wall)

    def _pick(self, job_id=None):
        job_id = job_id or self.chance.choice(list(self.world.plans))
        stored = self.world.read(jobs.get, job_id)
        return stored and stored.job, self.world.plans[job_id]

    def _reschedule(self, job_id=None):
        job, plan = self._pick(job_id)
        if job:
            self.books.release(plan, "slot")
            plan.enabled = True
            self._save(replace(job, enabled=True, schedule=self._schedule(job.id, plan)))

    def _switch(self):
        job, plan = self._pick()
        if job and plan.every:
            plan.enabled = not plan.enabled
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
            self.books.owe("input" if data else "slot", plan, data or "that was asked for", world.now)

    def _resync(self):
        self.world.say("cron resync")
        self.world.write(resync, self.world.wall)

    def will_decide(self, task, data):
        def decision():
            world, approved = self.world, self.chance.random() < 0.8
            plan = self.books.awaiting.pop(task.root)
            plan.decided_at = world.now
            world.say(f"{'approved' if approved else 'rejected'} the step of {plan.name}")
            self.books.release(plan, "approval", *(() if approved else ("slot",)))
            if not approved:
                self.books.handled(data)
            (item,) = (each for each in world.read(inbox.awaiting_decision, 100) if each.flow_id == task.flow_id)
            world.write(decide, world.settings, item, approved=approved, now=world.wall)

        self.world.later(self.world.span(MINUTE, 2 * DAY), decision)
