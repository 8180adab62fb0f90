import asyncio

import pytest
import standardwebhooks

from openclaw_cli.core.targets import Target
from openclaw_cli.outbox.channels.interface import Part, Receipt
from openclaw_cli.outbox.channels.registry import open_channel
from openclaw_cli.outbox.channels.targets import parse_target
from tests.outbox.channels.sending import channel_to, send_one, settings
from tests.support.receivers import Telegram, Watcher, Webhook


@pytest.fixture
def hook(server):
    return Webhook(server)


def signed(hook, suffix=""):
    return open_channel(settings(cron=hook.cron), parse_target(hook.target + suffix))


def test_the_signature_verifies_and_covers_the_body(hook):
    body = {"jobId": "j", "summary": "完成 " * 20_000}
    assert send_one(signed(hook), body=body) == Receipt("delivered")
    (request,) = hook.requests
    verifier = standardwebhooks.Webhook(hook.secret)
    assert verifier.verify(request.raw, dict(request.headers)) == body
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(request.raw + b" ", dict(request.headers))


def test_a_repeat_carries_the_same_id(hook):
    hook.upcoming += [hook.unavailable, hook.accept_and_hang_up]
    assert [send_one(signed(hook), id="abc").status for _ in range(3)] == ["retry", "retry", "delivered"]
    assert [request.headers["webhook-id"] for request in hook.requests] == ["abc"] * 3
    assert hook.texts == ["Done."]


def test_with_no_token_or_secret_there_is_still_an_id(server):
    send_one(open_channel(settings(), parse_target(f"{server.url}/hook")), "早")
    (request,) = server.requests("hook")
    assert request.json == {"text": "早"}
    assert [request.headers[name] for name in ("webhook-id", "webhook-signature", "Authorization")] == [
        "d1",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("code", "status"),
    [(202, "delivered"), (400, "failed"), (404, "failed"), (410, "failed"), (408, "retry"), (500, "retry")],
)
def test_what_each_status_means(hook, code, status):
    hook.upcoming.append(lambda request: request.reply(code))
    assert send_one(signed(hook)).status == status


@pytest.mark.parametrize(("header", "wait_ms"), [("7", 7000), ("soon", None), ("9" * 30, 86_400_000)])
def test_retry_after(hook, header, wait_ms):
    hook.upcoming.append(lambda request: request.reply(429, "", {"Retry-After": header}))
    assert send_one(signed(hook)) == Receipt("retry", None, "HTTP 429", wait_ms)


def test_a_redirect_is_not_followed(server, hook):
    hook.upcoming.append(lambda request: request.reply(307, "", {"Location": f"{server.url}/hook"}))
    receipt = send_one(signed(hook))
    assert receipt.status == "failed" and "redirect" in receipt.error
    assert server.requests("hook") == []


def test_a_secret_in_the_url_stays_out_of_the_error(hook):
    hook.upcoming.append(lambda request: request.reply(404, f"No {request.path}; {'x' * 255} tail-of-the-secret"))
    error = send_one(signed(hook, "/tail-of-the-secret?k=s3cr3t")).error
    assert "tail" not in error and "s3cr3t" not in error


def test_a_silent_receiver_meets_the_deadline(server, hook):
    telegram = Telegram(server)
    for receiver, channel, status in ((hook, signed(hook), "retry"), (telegram, channel_to(telegram), "unknown")):
        receiver.upcoming.append(lambda request: server.closing.wait())
        channel.deadline_seconds = 0.2
        assert send_one(channel) == Receipt(status, error="No answer within 0.2 s")


def test_an_endless_or_broken_body_does_not_undo_a_success(hook):
    def endless(request):
        request.begin_stream()
        while True:
            request.wfile.write(b"x" * 65_536)

    hook.upcoming += [endless, lambda request: request.reply(200, "cut", {"Content-Length": 100})]
    assert [send_one(signed(hook)).status for _ in range(2)] == ["delivered", "delivered"]


def test_a_proxy_setting_that_cannot_be_used_is_reported(server, hook, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("http", "gopher"))
    monkeypatch.setattr("openclaw_cli.host.proxies.choose", lambda url, settings: "http")  # loopback is direct
    receipt = asyncio.run(signed(hook).send(Part("d1", 0, "Done.")))
    assert receipt.status == "retry" and "proxy" in receipt.error


def test_a_ping_is_plain_text_with_no_bearer_token(server, hook):
    watcher = Watcher(server)
    channel = open_channel(settings(cron=hook.cron), Target("ping", f"{watcher.target}/fail"))
    assert send_one(channel, "exit 1") == Receipt("delivered")
    (message,) = watcher.messages
    assert (message.to, message.text, message.request.headers["Authorization"]) == ("fail", "exit 1", None)


def test_a_ping_that_the_watcher_ignores_is_not_delivered(server):
    receipt = send_one(open_channel(settings(), Target("ping", f"{Watcher(server).url}/no-such-check")), "")
    assert receipt.status == "failed" and "not found" in receipt.error
