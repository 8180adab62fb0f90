import os
import random
import threading
from collections import defaultdict
from itertools import pairwise

import pytest

from openclaw_cli.core.jobs import Command, Delivery
from openclaw_cli.core.runs import Outcome
from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.tables import deliveries
from tests.support.gateway import eventually
from tests.support.outbox import Post, Unhurried
from tests.support.receivers import DingTalk, DiscordBot, FeishuApp, SlackBot, Telegram, Webhook

REPORT = "磁盘已用 97%\n" + "All else is well. " * 300 + "The end."


def announcing(post, target, **fields):
    return post.job(delivery=Delivery("announce", to=target, **fields))


def test_a_message_id_is_stored_and_the_run_says_delivered(paths, server):
    post = Post(paths, telegram := Telegram(server))
    post.result(job := announcing(post, telegram.target))
    assert post.history(job)[0]["deliveryStatus"] == "pending"
    post.deliver()
    assert [(each.status, each.message_id, each.attempts) for each in post.messages()] == [("delivered", "1", 1)]
    assert (telegram.texts, post.inbox()) == (["fine"], [])
    assert post.history(job)[0].items() >= {"deliveryStatus": "delivered", "delivered": True}.items()
    assert (post.stored(job).state.last_delivery_status, post.tasks()[0].delivery) == ("delivered", "delivered")


@pytest.mark.parametrize(
    ("kind", "to", "code", "status", "reason", "posts"),
    [
        (Telegram, "telegram:403", "delivery_failed", "not-delivered", "bot was blocked", 0),
        (SlackBot, "slack:channel:C1", "delivery_unknown", "unknown", "connection broke", 1),
    ],
)
def test_what_did_not_surely_arrive_shows_everywhere(paths, server, cli, kind, to, code, status, reason, posts):
    post = Post(paths, chat := kind(server))
    chat.upcoming += [chat.accept_and_hang_up] * posts
    post.result(job := announcing(post, to), Outcome("succeeded", REPORT))
    post.deliver()
    assert (len(chat.requests), len(chat.messages)) == (1, posts)
    (entry,) = post.history(job)
    assert (entry["status"], entry["deliveryStatus"], post.tasks()[0].status) == ("ok", status, "succeeded")
    assert reason in entry["deliveryError"]
    (finding,) = (each for each in cli.ok("tasks", "audit", "--json").json["findings"] if each["kind"] == "delivery")
    assert finding["code"] == code and reason in finding["detail"]
    assert reason in " ".join(cli("cron", "why", job.id).out.split())
    (item,) = cli.ok("inbox", "list", "--json").json["items"]
    assert item["kind"] == "alert" and reason in item["text"] and item["text"].endswith(REPORT)


def test_best_effort_raises_no_alarm(paths, server, cli):
    post = Post(paths, Telegram(server))
    post.result(job := announcing(post, "telegram:403", best_effort=True))
    post.deliver()
    assert (post.statuses(), post.inbox(), post.history(job)[0]["deliveryStatus"]) == (["failed"], [], "not-delivered")
    assert "delivery" not in [each["kind"] for each in cli.ok("tasks", "audit", "--json").json["findings"]]


def test_throttling_behind_http_200_is_retried(paths, server):
    post = Post(paths, dingtalk := DingTalk(server))
    dingtalk.upcoming.append(dingtalk.throttle)
    post.send("dingtalk", "one")
    post.deliver(lambda: post.messages()[0].error)
    assert (post.statuses(), dingtalk.texts) == (["pending"], [])
    post.write(deliveries.update, post.messages()[0].id, next_attempt_at=0)
    post.deliver()
    assert (post.statuses(), dingtalk.texts) == (["delivered"], ["one"])


def test_order_is_kept_through_failures_and_retry_after_is_honoured(paths, server):
    hook = Webhook(server)
    post = Post(paths, cron=hook.cron)
    hook.upcoming += [hook.throttle, hook.receive, hook.unavailable, hook.accept_and_hang_up]
    post.send(hook.target, *"abcde")
    post.deliver()
    assert "".join(request.json["text"] for request in hook.requests) == "aabbbcde"
    assert hook.texts == list("abcde")
    assert hook.requests[1].at - hook.requests[0].at >= 0.99


def test_a_burst_keeps_within_the_services_rate(paths, server):
    post = Post(paths, feishu := FeishuApp(server))
    post.send(feishu.target, *"abcdefg")
    post.deliver()
    assert (feishu.texts, feishu.throttled) == (list("abcdefg"), 0)


def test_a_long_text_goes_on_from_the_part_that_failed(paths, server, cli):
    post = Post(paths, discord := DiscordBot(server))
    discord.upcoming += [discord.receive, lambda request: request.reply(403, {"code": 50013, "message": "No"})]
    post.send(discord.target, "一" * 2000 + "二" * 100)
    post.deliver()
    assert post.inbox()[0].text.startswith("Part 2 was not delivered")
    cli.ok("deliveries", "retry", "--all")
    assert (discord.texts, len(discord.requests)) == (["一" * 2000, "二" * 100], 3)


def test_a_channel_that_left_the_config_keeps_its_message(paths, server):
    Post(paths, telegram := Telegram(server)).send(telegram.target, "one")
    without = Post(paths)
    without.deliver(lambda: without.messages()[0].error)
    assert "telegram is not set up" in without.messages()[0].error
    Post(paths, telegram).deliver()
    assert telegram.texts == ["one"]


def test_a_dead_destination_delays_no_other_and_no_job(paths, server, gateway):
    dead, live = Webhook(server, "dead"), Webhook(server, "live")
    dead.upcoming.append(lambda request: server.closing.wait())
    post = Post(paths, cron=live.cron)
    job = post.job(payload=Command(("cat",)), delivery=Delivery("webhook", to=dead.target), deliver_to=(live.target,))
    gateway.start()
    for text in "abc":
        post.ask(job, text)
        server.wait("dead")
    eventually(lambda: live.texts == list("abc"))
    assert [(each.status, each.attempts) for each in post.messages() if each.to.to == dead.target] == [
        ("pending", 1), ("pending", 0), ("pending", 0),
    ]  # fmt: skip


def test_after_kill_9_mid_send_a_chat_is_unknown_and_a_webhook_is_repeated_under_its_id(paths, server, gateway):
    telegram, hook = Telegram(server), Webhook(server)
    for each in (telegram, hook):
        each.upcoming.append(lambda request: server.closing.wait())
    post = Post(paths, telegram, cron=hook.cron)
    post.result(job := post.job(deliver_to=(telegram.target, hook.target)))
    gateway.start()
    server.wait(telegram.route), server.wait(hook.route)
    gateway.start()
    eventually(lambda: post.statuses() == ["unknown", "delivered"])
    assert len(telegram.requests) == 1
    assert [request.headers["webhook-id"] for request in hook.requests] == [post.messages()[1].id] * 2
    assert post.history(job)[0].items() >= {"status": "ok", "deliveryStatus": "unknown"}.items()


def test_an_outage_that_spans_a_restart_ends_in_one_delivery(paths, server, gateway):
    hook = Webhook(server, "s3cretpathpart")
    hook.upcoming += [lambda request: request.reply(503, f"No route to {request.path}")] * 100
    post = Post(paths, cron=hook.cron)
    post.result(job := post.job(delivery=Delivery("webhook", to=f"{hook.target}?key=querysecret")))
    gateway.start().wait_for("next try in", 2)
    gateway.stop()
    hook.upcoming.clear()
    gateway.start().wait_for("Delivered")
    assert {request.headers["webhook-id"] for request in hook.requests} == {post.messages()[0].id}
    assert (hook.texts, post.history(job)[0]["deliveryStatus"], post.inbox()) == (["fine"], "delivered", [])
    assert not [secret for secret in (hook.route, "querysecret", hook.token) if secret in paths.log.read_text()]


RESULTS = int(os.environ.get("OPENCLAW_TEST_RESULTS", "40"))


@pytest.mark.timeout(180 + RESULTS)
def test_no_result_is_lost_to_a_flaky_receiver_and_gateway_kills(paths, server, gateway):
    """A kill falls while the receiver holds a request, before or after it has taken it."""
    queues, ended = 10, threading.Event()
    kills = sorted(random.Random(5).sample(range(RESULTS), 1 + RESULTS // 40), reverse=True)
    planned, hooks = len(kills), [Webhook(server, f"hook{number}") for number in range(queues)]
    tries, refused, wanted_dead, lock = defaultdict(int), [], [], threading.Lock()

    def flaky(hook, request):
        if not request.is_whole:
            return
        number = int(request.json["summary"])
        with lock:
            tries[number] += 1
            luck = random.Random(f"{number} {tries[number]}")
            if holds := number in kills:
                kills.remove(number)
        if holds:
            request.reply = lambda *_, **__: (wanted_dead.append(number), ended.wait())
        if luck.random() < 0.3:
            refused.append(number)
            luck.choice([hook.unavailable, lambda request: request.reply(500), hook.accept_and_hang_up])(request)
        else:
            hook.receive(request)

    post = Post(paths, cron=hooks[0].cron)
    jobs = [post.job(delivery=Delivery("webhook", to=hook.target)) for hook in hooks]
    for hook in hooks:
        server.routes[hook.route] = lambda request, hook=hook: flaky(hook, request)
    for number in range(RESULTS):
        post.result(jobs[number % queues], Outcome("succeeded", str(number)))
    killed = 0
    gateway.start()
    while eventually(lambda: wanted_dead or post.read(deliveries.totals) == (0, 0), 120 + RESULTS) is wanted_dead:
        gateway.kill()
        wanted_dead.clear()
        killed += 1
        gateway.start()
    ended.set()

    ids = defaultdict(set)
    for request in (each for each in server.seen if each.is_whole):
        ids[request.json["summary"]].add(request.headers["webhook-id"])
    assert ids == {message.text: {message.id} for message in post.messages()}
    assert sorted(int(text) for hook in hooks for text in hook.texts) == list(range(RESULTS))
    assert all(int(a) < int(b) for hook in hooks for a, b in pairwise(hook.texts))
    assert {entry["deliveryStatus"] for job in jobs for entry in post.history(job)} == {"delivered"}
    assert 0 < killed <= planned and refused
    print(f"{RESULTS} results, {len(server.seen)} requests, {len(refused)} made to fail, {killed} kills")


def test_a_long_message_is_read_and_split_once_and_no_part_rewrites_it(paths, server, monkeypatch, cli):
    post, splits, split = Post(paths, telegram := Telegram(server)), [], BaseChannel.split
    monkeypatch.setattr(BaseChannel, "split", lambda channel, text: splits.append(text) or split(channel, text))
    post.send(telegram.target, text := "".join(f"第 {number} 行\n" for number in range(9_000)) + "The end.")
    post.deliver(duty=Unhurried)
    (message,) = post.messages()
    assert ("".join(telegram.texts), splits, len(message.text)) == (text, [text], deliveries.HEAD_CHARS)
    assert message.parts_sent > 15
    assert cli.ok("deliveries", "show", message.id, "--json").json["text"] == text


def test_the_alert_for_a_long_message_has_all_of_it(paths, server):
    post = Post(paths, Telegram(server))
    post.send("telegram:403", text := "A line.\n" * 9_000 + "The end.")
    post.deliver()
    assert post.inbox()[0].text.endswith(text)
