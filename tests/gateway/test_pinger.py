from openclaw_cli.features.health.pinger import Pinger
from openclaw_cli.runtime.pulse import Pulse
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
