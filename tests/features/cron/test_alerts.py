import pytest

from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, Delivery, FailureAlert
from openclaw_cli.core.notices import FailureCause
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.runner.command import conclude
from openclaw_cli.runner.run import outcome_of
from tests.support.days import accept_all
from tests.support.outbox import Post
from tests.support.receivers import SlackBot, Telegram, Webhook
from tests.support.world import FAILED, OK

OUTCOMES = {
    "f": FAILED,
    "o": OK,
    "s": Outcome("skipped", error="The model is away.", reason="unreachable"),
    "c": Outcome("cancelled"),
}


def alerts_for(post, job, runs):
    """A run every 20 minutes. For each: F for a failure alert, R for a recovery notice, or a dot."""
    story = ""
    for letter in runs:
        before = len(post.messages("alert"))
        post.go(20 * MINUTE)
        post.result(job, OUTCOMES[letter])
        story += "".join(message.title[0] for message in post.messages("alert")[before:]) or "."
        accept_all(post)
    return story


@pytest.mark.parametrize(
    ("own", "usual", "runs", "story"),
    [
        (None, {}, "ffffoo", "F...R."),
        (None, {}, "fofofo", "FRF..."),
        (None, {"cooldownMs": HOUR}, "ffffoo", "F..FR."),
        (FailureAlert(1, HOUR), {}, "fofofo", "FR.R.."),
        (None, {}, "cso", "..."),
        (None, {"after": 2, "cooldownMs": 0}, "fffo", ".FFR"),
        (None, {"enabled": False}, "ffo", "..."),
        (False, {}, "ffo", "..."),
        (FailureAlert(), {"enabled": False}, "ffo", ".FR"),
        (FailureAlert(3), {}, "ffofffo", ".....FR"),
        (FailureAlert(1, 2 * HOUR), {}, "fffffff", "F.....F"),
        (FailureAlert(2), {}, "sss", "..."),
        (FailureAlert(2, include_skipped=True), {}, "ssso", ".F.R"),
    ],
)
def test_threshold_cooldown_and_one_recovery_notice(paths, server, own, usual, runs, story):
    post = Post(paths, Telegram(server), channels={"defaultTarget": "telegram:1"}, cron={"failureAlert": usual})
    assert alerts_for(post, post.job(failure_alert=own), runs) == story


def test_turning_alerts_off_silences_the_recovery_notice_too(paths, server):
    post = Post(paths, Telegram(server), channels={"defaultTarget": "telegram:1"})
    assert alerts_for(post, job := post.job(), "f") == "F"
    assert alerts_for(post, post.save(job, failure_alert=False), "o") == "."


@pytest.mark.parametrize(
    ("delivery", "alert", "place"),
    [
        (Delivery("announce", "telegram", "2", thread_id=7), None, "telegram:2 (thread 7)"),
        (Delivery("announce", "telegram", "2"), FailureAlert(1, to="3"), "telegram:3"),
        (Delivery("announce", "telegram", "2"), FailureAlert(1, channel="slack", to="C1"), "slack:C1"),
        (Delivery("announce", "telegram", "2"), FailureAlert(1, to="slack:C1"), "slack:C1"),
        (Delivery("announce", "last", "slack:C1"), FailureAlert(1, to="C2"), "slack:C2"),
        (Delivery("announce", "slack", "C1"), FailureAlert(1, to="channel:C2"), "slack:channel:C2"),
        (Delivery("announce", "last", "telegram:2"), FailureAlert(1, channel="telegram"), "telegram:2"),
        (Delivery("announce", "telegram", "2"), FailureAlert(1, to="inbox"), "inbox"),
        (Delivery("webhook", to="http://127.0.0.1/hook"), None, "telegram:1"),
        (Delivery("none", "last"), None, "telegram:1"),
        (Delivery("none", "last"), FailureAlert(1), "telegram:1"),
    ],
)
def test_an_alert_goes_to_its_own_target_else_the_jobs_else_the_default(paths, server, delivery, alert, place):
    post = Post(paths, Telegram(server), SlackBot(server), channels={"defaultTarget": "telegram:1"})
    post.result(post.job(delivery=delivery, failure_alert=alert), FAILED)
    assert [str(message.to) for message in post.messages("alert")] == [place] * (place != "inbox")
    assert [item.title for item in post.inbox()] == ["Failing: job"]


def test_a_webhook_alert_has_openclaws_body(paths, server):
    hook = Webhook(server)
    post = Post(paths, cron=hook.cron)
    post.result(job := post.job(failure_alert=FailureAlert(1, mode="webhook", to=hook.target)), FAILED)
    post.deliver()
    message = f"job failed: It broke.\nMore: openclaw cron why {job.id[:8]}"
    assert [each.request.json for each in hook.messages] == [{"jobId": job.id, "jobName": "job", "message": message}]


def complaint(line, code=22):
    return conclude(ProcessResult(exit_code=code, stdout="", stderr=line), Command(("curl",)), str)


@pytest.mark.parametrize(
    ("first", "second", "is_new"),
    [
        (complaint("The requested URL returned error: 401"), complaint("The requested URL returned error: 503"), True),
        (complaint("HTTP 401"), complaint("HTTP 503"), True),
        (complaint("No such host"), complaint("Disk full"), True),
        (complaint("Stopped", 1), complaint("Stopped", 2), True),
        (complaint("HTTP 503 after 201 ms"), complaint("HTTP 503 after 407 ms"), False),
        (
            Outcome("failed", error="HTTP 401", reason="auth"),
            Outcome("failed", error="HTTP 503", reason="overloaded"),
            True,
        ),
        (
            Outcome("failed", error="One wording.", reason="auth"),
            Outcome("failed", error="Another.", reason="auth"),
            False,
        ),
    ],
)
def test_within_a_day_only_a_new_cause_is_told(paths, server, first, second, is_new):
    post = Post(paths, Telegram(server), channels={"defaultTarget": "telegram:1"})
    job = post.job()
    for outcome in [first] * 3 + [second]:
        post.go(HOUR)
        post.result(job, outcome)
    assert len(post.messages("alert")) == 1 + is_new


def test_failures_of_set_up_are_told_apart_by_their_kind_and_not_their_words():
    def no_folder(name):
        raise UserError(f"There is no folder {name}.")

    def no_sandbox(_):
        raise UserError("The sandbox cannot start.")

    def cause(fail, argument):
        with pytest.raises((UserError, OSError)) as caught:
            fail(argument)
        return FailureCause.of(outcome_of(caught.value, None)).key

    causes = [cause(no_folder, "a"), cause(no_sandbox, ""), cause(open, "/"), cause(open, "/no/such/file")]
    assert len(set(causes)) == 4 and cause(no_folder, "b") == causes[0]
