"""How long one model call waits for a rate limit to pass, once no other model can serve."""

from openclaw_cli.core.runs import Attempt

# The least length of each wait. Limits are mostly by the minute, so these outlast one that names no time.
WAITS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
# All waits together. A run holds its seat meanwhile, and a longer limit is better met by the job's retries.
_LONGEST_SECONDS = 600.0
_LONGEST_FOR_A_PERSON = 120.0


class RateLimits:
    def __init__(self, *, person_waits: bool) -> None:
        self._waits = iter(WAITS)
        self._seconds_left = _LONGEST_FOR_A_PERSON if person_waits else _LONGEST_SECONDS
        self._ends: dict[str, float] = {}

    def note(self, model: str, failure: Attempt, now: float) -> None:
        if failure.outcome == "rate_limit":
            self._ends[model] = now + (failure.retry_after_ms or 0) / 1000
        else:
            self._ends.pop(model, None)

    def next_wait(self, now: float, deadline: float, only: str | None = None) -> tuple[str, float] | None:
        """The model whose limit ends first, and the seconds to wait for it. None if waiting will not help.

        A wait leaves the turn at least as much time for its work.
        """
        models = [name for name in self._ends if only in (None, name)]
        least = next(self._waits, None) if models else None
        if least is None:
            return None
        model = min(models, key=self._ends.__getitem__)
        seconds = max(least, self._ends[model] - now)
        if seconds > min(self._seconds_left, (deadline - now) / 2):
            return None
        self._seconds_left -= seconds
        return model, seconds
