"""A gateway's days in a moment: the real rules on a real store, with made-up outcomes and chats that answer at once."""

from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Attempt, Outcome, Usage
from openclaw_cli.features.health.announce import has_news
from openclaw_cli.ledger import receipts
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries
from tests.support.world import World

TURN = AgentTurn("Check.")


def answered(summary="", model="m"):
    return Outcome("succeeded", summary, usage=Usage(10, 5), attempts=(Attempt("mock", model, "ok", 1),))


def unanswered(reason, model="m"):
    error, attempts = f"mock/{model} ({reason}): HTTP error.", (Attempt("mock", model, reason, 1),)
    transient = reason not in ("auth", "quota")
    return Outcome(
        "failed", error=error, reason=reason, transient=transient, provider="mock", model=model, attempts=attempts
    )


def accept_all(world):
    """Every chat takes all that waits for it. Returns those messages."""
    taken = []
    while heads := world.read(deliveries.heads):
        for message in heads:
            world.write(receipts.store, message.id, Receipt("delivered"), 1, world.now)
        taken += heads
    return taken


class Days(World):
    def __init__(self, paths, owner, **channels):
        channels = {"defaultTarget": "telegram:1", "telegram": {"botToken": "1:stand-in"}, **channels}
        defaults = {"userTimezone": "UTC", "heartbeat": {"every": "0m"}}
        super().__init__(paths, {"channels": channels, "agents": {"defaults": defaults}}, owner=owner)
        self.phone = []  # what has arrived, in every chat

    def live(self, span_ms, outcome=None, *, step_ms=MINUTE, online=True):
        """Let time pass. Each run ends with `outcome`, which may be a function of its task."""
        for _ in range(span_ms // step_ms):
            started = self.tick(step_ms)
            while started:
                for task in started:
                    self.finish(task, outcome(task) if callable(outcome) else outcome)
                started = self.start()
            self.look(online=online)

    def look(self, *, online=True):
        if self.read(has_news, self.settings, self.now):
            self.announce()
        if online:
            self.phone += accept_all(self)
        for message in self.read(deliveries.heads):
            self.write(receipts.store, message.id, Receipt("retry", error="No route to host."), 1, self.now)

    def titles(self):
        return [message.title for message in self.phone]
