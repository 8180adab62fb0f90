"""What keeps a message waiting for longer than it must: a network that has come back, and a suspended sender."""

import socket

import pytest

from openclaw_cli.core.durations import HOUR, SECOND
from openclaw_cli.core.jobs import Delivery
from openclaw_cli.core.targets import Target
from openclaw_cli.features.chat import state
from openclaw_cli.ledger import receipts
from openclaw_cli.outbox import courier, sending
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries
from tests.support.outbox import Post, Unhurried
from tests.support.receivers import Telegram


@pytest.fixture
def post(paths, server):
    return Post(paths, Telegram(server))


def texts(server):
    return [request.json["text"] for route in server.routes for request in server.requests(route)]


def test_a_service_that_cannot_be_reached_is_tried_again_soon_however_long_it_has_been(paths):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        post = Post(paths)
        post.send(f"http://127.0.0.1:{closed.getsockname()[1]}/hook", "Leave now")
        post.write(deliveries.update, post.messages()[0].id, failures=50, failing_since=post.now - HOUR)
        post.deliver(until=lambda: post.messages()[0].failures > 50)
    assert post.messages()[0].next_attempt_at <= courier.now_ms() + 20 * SECOND


@pytest.mark.parametrize(
    ("receipt", "is_due"), [(Receipt("retry", unreached=True), True), (Receipt("retry", retry_after_ms=HOUR), False)]
)
def test_hearing_the_chat_again_ends_a_wait_that_the_service_did_not_ask_for(post, receipt, is_due):
    post.send("telegram:1", "Leave now")
    for _ in range(15):
        post.write(receipts.store, post.messages()[0].id, receipt, 1, post.now)
    assert not sending.is_due(post.messages()[0], post.now)
    post.write(state.note_connected, Target("telegram"), "@bot", post.now)
    assert sending.is_due(post.messages()[0], post.now) == is_due


@pytest.mark.parametrize(("waited", "is_marked"), [(0, False), (17 * HOUR, True)])
def test_a_result_that_has_waited_long_says_when_it_is_from(post, server, waited, is_marked):
    post.go(-waited)
    post.result(post.job(delivery=Delivery("announce", "telegram", "1")))
    post.deliver()
    assert [(text.startswith("fine"), "is late. It is from 20" in text) for text in texts(server)] == [
        (True, is_marked)
    ]


@pytest.mark.parametrize(("repeatable", "first"), [(False, "unknown"), (True, "delivered")])
def test_a_suspended_sender_does_not_block_its_destination(post, server, monkeypatch, repeatable, first):
    monkeypatch.setattr(courier, "HELD_SECONDS", 0.05)
    post.send("telegram:1", "one", "two")
    post.write(sending.begin_part, post.messages()[0], "suspended", post.now + HOUR if repeatable else None, post.now)
    post.deliver(duty=Unhurried)
    assert post.statuses() == [first, "delivered"] and texts(server) == ["one"] * repeatable + ["two"]


def test_a_sender_that_goes_on_after_its_part_was_taken_stores_nothing(post, server):
    post.send("telegram:1", "one")
    [message], answered = post.messages(), []

    def taken_meanwhile(request):
        post.write(deliveries.update, message.id, owner="another")
        request.reply(200, {"ok": True, "result": {"message_id": 1}})

    class Watched(courier.Courier):
        def work_ended(self, key):
            answered.append(key)
            super().work_ended(key)

    server.routes.update(dict.fromkeys(server.routes, taken_meanwhile))
    post.deliver(until=lambda: answered, duty=Watched)
    assert [(each.status, each.parts_sent, each.owner) for each in post.messages()] == [("pending", 0, "another")]


def test_a_message_does_not_sit_out_the_hours_by_which_the_clock_has_gone_back(post):
    post.send("telegram:1", "Hello")
    (message,) = post.messages()
    for hours in (-5, 3):  # it has been failing for long, and the clock was ahead at its last try
        post.write(receipts.store, message.id, Receipt("retry", error="Refused."), 1, courier.now_ms() + hours * HOUR)
    post.deliver(lambda: post.messages()[0].status == "delivered")
    assert post.messages()[0].failures == 0
