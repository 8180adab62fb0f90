"""A short run of the simulation. For a long one: python -m tests.simulation --seeds 10000"""

from collections import Counter

import pytest
from msgspec.structs import replace

from openclaw_cli.features.cron import absences, alerts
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
}  # fmt: skip


@pytest.mark.parametrize("mend", TAKEN_OUT)
def test_the_judge_catches_a_mend_that_is_taken_out(simulate, monkeypatch, mend):
    module, name, stand_in, setting, verdict = TAKEN_OUT[mend]
    with monkeypatch.context() as patch:
        patch.setattr(module, name, stand_in)
        seed = first_seed_that_fails(simulate, setting, verdict)
    simulate(seed, setting=setting)


def first_seed_that_fails(simulate, setting, verdict):
    for seed in range(60):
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
