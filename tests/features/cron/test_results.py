"""Where a run's result, pings and notices go."""

import pytest

from openclaw_cli.core.actions import SendMessage
from openclaw_cli.core.jobs import AgentTurn, Command, Delivery
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.ledger import actions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox import targets
from tests.support.outbox import Post
from tests.support.receivers import SlackBot, Telegram, Watcher, Webhook
from tests.support.world import FAILED

UNNAMED = Delivery("announce", "last")
LAST = Delivery("announce", "last", follow_last=True)


def places(post):
    return [str(message.to) for message in post.messages()]


@pytest.mark.parametrize(
    ("delivery", "default", "place"),
    [
        (UNNAMED, "telegram:7", "telegram:7"),
        (LAST, "telegram:7", "telegram:7"),
        (Delivery("announce", "last", "8"), "telegram:7", "telegram:8"),
        (Delivery("announce", "last", "8"), None, "telegram:8"),
        (Delivery("announce", "last", thread_id=5), "telegram:7", "telegram:7 (thread 5)"),
        (Delivery("announce", "telegram", "8", thread_id=5), "inbox", "telegram:8 (thread 5)"),
        (UNNAMED, None, "inbox"),
        (Delivery("none", "last"), "telegram:7", None),
    ],
)
def test_what_a_job_leaves_unsaid_comes_from_the_default_target(paths, server, delivery, default, place):
    post = Post(paths, Telegram(server), channels={"defaultTarget": default} if default else {})
    post.result(post.job(delivery=delivery))
    assert places(post) + ["inbox" for _ in post.inbox()] == ([place] if place else [])


def test_last_is_the_jobs_own_chat_else_the_owners_else_the_default(paths, server):
    post = Post(paths, Telegram(server), channels={"defaultTarget": "telegram:1"})
    post.send("telegram:-100999", "to a group")
    post.deliver()
    post.result(post.job(delivery=LAST))
    post.write(targets.remember_owner_chat, "main", Target("telegram", "9"))
    for fields in ({}, {"delivery": UNNAMED}, {"agent_id": "other"}, {"deliver_to": ("telegram:5",)}):
        post.result(post.job(**{"delivery": LAST} | fields))
    assert places(post)[1:] == ["telegram:1", "telegram:9", "telegram:1", "telegram:1", "telegram:5"]


def test_further_targets_get_one_copy_each_and_the_worst_is_the_runs(paths, server):
    post = Post(paths, telegram := Telegram(server), slack := SlackBot(server))
    further = (telegram.target, slack.target, "telegram:403", "inbox")
    post.result(job := post.job(delivery=Delivery("announce", "telegram", "123"), deliver_to=further))
    post.deliver()
    assert (telegram.texts, slack.texts) == (["fine"], ["fine"])
    assert sorted(item.kind for item in post.inbox()) == ["alert", "result"]
    assert post.history(job)[0]["deliveryStatus"] == "not-delivered"


def test_two_spellings_of_one_chat_are_one_message(paths, server):
    post = Post(paths, channels={"telegram": Telegram(server).config | {"defaultTo": 123}})
    post.result(post.job(delivery=Delivery("announce", "telegram"), deliver_to=("telegram:123",)))
    assert places(post) == ["telegram:123"]


@pytest.mark.parametrize(
    ("further", "sent", "at_first"),
    [
        (("inbox",), [], "delivered"),
        (("telegram",), ["telegram:123"], "pending"),
        (("telegram:5", "telegram"), ["telegram:5", "telegram:123"], "pending"),
    ],
)
def test_a_reply_that_the_model_has_sent_itself_is_not_sent_again(paths, server, further, sent, at_first):
    post = Post(paths, channels={"telegram": Telegram(server).config | {"defaultTo": 123}})
    post.ask(job := post.job(payload=AgentTurn("Look."), deliver_to=further))
    (task,) = post.start()
    post.write(actions.act, post.settings, post.read(tasks.spec_of, task.id), SendMessage("fine"), post.now)
    post.finish(task)
    assert (places(post), len(post.inbox())) == (sent, further.count("inbox"))
    assert post.history(job)[0]["deliveryStatus"] == at_first
    post.deliver()
    assert post.history(job)[0]["deliveryStatus"] == "delivered"


def test_a_channel_that_is_not_set_up_leaves_the_result_in_the_inbox(paths):
    post = Post(paths)
    post.result(job := post.job(delivery=Delivery("announce", "telegram", "123")))
    assert post.inbox()[0].text.startswith("fine\n\nNot sent: telegram is not set up.")
    assert post.history(job)[0].items() >= {"status": "ok", "deliveryStatus": "not-delivered"}.items()


@pytest.mark.parametrize("outcome", [Outcome("succeeded"), Outcome("succeeded", "NO_REPLY"), FAILED])
def test_a_chat_hears_only_news_and_a_webhook_every_run(paths, server, outcome):
    post = Post(paths, telegram := Telegram(server))
    job = post.job(payload=AgentTurn("Look."), deliver_to=(telegram.target, server.url), failure_alert=False)
    post.result(job, outcome)
    assert [message.to.channel for message in post.messages()] == ["webhook"]


def test_the_webhook_body_has_openclaws_keys_a_signature_and_no_secret(paths, server, cli):
    hook = Webhook(server)  # takes nothing that standardwebhooks does not verify
    post = Post(paths, cron=hook.cron)
    command = Command(("sh", "-c", "echo 完成", hook.token), env={"KEY": "env-value"})
    job = post.job(payload=command, delivery=Delivery("webhook", to=f"{hook.target}?key=in-the-url"))
    cli.ok("cron", "run", job.id, "--wait")
    ((*_, request),) = hook.messages
    body = request.json
    assert body.items() >= {"jobId": job.id, "action": "finished", "status": "ok", "summary": "完成"}.items()
    assert body.keys() >= {"job", "runAtMs", "durationMs", "diagnostics", "delivered", "deliveryStatus", "delivery"}
    assert (body["job"]["name"], body["job"]["payload"]["env"]) == ("job", {"KEY": "***"})
    assert not [secret for secret in ("env-value", "in-the-url", hook.token) if secret in request.raw.decode()]


def test_pings_tell_start_success_and_failure_in_order(paths, server):
    watcher, post = Watcher(server), Post(paths)
    job = post.job(ping=watcher.target)
    post.result(job)
    post.result(job, FAILED)
    post.deliver()
    told = [(message.to, message.text) for message in watcher.messages]
    assert told == [("start", ""), ("", ""), ("start", ""), ("fail", "It broke.")]


@pytest.mark.parametrize(
    ("policy", "told"), [("silent", []), ("done_only", ["failed"]), ("state_changes", ["running", "failed"])]
)
def test_a_notify_policy_sends_notices_to_the_tasks_own_target(paths, server, cli, policy, told):
    post = Post(paths, telegram := Telegram(server))
    post.ask(post.job(deliver_to=(telegram.target,), failure_alert=False))
    cli.ok("tasks", "notify", post.tasks()[0].id, policy)
    post.run(outcome=FAILED)
    assert [message.text.splitlines()[0].rpartition(" ")[2] for message in post.messages("notice")] == told
    assert places(post) == [telegram.target] * len(told)
