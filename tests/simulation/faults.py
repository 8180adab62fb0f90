"""The faults of the made-up world. Each is a cause in the judge's books.

With sparse schedules a fault at a random time would meet nothing, so most begin when a run or a send does.
"""

from tests.simulation.causes import DAY, MINUTE, SECOND, Cause
from tests.simulation.setting import DISK, GATEWAY_FAULTS, PLACE_FAULTS, PROVIDER

MACHINE = "the machine"
_HARMLESS_OUTAGE = 5 * MINUTE
# A step of the clock brings on runs, and a run may bring on a step. With many jobs that would never end.
_MOST_CLOCK_FAULTS = 12


def _word_for(fault):
    return DISK if fault == "full disk" else PROVIDER


class Faults:
    def __init__(self, world):
        self.world, self.chance = world, world.chance
        self._until = {}  # when each (fault, victim) ends
        self._causes = {}  # the latest of each

    def cause(self, kind, lasts=0, **traits):
        now = self.world.now
        self.world.books.causes.append(cause := Cause(kind, now, now + lasts, **traits))
        return cause

    def begin(self, fault, victim, lasts):
        """Begin a fault. If it is back before its victims have worked again, their owner need not hear of it anew."""
        world, earlier = self.world, self._causes.get((fault, victim))
        word = victim if fault in PLACE_FAULTS else _word_for(fault) if victim == MACHINE else None
        lately = [each for each in world.books.causes if each.is_recent(world.now)]
        if word is None and earlier and earlier.suffering:
            cause = earlier
        else:
            cause = self.cause(fault, word=word, upsets_all=fault == "no network")
            if victim == MACHINE:
                cause.told_at = max((each.told_at or 0 for each in lately if each.word == word), default=None)
        cause.until = self._until[fault, victim] = world.now + lasts
        cause.did_harm |= fault == "refusing destination" or (cause.word is not None and lasts >= _HARMLESS_OUTAGE)
        self._causes[fault, victim] = cause
        world.counts[fault] += 1
        world.say(f"FAULT {fault} for {victim}, {lasts / MINUTE:.1f} min")
        return cause

    def left(self, fault, victim):
        return self._until.get((fault, victim), 0) - self.world.now

    def strikes(self, fault, odds):
        world = self.world
        return fault in world.setting.faults and world.now < world.end and self.chance.random() < odds

    def suffered(self, fault, victim, odds, longest=DAY):
        """The cause, if the victim has this fault now."""
        if self.left(fault, victim) > 0:
            return self._causes[fault, victim]
        return self.begin(fault, victim, self.world.span(10 * SECOND, longest)) if self.strikes(fault, odds) else None

    def slow_send(self, place, cause):
        """How long a send to a slow destination takes."""
        took = self.world.span(MINUTE, 40 * MINUTE)
        if self.world.now > cause.began:
            cause.symptoms.add(None)
            cause.comes_and_goes(self.world.now)
        cause.until = self._until["slow destination", place] = max(cause.until, self.world.now + took)
        cause.did_harm |= cause.until - cause.began >= _HARMLESS_OUTAGE
        return took

    def well_for(self, place):
        """How long messages have been able to reach it. After an outage the next try may be ten minutes off."""
        left = max(self.left("no network", MACHINE), *(self.left(fault, place) for fault in PLACE_FAULTS))
        return -left - 10 * MINUTE

    def upset_gateway(self, odds, within=1):
        world = self.world
        faults = [fault for fault in world.setting.faults if fault in GATEWAY_FAULTS]
        if faults and world.now < world.end and self.chance.random() < odds:
            lasts = world.span(15 * SECOND, 3 * DAY)
            world.later(self.chance.randrange(within), lambda: self.strike(self.chance.choice(faults), lasts))

    def strike(self, fault, lasts):
        world = self.world
        is_of_clock = fault in ("clock ahead", "clock back")
        if not world.serving or (is_of_clock and world.counts[fault] >= _MOST_CLOCK_FAULTS):
            return
        world.counts[fault] += 1
        world.say(f"FAULT {fault}, {lasts / MINUTE:.1f} min")
        if fault == "kill":
            world.kill(lasts)
        elif is_of_clock:
            size = world.span(MINUTE, 10 * DAY) * (1 if fault == "clock ahead" else -1)
            world.step_clock(size)
            if self.chance.random() < 0.7:
                world.later(lasts, lambda: world.step_clock(-size))
        else:
            world.suspend(fault, lasts)
