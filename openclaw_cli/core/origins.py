"""Why a task exists. Its origin ties it to its request, and chooses the handler that finishes it."""

from typing import Literal

import msgspec

JobRunKind = Literal["slot", "manual", "event"]
# A task that is a request of its own: a person's message, an approved action, or work asked for by a command or a hook.
Standalone = Literal["chat", "approved", "direct"]
OriginKind = Literal[JobRunKind, Standalone, "step", "subagent", "follow-up"]


class JobRun(msgspec.Struct, frozen=True):
    kind: JobRunKind
    job_id: str
    run_id: str
    root: str
    slot: int | None = None  # `cron run --due` is manual and has a slot, and so has a one-shot's event
    attempt: int = 1


class FlowStep(msgspec.Struct, frozen=True):
    flow_id: str
    step_id: str
    root: str
    parent_id: str | None  # the job's task that stands for the flow


class Subagent(msgspec.Struct, frozen=True):
    parent_id: str
    root: str
    requester_key: str | None


class FollowUp(msgspec.Struct, frozen=True):
    """The turn that reads a subagent's result."""

    subagent_id: str
    root: str


Origin = JobRun | FlowStep | Subagent | FollowUp | Standalone
