"""Whether a file that changed during a job's run is that run's own work.

The system does not say who wrote a file. Someone may also have saved it meanwhile, so a change is the run's own only
on evidence, and any other gets a further run, up to `MOST_ECHOES` in a row.
"""

import os
import re
from typing import Literal

from openclaw_cli.core.chores import Push
from openclaw_cli.core.jobs import AgentTurn, Reminder
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.cron.job_rules import payload_text

MOST_ECHOES = 3

Verdict = Literal["own", "echo", "loop"]


def can_write(spec: RunSpec) -> bool:
    """Whether the run can change this machine's files, outside a worktree."""
    if isinstance(spec.payload, Reminder) or spec.place.queue:
        return False
    if not isinstance(spec.payload, AgentTurn) or spec.rights.sandbox == "none" or spec.rights.mcp:
        return True
    return not spec.place.worktree and spec.rights.sandbox != "read-only"


class Suspect:
    """A run that may have changed files."""

    def __init__(self, spec: RunSpec, began: int, ended: float) -> None:
        self.began, self.ended, self.echoes = began, ended, spec.input.echoes
        self._given = set((spec.input.data or "").split("\n"))
        self._stems = {name for each in self._given for name in (_stem(each), os.path.basename(each))}
        text = "" if isinstance(spec.payload, McpCall | Push) else payload_text(spec.payload)
        self._named = {word.rstrip(".") for word in re.findall(r"[\w.+@-]+", text)}

    def judge(self, path: str, *, gone: bool) -> Verdict:
        """Whether a change is this run's own, earns a further run (echo), or would be one run too many (loop)."""
        if path in self._given:
            # The run's input: it was removed after use, rewritten by two runs in a row, or is named by the job.
            is_own = gone or self.echoes > 0 or os.path.basename(path) in self._named
        else:
            # Named by the job, or made from its input as a.html and a.md.bak are from a.md.
            is_own = os.path.basename(path) in self._named or _stem(path) in self._stems
        if is_own:
            return "own"
        return "echo" if self.echoes < MOST_ECHOES else "loop"


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
