"""What a job's run is told of the runs before it, and what it leaves for the next."""

from typing import Literal

from openclaw_cli.core.durations import LONGEST, MINUTE, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Pacing
from openclaw_cli.core.record import Record

MAX_NOTES_BYTES = 256 * 1024


class Recall(Record, frozen=True):
    notes: str = ""
    revision: int = 0
    is_own_turn: bool = False  # not a flow's step, nor the turn that reads a subagent's result
    pacing: Pacing | None = None
    is_manual: bool = False  # a run that was asked for leaves the schedule alone


class OpeningCall(Record, frozen=True):
    """A model call that only asked for reads."""

    reads: tuple[str, ...]  # each as a source would name it
    tokens: int
    cost_usd: float = 0


class Opening(Record, frozen=True):
    """The reads with which a turn began."""

    calls: tuple[OpeningCall, ...] = ()
    later_tools: tuple[str, ...] = ()  # those that it used after them

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(read for call in self.calls for read in call.reads))


class Carryover(Record, frozen=True):
    """What a successful run leaves for the next. It travels in the outcome, so a worker needs no store."""

    revision: int  # of the notes that the run was shown
    notes: str | None = None
    next_check_ms: int | None = None
    opening: Opening | None = None


class Validators(Record, frozen=True):
    """Where a read left off. Store it as it is, and hand it to the next read. It holds no secret."""

    # A digest of what was read and how. Validators of another address, selector, zone or mailbox are ignored.
    scope: str
    etag: str | None = None
    last_modified: str | None = None
    uid_validity: int | None = None
    last_uid: int = 0


Kind = Literal["page", "feed", "json", "text", "csv", "pdf", "calendar", "folder", "mail"]


class Seen(Record, frozen=True):
    """One source as it was at the last success."""

    kind: Kind
    digest: str = ""  # of the whole text
    length: int = 0  # of the whole text, in characters
    text: str = ""  # as much of it as is kept
    cut: str = ""  # what the reader said that it had left out
    ids: tuple[str, ...] = ()  # of the items that have been handled, the latest first
    validators: Validators | None = None


SeenSources = dict[str, Seen]  # by a digest of each source and its selector


def check_notes(text: str) -> None:
    if len(text) > MAX_NOTES_BYTES or len(text.encode()) > MAX_NOTES_BYTES:
        raise UserError(f"The notes are over the limit of {MAX_NOTES_BYTES // 1024} KiB.", "Drop what is oldest.")


def within(pacing: Pacing, delay_ms: int) -> int:
    """Clamp a delay to the pacing bounds. The default minimum is a minute, so a model cannot make its job spin."""
    least = parse_duration(pacing.min) if pacing.min else MINUTE
    return min(max(delay_ms, least), parse_duration(pacing.max) if pacing.max else LONGEST)


def describe_pacing(pacing: Pacing) -> str:
    if pacing.min and pacing.max:
        return f"{pacing.min} to {pacing.max} after a run"
    return f"at least {pacing.min} after a run" if pacing.min else f"at most {pacing.max} after a run"
