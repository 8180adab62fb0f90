"""Reminders that nag, and the commands and buttons that put work off."""

import pytest

from openclaw_cli.core.durations import DAY, HOUR, MINUTE
from openclaw_cli.core.jobs import Delivery, Reminder
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.cron import edit, reminders
from openclaw_cli.outbox.tables import deliveries
from tests.features.chat.test_receiving import Chats


class Phone(Chats):
    def remind(self, schedule="0 8 * * *", to="42", name="吃药", **fields):
        delivery = Delivery("announce", "telegram", to)
        return self.add(schedule, Reminder(name), name=name, delivery=delivery, **fields)

    def wait(self, duration, *, online=True):
        """Let time pass in one step, and return the reminders that arrive."""
        for task in self.tick(duration):
            self.finish(task, Outcome("succeeded", task.label))
        self.write(reminders.send_due, self.settings, self.now)
        arrived = [each for each in self.outgoing() if each.status == "pending" and online]
        for each in arrived:
            self.write(deliveries.update, each.id, status="delivered")
        return [each for each in arrived if each.is_reminder]


@pytest.fixture
def phone(paths):
    return Phone(paths)


@pytest.mark.parametrize(("schedule", "fields"), [("0 8 * * *", {}), ("8h", {"delete_after_run": True})])
def test_a_reminder_nags_ten_times_at_most(phone, schedule, fields):
    phone.remind(schedule, nag_ms=15 * MINUTE, **fields)
    assert [len(phone.wait(8 * HOUR))] + [len(phone.wait(15 * MINUTE)) for _ in range(12)] == [1] * 10 + [0] * 3


def test_the_next_slot_ends_the_nagging_and_an_absence_leaves_no_pile(phone):
    phone.remind("every 1h", nag_ms=25 * MINUTE)
    arrived = [minute for minute in range(5, 150, 5) if phone.wait(5 * MINUTE)]
    assert arrived == [60, 85, 110, 120, 145]
    assert len(phone.wait(DAY)) == 1


def test_copies_do_not_pile_up_behind_a_dead_network_and_done_withdraws_one(phone):
    phone.remind(nag_ms=MINUTE)
    phone.wait(8 * HOUR)
    for _ in range(3):
        phone.wait(MINUTE, online=False)
    assert sum(each.status == "pending" for each in phone.outgoing()) == 1
    phone.hear("/done")
    assert not phone.wait(MINUTE)


@pytest.mark.parametrize("command", ["/done", "/done 吃药", "/pause 吃药 2h", "/pause all"])
def test_nagging_stops_when_the_owner_says_so(phone, command):
    phone.remind(nag_ms=HOUR)
    phone.wait(8 * HOUR)
    phone.hear(command)
    assert not phone.wait(HOUR) and not phone.wait(5 * HOUR)


def test_nagging_stops_when_the_job_is_disabled_removed_or_told_not_to(phone):
    first, second, third = (phone.remind(name=name, nag_ms=HOUR) for name in "abc")
    assert len(phone.wait(8 * HOUR)) == 3
    phone.save(first, enabled=False)
    phone.save(second, nag_ms=None)
    phone.write(edit.remove, phone.settings, third.id, phone.now)
    assert not phone.wait(HOUR)


@pytest.mark.parametrize(
    "words", ["20m", "for 20 minutes", "吃药 20m", "20m 吃药", "twenty minutes", "20分钟", "吃药 20 分钟后"]
)
def test_a_one_shot_that_is_gone_can_be_snoozed(phone, words):
    job = phone.remind("1h", delete_after_run=True)
    phone.wait(HOUR)
    assert not phone.stored(job)
    assert phone.hear(f"/snooze {words}") == ["Snoozed 吃药 for 20m, until 2027-03-01 01:20."]
    assert not phone.wait(19 * MINUTE) and [each.text for each in phone.wait(MINUTE)] == ["吃药"]
    assert not phone.wait(HOUR)


@pytest.mark.parametrize(
    ("words", "delay"),
    [("十分钟", "10m"), ("十五分钟", "15m"), ("二十分钟后", "20m"), ("四十五分", "45m"), ("一个半小时", "1h30m")],
)
def test_a_delay_may_be_spelt_in_chinese(phone, words, delay):
    phone.remind("1h")
    phone.wait(HOUR)
    assert phone.hear(f"/snooze {words}")[0].startswith(f"Snoozed 吃药 for {delay},")


def test_a_word_that_only_ends_like_a_delay_is_quoted_as_it_was_written(phone):
    phone.remind()
    assert phone.hear("/pause 吃药 明天")[0].startswith("'明天' is not a time")


def test_done_is_about_this_chats_reminder_and_an_old_button_does_nothing(phone):
    phone.remind(nag_ms=HOUR)
    phone.remind("5 8 * * *", to="43", name="other", nag_ms=HOUR)
    [yesterdays] = phone.wait(8 * HOUR)
    phone.wait(DAY)
    phone.wait(5 * MINUTE)
    assert "old one" in phone.hear(f"/done {yesterdays.task_id}", kind="button")[0]
    assert phone.hear("/done") == ["Marked as done: 吃药."]
    assert [each.text for each in phone.wait(HOUR)] == ["other"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("/pause plan 2", "stays paused"),
        ("/pause plan 2 3d", "until 2027-03-04 00:00."),
        ("/pause “plan 2” for two days", "until 2027-03-03 00:00."),
        ("/pause ALL until 2027-03-08 07:00", "and the heartbeat until 2027-03-08 07:00."),
        ("/pause plan 2 soon", "is not a time"),
        ("/pause plan 2 2020-01-01", "in the past"),
        ("/pause plam 2 3d", "Did you mean plan 2?"),
        ("/resume all", "Nothing is paused."),
        ("/skip plan 2", "Next run: 2027-03-01 02:00."),
        ("/done", "No reminder has been sent here."),
        ("/snooze 10", "needs a unit"),
        ("/snooze plan 2 10m", "is not a reminder"),
        ("/pause 全部 一周", "until 2027-03-08 00:00"),
        ("/pause plan 2 半个小时", "until 2027-03-01 00:30"),
        ("/pause all 到 2027-03-05", "until 2027-03-05 00:00"),
        ("/reset", "new conversation"),
    ],
)
def test_a_command_is_read_as_a_person_writes_it(phone, text, answer):
    phone.add("every 1h", name="plan 2")
    [said] = phone.hear(text)
    assert answer in said


def test_a_pause_shows_in_status_and_resume_also_enables(phone):
    job = phone.remind()
    phone.hear("/pause all")
    assert "paused until you send /resume" in phone.hear("/status")[0]
    phone.save(job, enabled=False)
    assert "Next run: 2027-03-01 08:00." in phone.hear("/resume 吃药")[0]
    assert phone.wait(8 * HOUR)


def test_the_inbox_is_read_once_and_only_by_an_owner(phone):
    phone.add("1h", name="report", deliver_to=("inbox",))
    phone.run(HOUR)
    assert "private" in phone.hear("/inbox", chat="-7", in_group=True, mentions_bot=True)[0]
    assert phone.hear("/inbox") == ["report (now)\nfine"]
    assert phone.hear("/inbox") == ["Nothing is unread."]
