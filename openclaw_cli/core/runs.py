"""One run: all that is needed to carry it out, and how it ended."""

import operator
from typing import Literal

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.chores import Check, Commit, Forge, Push, worktree_name
from openclaw_cli.core.jobs import AgentTurn, Payload
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.memory import Carryover, Recall, SeenSources
from openclaw_cli.core.record import Record
from openclaw_cli.core.rights import Grants, Rights
from openclaw_cli.core.session_keys import run_key
from openclaw_cli.core.warnings import RunWarning

# What started a turn. It chooses the instructions, the context and the tool rights.
Trigger = Literal["cron", "heartbeat", "hook", "user", "subagent", "flow"]
OutcomeStatus = Literal["succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"]
AttemptOutcome = Literal[
    "ok", "rate_limit", "quota", "auth", "stalled", "empty", "overloaded", "server_error", "network", "bad_request",
    "context_overflow", "malformed",
]  # fmt: skip
# Why a run failed, was cut short or was skipped. These words are stored, printed and sent by workers.
Reason = Literal[
    AttemptOutcome, "when", "until", "budget", "policy", "no-model", "setup", "gate", "worktree", "timeout",
    "max-steps", "acp", "mcp", "flow", "worker", "store", "internal", "cancelled", "shutdown", "lost",
    "source", "unchanged", "blocked", "declared", "unverified", "branch", "push",
]  # fmt: skip
# Why a slot was passed over.
MissCause = Literal["no-gateway", "asleep", "stalled", "cron-off"]
SkipReason = Literal[
    "missed",
    "postponed",
    "already-ran",
    "overlap",
    "backoff",
    "budget",
    "backlog",
    "when",
    "unchanged",
    "pacing",
    "day-off",
    "overflow",
    "slow-match",
    "own-change",
    "paused",
]


class Place(Record, frozen=True):
    """Where a run works. With no project, that is its agent's workspace."""

    project: str | None = None
    worktree: str | None = None  # the name of the project's worktree to run in; made if it is not there
    worktree_owner: str | None = None  # the task that the worktree is for; unset when all of a job's runs share it
    base: str | None = None  # where a new worktree starts; by default the checkout's HEAD
    setup: str | None = None  # the operator's command for a new worktree
    queue: str | None = None  # that of the workers which run it, if it does not run here
    after_model: bool = False  # a flow's step may meet a model's work in it, so its commands run in the sandbox


class Audience(Record, frozen=True):
    """Who reads a turn's reply. It limits what the turn may read."""

    from_chat: bool = False  # a person's message led to this turn
    group: str | None = None  # the session of the chat that it came from, if that is a group's or a guest's
    shared: bool = False  # its result is delivered to a chat that is not an owner's alone
    away: bool = False  # a person asked for it, but as a task in the background

    @property
    def has_others(self) -> bool:
        """Whether anyone but the owner reads the reply."""
        return self.shared or bool(self.group)


class Input(Record, frozen=True):
    """What a run is given besides its payload. A retry gets the same."""

    data: str | None = None  # untrusted text: after a turn's prompt, or on a command's stdin
    events: int = 0  # how many events are in `data`, for a run that nobody asked for and no slot started
    flaw: str | None = None  # why the data could not be had whole. The run then fails with this error
    # Set once --when has let this work go ahead and its output is in `data`. A run that `passed` does not ask again.
    # One that `inherited` the work of a run that it replaced asks for more, and goes ahead whatever the answer.
    gate: Literal["passed", "inherited"] | None = None
    resumes: str | None = None  # the flow that an earlier attempt left unfinished
    warnings: tuple[RunWarning, ...] = ()  # of the subagent whose result this turn passes on
    seen: SeenSources | None = None  # its sources at its last success, which is looked up when the run starts
    recall: Recall | None = None  # read when the run starts, so that it has what the run before it left


class Reading(Record, frozen=True):
    """The sources that are read before the payload starts."""

    specs: tuple[str, ...]  # each an address, a path, cmd:COMMAND or mail:FOLDER
    select: str | None = None  # CSS, for those that are pages
    on_change: bool = False
    within_rights: bool = False  # a model may have named them, so they reach only what the run's tools would
    without_tools: bool = False  # the turn only answers from them, and gets a short prompt
    input_is_news: bool = False  # the run goes ahead for its input's sake, though no source has changed


class Stages(Record, frozen=True):
    """What is done before and after the payload, once for the whole request."""

    until: str | None = None
    when: str | None = None
    verify: str | None = None
    verify_attempts: int | None = None
    branch: str | None = None  # with {date} still in it
    pull_request: bool = False
    reading: Reading | None = None
    push: bool = False  # with no pull request
    forge: Forge | None = None
    of_job: str | None = None  # the job whose branch a person's follow-up goes on
    declined: str | None = None  # the commit last offered, if its push was rejected or withdrawn

    @property
    def pushes(self) -> bool:
        return self.pull_request or self.push


class Budget(Record, frozen=True):
    """What was left of each budget when the run started."""

    tokens: int | None = None  # of its job's day
    cost_usd: float | None = None
    # Of the config's `budget`. These are set only for a worker, which cannot ask the store before each call.
    shared_cost_usd: float | None = None
    calls: int | None = None


class RunSpec(Record, frozen=True):
    """All that is needed to carry out a run, as a snapshot taken when it is queued.

    It may travel to a worker, so it holds no key from the config.
    """

    id: str  # the task's id, or the turn's when it makes no task
    label: str
    trigger: Trigger
    agent_id: str
    payload: Payload | McpCall | Push
    job_id: str | None = None  # the job that it works for, and whose budget it spends
    session_key: str | None = None
    session_source: str | None = None  # set when the session is this run's alone: the source in its `run_key`
    grants: Grants = Grants()
    audience: Audience = Audience()
    place: Place = Place()
    input: Input = Input()
    stages: Stages = Stages()
    budget: Budget = Budget()
    depth: int = 0  # how many subagent hops led here
    tz: str | None = None  # the job's zone; see `Settings.zone_for`
    hook_chain: str = ""  # the lifecycle hooks that led here
    followed: bool = False  # another job gets its output
    locks: tuple[str, ...] = ()
    scheduled_at: str | None = None  # its slot in the job's zone, or when it was asked for if it has none
    slot_was_chosen: bool = False  # by a person, so it may lie far from now

    def child(self, run_id: str, label: str, trigger: Trigger, payload: Payload) -> "RunSpec":
        """A run that works for this one. It gets the same rights and place, and no session, input or stage."""
        return RunSpec(
            run_id,
            label,
            trigger,
            self.agent_id,
            payload,
            job_id=self.job_id,
            grants=self.grants,
            audience=self.audience,
            place=self.place,
            depth=self.depth,
            tz=self.tz,
            hook_chain=self.hook_chain,
            scheduled_at=self.scheduled_at,
            slot_was_chosen=self.slot_was_chosen,
        )

    def in_own_session(self, source: str) -> "RunSpec":
        """This run with a session to itself, which is listed under `source`."""
        return replace(self, session_key=run_key(self.agent_id, source, self.id), session_source=source)

    def in_own_worktree(self, project: str) -> "RunSpec":
        """This run with a worktree of `project` to itself."""
        name = worktree_name(project, self.id)
        return replace(self, place=replace(self.place, project=project, worktree=name, worktree_owner=self.id))

    def with_data(self, data: str | None) -> "RunSpec":
        return replace(self, input=replace(self.input, data=data))

    @property
    def rights(self) -> Rights:
        """What its model may reach. `Settings.with_rights` adds the agent's when it is queued or, if never, started."""
        return Rights().overridden(self.grants)

    @property
    def only_answers(self) -> bool:
        """Whether it is a turn that answers from its sources, with no tools."""
        return bool(self.stages.reading and self.stages.reading.without_tools)

    @property
    def is_attended(self) -> bool:
        """Whether a person is waiting for this turn's reply."""
        return self.trigger == "user" and not self.audience.away

    @property
    def reads_history(self) -> bool:
        """Whether it may see past conversations. A background turn reads untrusted text, so it needs a grant."""
        if self.audience.group:
            return False
        named = self.payload.tools_allow if isinstance(self.payload, AgentTurn) else ()
        is_owners_own = self.trigger == "user" and not self.audience.shared
        return "sessions_history" in (named or ()) or (is_owners_own and (named is None or "*" in named))


class Usage(Record, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    # Parts of `input_tokens` that a provider's prompt cache served or stored. They have prices of their own.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Attempt(Record, frozen=True):
    """One call to one model."""

    provider: str
    model: str
    outcome: AttemptOutcome
    duration_ms: int
    error: str | None = None
    retry_after_ms: int | None = None


class WorktreeResult(Record, frozen=True):
    path: str
    changes: str = ""  # a diff summary against the commit it was made from; empty when there are none
    repeats: "WorktreeResult | None" = None  # an earlier run's, which holds the same change. This one then has none

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Outcome(Record, frozen=True):
    status: OutcomeStatus
    summary: str = ""  # a command's output or a turn's reply
    error: str | None = None
    reason: Reason | None = None
    fault: str | None = None  # tells failures apart where one reason covers many, as in a set-up or a flow
    lack: Lack | None = None  # what it failed for want of, as other runs would
    transient: bool = False  # the error is likely to go away by itself
    diagnostics: tuple[str, ...] = ()  # shown in the history, and never delivered
    exit_code: int | None = None
    stdout: str | None = None  # exactly what a command printed, if a later job or step may get it
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    usage_counted: bool = False  # the store has been given the usage, call by call
    attempts: tuple[Attempt, ...] = ()
    worktree: WorktreeResult | None = None
    check: Check | None = None
    commit: Commit | None = None
    worker: str | None = None
    warnings: tuple[RunWarning, ...] = ()
    carryover: Carryover | None = None
    seen: SeenSources | None = None  # its sources as they are now, if that differs from what the run was told
    goes_on: bool = False  # the run has started a flow, and its task stays running until that stops
    verbatim: bool = False  # the summary is a person's own text, in which no word is a quiet token
    markdown: bool = False  # the summary is a model's reply
    files: tuple[Attachment, ...] = ()  # those that its MEDIA: lines name

    @property
    def worktree_to_review(self) -> WorktreeResult | None:
        """The worktree that holds the run's changes: its own, or an earlier run's with the same change."""
        return self.worktree and (self.worktree.repeats or self.worktree)

    @property
    def is_failure(self) -> bool:
        """A run cut short by a stopping gateway is a failure, since nobody cancelled it."""
        return self.status in ("failed", "timed_out", "lost") or self.reason == "shutdown"

    @property
    def reached_no_model(self) -> bool:
        """No model answered, for a cause that passes. So no tool was used, and running it again repeats nothing."""
        calls = {each.outcome for each in self.attempts}
        unavailable = calls & {"network", "overloaded", "server_error", "rate_limit"}
        return self.status == "failed" and self.transient and bool(unavailable) and "ok" not in calls


CANCELLED = Outcome("cancelled", error="The run was cancelled.", reason="cancelled")
