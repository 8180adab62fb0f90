"""One notice, worded for each place that it reaches."""

import pytest

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.remedies import AskWhy, RetryTask, command_for
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.outbox import notices
from openclaw_cli.outbox.tables import deliveries
from tests.support.outbox import Post
from tests.support.receivers import Telegram
from tests.support.world import FAILED, World

SOME_ID = "01234567-89ab-4def-8123-456789abcdef"
WARNED = Outcome("succeeded", warnings=(RunWarning("tool_refused", "The sandbox cannot start."),))


def world_with_chat(paths, *, listens):
    telegram = {"botToken": "1:stand-in", "listen": listens, "allowFrom": ["1"]}
    return World(paths, {"channels": {"defaultTarget": "telegram:1", "telegram": telegram}})


def sent(world):
    return [each.text for each in world.read(deliveries.listed, None, None, None) if each.kind == "alert"]


@pytest.mark.parametrize("outcome", [FAILED, WARNED])
@pytest.mark.parametrize("listens", [True, False])
def test_a_remedy_is_a_chat_command_only_where_the_chat_can_answer(paths, outcome, listens):
    world = world_with_chat(paths, listens=listens)
    job = world.add("every 1h", name="夜间 backup")
    world.run(3_600_000, outcome)
    world.announce()
    at_terminal = f"openclaw cron why {job.id[:8]}"
    (message,), (item,) = sent(world), world.inbox()
    assert message.endswith("/why 夜间 backup" if listens else at_terminal)
    assert item.text.endswith(at_terminal)


def test_a_programs_own_words_are_not_reworded_for_a_chat(paths):
    world = world_with_chat(paths, listens=True)
    world.add("every 1h")
    world.run(3_600_000, Outcome("failed", error="Try openclaw cron why other"))
    assert sent(world) == ["job failed: Try openclaw cron why other\nMore: /why job"]


@pytest.mark.parametrize("name", ["", '"quoted"', "two  spaces", "two\nlines", "x" * 41])
def test_a_name_that_a_chat_would_not_read_back_gives_way_to_the_id(name):
    assert command_for(AskWhy(SOME_ID, name), "chat") == "/why 01234567"


def test_a_notice_that_waits_for_its_route_is_sent_once_and_keeps_its_remedy(paths):
    world = world_with_chat(paths, listens=False)
    notice = Notice("input_not_handled", Subject(), "Not done: job", "x" * 5_000, RetryTask(SOME_ID))
    world.write(notices.tell, notice, world.now)
    assert sent(world) == []
    world.announce()
    world.announce()
    (message,), (item,) = sent(world), world.inbox()
    assert message.startswith("Not done: job\n") and message.endswith("Run: openclaw tasks retry 01234567")
    assert len(message) < 1_200 < 5_000 < len(item.text)


@pytest.mark.parametrize("outcome", [FAILED, WARNED])
@pytest.mark.parametrize("arrives", [True, False])
def test_an_alert_is_read_once_it_has_reached_a_chat(paths, server, outcome, arrives):
    chat = Telegram(server)
    post = Post(paths, chat, channels={"defaultTarget": f"telegram:{chat.to if arrives else chat.blocked_chat}"})
    post.result(post.job(), outcome)
    post.announce()
    (item,) = post.inbox()
    assert not item.read
    post.deliver()
    assert {each.id: each.read for each in post.inbox()}[item.id] == arrives
