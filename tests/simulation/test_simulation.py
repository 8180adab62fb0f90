"""A short run of the simulation. For a long one: python -m tests.simulation --seeds 10000"""

from collections import Counter

import pytest
from msgspec.structs import replace

from openclaw_cli.core.jobs import JobState
from openclaw_cli.features.cron import absences, alerts, conditions, pausing
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health import announce, of_gateway
from openclaw_cli.outbox import incident_wording, notice_rules, notices
from tests.simulation import months
from tests.simulation.causes import HOUR, Broken
from tests.simulation.run import simulator
from tests.simulation.setting import FAULTS, Setting

SEEDS = range(40)


@pytest.fixture
def simulate():
    with simulator() as function:
        yield function


def test_everything_owed_is_done_or_told(simulate):
    counts = sum((simulate(seed).counts for seed in SEEDS), Counter())
    others = ("nightly sleep", "calm seeds", "approvals", "gates", "patrols", "debts that had to be told")
    others += ("paused slots", "stale jobs")
    assert [each for each in (*FAULTS, *others) if not counts[each]] == []


def test_a_seed_tells_the_same_story_each_time(simulate):
    first, second = [], []
    simulate(1, first.append)
    simulate(1, second.append)
    assert first == second != []


def test_a_healthy_laptop_sends_nothing_but_results_for_a_month(simulate):
    world = months.live(simulate, "laptop")
    assert [text for _, _, text in world.heard if not text.startswith("<result-")] == []
    assert world.books.alerts == []
    assert len(world.heard) > 200
    assert [each for each in ("nightly sleep", "sleep", "no network", "kill", "stall") if not world.counts[each]] == []


def test_a_troubled_server_sends_about_an_alert_a_day(simulate):
    world = months.live(simulate, "server")
    read = months.as_read(world)
    assert len(world.books.alerts) <= 30
    assert "8 jobs missed runs. No gateway was running at the time." in read
    assert "The budget allows paid models again.\nIt held back runs of " in read
    assert "The heartbeat works again." in read
    assert "to telegram:100 failed: The chat was not found." in read
    assert "Cleared: Undelivered" not in read
    assert "is attempt" not in read


def nothing(*_, **__):
    return None


def stall_is_told(code, detail, since, fault=of_gateway.fault):
    return replace(fault(code, detail, since), tell="at-once")


def reminded_at_each_failure(seen_at, told, _now):
    return seen_at > told.at


def always_waits(notice, target, waits=notice_rules.waits_for_quiet):
    return waits(replace(notice, subject=replace(notice.subject, is_urgent=False)), target)


def all_are_urgent(*arguments, last_run=alerts._last_run):
    return replace(last_run(*arguments), is_urgent=True)


def stale_in_a_pause(job, state, stale_at=jobs.stale_at):
    return stale_at(job, replace(state, pause=None))


URGENT = Setting(8, ("failing work",), has_quiet_hours=True, options=("urgent",))
EXPECTING, PAUSING = Setting(8, options=("expect-every",)), Setting(8, options=("pause",))
SILENT, FLOOD, NEEDLESS = "Neither done nor told", "More messages than causes", "Told though nothing was lost"
# Each mend, what stands in its place, a world that needs it, and what the judge then says.
TAKEN_OUT = {
    "alerts reach a chat": (notices, "send", nothing, Setting(8, ("failing work",)), SILENT),
    "a shared incident names its jobs": (
        incident_wording, "_listed", lambda _: "some", Setting(3, ("refused key",), crowd=4), SILENT,
    ),
    "jobs are counted only beyond the cap": (
        incident_wording, "_MOST_NAMES", 2, Setting(3, ("refused key",), crowd=4), SILENT,
    ),
    "a missed day is told": (absences, "tell", nothing, Setting(8, ("sleep",)), SILENT),
    "a spent budget names its jobs": (
        alerts, "join_spent_budget", nothing, Setting(3, ("costly turn",), crowd=4), SILENT,
    ),
    "a chat that works again hears what it lost": (
        announce, "_can_reach_a_chat_now", nothing, Setting(8, ("refusing destination", "kill")), SILENT,
    ),
    "a patrol's failure is told": (
        announce, "conditions", lambda *_, **__: [], Setting(8, ("hanging work",), patrol_every=4 * HOUR), "heartbeat",
    ),
    "jobs share their provider's incident": (alerts, "_shared", nothing, Setting(3, ("refused key",), crowd=4), FLOOD),
    "reminders are daily": (
        notice_rules, "_is_reminder_due", reminded_at_each_failure, Setting(3, ("refused key",), crowd=4), FLOOD,
    ),
    "an outage is left time to pass": (notice_rules, "PATIENCE_MS", 0, Setting(8, ("no network",)), NEEDLESS),
    "a stall is no news": (of_gateway, "fault", stall_is_told, Setting(8, ("stall",)), NEEDLESS),
    "a night's sleep is no news": (
        absences, "_slots_in_a_day", lambda *_: 1, Setting(8, sleeps_nightly=True), NEEDLESS,
    ),
    "alerts wait in quiet hours": (
        notice_rules, "waits_for_quiet", nothing, Setting(8, ("failing work",), has_quiet_hours=True), "quiet hours",
    ),
    "jobs share a full disk's incident": (alerts, "_shared", nothing, Setting(3, ("full disk",), crowd=4), FLOOD),
    "an urgent alert does not wait": (notice_rules, "waits_for_quiet", always_waits, URGENT, SILENT),
    "only an urgent alert does not wait": (alerts, "_last_run", all_are_urgent, URGENT, "quiet hours"),
    "an overdue success is told": (conditions, "_stale", lambda _: (), EXPECTING, "the success that was expected"),
    "a failure explains an overdue success": (
        conditions, "_is_explained", nothing, Setting(3, ("refused key",), crowd=4, options=("expect-every",)), FLOOD,
    ),
    "a pause passes over slots": (JobState, "passes_over", nothing, PAUSING, "Run in its pause"),
    "a pause can be ended": (pausing, "resume_all", nothing, PAUSING, SILENT),
    "no success is expected in a pause": (
        jobs, "stale_at", stale_in_a_pause, Setting(8, options=("expect-every", "pause")), NEEDLESS,
    ),
}  # fmt: skip
# Where the search begins, for those that few seeds need.
FIRST_SEEDS = {
    "an outage is left time to pass": 34,
    "a night's sleep is no news": 31,
    "no success is expected in a pause": 19,
}


@pytest.mark.parametrize("mend", TAKEN_OUT)
def test_the_judge_catches_a_mend_that_is_taken_out(simulate, monkeypatch, mend):
    module, name, stand_in, setting, verdict = TAKEN_OUT[mend]
    with monkeypatch.context() as patch:
        patch.setattr(module, name, stand_in)
        seed = first_seed_that_fails(simulate, setting, verdict, FIRST_SEEDS.get(mend, 0))
    simulate(seed, setting=setting)


def first_seed_that_fails(simulate, setting, verdict, first):
    for seed in range(first, first + 60):
        try:
            simulate(seed, setting=setting)
        except Broken as error:
            if verdict in str(error):
                return seed
    raise AssertionError("No seed fails.")


def test_a_failure_names_the_command_that_replays_it(simulate, monkeypatch):
    monkeypatch.setattr(notices, "send", nothing)
    with pytest.raises(Broken, match=r"Replay it with: python -m tests.simulation --seed \d"):
        list(map(simulate, SEEDS))
