"""The limits on what a server sends, which the SDK does not set."""

from collections.abc import Callable

MAX_BYTES = 16 * 1024 * 1024
MAX_LINES = 10_000


class Watch:
    """Counts what a server sends for one request, and keeps what would explain a failure."""

    def __init__(self, fail: Callable[[str], None]) -> None:
        self.fail = fail
        self.stderr = b""
        self.reset()

    def reset(self) -> None:
        self._bytes = self._lines = 0
        self.status = 0  # the HTTP status of the latest request, if that failed

    def count(self, size: int, lines: int = 0) -> bool:
        """Count received bytes and lines. Returns whether the server is still within its limits."""
        self._bytes += size
        self._lines += lines
        if self._bytes > MAX_BYTES:
            self.fail(f"flooded its output: it sent over {MAX_BYTES >> 20} MiB for one request")
        elif self._lines > MAX_LINES:
            self.fail(f"flooded its output: it sent over {MAX_LINES:,} lines for one request")
        return self._bytes <= MAX_BYTES and self._lines <= MAX_LINES
