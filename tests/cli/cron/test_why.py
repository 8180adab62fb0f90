import pytest

from openclaw_cli.core.durations import HOUR, SECOND
from openclaw_cli.core.runs import Attempt, Outcome, Usage
from openclaw_cli.host.process.locks import hold_gateway_lock
from openclaw_cli.outbox.tables import deliveries
from tests.support.gateway import write_config
from tests.support.world import FAILED


@pytest.fixture
def held(paths):
    """The lock by which a gateway is known to be up."""
    with open(hold_gateway_lock(paths)):
        yield


def why(cron, topic, name="a"):
    reasons = cron.ok("why", name, "--json").json["reasons"]
    return " ".join(f"{each['text']} {each.get('remedy', '')}" for each in reasons if each["topic"] == topic)


def test_a_new_job_with_no_gateway_and_no_model(cron):
    cron.add("a", "--message", "Hi")
    assert "not run yet" in why(cron, "last run") and "gateway run" in why(cron, "next run")
    assert "No model is set" in why(cron, "set-up")
    assert max(map(len, cron.ok("why", "a", terminal=True).out.splitlines())) <= 80


def test_a_healthy_job_has_nothing_to_mend(cron, held):
    cron.add("a")
    cron.tick(HOUR)
    assert {each["severity"] for each in cron.ok("why", "a", "--json").json["reasons"]} == {"ok"}
    assert "inbox" in why(cron, "delivery")


def test_a_failure_and_its_backoff(cron):
    cron.add("a", schedule="every 1s")
    cron.tick(SECOND, FAILED)
    assert "It broke." in why(cron, "last run") and "It left no output" in why(cron, "last run")
    assert "put off after 1 error" in why(cron, "next run")


def test_a_fallback_and_a_spent_budget(cron):
    cron.add("a", "--message", "Hi", "--daily-tokens", "10", "--no-deliver")
    cron.tick(HOUR, Outcome("succeeded", "Done.", usage=Usage(9, 9), attempts=(Attempt("p", "m", "rate_limit", 1),)))
    cron.tick(HOUR)
    assert "p/m (rate_limit)" in why(cron, "last run") and "--announce" in why(cron, "delivery")
    assert "budget" in why(cron, "skipped") and "18 used" in why(cron, "next run")


def test_missed_slots_and_overlap(cron):
    cron.add("a")
    cron.tick(3 * HOUR, None)
    cron.tick(HOUR)
    assert "2 slots: No gateway" in why(cron, "skipped") and "--overlap queue" in why(cron, "skipped")
    assert "--follow" in why(cron, "now")


def test_a_failed_delivery_is_told_even_after_later_runs(cron):
    cron.add("a", "--webhook", "http://h.test/x")
    cron.tick(HOUR)
    assert "Waiting to be sent" in why(cron, "delivery")
    with cron.store.write() as tx:
        deliveries.update(tx, deliveries.heads(tx)[0].id, status="failed", error="HTTP 403.")
    for _ in range(2):
        assert why(cron, "delivery").count("HTTP 403") == 1 and "deliveries retry" in why(cron, "delivery")
        cron.tick(HOUR)


def test_a_run_that_waits_for_a_seat(cron, held):
    write_config(cron.paths, {"cron": {"maxConcurrentRuns": 1}})
    cron.add("first", schedule="every 1s")
    cron.add("a")
    cron.tick(SECOND, None)
    cron.ok("run", "a")
    assert "waits for a seat" in why(cron, "now")


def test_jobs_that_will_not_run_again(cron):
    cron.add("off", "--disabled")
    cron.add("gone", schedule="1h")
    cron.add("kept", "--keep-after-run", schedule="1h")
    cron.tick(HOUR)
    for name, told in (("off", "cron enable"), ("gone", "removes itself"), ("kept", "has ended")):
        assert told in why(cron, "next run", name)
