import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Attempt, Outcome
from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.temporal.wire import Report, fitted, pack, unpack
from openclaw_cli.runner.temporal.worker import work
from openclaw_cli.runner.temporal.worker_run import WorkerRun


def test_a_small_report_travels_whole():
    report = Report(Outcome("succeeded", "好", stdout=""), messages=(Message("user", "Hi"),))
    assert unpack(pack(fitted(report)), Report) == report


def test_the_largest_report_fits_the_payload_limit(paths):
    huge = "😀" * 700_000
    run = WorkerRun(Settings(paths, {}), "host:1")
    run.log(huge)
    attempts = (Attempt("p", "m", "network", 1, huge[:5000]),) * 500
    outcome = Outcome("failed", huge, huge, stdout=huge, diagnostics=(huge[:5000],) * 500, attempts=attempts)
    messages = (Message("user", huge), Message("tool", huge), Message("assistant", huge))
    report = fitted(Report(outcome, run.report(outcome).last, messages))
    assert len(pack(report)) < 2_000_000
    assert [message.role for message in report.messages] == ["user", "assistant"]
    assert "payload limit" in report.outcome.warnings[-1].message and "bytes left out" in report.last.log


def test_without_the_extra_a_worker_names_the_install_command(paths, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install '\.\[temporal\]'"):
        work(paths, "gpu", None)
