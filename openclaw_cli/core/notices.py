"""A notice: something that the product says to its owner, as a cause, a subject and a remedy."""

import re
from typing import Literal

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Code, Subject
from openclaw_cli.core.record import Record
from openclaw_cli.core.remedies import FrontEnd, Remedy, advise
from openclaw_cli.core.runs import Outcome, Reason, WorktreeResult

# What has happened once. A trouble that lasts is a condition, and its code is the cause.
Happening = Literal[
    "job_recovered", "job_completed", "job_changed", "jobs_not_changed", "last_slot_skipped", "input_not_handled",
    "failed_on_input", "inbox_full", "watch_loops", "notes_not_saved", "flow_stopped", "flow_lost", "cleanup_failed",
    "task_failed", "task_changed", "task_not_recorded", "hook_call_failed", "patrol_finding", "event_unread",
    "turn_unanswered", "answer_lost", "message_undelivered", "approval_offered", "approval_listed",
    "condition_cleared", "alerts_held", "budget_low", "unknown",
]  # fmt: skip
Cause = Literal[Code, Happening]


class Notice(Record, frozen=True):
    cause: Cause
    subject: Subject
    title: str
    detail: str
    remedy: Remedy | None = None
    advice: str = ""  # leads up to the remedy's command
    quoted: str = ""  # comes last, since it may be long: an input, notes or a message
    markdown_chars: int = 0  # how much of the detail's start a model wrote
    files: tuple[Attachment, ...] = ()  # those that the model's MEDIA: lines name
    worktree: WorktreeResult | None = None  # of a run that failed and left changes

    def text(self, front_end: FrontEnd = "terminal") -> str:
        said = "\n".join(filter(None, (self.detail, advise(self.advice, self.remedy, front_end))))
        return f"{said}\n\n{self.quoted}" if self.quoted else said


# A number, unless it is named as a status. Durations, counts and addresses change from one failure to the next.
_NUMBER = r"(?i)((?:http(?:/[\d.]+)?|status|code|error)\W{1,3}[1-5]\d\d\b)|\d+"
_COMPLAINT_CHARS = 200


class FailureCause(Record, frozen=True):
    """What tells one failure from another. Our own wording of the error has no part in it."""

    reason: Reason | None
    exit_code: int | None = None
    complaint: str = ""  # the last line that the failing program wrote, without its changing numbers

    @classmethod
    def of(cls, outcome: Outcome) -> "FailureCause":
        wrote_to_stderr = outcome.exit_code is not None and outcome.stdout is not None
        if not (wrote_to_stderr or outcome.reason == "flow"):
            return cls(outcome.reason, outcome.exit_code)
        last_line = outcome.summary.rstrip().rpartition("\n")[2][:_COMPLAINT_CHARS]
        return cls(outcome.reason, outcome.exit_code, re.sub(_NUMBER, r"\1", last_line))

    @property
    def key(self) -> str:
        """A short digest, for a job's state."""
        from zlib import crc32

        return f"{crc32(repr((self.reason, self.exit_code, self.complaint)).encode()):08x}"
