"""What reaches a chat during the owner's quiet hours, and what waits for their end."""

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.durations import HOUR, MINUTE
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import ANNOUNCE, FailureAlert
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.targets import Target
from openclaw_cli.core.times import from_iso, iso_utc
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox import notices, wording
from openclaw_cli.outbox.routes import AllOf
from tests.support.days import TURN, Days, unanswered
from tests.support.outbox import Post, Unhurried
from tests.support.receivers import DiscordWebhook, Ntfy, Telegram
from tests.support.world import FAILED

QUIET = Outcome("succeeded")
MORNING = from_iso("2027-03-01T07:00:00Z")


@pytest.fixture
def night(paths, owner):
    """It begins at midnight."""
    return Days(paths, owner.id, quietHours={"start": "22:00", "end": "07:00"})


def find(world, text, job_id=None):
    finding = wording.patrol_finding(Subject(job_id, agent_id="main"), text, (), ())
    world.write(notices.tell, finding, world.now, AllOf(world.settings, lambda: [Target("telegram", "1")]))


def test_what_still_holds_arrives_as_one_message_in_the_morning(night):
    for name in ("backup", "sync", "blip"):
        night.add("every 1h", name=name)
    find(night, "The **disk** is nearly full.")
    night.live(HOUR, FAILED, step_ms=HOUR)
    night.live(8 * HOUR, lambda task: QUIET if task.label == "blip" else FAILED, step_ms=HOUR)
    (message,) = night.phone
    assert (message.created_at, message.title) == (MORNING, "3 alerts")
    assert message.text[: message.markdown_chars] == "The **disk** is nearly full."
    assert "backup failed" in message.text and "sync failed" in message.text and "blip" not in message.text
    assert "Recovered: blip" in [item.title for item in night.inbox()]


def test_a_trouble_that_changes_and_ends_within_the_night_is_not_told(night):
    night.add("every 1h")
    for outcome in (FAILED, Outcome("timed_out", error="Too slow.", reason="timeout"), *[QUIET] * 7):
        night.live(HOUR, outcome, step_ms=HOUR)
    assert (night.phone, len(night.inbox())) == ([], 3)


def test_a_process_that_ends_leaves_them_waiting(night):
    night.add("in 1h")
    night.run(HOUR, FAILED)
    night.announce(last=True)
    night.look()
    assert night.phone == []
    night.live(6 * HOUR, step_ms=HOUR)
    assert night.titles() == ["Failing: job"]


def test_results_reminders_urgent_alerts_and_webhooks_do_not_wait(night):
    night.add("every 1h", name="brief", delivery=ANNOUNCE)
    night.add("every 1h", name="site", urgent=True)
    night.add("every 1h", name="hooked", failure_alert=FailureAlert(1, mode="webhook", to="https://example.com/hook"))
    find(night, "Take the pill.", job_id="a-job")
    night.live(HOUR, lambda task: Outcome("succeeded", "News.") if task.label == "brief" else FAILED, step_ms=HOUR)
    assert sorted(night.titles()) == ["Failing: hooked", "Failing: site", "Heartbeat", "brief"]


@pytest.mark.parametrize("minute", [0, 20, 40])
def test_an_incident_that_an_urgent_job_shares_does_not_wait_whenever_that_job_joins(night, minute):
    for each in (0, 20, 40):
        night.add(f"{each} 1 * * *", TURN, name=f"at {each}", urgent=each == minute)
    night.live(8 * HOUR, unanswered("auth"), step_ms=10 * MINUTE)
    (told,) = night.phone
    assert f"at {minute}" in told.text and told.is_urgent and told.created_at < MORNING - 5 * HOUR


@pytest.mark.parametrize(
    ("service", "field", "usual", "silent", "urgent"),
    [
        (Telegram, "disable_notification", None, True, None),
        (Ntfy, "priority", None, 2, 4),
        (DiscordWebhook, "flags", 4, 4100, 4),
    ],
)
@pytest.mark.parametrize("is_quiet", [True, False])
def test_each_service_is_asked_for_silence_or_priority(paths, server, service, field, usual, silent, urgent, is_quiet):
    start, end = (iso_utc(now_ms() + minutes * MINUTE)[11:16] for minutes in (-30 if is_quiet else 20, 30))
    chat = service(server)
    channels = {"defaultTarget": chat.target, "quietHours": {"start": start, "end": end}}
    post = Post(paths, chat, channels=channels, agents={"defaults": {"userTimezone": "UTC"}})
    post.result(post.job(urgent=True), FAILED)
    post.result(post.job(delivery=ANNOUNCE))
    post.deliver(duty=Unhurried)
    assert [each.request.json.get(field) for each in chat.messages] == [urgent, silent if is_quiet else usual]


@pytest.mark.parametrize(("start", "end"), [("10pm", "07:00"), ("7:00", "07:00"), ("00:00", "24:00")])
def test_hours_that_cannot_be_meant_are_refused(paths, start, end):
    with pytest.raises(UserError, match="quietHours"):
        _ = Settings(paths, {"channels": {"quietHours": {"start": start, "end": end}}}).config
