"""What is sent to a model, counted at a scripted one. The figures are the same on every machine.

To add a row, write a function of a `Home` that returns the figure, and list it in `ROWS`. The tests hold every row to
its aim.
"""

import contextlib
import io
import json
import os
from collections.abc import Callable
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.bench import report, scratch
from openclaw_cli import main
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.transcript import Message
from openclaw_cli.features.heartbeat import past_alerts
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import turns
from openclaw_cli.ledger.tables import sessions
from tests.support import dovecot
from tests.support.documents import calendar
from tests.support.loopback import Loopback
from tests.support.turns import use_model, write_checklist

MAIN = "agent:main:main"
WORDS = 'Plan the "north" barn, 然后给兽医打电话.\n'


class Home:
    """A fresh store whose model is the route `model` of `server`. That gives `answer`, or a long summary if asked."""

    def __init__(self, bench, server, sample):
        self.bench, self.server, self._sample = bench, server, sample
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
        with (
            patch.dict(os.environ, self.bench.env),
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
        ):
            code = main(list(argv))
        self.printed = out.getvalue()
        assert not code or '"unchanged"' in self.printed, (self.printed, err.getvalue())  # a skipped run exits 1
        return self.server.requests("model")[before:]

    def repeat(self, times, *argv):
        """The requests of that many runs. With a sample, only so many are made, and the last stands for the rest."""
        runs = [self.run(*argv) for _ in range(min(times, self._sample or times))]
        return [request for each in (*runs, *[runs[-1]] * (times - len(runs))) for request in each]

    def serve(self, route, text):
        self.server.routes[route] = lambda request: request.reply(200, text)
        return f"{self.server.url}/{route}"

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


def _page(home):
    rows = "".join(f"<p>Lot {number}: {WORDS}</p>" for number in range(910))
    return home.serve("page", f"<!doctype html><html><body>{rows}</body></html>")  # 59 KB


def _add_watch(home):
    """Add a watch on a page, and return the requests of its first run, which counts as a change."""
    home.run("cron", "add", "every 15m", "Is lot 7 sold?", "--name", "watch", "--source", _page(home), "--on-change")
    return home.run("cron", "run", "watch", "--wait")


def _brief(home):
    items = "".join(f"<item><title>Story {n}</title><description>{WORDS * 4}</description></item>" for n in range(30))
    feed = f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
    sources = (_page(home), home.serve("world", feed), home.serve("local", feed))
    home.run("cron", "add", "0 7 * * *", "Brief me.", "--name", "brief", *(f"--source={each}" for each in sources))
    requests = home.run("cron", "run", "brief", "--wait")
    assert requests[0].raw.count(b"Story 29") == 2 and b"Lot 909" in requests[0].raw
    return requests


def unchanged_page_calls(home):
    """A day of a watch at every quarter of an hour."""
    assert len(_add_watch(home)) == 1
    calls = len(home.repeat(96, "cron", "run", "watch", "--wait"))
    assert json.loads(home.printed)["run"]["reason"] == "unchanged"
    return calls


def unchanged_mail_and_calendar_calls(home):
    """A day of patrols at every half hour, over a real IMAP server."""
    trip = calendar("SUMMARY:Away; DTSTART;VALUE=DATE:20200101; DTEND;VALUE=DATE:20990101")
    checks = {"mail": "mail:INBOX", "calendar": home.serve("calendar", trip)}
    entry = "- name: {}\n  interval: 1ms\n  prompt: Is anything urgent?\n  source: {}\n  onChange: true\n"
    write_checklist(home.bench.paths, "tasks:\n" + "".join(entry.format(*each) for each in checks.items()))
    with dovecot.dovecot() as imap:
        rights = {"allowHosts": [home.server.url.removeprefix("http://")]}
        use_model(home.bench.paths, home.server, {"channels": {"email": imap.config}}, rights=rights)
        imap.deliver("The lease")
        (first,) = home.run("heartbeat", "run")
        assert b"The lease" in first.raw and b"Away" in first.raw
        calls = len(home.repeat(48, "heartbeat", "run", "--json"))
    assert json.loads(home.printed)["reason"] == "unchanged"
    return calls


def brief_calls(home):
    """A brief from a 59 KB page and two feeds."""
    return len(_brief(home))


def input_for_a_day(home):
    """48 patrols that each read a file with a tool, a new watch on a page and a brief, beside a 160 KB session."""

    def answer(request):
        if "tools" in request.json and request.json["messages"][-1]["role"] == "user":
            request.call_tool("read", path="todo.md")
        else:
            request.say("HEARTBEAT_OK")

    home.answer = answer
    write_checklist(home.bench.paths, "- Is anything in todo.md due?\n")
    write_checklist(home.bench.paths, WORDS * 20, name="todo.md")
    home.talk(10, 16_000)
    requests = [*home.repeat(48, "heartbeat", "run"), *_brief(home), *_add_watch(home)]
    requests += home.repeat(95, "cron", "run", "watch", "--wait")
    assert len(requests) >= 48 * 2 + 2
    return sum(len(request.raw) for request in requests)


class Row(NamedTuple):
    what: str
    figure: Callable[[Home], int]
    unit: str
    most: int
    needs_dovecot: bool = False


ROWS = (
    Row("a patrol's request beside a long session", patrol_request, "bytes", 16_000),
    Row("a day of an unchanged page", unchanged_page_calls, "model calls", 0),
    Row("a day of unchanged mail and calendar", unchanged_mail_and_calendar_calls, "model calls", 0, True),
    Row("a brief from three sources", brief_calls, "model calls", 1),
    Row("a day of patrols, a watch and a brief", input_for_a_day, "bytes", 2_000_000),
)


@contextlib.contextmanager
def fresh_home(sample=None):
    with scratch() as bench, Loopback() as server:
        yield Home(bench, server, sample)


def measure():
    for row in ROWS:
        if row.needs_dovecot and not dovecot.installed():
            report(row.what, "not measured: install dovecot-imapd")
            continue
        with fresh_home() as home:
            figure = row.figure(home)
        report(row.what, f"{figure:,} {row.unit} (aim {row.most:,}{', MISSED' * (figure > row.most)})")
