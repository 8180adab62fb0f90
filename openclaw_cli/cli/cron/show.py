"""`cron show` and `cron get`."""

from collections.abc import Iterator
from typing import assert_never

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, PipedJsonFlag, Styled, fields, print_json
from openclaw_cli.cli.support.tables import status_cell
from openclaw_cli.cli.support.words import JobArgument, moment, pause_words, with_names
from openclaw_cli.core.durations import SECOND, format_duration, rough_duration
from openclaw_cli.core.jobs import (
    AgentTurn,
    Command,
    CronSchedule,
    FailureAlert,
    FlowFile,
    Job,
    JobState,
    OnExitSchedule,
    Relay,
    Reminder,
    StreamSchedule,
    SystemEvent,
)
from openclaw_cli.core.memory import describe_pacing
from openclaw_cli.core.rights import FLAGS, Rights, granted
from openclaw_cli.core.schedule.words import as_typed, describe
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.text import dollars
from openclaw_cli.features.cron.job_text import payload_text
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.features.cron.views import delivery_preview, job_json, job_status
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.tables import tasks

app = make_app("One job.", client_flags=True)

_Lines = Iterator[tuple[str, object]]


@app.command(epilog=example("openclaw cron show backup"))
def show(reference: JobArgument, json: JsonFlag = False) -> None:
    """One job in full."""
    _show(reference, json)


@app.command(epilog=example("openclaw cron get backup | jq .nextRunAtMs"))
def get(reference: JobArgument, json: PipedJsonFlag = False) -> None:
    """One job, as JSON when piped."""
    _show(reference, json)


def _show(reference: str, as_json: bool) -> None:
    with context.store().read() as tx:
        stored = jobs.find(tx, reference)
        active = tasks.active_of_job(tx, stored.job.id)
    job = stored.job
    started = next((task.started_at for task in active if task.status == "running"), None)
    if as_json:
        status = job_status(job, stored.state, started is not None, now_ms())
        agent = job.agent_id or context.settings().default_agent_id
        print_json(job_json(job, stored.state, started) | {"status": status, "effectiveAgentId": agent})
    else:
        say_job(stored, started, now_ms())


def say_job(stored: Stored, running_at: int | None, now: int) -> None:
    job, state, due = stored.job, stored.state, stored.next_run
    fields([
        ("name", Styled(job.name, "bold")),
        ("id", job.id),
        ("display name", job.display_name),
        ("description", job.description),
        ("status", status_cell(job_status(job, state, running_at is not None, now))),
        ("ended", state.ended),
        *_schedule(job),
        *_payload(job),
        *_running(job),
        *_delivery(job),
        ("declared as", job.declaration_key),
        ("job file", job.managed_by),
        ("running since", running_at and moment(running_at, now, job.tz)),
        ("paused", pause_words(state, now) if job.enabled else None),
        ("skips through", state.skip_through_ms and moment(state.skip_through_ms, now, job.tz)),
        ("next run", due and moment(due, now, job.tz)),
        ("chosen by", state.paced_from_ms and "an earlier run, with next_check"),
        ("last run", state.last_run_at_ms and moment(state.last_run_at_ms, now, job.tz)),
        ("took", None if state.last_duration_ms is None else rough_duration(state.last_duration_ms)),
        ("trigger error", state.source_fault and state.source_fault.error),
        ("last error", state.last_error),
        ("errors in a row", state.consecutive_errors or None),
        ("last delivery", _last_delivery(state)),
    ], verbatim=("command", "sources", "when", "until", "setup", "verify"))  # fmt: skip


def _last_delivery(state: JobState) -> str | None:
    if state.last_delivery_error:
        return f"{state.last_delivery_status}: {state.last_delivery_error}"
    return "nothing to send" if state.last_delivery_status == "not-delivered" else state.last_delivery_status


def _duration(amount: int | None, unit: int = 1) -> str | None:
    return None if amount is None else format_duration(amount * unit)


def _schedule(job: Job) -> _Lines:
    schedule = with_names(job.schedule)
    words, typed = describe(schedule), as_typed(schedule)
    yield "schedule", words
    yield "written as", None if typed in words else typed
    if isinstance(job.schedule, CronSchedule) and job.schedule.stagger_ms:
        yield "stagger", f"up to {format_duration(job.schedule.stagger_ms)} later"
    if isinstance(schedule, StreamSchedule | OnExitSchedule):
        yield "watched in", schedule.cwd
    if isinstance(schedule, StreamSchedule):
        yield "lines matching", schedule.match
        yield "batch after", _duration(schedule.batch_ms)
        yield "batch bytes", schedule.max_batch_bytes
    if job.is_one_shot:
        yield "after success", "removed" if job.delete_after_run else "kept"
    yield "pacing", job.pacing and describe_pacing(job.pacing)
    yield "missed slots", None if job.missed == "once" else job.missed
    yield "working days", job.workdays
    yield "missed window", _duration(job.missed_window_ms)
    yield "nag every", _duration(job.nag_ms)
    yield "expected every", _duration(job.expect_every_ms)
    yield "overlap", None if job.overlap == "skip" else job.overlap
    yield "locks", ", ".join(job.locks) or None
    yield "when", job.when
    yield "until", job.until
    yield "sources", "\n".join(job.sources) or None
    yield "selector", job.source_select
    yield "sources read", "within its rights, since a model named them" if job.sources_within_rights else None
    yield "runs", "only on a change" if job.on_change else None


def _payload(job: Job) -> _Lines:
    payload, text = job.payload, payload_text(job.payload)
    match payload:
        case AgentTurn():
            yield "message", text
            yield "model", payload.model or context.settings().agent(job.agent_id).model or "none is set"
            yield "fallbacks", _names(payload.fallbacks)
            yield "thinking", payload.thinking
            yield "tools", _tools(job, payload)
            yield "context", "light" if payload.light_context else None
            yield "skills", ", ".join(payload.skills) or None
            yield "reply", "always" if payload.always_reply else None
            yield "output schema", payload.output_schema
            yield from _rights(job)
            yield "time limit", _duration(payload.timeout_seconds, SECOND)
        case Command():
            yield from (("command", text), ("folder", payload.cwd), ("variables", ", ".join(payload.env or ()) or None))
            yield "input", payload.input
            yield "background", "outlives the run" if payload.keep_background else None
            yield "silence limit", _duration(payload.no_output_timeout_seconds, SECOND)
            yield "output limit", payload.output_max_bytes and f"{payload.output_max_bytes:,} bytes"
            yield "time limit", _duration(payload.timeout_seconds, SECOND)
        case FlowFile():
            yield "flow", text
            yield from _rights(job)
        case Relay():
            yield "result", "what has changed" if job.on_change else "its sources"
        case Reminder():
            yield "reminder", text
        case SystemEvent():
            yield "event", text
            yield "tools", _names(payload.tools_allow)
        case _:
            assert_never(payload)


def _tools(job: Job, turn: AgentTurn) -> str | None:
    if job.sources:
        from openclaw_cli.features.sources.options import job_reading

        if job_reading(job).without_tools:
            return "none, since it has sources"
    return _names(turn.tools_allow)


def _names(names: tuple[str, ...] | None) -> str | None:
    return None if names is None else ", ".join(names) or "none"


def _rights(job: Job) -> _Lines:
    """The rights that a run of the job would have now."""
    rights = context.settings().rights_for(job.agent_id, job)
    inherited = rights.changes_from(Rights()).keys() - granted(job).keys()
    yield "sandbox", rights.sandbox + (", with network" if rights.allow_network else "")
    yield "web", "public addresses" if rights.web else None if rights.allow_hosts else "no"
    yield "hosts", ", ".join(rights.allow_hosts) or None
    yield "may read", "\n".join(rights.allow_read) or None
    yield "may change", "\n".join(rights.allow_write) or None
    yield "secrets", ", ".join(rights.secrets) or None
    yield "MCP servers", ", ".join(rights.mcp) or None
    yield "from its agent", ", ".join(flag for right, flag in FLAGS.items() if right in inherited) or None


def _running(job: Job) -> _Lines:
    yield "agent", job.agent_id
    yield "session", job.session_target + (f", wake {job.wake_mode}" if job.session_target == "main" else "")
    yield "session key", job.session_key
    yield "projects", "\n".join(job.projects) or None
    yield "worktree", {True: "yes", False: "no", None: None}[job.worktree]
    yield "base", job.base
    yield "set-up", job.setup
    yield "verify", job.verify
    yield "verify attempts", None if job.verify_attempts is None else str(job.verify_attempts)
    yield "branch", job.branch
    yield "pull request", "after approval" if job.pull_request else None
    yield "forge", job.forge
    yield "push", "after approval" if job.push else None
    yield "queue", job.queue
    yield "retries", job.retries or None
    yield "daily tokens", job.daily_tokens and f"{job.daily_tokens:,}"
    yield "daily cost", job.daily_cost_usd and dollars(job.daily_cost_usd)


def _delivery(job: Job) -> _Lines:
    if job.delivery or job.deliver_to:
        yield "delivery", delivery_preview(context.settings(), job)["detail"]
    yield "ping", job.ping and mask_url(job.ping)
    yield "urgent", "yes" if job.urgent else None
    alert = job.failure_alert
    if isinstance(alert, FailureAlert):
        parts = (
            alert.after and f"after {alert.after} in a row",
            alert.cooldown_ms and f"at most every {format_duration(alert.cooldown_ms)}",
            alert.include_skipped and "skips count",
            (alert.channel or alert.to) and "to " + " ".join(filter(None, (alert.channel, mask_url(alert.to or "")))),
        )
        yield "failure alerts", ", ".join(str(part) for part in parts if part) or "on"
    elif alert is not None:
        yield "failure alerts", "on" if alert else "off"
