"""What a gateway and a worker tell each other through Temporal. This module does not need the SDK."""

from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import cut_middle
from openclaw_cli.core.transcript import Message
from openclaw_cli.core.warnings import RunWarning

WORKFLOW = "openclaw-task"
ACTIVITY = "openclaw-execute"
SIGNAL = "progress"
# A worker that is silent for this long is taken for dead.
SILENCE_SECONDS = 12

# Temporal takes 2 MiB in one payload. The parts of a report add up to less.
KIB = 1024
MAX_SPEC_BYTES = 1536 * KIB
LOG_BYTES = 448 * KIB
_SUMMARY_BYTES = 520 * KIB
_STDOUT_BYTES = 260 * KIB
_TRANSCRIPT_BYTES = 400 * KIB
_REMARK_BYTES = 2 * KIB
_MOST_REMARKS = 60
OUTPUT_CUT = RunWarning("output_cut", "The middle of the output was left out to fit Temporal's payload limit.")

R = TypeVar("R", bound=Record)
Pollers = Literal["none", "silent", "live"]


class Unreachable(UserError):
    """Temporal did not answer, or refused us. Nothing is known about the run, so ask again later."""


class Offer(Record, frozen=True):
    """A run for a worker. A worker of another release cannot read it, so it never runs one without its limits."""

    run: RunSpec


class Progress(Record, frozen=True):
    """A worker's news of a run under way. The first one says that the run has begun."""

    worker: str
    offset: int = 0  # where `log` starts in the whole log, so that hearing it twice does no harm
    log: str = ""
    gate: str | None = None  # what --when printed, once it has let the run go ahead


class Report(Record, frozen=True):
    outcome: Outcome
    last: Progress | None = None
    messages: tuple[Message, ...] = ()


def pack(value: Record) -> bytes:
    return msgspec.msgpack.encode(value)


def unpack(data: bytes, kind: type[R]) -> R:
    return msgspec.msgpack.decode(data, type=kind)


def offered(data: bytes) -> RunSpec:
    try:
        return unpack(data, Offer).run
    except msgspec.DecodeError:
        raise UserError("The worker cannot read this run.", "Give it the same release as the gateway.") from None


def fitted(report: Report) -> Report:
    """Cut a report down to Temporal's payload limit. The outcome's warnings and diagnostics say what was left out."""
    outcome, messages = report.outcome, report.messages
    diagnostics = [_cut(note, _REMARK_BYTES) for note in outcome.diagnostics[:_MOST_REMARKS]]
    warnings = [replace(each, message=_cut(each.message, _REMARK_BYTES)) for each in outcome.warnings[:_MOST_REMARKS]]
    summary = _cut(outcome.summary, _SUMMARY_BYTES)
    stdout = outcome.stdout and _cut(outcome.stdout, _STDOUT_BYTES)
    if (summary, stdout) != (outcome.summary, outcome.stdout):
        stdout = stdout if stdout == outcome.stdout else None  # a part must not be passed on as the whole
        warnings += [] if OUTPUT_CUT in warnings else [OUTPUT_CUT]
    if sum(len(pack(message)) for message in messages) > _TRANSCRIPT_BYTES:
        ends = (each for each in (messages[0], *messages[1:][-1:]) if each.role != "tool" and not each.tool_calls)
        messages = tuple(Message(each.role, _cut(each.text, _TRANSCRIPT_BYTES // 2), model=each.model) for each in ends)
        diagnostics.append("The session keeps only the prompt and the reply, to fit Temporal's payload limit.")
    attempts = tuple(
        replace(each, error=each.error and _cut(each.error, _REMARK_BYTES))
        for each in outcome.attempts[-_MOST_REMARKS:]
    )
    error = outcome.error and _cut(outcome.error, _REMARK_BYTES)
    outcome = replace(
        outcome,
        summary=summary,
        stdout=stdout,
        error=error,
        diagnostics=tuple(diagnostics),
        attempts=attempts,
        warnings=tuple(warnings),
    )
    return Report(outcome, report.last, messages)


def fitted_streams(stdout: str, stderr: str) -> tuple[str, str]:
    """Cut a command's two outputs so that its summary fits a report, and keeps the start and the end of each."""
    room = _SUMMARY_BYTES - KIB  # less the labels, and the notes of what was left out
    for_stdout, for_stderr = (max(room // 2, room - len(other.encode())) for other in (stderr, stdout))
    return _cut(stdout, for_stdout), _cut(stderr, for_stderr)


def _cut(text: str, limit: int) -> str:
    return cut_middle(text.encode(), limit)
