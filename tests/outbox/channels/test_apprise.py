import logging

import pytest

from openclaw_cli.outbox.channels.registry import open_channel
from openclaw_cli.outbox.channels.targets import parse_target
from tests.outbox.channels.sending import send_one, settings

pytest.importorskip("apprise")


def through(url):
    return open_channel(settings(apprise={"Mail": url}), parse_target("apprise:mail"))


@pytest.fixture
def channel(server):
    return through(f"json://user:hunter22@127.0.0.1:{server.server_port}/hook")


def test_a_message_arrives_with_its_mentions_disarmed(server, channel):
    assert send_one(channel, "@everyone <!here> ops@all.example", title="Nightly").status == "delivered"
    (request,) = server.requests("hook")
    assert request.json["title"] == "Nightly"
    assert request.json["message"] == "@\u200beveryone <\u200b!here> ops@all.example"


def test_a_long_text_is_split_by_apprise(server, channel):
    assert send_one(channel, "x" * 40_000).status == "delivered"
    sizes = [len(request.json["message"]) for request in server.requests("hook")]
    assert len(sizes) > 1 and sum(sizes) == 40_000


def test_a_refusal_fails_and_a_broken_connection_is_unknown(server, channel, caplog):
    server.script("hook", lambda request: request.reply(403, "hunter22"), lambda request: request.hang_up())
    with caplog.at_level(logging.INFO):
        refused, broken = send_one(channel), send_one(channel)
    assert (refused.status, broken.status) == ("failed", "unknown")
    assert "403" in refused.error
    assert "hunter22" not in refused.error + broken.error + caplog.text


def test_a_url_that_apprise_does_not_know_is_named_by_its_key():
    receipt = send_one(through("no-such-service://hunter22"))
    assert (receipt.status, receipt.error) == ("failed", "Apprise cannot use the URL in channels.apprise.Mail.")
