"""The store and its health conditions in Prometheus's text format, for `metrics` and `GET /metrics`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import get_args

import msgspec

from openclaw_cli import __version__
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.masking import mask
from openclaw_cli.core.tasks import TaskStatus
from openclaw_cli.core.text import printable
from openclaw_cli.features.cron.tables import jobs, tallies
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.tables.tallies import Totals
from openclaw_cli.features.health.overview import Overview, overview
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store.database import Tx

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_LINES_IN_A_PIECE = 1_000

# The written labels and the value. A sample whose value is None is left out.
Sample = tuple[str, float | None]


class _JobFigures(msgspec.Struct, gc=False):
    """What is needed of a job. Each metric lists all jobs, so this much of each is held until the last."""

    labels: str
    enabled: bool
    consecutive_errors: int
    last_duration_ms: int | None
    next_run: int | None
    total: Totals


def exposition(tx: Tx, settings: Settings, now: int) -> Iterator[str]:
    """Read the metrics. Their text comes a piece at a time, and may be taken after the transaction has ended."""
    families = [*_overall_metrics(tx, overview(tx, settings, now)), *_job_metrics(_job_figures(tx))]
    return chain.from_iterable(families)


def _labels(**values: str) -> str:
    escaped = (
        printable(each).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") for each in values.values()
    )
    return ",".join(f'{name}="{value}"' for name, value in zip(values, escaped, strict=True))


def _family(name: str, help: str, samples: Iterable[Sample] | float) -> Iterator[str]:
    """Write one metric with its HELP and TYPE lines. A bare number is a single sample without labels."""
    kind = "counter" if name.endswith("_total") else "gauge"
    name = f"openclaw_{name}"
    if isinstance(samples, int | float):
        samples = [("", samples)]
    yield f"# HELP {name} {help}\n# TYPE {name} {kind}\n"
    lines = (_line(name, labels, value) for labels, value in samples if value is not None)
    while piece := "".join(islice(lines, _LINES_IN_A_PIECE)):
        yield piece


def _line(name: str, labels: str, value: float) -> str:
    series = f"{name}{{{labels}}}" if labels else name
    return f"{series} {int(value) if isinstance(value, bool) else value}\n"


def _seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000


def _overall_metrics(tx: Tx, seen: Overview) -> Iterator[Iterator[str]]:
    yield _family("build_info", "The version, as a label.", [(_labels(version=__version__), 1)])
    yield _family("gateway_up", "1 if a gateway is running.", seen.gateway_pid is not None)
    yield _family("cron_enabled", "0 if cron.enabled is false, so that no schedule fires.", seen.cron_enabled)
    yield _family("healthy", "1 if no condition is an error.", all(c.severity != "error" for c in seen.conditions))
    found = Counter(_labels(code=each.code, severity=each.severity) for each in seen.conditions)
    yield _family("conditions", "The conditions that openclaw health lists now.", found.items())
    by_status = [(_labels(status=status), tasks.total(tx, status=status)) for status in get_args(TaskStatus)]
    yield _family("tasks", "Tasks in the ledger. Ended ones leave it as they are pruned.", by_status)
    yield _family("deliveries_pending", "Messages that are still to be sent.", seen.pending)
    yield _family("deliveries_undelivered", "Messages that were given up on and wait for a person.", seen.undelivered)
    yield _family("inbox_unread", "Unread items in the inbox.", seen.unread)
    yield _family("approvals_waiting", "Approvals that wait for a decision.", seen.approvals)
    yield _family("cost_today_usd", "What all model calls have cost on the host's current day.", seen.cost_today)


def _job_figures(tx: Tx) -> list[_JobFigures]:
    """The labels are job_id and job_name, since Prometheus sets `job` itself."""
    found = [
        _JobFigures(
            _labels(job_id=row.id, job_name=mask(row.job.name)),
            row.job.enabled,
            row.state.consecutive_errors,
            row.state.last_duration_ms,
            row.next_run,
            tallies.totals(tx, row.id),
        )
        for row in jobs.each(tx)
        if isinstance(row, Stored)
    ]
    for job in found:  # a name may hold the secret of a job that was read after it
        job.labels = mask(job.labels)
    return found


def _job_metrics(found: list[_JobFigures]) -> Iterator[Iterator[str]]:
    yield _family("job_enabled", "1 if the job is enabled.", ((job.labels, job.enabled) for job in found))
    yield _family(
        "job_runs_total",
        "Runs that have ended, retries among them.",
        (
            (f'{job.labels},status="{status}"', count)
            for job in found
            for status, count in (("ok", job.total.ok), ("error", job.total.failures))
        ),
    )
    yield _family(
        "job_skipped_total",
        "Slots and events that started no run.",
        ((job.labels, job.total.skipped) for job in found),
    )
    yield _family(
        "job_consecutive_failures",
        "Failures since the last success.",
        ((job.labels, job.consecutive_errors) for job in found),
    )
    yield _family(
        "job_last_success_timestamp_seconds",
        "When the last successful run ended, or 0 if there was none.",
        ((job.labels, _seconds(job.total.last_ok_at)) for job in found),
    )
    yield _family(
        "job_last_duration_seconds",
        "How long the last run took.",
        ((job.labels, _seconds(job.last_duration_ms)) for job in found),
    )
    yield _family(
        "job_next_run_timestamp_seconds",
        "When the next run is due.",
        ((job.labels, _seconds(job.next_run)) for job in found),
    )
    yield _family("job_tokens_total", "Tokens, in and out.", ((job.labels, job.total.tokens) for job in found))
    yield _family(
        "job_cost_usd_total", "What they cost.", ((job.labels, round(job.total.cost_usd, 8)) for job in found)
    )
