"""A task: one entry in the ledger. It goes from queued through running to one terminal state, which is final."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from openclaw_cli.core.origins import OriginKind
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Outcome, Reason, RunSpec
from openclaw_cli.core.targets import RunDelivery, Target
from openclaw_cli.core.warnings import RunWarning

EndedStatus = Literal["succeeded", "failed", "timed_out", "cancelled", "lost"]
TaskStatus = Literal["queued", "running", EndedStatus]
Runtime = Literal["subagent", "acp", "cli", "cron"]
NotifyPolicy = Literal["done_only", "state_changes", "silent"]
# Each lane has its own concurrency limit, so that parents cannot starve subagents, remote runs local ones, or
# jobs a person who waits in a chat.
Lane = Literal["run", "subagent", "remote", "chat"]
CHAT_SEATS = 4
Resource = tuple[Literal["session", "job", "worktree", "lock"], str]

TASKS_PER_JOB = 20_000

# Skips that the job itself asked for. Any other means that work which was wanted did not happen.
QUIET_SKIPS: tuple[Reason, ...] = ("when", "until", "unchanged")


class Task(msgspec.Struct, frozen=True):
    id: str
    runtime: Runtime
    status: TaskStatus
    lane: Lane
    label: str
    agent_id: str
    run_id: str
    root: str  # shared by all that one request leads to: projects, retries, flow steps, subagents
    created_at: int
    origin: OriginKind = "direct"
    not_before: int = 0
    notify: NotifyPolicy = "silent"
    job_id: str | None = None
    slot: int | None = None  # unset for a run outside the schedule
    attempt: int = 1
    project: str = ""
    worktree: str | None = None
    session_key: str | None = None
    requester_key: str | None = None
    parent_id: str | None = None
    flow_id: str | None = None
    step_id: str | None = None
    hook_chain: str = ""
    owner: str | None = None  # unset while running only if no local process runs it: a flow's task, or a remote one
    worker: str | None = None
    cancel_reason: str | None = None
    replaced: bool = False  # it was cancelled because a newer run takes over its work
    started_at: int | None = None
    ended_at: int | None = None
    cleanup_after: int | None = None
    error: str | None = None
    summary: str | None = None
    exit_code: int | None = None
    delivery: RunDelivery | None = None
    reason: Reason | None = None
    warnings_json: str | None = None
    has_acted: bool = False  # its turn has begun to use tools, so running it again may repeat something
    locks: str = ""  # their names, with spaces between

    @property
    def warnings(self) -> tuple[RunWarning, ...]:
        try:
            return msgspec.json.decode(self.warnings_json, type=tuple[RunWarning, ...]) if self.warnings_json else ()
        except msgspec.DecodeError:
            return ()  # a damaged value must not keep the ledger from being listed

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running")


class Reply(Record, frozen=True):
    """Where the result of a run goes when no job says so."""

    targets: tuple[Target, ...] = ()
    requester: RunSpec | None = None  # the turn that a subagent's result wakes
    then: "Reply | None" = None  # where that turn's answer goes


def terminal_status(outcome: Outcome) -> EndedStatus:
    if outcome.status == "skipped":
        return "succeeded" if outcome.reason in QUIET_SKIPS else "failed"
    return outcome.status


def resources(task: Task) -> dict[Resource, str]:
    """What the task needs to itself while it runs, each with its holder. Tasks with one holder may share it."""
    needed: dict[Resource, str] = {}
    if task.session_key:
        needed["session", task.session_key] = task.id
    if task.job_id:
        needed["job", f"{task.job_id} {task.project}"] = task.id
    if task.worktree:  # a request's steps and subagents work in it together
        needed["worktree", task.worktree] = task.root
    for name in task.locks.split():
        needed["lock", name] = task.id
    return needed


def admit(queued: Iterable[Task], running: Iterable[Task], free_seats: int, leased: Iterable[str]) -> list[Task]:
    """The oldest tasks that fit: each has a seat, and its resources are free. `leased` are the sessions in use.

    A task that waits only for locks keeps its place at each of them, or one that needs two might never have both.
    `queued` is read no further than needed, so a long queue costs nothing while the seats are full.
    """
    if free_seats <= 0:
        return []
    holders: dict[Resource, str] = {("session", key): "" for key in leased}
    for task in running:
        holders |= resources(task)
    admitted: list[Task] = []
    for task in queued:
        needed = resources(task)
        taken = {resource[0] for resource, holder in needed.items() if holders.get(resource, holder) != holder}
        if taken == {"lock"}:
            holders |= {resource: task.id for resource in needed if resource[0] == "lock"}
        elif not taken:
            holders |= needed
            admitted.append(task)
            if len(admitted) == free_seats:
                break
    return admitted


def ending_words(status: str) -> str:
    """How a task or a step ended, to follow its name in a sentence."""
    return {"timed_out": "timed out", "cancelled": "was cancelled", "lost": "was lost"}.get(status, status)
