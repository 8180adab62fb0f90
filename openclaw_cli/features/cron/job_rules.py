"""What makes a job valid, wherever it comes from: the command line, a file, an import or a model."""

import math
import re

from openclaw_cli.core.chores import MAX_VERIFY_ATTEMPTS, is_branch_template
from openclaw_cli.core.durations import LONGEST, SECOND, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import OptionError
from openclaw_cli.core.jobs import (
    AGENT_ID,
    OUTPUT_MAX_BYTES,
    AfterSchedule,
    AgentTurn,
    Command,
    EventSchedule,
    FailureAlert,
    FlowFile,
    Job,
    ManualSchedule,
    OnExitSchedule,
    Payload,
    Relay,
    Reminder,
    StreamSchedule,
    SystemEvent,
    WatchSchedule,
    allows_tool,
)
from openclaw_cli.core.rights import OF_COMMANDS, Rights
from openclaw_cli.core.schedule import schedules
from openclaw_cli.core.session_keys import full_key
from openclaw_cli.features.cron.job_text import payload_text

MAX_NAME = 200
MAX_TEXT = 1024 * 1024
MAX_RETRIES = 100
MAX_OUTPUT_BYTES = 64 * 1024 * 1024
MAX_TIMEOUT_SECONDS = 365 * 86_400
MAX_LIST = 100


def is_over(job: Job, now: int) -> bool:
    """Whether an enabled job has no time left at which it could run."""
    waits_for_events = isinstance(job.schedule, EventSchedule)
    return job.enabled and not waits_for_events and schedules.next_slot(job.schedule, now, job.id) is None


def check_agent_id(agent_id: str) -> None:
    if not re.fullmatch(AGENT_ID, agent_id):
        raise UserError(f"{agent_id!r} is not an agent id.", "Use small letters, digits, - and _, as in ops.")


def check_job(job: Job) -> None:
    if not job.name.strip() or len(job.name) > MAX_NAME:
        raise UserError(f"A job's name must have 1 to {MAX_NAME} characters.", "For example: morning-brief")
    if not re.fullmatch(r"[^\s/\x00-\x1f\x7f-\x9f]{1,128}", job.id):
        raise UserError(f"{job.id!r} cannot be a job's id.", "Use up to 128 characters, with no space or slash.")
    if job.agent_id is not None:
        check_agent_id(job.agent_id)
    schedules.check_schedule(job.schedule)
    if job.workdays:
        from openclaw_cli.core import workdays

        workdays.check_job(job)
    _check_sources(job)
    check_payload(job.payload)
    _check_session(job)
    _check_limits(job)
    _check_options_apply(job)
    _check_chore(job)
    _check_pacing(job)
    _check_trigger(job)


def _check_sources(job: Job) -> None:
    if job.sources or job.source_select is not None or job.on_change:
        from openclaw_cli.core.sources import check_sources

        check_sources(job.sources, job.source_select, job.on_change)
    if isinstance(job.payload, Relay) and not job.sources:
        raise UserError("Without its sources the job has nothing to run.", "Give it a message or a command too.")
    if job.sources_within_rights and not (job.sources and isinstance(job.payload, AgentTurn | Relay)):
        raise UserError("The job's sources were named by a model, for a message.", "Give them again, or clear them.")


def check_payload(payload: Payload) -> None:
    if isinstance(payload, Relay):
        return  # it has nothing of its own
    text = payload_text(payload)
    if not text.strip() or (isinstance(payload, Command) and not "".join(payload.argv[:1])):
        raise UserError("The payload is empty.", 'Give it something to do, such as the command "date".')
    if len(text) > MAX_TEXT:
        raise UserError("The payload is over the limit of 1 MiB.", "Put the text in a file and refer to that.")
    if isinstance(payload, AgentTurn | Command):
        _check_range("timeout_seconds", payload.timeout_seconds, 1, MAX_TIMEOUT_SECONDS)
    if isinstance(payload, Command):
        _check_range("no_output_timeout_seconds", payload.no_output_timeout_seconds, 1, MAX_TIMEOUT_SECONDS)
        _check_range("output_max_bytes", payload.output_max_bytes, 1, MAX_OUTPUT_BYTES)
        env = payload.env or {}
        _check_startable(*payload.argv, payload.cwd, *env, *env.values())
        if any(not name or "=" in name for name in env):
            raise UserError("An environment variable's name is empty or has = in it.", "Write one such as MODE.")


def _check_startable(*parts: str | None) -> None:
    """Refuse a NUL character in any part of a command."""
    if any(part and "\0" in part for part in parts):
        raise UserError("The command has a NUL character, with which no program can start.", "Remove it.")


def _check_range(option: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise OptionError(option, f" is {value}.", f"Give a whole number from {least} to {most:,}.")


def _check_session(job: Job) -> None:
    target = job.session_target
    if job.session_key:
        full_key("main", job.session_key)  # or the job would be set aside at its first slot
    if target not in ("main", "isolated") and not re.fullmatch(r"session:[^\s\x00-\x1f]{1,200}", target):
        raise UserError(
            f"{target!r} is not a session.", "Use main, isolated, current or session:ID, as in session:notes."
        )
    is_event = isinstance(job.payload, SystemEvent)
    if target == "main" and not is_event:
        raise UserError(
            "A main-session job takes a system event only.",
            "Give it a system event, or use the session isolated for a message, command or flow.",
        )
    if is_event and target != "main":
        raise UserError("A system event goes to the main session.", "Use the session main, or give a message instead.")
    if is_event and job.delivery and job.delivery.mode == "announce":
        raise UserError(
            "A main-session job has no announcement of its own: its reply goes where heartbeat alerts go.",
            "Leave the delivery out, or give a message instead.",
        )
    if isinstance(job.payload, SystemEvent) and job.payload.tools_allow is not None and job.wake_mode != "now":
        raise UserError(
            "An event that waits for the next heartbeat has no turn of its own, so its tools cannot be limited.",
            "Wake it now, or leave the tools out.",
        )
    if ":run:" in target:
        raise UserError(
            f"{target.removeprefix('session:')} is the session of a single run, and is not stored for long.",
            "Use a named one, such as session:notes.",
        )


def _check_limits(job: Job) -> None:
    _check_range("retries", job.retries, 0, MAX_RETRIES)
    _check_range("missed_window", job.missed_window_ms, 0, LONGEST)
    _check_range("expect_every", job.expect_every_ms, 1, LONGEST)
    if isinstance(job.failure_alert, FailureAlert):
        _check_range("failure_alert.after", job.failure_alert.after, 1, 10**9)
        _check_range("failure_alert.cooldown", job.failure_alert.cooldown_ms, 0, LONGEST)
    _check_range("daily_tokens", job.daily_tokens, 1, 10**12)
    if job.daily_cost_usd is not None and not (math.isfinite(job.daily_cost_usd) and job.daily_cost_usd > 0):
        raise OptionError("daily_cost", " must be above 0.", "For example: 0.50")
    for option, values in (("projects", job.projects), ("deliver_to", job.deliver_to)):
        if len(values) > MAX_LIST or len(set(values)) < len(values):
            raise OptionError(option, f" takes up to {MAX_LIST} values, each of them once.", "Remove the repeats.")
    for option, text in (("when", job.when), ("until", job.until), ("queue", job.queue)):
        if text is not None and not text.strip():
            raise OptionError(option, " is empty.", "Give it a value, or leave it out.")
    _check_startable(job.when, job.until)
    if isinstance(job.schedule, OnExitSchedule):
        _check_startable(job.schedule.command, job.schedule.cwd)
    if job.delivery and job.delivery.mode == "webhook" and not job.delivery.to:
        raise UserError("Webhook delivery needs a URL.", "For example: https://example.com/hook")


def _check_options_apply(job: Job) -> None:
    """Refuse an option that would have no effect on this kind of job."""
    _check_queue(job)
    _check_projects(job)
    _check_rights(job)
    _check_budget(job)
    _check_timing_options(job)
    _check_nag(job)


def _check_queue(job: Job) -> None:
    if not job.queue:
        return
    payload = job.payload
    is_isolated_turn = isinstance(payload, AgentTurn) and job.session_target == "isolated"
    if not (isinstance(payload, Command | Relay) or is_isolated_turn):
        raise OptionError(
            "queue",
            " takes a command or an isolated agent turn: the main session, named sessions and flows live in "
            "the gateway's store, which a worker cannot reach.",
            "Leave it out, or set it on a flow's steps.",
        )
    if isinstance(payload, AgentTurn) and "sessions_history" in (payload.tools_allow or ()):
        raise OptionError("queue", " does not go with sessions_history: a worker has no sessions.", "Leave one out.")


def _check_projects(job: Job) -> None:
    payload = job.payload
    if job.projects and not isinstance(payload, AgentTurn | Command | FlowFile | Relay):
        raise OptionError("projects", " is for message, command and flow jobs.", "Give the job one of those.")
    if job.worktree is not None and not job.projects:
        raise OptionError("worktree", " needs a project.", "Give the job one.")
    if isinstance(payload, Command) and job.projects and (payload.cwd or "").startswith("/"):
        raise UserError("A command with a project runs in that project.", "Make its folder relative to it.")


def _check_rights(job: Job) -> None:
    if isinstance(job.payload, AgentTurn | FlowFile) or job.sources_within_rights:
        return
    used_in_sandbox = OF_COMMANDS if job.verify or job.setup else ()
    unused = [right for right in Rights().overridden(job).changes_from(Rights()) if right not in used_in_sandbox]
    if not unused:
        return
    match job.payload:
        case Reminder():
            why = "a reminder runs nothing."
        case Relay():
            why = "a source that you name needs no right."
        case SystemEvent():
            why = "the main session has the rights in agents.defaults.rights."
        case _:
            why = "your own commands are not sandboxed, and have the gateway's variables."
    raise OptionError(unused[0], " is for a model's tools, in a message or flow job.", f"Leave it out: {why}")


def _check_budget(job: Job) -> None:
    if isinstance(job.payload, Command | Reminder | Relay) and (job.daily_tokens or job.daily_cost_usd):
        kind = {Command: "command job", Reminder: "reminder", Relay: "job with only sources"}[type(job.payload)]
        raise UserError(f"A {kind} calls no model, so it has no budget.", "Leave the daily limits out.")


def _check_timing_options(job: Job) -> None:
    if isinstance(job.schedule, EventSchedule) and (job.missed != "once" or job.missed_window_ms is not None):
        raise UserError(
            "A job that waits for an event has no time that it could miss.", "Leave out or clear the missed options."
        )
    if job.expect_every_ms and job.is_one_shot:
        raise OptionError("expect_every", " is for jobs that run more than once.", "Leave it out, or clear it.")
    if job.delete_after_run and not job.is_one_shot:
        raise OptionError("delete_after_run", " is for one-shots.", "End a repeating job with an until command.")


def _check_nag(job: Job) -> None:
    if job.nag_ms is None:
        return
    if not isinstance(job.payload, Reminder):
        raise OptionError("nag", " is for reminders.", "Give the job a text to remind of, or leave it out.")
    if job.nag_ms < SECOND:
        raise OptionError("nag", " must be a second or more.", "For example: 15m")
    if not job.deliver_to and (not job.delivery or job.delivery.mode == "none"):
        raise OptionError("nag", " has nobody to send to.", "Let the job deliver, or leave it out.")


def _check_chore(job: Job) -> None:
    for option in job.worktree_options:
        if not job.projects:
            raise OptionError(option, " is for a project's worktree.", "Give the job a project, or leave it out.")
        if job.worktree is False:
            raise OptionError(option, " needs a worktree, and the job runs in the checkout.", "Let it use a worktree.")
        if not getattr(job, option).strip():
            raise OptionError(option, " is empty.", "Give it a value, or leave it out.")
    if isinstance(job.payload, Relay) and job.wants_worktree:
        raise UserError("Sources are read in the project itself, so this job has no use for a worktree.", "Do without.")
    check_base_and_setup(job.base, job.setup)
    check_verify(job.verify, job.verify_attempts, job.payload)
    if job.branch and not is_branch_template(job.branch):
        raise OptionError("branch", " is not a name that git takes for a branch.", "For example: chore/lint-{date}")
    for option in ("verify", "branch"):
        if getattr(job, option) and not isinstance(job.payload, AgentTurn | Command):
            raise OptionError(option, " is for message and command jobs.", "In a flow, make it a step of its own.")
    _check_offer(job)


def _check_offer(job: Job) -> None:
    offer = "pull_request" if job.pull_request else "push" if job.push else None
    if job.pull_request and job.push:
        raise OptionError(("pull_request", "push"), " cannot be used together.", "A pull request includes the push.")
    if offer and not job.branch:
        raise OptionError(offer, " needs a branch.", "Give the job one, such as chore/lint.")
    if job.forge and not job.pull_request:
        raise OptionError("forge", " is for a job that opens a pull request.", "Leave it out, or clear it.")
    if job.branch and job.queue:
        raise OptionError(
            (offer or "branch", "queue"),
            " do not go together: the commit would be on the worker, where no approval reaches it.",
            "Run the job on the gateway, or take the changes from the worker's worktree.",
        )


def can_try_again(verify: str | None, payload: Payload) -> bool:
    """Whether there is a model to show a failed check to."""
    return isinstance(payload, AgentTurn) and bool(verify or payload.output_schema)


def check_verify(verify: str | None, attempts: int | None, payload: Payload) -> None:
    if verify is not None and not verify.strip():
        raise OptionError("verify", " is empty.", "Give it a value, or leave it out.")
    _check_startable(verify)
    _check_range("verify_attempts", attempts, 0, MAX_VERIFY_ATTEMPTS)
    if attempts is not None and not can_try_again(verify, payload):
        problem = " is for a message job that has a check or an output schema."
        raise OptionError("verify_attempts", problem, "Leave it out, or clear it.")


def check_base_and_setup(base: str | None, setup: str | None) -> None:
    _check_startable(setup)
    if base and re.search(r"^-|[\s\x00-\x1f\x7f:*?\[\\]", base):
        raise OptionError("base", " is not a branch, a tag or a commit.", "For example: origin/main")


def _check_trigger(job: Job) -> None:
    schedule = job.schedule
    if isinstance(schedule, ManualSchedule) and job.overlap != "skip":
        raise OptionError("overlap", " is for runs that start by themselves.", "Leave it out, or clear it.")
    if isinstance(schedule, AfterSchedule | WatchSchedule | StreamSchedule) and job.overlap == "replace":
        raise OptionError("overlap", " cannot be replace here: a run's events would be lost.", "Use skip or queue.")
    if isinstance(schedule, AfterSchedule) and not schedule.job_id:
        raise OptionError("after", " is empty.", "Give a job's name or id.")
    if isinstance(schedule, WatchSchedule) and (
        not 0 < len(schedule.paths) <= MAX_LIST or "\0" in "".join(schedule.paths)
    ):
        raise OptionError("watch", f" takes 1 to {MAX_LIST} paths.", "Give a file or a folder.")
    if isinstance(schedule, StreamSchedule):
        _check_stream(schedule)


def _check_stream(stream: StreamSchedule) -> None:
    if not "".join(stream.command[:1]).strip():
        raise OptionError("stream_command", " names no program.", """For example: '["tail", "-F", "app.log"]'""")
    _check_startable(*stream.command, stream.cwd)
    _check_range("stream_batch_ms", stream.batch_ms, 1, 60_000)
    _check_range("stream_max_batch_bytes", stream.max_batch_bytes, 64, OUTPUT_MAX_BYTES)
    if (stream.mode == "match") != (stream.match is not None):
        raise OptionError("stream_match", " and the mode match go together.", "Give both, or neither.")
    try:
        re.compile(stream.match or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise OptionError("stream_match", f" is no regular expression: {error}.", "Use Python's syntax.") from None


def _check_pacing(job: Job) -> None:
    if not job.pacing:
        return
    least, most = (None if each is None else parse_duration(each) for each in (job.pacing.min, job.pacing.max))
    if not (least or most):
        raise UserError("Pacing has no bound.", "Give it a least or a most delay, or leave it out.")
    if least and most and least > most:
        raise OptionError(("pacing_min", "pacing_max"), " are the wrong way round.", "The first is the shorter one.")
    _check_can_be_paced(job, "pacing_min" if least else "pacing_max")


def _check_can_be_paced(job: Job, option: str) -> None:
    without = "Leave pacing out, or clear it."
    if job.is_one_shot:
        raise OptionError(option, " is for a job that repeats.", without)
    if isinstance(job.schedule, EventSchedule):
        raise OptionError(option, " is for a job that has times, and this one waits for events.", without)
    if not isinstance(job.payload, AgentTurn):
        raise OptionError(option, " is for a message job, whose model chooses the next run.", without)
    if not allows_tool(job.payload.tools_allow, "cron"):
        raise OptionError(option, " needs the cron tool, with which the model chooses.", "Add cron to the job's tools.")
    if len(job.projects) > 1:
        raise OptionError(option, " takes one project at most, since a job has one next run.", "Add a job for each.")
