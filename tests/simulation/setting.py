"""The machine and the config that a story takes place on."""

import random
from dataclasses import dataclass

from tests.simulation.causes import HOUR

START = 1_803_859_200_000  # 2027-03-01T00:00:00Z
DEFAULT, TEAM, WEBHOOK = "telegram:100", "telegram:200", "webhook:http://127.0.0.1:9/…"
PROVIDER, DISK = "made-up", "disk"  # the words by which messages speak of them
QUIET_FROM, QUIET_UNTIL = 22, 7

RUN_FAULTS = ("refused tool", "failing work", "hanging work", "broken gate")
SHARED_FAULTS = ("no network", "provider down", "refused key", "costly turn", "full disk")
PLACE_FAULTS = ("dead destination", "slow destination", "refusing destination")
GATEWAY_FAULTS = ("kill", "stall", "sleep", "clock ahead", "clock back")
OPTIONS = ("urgent", "expect-every", "pause")
FAULTS = (*RUN_FAULTS, *SHARED_FAULTS, *PLACE_FAULTS, *GATEWAY_FAULTS)


@dataclass(frozen=True)
class Setting:
    days: int
    faults: tuple = ()  # those that strike by chance
    has_quiet_hours: bool = False
    sleeps_nightly: bool = False
    patrol_every: int = 0
    crowd: int = 0  # further jobs that use one model, or one disk
    options: tuple = ()  # those that the owner uses

    @classmethod
    def of(cls, seed):
        chance = random.Random(f"setting {seed}")
        faults = () if chance.random() < 0.15 else tuple(chance.sample(FAULTS, chance.randint(1, 5)))
        crowd = chance.choice((3, 4, 15)) if chance.random() < 0.15 else 0
        return cls(
            days=3 if crowd else chance.randint(8, 14),
            faults=(*faults, chance.choice(SHARED_FAULTS)) if crowd else faults,
            has_quiet_hours=chance.random() < 0.3,
            sleeps_nightly=chance.random() < 0.3,
            patrol_every=chance.choice((4, 8, 12)) * HOUR if chance.random() < 0.25 else 0,
            crowd=crowd,
            options=tuple(each for each in OPTIONS if chance.random() < 0.3),
        )

    @property
    def config(self):
        """Nothing is ever sent: the world answers in the channels' place."""
        channels = {"defaultTarget": DEFAULT, "telegram": {"botToken": "1:made-up"}}
        if self.has_quiet_hours:
            channels["quietHours"] = {"start": f"{QUIET_FROM:02}:00", "end": f"{QUIET_UNTIL:02}:00"}
        heartbeat = {"every": f"{self.patrol_every // 60_000}m", "prompt": "Look around."}
        return {"channels": channels, "agents": {"defaults": {"heartbeat": heartbeat, "userTimezone": "UTC"}}}

    def since_quiet(self, wall):
        """How long ago quiet hours ended. It is 0 while they last."""
        since = (wall - QUIET_UNTIL * HOUR) % (24 * HOUR)
        if not self.has_quiet_hours:
            return wall
        return since + 1 if since < (QUIET_FROM - QUIET_UNTIL) * HOUR else 0
