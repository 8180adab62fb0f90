import socket

from openclaw_cli.core.durations import MINUTE
from openclaw_cli.features.health.pinger import Pinger
from openclaw_cli.runtime.pulse import Pulse
from openclaw_cli.store import switches
from tests.support.outbox import Post
from tests.support.receivers import Watcher


def pinger(runtime, _store_receipt):
    return Pinger(runtime, Pulse(runtime))


def test_a_live_gateway_keeps_pinging(paths, server, gateway):
    watcher = Watcher(server)
    post = Post(paths, gateway={"ping": watcher.target, "pingEvery": "50ms"})
    gateway.start()
    server.wait(watcher.route, 3)
    assert (watcher.messages[0].to, post.inbox(), post.messages()) == ("", [], [])


def test_a_ping_that_fails_alerts_once_without_its_url(paths, server):
    watcher = Watcher(server)
    post = Post(paths, gateway={"ping": f"{watcher.url}/no-such-check", "pingEvery": "10ms"})
    post.deliver(lambda: len(watcher.requests) > 3, pinger)
    post.announce()
    (item,) = post.inbox()
    assert "not found" in item.text and "no-such-check" not in item.text


def test_a_ping_that_cannot_get_through_is_told_only_if_that_lasts(paths):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        post = Post(paths, gateway={"ping": f"http://127.0.0.1:{deaf.getsockname()[1]}/check", "pingEvery": "10ms"})
        post.deliver(lambda: post.read(switches.get, "fault:ping_failing"), pinger)
    assert [post.announce(minutes * MINUTE) for minutes in (0, 4, 7)] == [[], [], ["The gateway's ping fails"]]
