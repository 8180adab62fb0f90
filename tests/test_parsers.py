"""Whatever a parser is fed, it gives a value or an error for the user. It neither crashes nor hangs."""

import contextlib
import signal

from hypothesis import example, given, settings
from hypothesis import strategies as st

from openclaw_cli.core.durations import DAY
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.times import from_iso
from openclaw_cli.features.cron.intake import Intake
from openclaw_cli.features.heartbeat.checklist import parse_checklist
from openclaw_cli.features.importing.crontab import take_crontab

NOW = from_iso("2027-03-01T00:00:00Z")
EXAMPLES = settings(max_examples=150)
HANG_SECONDS = 20  # of processor time, which a busy machine does not use up


@contextlib.contextmanager
def no_crash_or_hang(*expected):
    def hung(*_):
        raise AssertionError("It hangs.")

    before = signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        with contextlib.suppress(*expected):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


ODD = st.sampled_from([*"*?/-,#~:;=%\\\"' \t\n\0LW0²٣５早\u2028\ufeff", "", "-1", "00", "9" * 30, "9" * 5_000, "1e9"])
ZONES = st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia"])


@st.composite
def damaged(draw, sound):
    """Nearly right, since text that is plainly wrong stops at the first check."""
    text = draw(sound)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(ODD | st.text(max_size=2)) + text[at + draw(st.integers(0, 3)) :]
    return text


def one_of(words):
    return st.sampled_from(words.split())


CRON = one_of("@daily @hourly @reboot @yearly") | st.tuples(
    st.sampled_from(["", "", "*", "30"]),
    one_of("* 0 */7 5-55/10 50-10 1,2,59 0~30"),
    one_of("* 2 */5 22-3 0,23"),
    one_of("* ? 1 29 31 L LW 15W L-2 */9"),
    one_of("* 2 JAN-mar nov-feb */5"),
    one_of("* ? 0 7 MON-fri 5L 1#5 sat-sun +1"),
).map(" ".join)
RULE_PARTS = one_of(
    "INTERVAL=1 INTERVAL=7 INTERVAL=401 COUNT=1 COUNT=999 UNTIL=20280101T000000Z UNTIL=99991231 UNTIL=00010101 "
    "BYMONTH=2 BYMONTHDAY=30 BYMONTHDAY=-1,1 BYDAY=MO,FR BYDAY=-1SU BYDAY=53TH BYYEARDAY=366 BYYEARDAY=-366 "
    "BYWEEKNO=53 BYWEEKNO=-1 BYHOUR=2,23 BYMINUTE=0,59 BYSECOND=0,60 BYSETPOS=-1 BYSETPOS=366 WKST=SU"
)
RRULE = st.builds(
    lambda start, frequency, parts: f"{start}FREQ={';'.join([frequency, *parts])}",
    st.sampled_from([
        "", "RRULE:", "DTSTART:20270228T023000Z\nRRULE:", "DTSTART;TZID=Asia/Tokyo:00010101T000000\nRRULE:",
        "DTSTART:99991231T235959\nRRULE:",
    ]),
    one_of("YEARLY MONTHLY WEEKLY DAILY HOURLY MINUTELY SECONDLY"),
    st.lists(RULE_PARTS, max_size=4, unique_by=lambda part: part.partition("=")[0]),
)  # fmt: skip
CRONTAB_LINES = st.sampled_from(
    ["# note", "", 'MAILTO=""', "CRON_TZ=Asia/Tokyo", "TZ=Nowhere", "SHELL=/bin/bash", "PATH = '/a b'", "HOME=~x"]
) | st.builds("{} {}".format, CRON, st.sampled_from(["true", "root run-parts /x", "cat %a%b \\%", "nohup x &", "'x"]))
CHECKLIST_LINES = st.sampled_from([
    "tasks:", "- name: mail", "  - name: 'a b'", "  interval: 30m", "    interval: 1h", "  prompt: Look.",
    "  prompt: |", '    prompt: "x', "      more", "---", "<!--", "-->", "```", "# Title", "- [ ] item",
    "- [ ]", "", "\t-",
])  # fmt: skip


def fires_in_order(schedule):
    schedules.check_schedule(schedule)
    schedules.describe(schedule)
    if (first := schedules.next_slot(schedule, NOW, "job")) is not None:
        second = schedules.next_slot(schedule, first, "job")
        assert first > NOW
        assert second is None or second > first
        assert schedules.slots_between(schedule, first, first + DAY, "job", 1)[0] >= 1


@EXAMPLES
@given(damaged(CRON), ZONES)
def test_cron(text, zone):
    with no_crash_or_hang(UserError):
        fires_in_order(schedules.cron_schedule(text, zone))


@EXAMPLES
@given(damaged(RRULE), ZONES)
def test_rrule(text, zone):
    with no_crash_or_hang(UserError):
        fires_in_order(schedules.rrule_schedule(text, zone, NOW))


@EXAMPLES
@given(st.lists(damaged(CRONTAB_LINES), max_size=4).map("\n".join))
def test_crontab(text):
    with no_crash_or_hang(UserError):
        take_crontab(text, "crontab", intake := Intake(NOW))
        reading = intake.found("")
        assert reading.jobs or reading.rejected or reading.warnings


@EXAMPLES
@example("tasks:", False)
@given(st.lists(damaged(CHECKLIST_LINES), max_size=10).map("\n".join), st.booleans())
def test_checklist(text, has_chores):
    with no_crash_or_hang(UserError):
        parse_checklist(f"tasks:\n- name: a\n  interval: 1h\n  prompt: Go.\n{text}" if has_chores else text)


def test_a_long_run_of_one_thing_hangs_no_parser():
    """What makes a pattern backtrack, or a loop look back over all that it has read."""
    for piece in (" ", "\n", "<!--", "-", "#", "%", "\\", "1,", "a", "- [ ] ", "tasks:\n", "---\n", '"', "A=", "*/"):
        text = piece * (100_000 // len(piece)) + "x"
        for parse in (
            parse_checklist,
            lambda text: parse_checklist(f"tasks:\n- name: {text}"),
            lambda text: take_crontab(text, "crontab", Intake(NOW)),
            lambda text: take_crontab(f"0 7 * * * x{text}", "crontab", Intake(NOW)),
            lambda text: schedules.parse_schedule(f"{text} * * * *", "UTC", NOW),
            lambda text: schedules.parse_schedule(f"FREQ=DAILY;BYHOUR={text}", "UTC", NOW),
        ):
            with no_crash_or_hang(UserError):
                parse(text)
