"""When a changed file is complete enough to hand over."""

from collections.abc import Callable, Mapping

import msgspec

from openclaw_cli.host.file_scan import size_in

QUIET_SECONDS = 2.0
_QUIET_AFTER_GROWTH_SECONDS = 5.0  # it was seen half written, so its writer may only have paused
_QUIET_WHILE_OPEN_SECONDS = 30.0  # a log or a database is never closed
_BUSY_LOG_SECONDS = 60.0
_BUSY_FILE_SECONDS = 3_600.0


class Pending(msgspec.Struct):
    """A change that has not been handed over."""

    mark: str | None  # None for a file that has gone
    first_seen: float
    last_changed: float
    during_run: bool  # every change to it was seen just after, or during, one of the job's runs
    only_grew: bool  # it was there before and never got shorter, as with a log


class Settling:
    """The changes that wait, by path. Times are seconds on a monotonic clock."""

    def __init__(self, is_being_written: Callable[[bytes], bool]) -> None:
        self.pending: dict[bytes, Pending] = {}
        self._is_being_written = is_being_written

    def see(
        self, changed: Mapping[bytes, str | None], known: Mapping[bytes, str], now: float, during_run: bool
    ) -> None:
        """Take in one look: every file that differs from what is `known`."""
        before, self.pending = self.pending, {}
        for path, mark in changed.items():
            last = before.get(path)
            if not last:
                last = Pending(mark, now, now, during_run, _grew(known.get(path), mark))
            elif last.mark != mark:
                only_grew = last.only_grew and _grew(last.mark, mark)
                first_seen = now if during_run else last.first_seen
                last = Pending(mark, first_seen, now, last.during_run and during_run, only_grew)
            self.pending[path] = last

    def settled(self, now: float) -> dict[bytes, Pending]:
        return {path: change for path, change in self.pending.items() if self._is_settled(path, change, now)}

    def _is_settled(self, path: bytes, change: Pending, now: float) -> bool:
        quiet = now - change.last_changed
        longest_wait = _BUSY_LOG_SECONDS if change.only_grew else _BUSY_FILE_SECONDS
        if quiet >= _QUIET_WHILE_OPEN_SECONDS or now - change.first_seen >= longest_wait:
            return True
        changed_again = change.last_changed > change.first_seen
        if quiet < (_QUIET_AFTER_GROWTH_SECONDS if changed_again else QUIET_SECONDS):
            return False
        return not self._is_being_written(path)


def _grew(old: str | None, new: str | None) -> bool:
    return old is not None and new is not None and size_in(new) >= size_in(old)
