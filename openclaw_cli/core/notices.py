"""A notice: something that the product says to its owner, as a cause, a subject and a remedy."""

import re
from typing import Literal

from openclaw_cli.core.attachments import Attachment
from openclaw_cli.core.conditions import Code, Subject
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.phrases import Words, lines, paragraphs
from openclaw_cli.core.record import Record
from openclaw_cli.core.remedies import FrontEnd, Remedy, advice_words
from openclaw_cli.core.runs import Outcome, Reason, WorktreeResult

# What has happened once. A trouble that lasts is a condition, and its code is the cause.
Happening = Literal[
    "job_recovered", "job_completed", "job_changed", "jobs_not_changed", "last_slot_skipped", "input_not_handled",
    "failed_on_input", "inbox_full", "watch_loops", "notes_not_saved", "flow_stopped", "flow_lost", "cleanup_failed",
    "task_failed", "task_changed", "task_not_recorded", "patrol_finding", "event_unread",
    "turn_unanswered", "answer_lost", "message_undelivered", "approval_offered", "approval_listed",
    "provider_failing", "machine_lacks", "condition_cleared", "alerts_held", "budget_low", "zones_kept",
    "workdays_unknown", "gateway_crashed", "last_slot_held_back", "unknown",
]  # fmt: skip
Cause = Literal[Code, Happening]


class Notice(Record, frozen=True):
    cause: Cause
    subject: Subject
    title: Words
    detail: Words
    remedy: Remedy | None = None
    advice: Words = ""  # leads up to the remedy's command
    quoted: Words = ""  # comes last, since it may be long: an input, notes or a message
    written: str = ""  # by a model, in Markdown. It comes first
    files: tuple[Attachment, ...] = ()  # those that the model's MEDIA: lines name
    worktree: WorktreeResult | None = None  # of a run that failed and left changes
    mark: str | None = None  # by which its incident can withdraw it
    inbox_ids: tuple[str, ...] = ()  # of the items that it is a copy of

    def text(self, front_end: FrontEnd = "terminal") -> Words:
        said = lines(self.detail, advice_words(self.advice, self.remedy, front_end))
        return paragraphs(self.written, said, self.quoted)


class Trouble(Record, frozen=True):
    """One sighting of something that is wrong. Those with one key are one incident."""

    key: str  # what is broken
    notice: Notice
    seen_at: int  # when it was last known to be so
    cause: str = ""  # in what way. A new one is news
    member: str = ""  # who is affected
    name: str = ""  # the member's, for a list of several
    wait_ms: int = 0  # how long it has to last before it is told
    is_passing: bool = False  # it may end by itself, so it is told only as it is seen again after that wait
    is_loss: bool = False  # it has cost work that nothing makes up for
    cooldown_ms: int | None = None  # the least time between alerts, if the owner chose one or a program reads them
    provider: str | None = None  # whose fault it is
    lack: Lack | None = None  # what the machine lacks

    @property
    def is_shared(self) -> bool:
        """Whether it is no fault of the member's own."""
        return bool(self.provider or self.lack)


# A number, unless it is named as a status. Durations, counts and addresses change from one failure to the next.
_NUMBER = r"(?i)((?:http(?:/[\d.]+)?|status|code|error)\W{1,3}[1-5]\d\d\b)|\d+"
_COMPLAINT_CHARS = 200

ProviderFault = Literal["auth", "quota", "unavailable"]
# The reasons that are a provider's fault, whatever it was asked. An outage shows now as one and now as another.
PROVIDER_FAULTS: dict[Reason | None, ProviderFault] = {
    "auth": "auth", "quota": "quota", "rate_limit": "unavailable", "overloaded": "unavailable",
    "server_error": "unavailable", "network": "unavailable", "stalled": "unavailable",
}  # fmt: skip


def complaint_in(output: str) -> str:
    """The last line that another program or a service wrote, without its changing numbers."""
    return re.sub(_NUMBER, r"\1", output.rstrip().rpartition("\n")[2][:_COMPLAINT_CHARS])


def models_that_answered(outcome: Outcome) -> set[tuple[str, str]]:
    """Each with its provider first."""
    return {(each.provider, each.model) for each in outcome.attempts if each.outcome == "ok"}


class FailureCause(Record, frozen=True):
    """What tells one failure from another. Our own wording of the error has no part in it."""

    reason: Reason | None
    exit_code: int | None = None
    complaint: str = ""
    fault: str | None = None  # see `Outcome.fault`
    provider: str | None = None  # set when the failure is its fault
    model: str | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> "FailureCause":
        # A turn whose time ran out before any model had answered was kept waiting by its provider.
        reason = "stalled" if outcome.reason == "timeout" and not models_that_answered(outcome) else outcome.reason
        blamed = next((each for each in outcome.attempts if reason in (each.outcome, "flow")), None)
        if blamed and blamed.outcome in PROVIDER_FAULTS:
            return cls(blamed.outcome, provider=blamed.provider, model=blamed.model)
        wrote_to_stderr = outcome.exit_code is not None and outcome.stdout is not None
        has_complaint = wrote_to_stderr or outcome.reason in ("flow", "setup")
        complaint = complaint_in(outcome.summary) if has_complaint else ""
        return cls(outcome.reason, outcome.exit_code, complaint, outcome.fault)

    @property
    def key(self) -> str:
        """A provider's fault, or else a short digest."""
        from zlib import crc32

        if self.provider:
            return PROVIDER_FAULTS[self.reason]
        return f"{crc32(repr((self.reason, self.exit_code, self.complaint, self.fault)).encode()):08x}"
