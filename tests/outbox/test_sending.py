import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.ledger import receipts
from openclaw_cli.outbox import sending
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.outbox.tables import deliveries
from tests.support.outbox import Post

URL = "http://127.0.0.1/hook"  # nothing is sent: the receipts are made up
BUSY = Receipt("retry", error="HTTP 503")


@pytest.fixture
def post(paths):
    return Post(paths)


def attempt(post, receipt=BUSY):
    (message,) = post.read(deliveries.heads)
    post.now = max(post.now, message.next_attempt_at)
    if post.write(sending.begin_part, message, "nobody", None, post.now):
        post.write(receipts.store, message.id, receipt, 1, post.now)


def test_it_backs_off_from_under_a_second_and_gives_up_after_a_day(post):
    post.send(URL, "the whole text")
    start, waits = post.now, []
    while post.statuses() == ["pending"]:
        attempt(post)
        waits.append(post.messages()[0].next_attempt_at - post.now)
    assert waits[0] <= 250 and max(waits) <= 10 * MINUTE and len(set(waits[20:])) > 50
    assert DAY <= post.now - start <= DAY + 10 * MINUTE
    assert post.statuses() == ["failed"]
    assert "tried for 24h" in post.inbox()[0].text and post.inbox()[0].text.endswith("the whole text")


def test_each_message_behind_a_dead_one_gets_a_day_from_when_it_was_queued(post):
    post.send(URL, "first", "second")
    for _ in range(10):
        attempt(post)
    post.go(20 * HOUR)
    post.send(URL, "third")
    post.go(4 * HOUR)
    for _ in range(3):
        attempt(post)
    assert post.statuses() == ["failed", "failed", "pending"]


def test_a_retry_by_hand_moves_the_whole_queue(post):
    post.send(URL, "first", "second")
    attempt(post, Receipt("retry", error="HTTP 429", retry_after_ms=HOUR))
    assert post.messages()[0].next_attempt_at == post.now + HOUR
    post.write(receipts.retry, post.messages()[1], post.now)
    assert post.messages()[0].next_attempt_at == post.now


@pytest.mark.parametrize(("later", "status"), [(MINUTE, "pending"), (HOUR, "unknown")])
def test_a_dead_senders_part_is_repeated_only_while_the_receiver_remembers_it(post, later, status):
    post.send(URL, "one")
    post.write(sending.begin_part, post.messages()[0], "dead", post.now + 2 * MINUTE, post.now)
    post.write(receipts.recover, post.messages()[0], post.now + later)
    assert (post.statuses(), post.messages()[0].owner) == ([status], None)


def test_two_senders_cannot_take_one_message(post):
    post.send(URL, "one")
    (message,) = post.messages()
    assert [post.write(sending.begin_part, message, owner, None, post.now) for owner in "ab"] == [True, False]


def test_a_stale_ping_is_not_sent(post):
    post.result(post.job(ping=URL))
    start = post.now
    while "pending" in post.statuses():
        attempt(post)
    assert post.now - start == 10 * MINUTE
    assert (post.statuses(), post.messages()[1].attempts, post.inbox()) == (["failed", "failed"], 0, [])


def test_a_day_asleep_is_not_a_day_of_attempts(post):
    post.send(URL, "news")
    attempt(post)
    post.go(2 * DAY)
    attempt(post)  # the network is not up yet
    attempt(post, Receipt("delivered"))
    assert post.statuses() == ["delivered"]


def test_a_clock_that_goes_back_neither_holds_a_message_nor_ends_its_pauses(post):
    post.send(URL, "news")
    attempt(post)
    post.go(-5 * HOUR)
    (message,) = post.messages()
    assert sending.is_due(message, post.now)
    post.write(receipts.store, message.id, BUSY, 1, post.now)
    assert not sending.is_due(post.messages()[0], post.now)
