"""What a run could not do, and how its reader is told."""

from collections.abc import Sequence
from typing import Literal

from openclaw_cli.core.record import Record

WarningCode = Literal[
    "tools_failed", "tool_refused", "reply_cut", "prompt_cut", "output_cut", "parameter_refused",
    "subagent_failed", "budget_uncounted", "session_lost", "changes_undone", "notes_not_saved", "skill_unavailable",
    "file_replaced", "setup_skipped", "promise_only", "background_ended", "pipe_failed",
    "source_cut", "source_failed", "tool_left_out",
    "submodule_missing", "branch_behind",
    "unsourced",
    "unsandboxed",  # only in runs that 0.2.0 stored
]  # fmt: skip


class RunWarning(Record, frozen=True):
    """Something that a run could not do. It did not fail the run, but the reader of the result must know."""

    code: WarningCode
    message: str


def with_warnings(text: str, warnings: Sequence[RunWarning]) -> str:
    from openclaw_cli.core.gists import warned

    return str(warned(text, warnings))


def attributed(source: str, warnings: Sequence[RunWarning]) -> tuple[RunWarning, ...]:
    """A step's or a subagent's warnings, as those of the run that it worked for."""
    return tuple(RunWarning(each.code, f"{source}: {each.message}") for each in warnings)
