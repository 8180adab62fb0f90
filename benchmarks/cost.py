"""What is sent to a model, counted at a scripted one. The figures are the same on every machine.

To add a row, write a function of a `Home` that returns the figure, and list it in `ROWS`. The tests hold every row to
its aim.
"""

import contextlib
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.bench import OPENCLAW, report, scratch
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.heartbeat import past_alerts
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import turns
from openclaw_cli.ledger.tables import sessions
from tests.support.loopback import Loopback
from tests.support.turns import use_model, write_checklist

MAIN = "agent:main:main"
WORDS = 'Plan the "north" barn, 然后给兽医打电话.\n'


class Home:
    """A fresh store whose model is the route `model` of `server`. That gives `answer`, or a long summary if asked."""

    def __init__(self, bench, server):
        self.bench, self.server = bench, server
        self.answer = lambda request: request.say("HEARTBEAT_OK")
        server.routes["model"] = self._reply
        use_model(bench.paths, server)

    def _reply(self, request):
        if request.json["messages"][0]["content"].startswith("You write the notes"):
            request.say(WORDS * 200)
        else:
            self.answer(request)

    def run(self, *argv):
        """Run a command, and return the requests that it made of the model."""
        before = len(self.server.requests("model"))
        subprocess.run([OPENCLAW, *argv], env=self.bench.env, check=True, capture_output=True)
        return self.server.requests("model")[before:]

    def talk(self, exchanges, each_bytes):
        """Add that many exchanges of about that size to the main session."""
        text = WORDS * max(each_bytes // 2 // len(WORDS.encode()), 1)
        spec = RunSpec("talk", "talk", "user", "main", AgentTurn(text), session_key=MAIN)
        with self.bench.store.write() as tx:
            turns.open_session(tx, spec, now_ms())
            sessions.append(tx, MAIN, [Message("user", text), Message("assistant", text)] * exchanges)


def patrol_request(home):
    """The largest request of a patrol, with a day full of alerts, beside sessions of up to 2 MB."""
    write_checklist(home.bench.paths)
    with home.bench.store.write() as tx:
        for _ in range(48):
            past_alerts.remember(tx, "main", WORDS * 50, now_ms())
    sizes = []
    for exchanges, each_bytes in ((10, 16_000), (2_000, 900)):
        home.talk(exchanges, each_bytes)
        sizes.append(len(home.run("heartbeat", "run")[-1].raw))  # those before it asked for the summary
    sizes.append(sum(len(request.raw) for request in home.run("heartbeat", "run")))
    return max(sizes)


class Row(NamedTuple):
    what: str
    figure: Callable[[Home], int]
    unit: str
    most: int


ROWS = (Row("a patrol's request beside a long session", patrol_request, "bytes", 16_000),)


@contextlib.contextmanager
def fresh_home():
    with scratch() as bench, Loopback() as server:
        yield Home(bench, server)


def measure():
    for row in ROWS:
        with fresh_home() as home:
            figure = row.figure(home)
        report(row.what, f"{figure:,} {row.unit} (aim {row.most:,}{', MISSED' * (figure > row.most)})")
