"""Clear up the copies of attachments."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import HOUR, SECOND

# A copy is made before its run's end is stored, which can be held up by the store or by the job's later stages.
_UNCLAIMED_MS = 6 * HOUR


def remove(paths: Paths, copies: Iterable[str]) -> None:
    for copy in copies:
        with suppress(OSError):  # the sweep tries again
            (paths.attachments / copy).unlink()


def sweep(paths: Paths, wanted: Collection[str], now: int) -> None:
    """Remove the copies whose message was dropped, went only to the inbox or a webhook, or was never stored."""
    for file in paths.attachments.glob("*"):
        with suppress(FileNotFoundError):
            if file.name not in wanted and file.lstat().st_mtime * SECOND < now - _UNCLAIMED_MS:
                file.unlink()
