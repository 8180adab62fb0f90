"""The cron commands on a clock that the test sets, with the scheduler's steps taken by hand."""

from types import SimpleNamespace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.times import from_iso
from openclaw_cli.host import clock
from tests.support.world import OK, World

START = from_iso("2027-01-15T08:00Z")  # a Friday


class Cron:
    def __init__(self, cli, paths, owner, monkeypatch):
        self._cli, self.paths, self._world = cli, paths, World(paths, owner=owner.id)
        self.store = self._world.store
        self.now = START
        monkeypatch.setattr(clock, "time", SimpleNamespace(time_ns=lambda: self.now * 1_000_000))

    def __call__(self, *argv, **options):
        return self._cli("cron", *argv, **options)

    def ok(self, *argv, **options):
        return self._cli.ok("cron", *argv, **options)

    def add(self, name, *flags, schedule="every 1h"):
        """A command job, unless the flags give a payload."""
        has_payload = {"--message", "--command", "--system-event", "--flow", "--command-argv"} & set(flags)
        return self.ok("add", schedule, "--name", name, *flags, *(() if has_payload else ("--command", "true"))).json

    def jobs(self):
        return {job["name"]: job for job in self.ok("list", "--all", "--json").json["jobs"]}

    def refuses(self, *argv):
        """The message, once it is seen that nothing was changed."""
        before, result = self.jobs(), self(*argv)
        assert result.code == 1 and self.jobs() == before, result.out
        return result.err

    def set_time(self, iso):
        self.now = from_iso(iso)

    def tick(self, ms, outcome=OK):
        """Let time pass, then run what is due. With no outcome, the runs are left going."""
        self.now += ms
        self._world.now = self._world.watching_since = self.now
        self._world.settings = Settings.load(self.paths)
        for task in self._world.tick():
            if outcome:
                self._world.finish(task, outcome)

    def corrupt(self, name):
        with self.store.write() as tx:
            tx.execute("UPDATE jobs SET definition = '{' WHERE name = ?", (name,))
