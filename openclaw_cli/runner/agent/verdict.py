"""Whether a turn did its work, judged by its reply and by how its tools fared. Every kind of turn is judged here."""

import re

from msgspec.structs import replace

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.replies import is_silent, judge_patrol, strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.text import clip, one_line
from openclaw_cli.core.warnings import RunWarning

_ACK_MAX_CHARS = 300
_MOST_REFUSALS = 3
_DECLARED_CHARS = 2_000
_SILENT = "The model said nothing, and it must always reply. Say in the message what to write when there is no news."
# Models often put the word in bold or in a heading.
_DECLARED = re.compile(r"[\s#*_`]*FAILED[*_`]*[:：](?:[*_`]+(?=\s|$))?")


def declares_failure(reply: str) -> bool:
    return bool(_DECLARED.match(reply))


def ack_chars(spec: RunSpec, configured: int | None) -> int:
    """How much text beside a patrol's token is dropped. A job's reminder is short, so it loses nothing."""
    return 0 if spec.job_id or spec.depth else _ACK_MAX_CHARS if configured is None else configured


class ToolTally:
    """How a turn's tool calls fared."""

    def __init__(self) -> None:
        self._any_ok = False
        self._last_failure = ""
        self._remedy = ""
        self._refusals: dict[str, str] = {}  # the sentence for each cause
        self.lack: Lack | None = None  # for want of which a call was refused

    def succeeded(self) -> None:
        self._any_ok = True

    def failed(self, tool: str, cause: str, remedy: str = "") -> None:
        self._last_failure, self._remedy = f"{tool}: {_sentence(cause)}", remedy

    def refused(self, tool: str, cause: str, remedy: str = "", lack: Lack | None = None) -> None:
        self.lack = self.lack or lack
        if len(self._refusals) < _MOST_REFUSALS:
            self._refusals.setdefault(cause, f"{tool} was refused: {_sentence(cause)} {remedy}".rstrip())

    def warnings(self) -> list[RunWarning]:
        found = [RunWarning("tool_refused", text) for text in self._refusals.values()]
        if self._last_failure and not self._any_ok:
            found.append(RunWarning("tools_failed", f"No tool call succeeded. The last was {self._last_failure}"))
        return found

    def explanation(self) -> str:
        """The causes and the remedies. Empty if the tools were no obstacle.

        A remedy may end in a command to copy, so nothing follows it on its line.
        """
        said = [each.message for each in self.warnings()]
        if said and not self._refusals:
            return f"{said[0]} Mend that, or change what the model is asked to do. {self._remedy}".rstrip()
        return "\n".join(said)


def _sentence(text: str) -> str:
    return one_line(text, 400).rstrip(".") + "."


def judge(outcome: Outcome, tools: ToolTally, spec: RunSpec, ack_max_chars: int | None) -> Outcome:
    """Decide from the reply and the tools' results whether a turn succeeded. `outcome` says only how it stopped."""
    reply, obstacle = outcome.summary, tools.explanation()
    if outcome.status == "succeeded":
        if declared := _DECLARED.match(reply):
            words = strip_tokens(reply[declared.end() :]).strip() or "It gave no reason."
            error = f"The model could not do it: {clip(words, _DECLARED_CHARS)}\n{obstacle}".rstrip()
            rest = words if len(words) > _DECLARED_CHARS else ""
            return replace(outcome, status="failed", summary=rest, error=error, reason="declared", lack=tools.lack)
        is_quiet = not outcome.verbatim and _says_nothing(reply, spec, ack_max_chars)
        if is_quiet and obstacle:
            error = f"{obstacle}\nThe model reported nothing."
            return replace(outcome, status="failed", summary="", error=error, reason="blocked", lack=tools.lack)
        if is_quiet and isinstance(spec.payload, AgentTurn) and spec.payload.must_reply:
            return replace(outcome, status="failed", summary="", error=_SILENT, reason="unverified")
    return replace(outcome, warnings=(*tools.warnings(), *outcome.warnings))


def _says_nothing(reply: str, spec: RunSpec, ack_max_chars: int | None) -> bool:
    if spec.trigger == "heartbeat":
        return judge_patrol(reply, ack_chars(spec, ack_max_chars))[0] != "alert"
    return is_silent(reply)
