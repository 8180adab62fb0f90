"""The services on a real store, with the time passed in and runs ended by hand."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import zones
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import Command, Job
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.cron import claim as scheduling
from openclaw_cli.features.cron import edit, events, validate
from openclaw_cli.features.cron.tables import history
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.health.announce import announce
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.store.database import Store

OK = Outcome("succeeded", "fine")
FAILED = Outcome("failed", error="It broke.", exit_code=3)


class World:
    def __init__(self, paths, config=None, now="2027-03-01T00:00:00Z", owner="nobody"):
        self.settings = Settings(paths, config or {})
        zones.adopt(self.settings.zone_for(None))
        self.store = Store(paths)
        self.now = self.watching_since = from_iso(now)
        self.owner = owner

    def write(self, function, *arguments, **options):
        with self.store.write() as tx:
            return function(tx, *arguments, **options)

    def read(self, function, *arguments, **options):
        with self.store.read() as tx:
            return function(tx, *arguments, **options)

    def add(self, schedule, payload=Command(("true",)), tz="UTC", **fields):  # noqa: B008
        parsed = schedules.parse_schedule(schedule, tz, self.now) if isinstance(schedule, str) else schedule
        job = Job(new_id(), "job", True, self.now, self.now, parsed, "isolated", "now", payload)
        return self.save(job, **fields)

    def save(self, job, **changes):
        job = replace(job, **changes)
        return self.write(edit.save, self.settings, job, validate.validate_job(self.settings, job), self.now).job

    def go(self, when):
        """To an ISO time, or on by so many milliseconds."""
        self.now = from_iso(when) if isinstance(when, str) else self.now + when

    def claim(self):
        while (
            due := self.write(scheduling.claim_due, self.settings, self.now, self.watching_since)
        ) and due <= self.now:
            pass

    def request(self, job, data=None):
        """What `cron run` does, with or without input."""
        if data is None:
            return self.write(scheduling.request_run, self.settings, self.stored(job), self.now)
        return self.write(events.request_with, self.settings, self.stored(job), data, self.now)

    def start(self):
        return [each.task for each in self.write(lifecycle.start_admitted, self.settings, self.owner, self.now)]

    def tick(self, when=0):
        """Move the clock, claim what is due, and return the tasks that start."""
        self.go(when)
        self.claim()
        return self.start()

    def finish(self, task, outcome=OK):
        return self.write(lifecycle.finish_if_running, self.settings, task.id, outcome, self.now)

    def run(self, when=0, outcome=OK):
        started = self.tick(when)
        for task in started:
            self.finish(task, outcome)
        return started

    def announce(self, when=0, **options):
        """What the gateway's announcer does. Returns the titles of the alerts that it put in the inbox."""
        self.go(when)
        before = {item.id for item in self.inbox()}
        while self.write(announce, self.settings, self.now, **options):
            pass
        return [item.title for item in reversed(self.inbox()) if item.id not in before]

    def stored(self, job):
        return self.read(stored_jobs.get, job.id)

    def next_run(self, job):
        return self.stored(job).state.next_run_at_ms

    def history(self, job):
        """As JSON, oldest first."""
        return [entry.as_json() for entry in reversed(self.read(history.entries, job.id))]

    def story(self, job):
        """Each history entry as its status, or as its reason and its number of slots."""
        return [
            (each["reason"], each.get("slots")) if "reason" in each else each["status"] for each in self.history(job)
        ]

    def tasks(self):
        """Oldest first."""
        return self.read(lambda tx: list(tasks.listed(tx, None, None, None)))[::-1]

    def inbox(self):
        return self.read(inbox.listed)
