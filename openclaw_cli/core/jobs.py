"""A job: when it runs, what it runs and where the result goes. The JSON is OpenClaw's, with added keys."""

import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from openclaw_cli.core.chores import Forge
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.targets import CronDeliveryWord
from openclaw_cli.core.warnings import RunWarning

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "adaptive", "max"]
WakeMode = Literal["now", "next-heartbeat"]
MissedPolicy = Literal["once", "skip", "all"]
OverlapPolicy = Literal["skip", "queue", "replace"]
AfterStatus = Literal["ok", "error", "any"]
StreamMode = Literal["line", "match"]
RunStatus = Literal["ok", "error", "skipped"]

AGENT_ID = r"[a-z0-9][a-z0-9_-]{0,63}"
NO_END = 200_000_000_000_000  # later than any pause, and still a date
ALERT_AFTER = 2  # failures in a row, for a job that asks for alerts without saying when
COMMAND_TIMEOUT_SECONDS = 600
OUTPUT_MAX_BYTES = 256 * 1024
TOOLS = (
    "exec",
    "read",
    "write",
    "edit",
    "message",
    "cron",
    "sessions_spawn",
    "sessions_history",
    "web_fetch",
    "web_search",
)


def lock_name(written: str) -> str:
    """A lock's name as it is stored. Its case does not count, or two spellings would guard nothing."""
    if not re.fullmatch(r"[\w.-]{1,64}", written):
        raise UserError("a lock's name has up to 64 letters, digits, dots, - and _.", "For example: database")
    return written.casefold()


def names_every_tool(tools_allow: tuple[str, ...] | None) -> bool:
    """Whether --tools leaves a turn all of its usual tools. Those do not include sessions_history."""
    return tools_allow is None or "*" in tools_allow


def allows_tool(tools_allow: tuple[str, ...] | None, tool: str) -> bool:
    """Whether --tools leaves a turn this one of its usual tools."""
    return names_every_tool(tools_allow) or tool in (tools_allow or ())


class CronSchedule(Record, frozen=True, tag_field="kind", tag="cron"):
    expr: str
    tz: str | None = None  # the owner's zone when unset
    stagger_ms: int | None = None  # each job keeps one fixed offset below this
    tz_kept: bool = False  # an upgrade or an import set `tz`, so that the job's times would not move


class EverySchedule(Record, frozen=True, tag_field="kind", tag="every"):
    every_ms: int
    anchor_ms: int


class AtSchedule(Record, frozen=True, tag_field="kind", tag="at"):
    at: str  # UTC, as 2030-01-02T08:00:00.000Z


class RruleSchedule(Record, frozen=True, tag_field="kind", tag="rrule"):
    rule: str
    anchor_ms: int  # stands in for DTSTART when the rule has none
    tz: str | None = None
    tz_kept: bool = False


class OnExitSchedule(Record, frozen=True, tag_field="kind", tag="on-exit"):
    command: str
    cwd: str | None = None


class ManualSchedule(Record, frozen=True, tag_field="kind", tag="manual"):
    pass


class AfterSchedule(Record, frozen=True, tag_field="kind", tag="after"):
    job_id: str  # any reference to the job, until `features/cron/chains.py` has resolved it
    status: AfterStatus = "ok"
    other_job_ids: tuple[str, ...] = ()  # each of these must have ended too

    @property
    def job_ids(self) -> tuple[str, ...]:
        return (self.job_id, *self.other_job_ids)

    def with_jobs(self, job_ids: Iterable[str]) -> "AfterSchedule":
        first, *others = dict.fromkeys(job_ids)
        return AfterSchedule(first, self.status, tuple(others))


class WatchSchedule(Record, frozen=True, tag_field="kind", tag="watch"):
    paths: tuple[str, ...]


class StreamSchedule(Record, frozen=True, tag_field="kind", tag="stream"):
    command: tuple[str, ...]
    cwd: str | None = None
    mode: StreamMode | None = None
    match: str | None = None
    batch_ms: int | None = None
    max_batch_bytes: int | None = None


# These have no times: an event starts each run.
EventSchedule = OnExitSchedule | ManualSchedule | AfterSchedule | WatchSchedule | StreamSchedule
Schedule = CronSchedule | EverySchedule | AtSchedule | RruleSchedule | EventSchedule


class SystemEvent(Record, frozen=True, tag_field="kind", tag="systemEvent"):
    text: str
    tools_allow: tuple[str, ...] | None = None  # for the turn that it wakes


class AgentTurn(Record, frozen=True, tag_field="kind", tag="agentTurn"):
    message: str
    model: str | None = None
    thinking: Thinking | None = None
    timeout_seconds: int | None = None
    light_context: bool | None = None
    tools_allow: tuple[str, ...] | None = None  # unset or "*" is every tool but sessions_history
    fallbacks: tuple[str, ...] | None = None  # unset is the agent's own; empty is none
    skills: tuple[str, ...] = ()  # those whose whole text goes into the prompt
    always_reply: bool | None = None
    output_schema: str | None = None  # the JSON Schema itself, so that a worker has it and no run can change it

    @property
    def must_reply(self) -> bool:
        return bool(self.always_reply or self.output_schema)

    @property
    def speaks_of_skills(self) -> bool:
        """Whether the prompt may be counting on a skill."""
        return any(word in self.message.lower() for word in ("skill", "技能", "$"))

    def asking(self, message: str) -> "AgentTurn":
        """Another prompt with the same model and tools. What this one's reply must be does not hold for it."""
        return msgspec.structs.replace(self, message=message, always_reply=None, output_schema=None)


class Command(Record, frozen=True, tag_field="kind", tag="command"):
    argv: tuple[str, ...]
    cwd: str | None = None
    env: dict[str, str] | None = None
    input: str | None = None
    timeout_seconds: int | None = None
    no_output_timeout_seconds: int | None = None
    output_max_bytes: int | None = None
    keep_background: bool | None = None  # what the command leaves running outlives the run, as under cron
    fill_env: bool = False  # the values of `env` are templates, at least one of which has a ${NAME}


def shell(line: str) -> tuple[str, ...]:
    """The argv that runs a line of shell."""
    return ("sh", "-lc", line)


def shell_line(argv: tuple[str, ...]) -> str | None:
    """The line that `shell` made this argv of, or None for any other argv."""
    return argv[-1] if argv and argv == shell(argv[-1]) else None


class FlowFile(Record, frozen=True, tag_field="kind", tag="flow"):
    path: str  # read anew for each run


class Reminder(Record, frozen=True, tag_field="kind", tag="reminder"):
    remind: str = msgspec.field(name="text")  # delivered as it is, with no model


class Relay(Record, frozen=True, tag_field="kind", tag="relay"):
    """The payload of a job that has only sources: what they hold, or what has changed in them, is its result."""


Payload = SystemEvent | AgentTurn | Command | FlowFile | Reminder | Relay


class Pacing(Record, frozen=True):
    """The bounds within which a run may choose the next one. They are durations as text, as OpenClaw stores them."""

    min: str | None = None
    max: str | None = None


class Delivery(Record, frozen=True):
    mode: Literal["announce", "none", "webhook"]
    channel: str | None = None
    to: str | None = None  # the URL, in webhook mode
    account_id: str | None = None
    thread_id: str | int | None = None
    best_effort: bool | None = None
    # OpenClaw stores channel "last" when none was named. Only a job that asked for `last` follows the owner's chat.
    follow_last: bool = False


ANNOUNCE = Delivery("announce", "last")  # for a job that names no channel


class FailureAlert(Record, frozen=True):
    after: int | None = None
    cooldown_ms: int | None = None
    include_skipped: bool | None = None
    mode: Literal["announce", "webhook"] | None = None
    channel: str | None = None
    to: str | None = None
    account_id: str | None = None


WORKTREE_OPTIONS = ("base", "setup", "branch")


class Job(Grants, frozen=True):
    """What the user declared. What has happened to it since is its `JobState`."""

    id: str
    name: str
    enabled: bool
    created_at_ms: int
    updated_at_ms: int
    schedule: Schedule
    session_target: str  # main, isolated or session:ID
    wake_mode: WakeMode
    payload: Payload
    delivery: Delivery | None = None
    description: str | None = None
    display_name: str | None = None
    declaration_key: str | None = None
    agent_id: str | None = None
    session_key: str | None = None
    delete_after_run: bool | None = None
    failure_alert: FailureAlert | bool | None = None  # false turns alerts off; unset follows the config
    urgent: bool | None = None  # its alerts ignore quiet hours
    missed: MissedPolicy = "once"
    missed_window_ms: int | None = None
    expect_every_ms: int | None = None
    workdays: str | None = None  # the country whose days off are skipped
    nag_ms: int | None = None  # its reminder is sent again at this interval, until it is marked done
    overlap: OverlapPolicy = "skip"
    locks: tuple[str, ...] = ()
    retries: int = 0
    when: str | None = None
    until: str | None = None
    sources: tuple[str, ...] = ()
    source_select: str | None = None
    on_change: bool | None = None
    sources_within_rights: bool | None = None  # a model named them, so each read is held to the job's rights
    daily_tokens: int | None = None
    daily_cost_usd: float | None = None
    deliver_to: tuple[str, ...] = ()
    ping: str | None = None
    projects: tuple[str, ...] = ()
    worktree: bool | None = None  # unset: an agent job in a git repository gets one
    base: str | None = None
    setup: str | None = None
    verify: str | None = None
    verify_attempts: int | None = None
    branch: str | None = None
    pull_request: bool | None = None
    push: bool | None = None
    forge: Forge | None = None  # unset: told from the remote
    queue: str | None = None
    pacing: Pacing | None = None
    managed_by: str | None = None  # the job file that `cron apply` keeps it in step with

    @property
    def tz(self) -> str | None:
        """The job's own zone, if it has one."""
        return self.schedule.tz if isinstance(self.schedule, CronSchedule | RruleSchedule) else None

    @property
    def is_one_shot(self) -> bool:
        return isinstance(self.schedule, AtSchedule | OnExitSchedule)

    @property
    def worktree_options(self) -> list[str]:
        """The names of the job's options that need a worktree."""
        return [option for option in WORKTREE_OPTIONS if getattr(self, option) is not None]

    def without_projects(self) -> "Job":
        """The job without its projects, and without the options that need one."""
        return msgspec.structs.replace(
            self,
            projects=(),
            worktree=None,
            pull_request=None,
            push=None,
            forge=None,
            **dict.fromkeys(WORKTREE_OPTIONS),
        )

    @property
    def wants_worktree(self) -> bool:
        if self.worktree_options:
            return True
        return isinstance(self.payload, AgentTurn | FlowFile) if self.worktree is None else self.worktree


class SourceFault(Record, frozen=True):
    """Why a stream or a watched path brings no events."""

    error: str
    since_ms: int
    failures: int  # in a row


class Unreached(Record, frozen=True):
    """The model that a job last failed to reach, and the runs that are to be made up for when it answers."""

    provider: str
    model: str
    task_ids: tuple[str, ...] = ()


class Pause(Record, frozen=True):
    since_ms: int
    until_ms: int | None = None
    is_of_all: bool = False  # every job got it at once
    is_by_model: bool = False  # and not at the owner's word, so a model may also end it

    @property
    def end_ms(self) -> int:
        return NO_END if self.until_ms is None else self.until_ms


class JobState(Record, frozen=True):
    next_run_at_ms: int | None = None
    last_run_at_ms: int | None = None
    last_run_status: RunStatus | None = None
    last_duration_ms: int | None = None
    last_error: str | None = None
    last_task_id: str | None = None
    last_warnings: tuple[RunWarning, ...] = ()  # of the last run that was not skipped
    expected_since_ms: int | None = None  # --expect-every counts from the last success, or from when it began to apply
    warnings_were_sent: bool = False  # under that run's result, so they need no alert
    warned_since_ms: int | None = None  # every run since then has had warnings
    last_delivery_status: CronDeliveryWord | None = None
    last_delivery_error: str | None = None
    consecutive_errors: int = 0
    only_gate_failed: bool = False  # none of those errors was the payload's, so a gate that answers ends them
    consecutive_skipped: int = 0
    # The latest slot that is accounted for. The cursor never goes back behind it, whatever the clock does.
    last_slot_ms: int | None = None
    # The first slot that error backoff passed over. It is entered in the history when the job next wakes.
    backoff_from_ms: int | None = None
    # Set while the cursor is a time that a run chose, which need not be a slot: the first slot that it stands in for.
    paced_from_ms: int | None = None
    pause: Pause | None = None  # it stays past its end, until a claim has counted the slots in it
    skip_through_ms: int | None = None  # the last slot that the owner asked to skip
    claim_error: str | None = None  # set while the job is postponed because its slots cannot be claimed
    alerted: bool = False  # it may be in an incident. It spares the rest a query at each run's end
    unhandled_gate: str | None = None  # a digest of the gate's output that the last run failed on
    failing_since_ms: int | None = None
    budget_alert_day: str | None = None  # the last day on which a run was skipped for the budget
    awaits_model_since_ms: int | None = None  # while a run that reached no model is being tried again
    unreached: Unreached | None = None
    backlogged: bool = False
    drops_unread: bool = False  # its unread results are at their ceiling, and an alert has said so
    ended: str | None = None  # why the job will not run again
    watched_exit: str | None = None  # how an --on-exit command ended
    armed_at_ms: int | None = None  # when a watch or a stream was added, changed or enabled
    scanned: bool = False  # the store has every watched file, so one that it lacks is new
    source_fault: SourceFault | None = None
    dropped_at_ms: int | None = None  # when an event was last dropped
    followed: bool = False  # another job may run after this one. It spares the rest a query at each run's end.
    tasks_made: int = 0
    # Projects that were outside git when the job was saved. Any other that cannot have its worktree fails the run.
    in_place: tuple[str, ...] = ()
    hook_chain: str = ""  # the lifecycle hooks that led to this job

    def is_paused(self, now: int) -> bool:
        return self.pause is not None and now < self.pause.end_ms

    @property
    def runs_from_ms(self) -> int:
        """The first instant that lies beyond the job's pause and its skips."""
        return max(self.pause.end_ms if self.pause else 0, self.skip_through_ms + 1 if self.skip_through_ms else 0)

    def passes_over(self, slot: int) -> bool:
        return slot < self.runs_from_ms

    def holds(self, not_before: int) -> bool:
        """Whether a task that waits until then is waiting for the pause to end."""
        return self.pause is not None and not_before == self.pause.end_ms

    def without_ended_pauses(self, now: int) -> "JobState":
        """The state less a pause or a skip that is over. --expect-every then counts from its end."""
        state, since = self, self.expected_since_ms
        if self.pause and self.pause.end_ms <= now:
            state, since = msgspec.structs.replace(state, pause=None), since and max(since, self.pause.end_ms)
        if self.skip_through_ms and self.skip_through_ms <= now:
            state = msgspec.structs.replace(state, skip_through_ms=None)
            since = since and max(since, self.skip_through_ms)
        return msgspec.structs.replace(state, expected_since_ms=since)
