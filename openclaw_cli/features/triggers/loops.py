"""Find out whether a job starts itself, by holding it back.

The system does not say who wrote a file. But a person or a scanner goes on while the job waits, and a loop does not.
So when run after run is started only by changes from the run before, the job waits longer and longer. One change
during a wait clears it. A loop may lead through other jobs, so the next run that an event gives each of them counts as
part of the run before.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

# The wait before each further run, in lengths of the run before. After the last, it is a loop.
_WAITS = (0, 0, 0, 1, 2, 4, 8)
_SHORTEST_RUN_MS = 1_000
# How long a change may take to start another watch.
REST_MS = 60_000
MOST_RUNS = len(_WAITS) + 1

Verdict = Literal["go", "wait", "loop"]


class Activity(NamedTuple):
    """The latest runs of a job and of those that it may have started, any of which may write to what it watches."""

    is_running: bool = False  # the job itself
    any_running: bool = False
    ended_at: int = 0
    took_ms: int = 0


class LoopGuard:
    def __init__(self) -> None:
        self._echoes = 0  # runs in a row that were started only by changes during the run before
        self._counted_run = 0  # its end
        self._looping: set[bytes] = set()

    def judge(self, paths: Collection[bytes], all_during_run: bool, activity: Activity, now: int) -> Verdict:
        """Whether the settled changes to these paths may start a run now."""
        if not all_during_run:
            return "go"
        if self._echoes >= len(_WAITS) or (self._echoes and self._looping.issuperset(paths)):
            return "loop"
        wait = _WAITS[self._echoes] * max(activity.took_ms, _SHORTEST_RUN_MS)
        is_waiting = activity.any_running or activity.ended_at <= now < activity.ended_at + wait
        return "wait" if wait and is_waiting else "go"

    def handed_over(self, all_during_run: bool, activity: Activity) -> None:
        if not all_during_run:
            self._echoes = 0
        elif activity.ended_at != self._counted_run:
            self._echoes += 1
            self._counted_run = activity.ended_at

    def stopped(self, paths: Collection[bytes]) -> bool:
        """Remember a loop's files, so that it is stopped sooner next time. Returns whether any of them is news."""
        is_news = not self._looping.issuperset(paths)
        self._looping.update(paths)
        return is_news

    def at_rest(self) -> None:
        """Forget it all, since the runs have ended and left nothing changed."""
        self._echoes = 0
        self._looping.clear()
