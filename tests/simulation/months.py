"""A month on a healthy laptop and one on a troubled server, for reading as their owner would."""

from functools import partial

from openclaw_cli.core import jobs as domain
from tests.simulation.books import Plan
from tests.simulation.causes import DAY, HOUR, MINUTE
from tests.simulation.faults import MACHINE
from tests.simulation.owner import Owner
from tests.simulation.setting import DEFAULT, START, TEAM, Setting


class SteadyOwner(Owner):
    def __init__(self, world):
        super().__init__(world)
        self.add_daily("backup", "command", 3, 0)
        self.add_daily("briefing", "turn", 7, 30)
        self.add_daily("pills", "reminder", 21, 0)
        self.add_daily("report", "flow", 17, 0)
        self.add_every("mail", "turn", 3 * HOUR, when="news")
        self.add_every("sync", "command", 2 * HOUR, missed="skip")

    def add_every(self, name, kind, every, **options):
        self.add(
            Plan(name, kind, DEFAULT, DEFAULT, START + every, every), domain.EverySchedule(every, START), **options
        )

    def at(self, day, hour, function, *arguments):
        self.world.later(day * DAY + int(hour * HOUR), partial(function, *arguments))


class LaptopOwner(SteadyOwner):
    """The lid is shut each night and over some lunches, the Wi-Fi drops, and there are restarts. Nothing is lost."""

    def __init__(self, world):
        super().__init__(world)
        faults = world.faults
        for day in range(0, 30, 3):
            self.at(day, 11.99, faults.strike, "sleep", 70 * MINUTE)
            self.at(day + 1, 14.99, faults.begin, "no network", MACHINE, 4 * MINUTE)
            self.at(day + 1, 20.99, faults.begin, "no network", MACHINE, 3 * MINUTE)
            self.at(day + 2, 13.1, faults.strike, "kill" if day % 2 else "stall", 2 * MINUTE)


class ServerOwner(SteadyOwner):
    def __init__(self, world):
        super().__init__(world)
        self.add_daily("standup", "turn", 9, 0, TEAM)
        self.add_daily("prices", "turn", 13, 0, missed="skip")
        faults = world.faults
        self.at(1, 2, faults.begin, "failing work", "backup", 6 * DAY)
        self.at(3, 5, faults.begin, "refused key", MACHINE, 31 * HOUR)
        self.at(8, 8.5, faults.begin, "provider down", MACHINE, 3 * HOUR)
        self.at(10, 1, faults.strike, "kill", 2 * DAY + 9 * HOUR)
        self.at(14, 7, setattr, world.work, "next_cost", 11)
        self.at(16, 8, faults.begin, "refusing destination", TEAM, 2 * DAY)
        for hour in (8, 12, 16, 20):
            self.at(19, hour - 0.1, faults.begin, "failing work", "sync", 20 * MINUTE)
        self.at(21, 6, faults.begin, "broken gate", "mail", 10 * HOUR)
        self.at(23, 10, faults.begin, "hanging work", "heartbeat", 9 * HOUR)
        self.at(25, 14.9, faults.begin, "no network", MACHINE, 5 * HOUR)
        self.at(27, 8, faults.begin, "dead destination", TEAM, 3 * HOUR)
        self.at(28, 20.9, faults.begin, "refusing destination", DEFAULT, 20 * MINUTE)
        self.at(29, 3.001, faults.strike, "stall", 20 * MINUTE)


MONTHS = {
    "laptop": (Setting(30, sleeps_nightly=True, patrol_every=2 * HOUR), LaptopOwner),
    "server": (Setting(30, has_quiet_hours=True, patrol_every=2 * HOUR), ServerOwner),
}


def live(simulate, name, seed=0):
    setting, owner = MONTHS[name]
    return simulate(seed, setting=setting, owner=owner)


def as_read(world):
    """Every message but the results, which are counted."""
    alerts = {(at, text) for at, text, _ in world.books.alerts}
    lines = []
    for at, place, text in world.heard:
        if (at, text) in alerts:
            day, rest = divmod(at - START, DAY)
            lines.append(f"--- March {day + 1}, {rest // HOUR:02}:{rest // MINUTE % 60:02}, {place}\n{text}")
    return "\n".join([*lines, f"--- {len(world.heard) - len(lines)} results and {len(lines)} other messages"])
