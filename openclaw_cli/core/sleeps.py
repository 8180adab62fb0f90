"""The times at which the machine slept. Nothing could happen then, so they are neither lateness nor running time."""

from collections.abc import Iterable

Sleep = tuple[int, int]  # from and to, on the wall clock

_SHORTEST_MS = 1000


def sleep_between(earlier: tuple[int, float], later: tuple[int, float]) -> Sleep | None:
    """The sleep between two readings of the wall clock and the monotonic one, which stands still in a sleep."""
    ahead_ms = later[0] - earlier[0] - (later[1] - earlier[1]) * 1000
    return (earlier[0], later[0]) if ahead_ms > _SHORTEST_MS else None


def time_awake(sleeps: Iterable[Sleep], start: int, end: int) -> int:
    """The time from `start` to `end`, less what the machine slept of it."""
    asleep = sum(max(min(to, end) - max(since, start), 0) for since, to in sleeps)
    return end - start - asleep
