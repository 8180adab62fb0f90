"""What a command prints for a later job or step. Unlike the run's summary, it gives back every byte."""

from collections.abc import Iterator

from openclaw_cli.core import exact_text
from openclaw_cli.core.masking import known
from openclaw_cli.runner.large_output import joined_off_the_loop

# Far above a summary's limit: a job that follows a build may not read its log, and must not fail for its length.
PASSED_ON_BYTES = 16 * 1024 * 1024
_PIECE_BYTES = 256 * 1024


class ExactOutput:
    """All of stdout, or nothing once it is over the limit."""

    def __init__(self, limit: int) -> None:
        self.is_whole = True
        self._limit = limit
        self._data = bytearray()

    def add(self, chunk: bytes) -> None:
        self.is_whole = self.is_whole and len(self._data) + len(chunk) <= self._limit
        if self.is_whole:
            self._data += chunk
        else:
            self._data.clear()

    async def text(self) -> str:
        if len(self._data) > _PIECE_BYTES:
            return await joined_off_the_loop(self.pieces())
        return exact_text.from_bytes(self._data)

    def pieces(self) -> Iterator[str]:
        """The text, in pieces that end with a whole character or secret. What has been read is let go."""
        data, longest = self._data, 4 * max(map(len, known()), default=0)  # in bytes
        while data:
            end = _PIECE_BYTES
            while end < min(len(data), _PIECE_BYTES + 3) and data[end] & 0xC0 == 0x80:
                end += 1
            secrets = exact_text.secrets_in(data[: end + longest])
            end = next((after for start, after in secrets if start < end < after), end)
            yield exact_text.from_bytes(data[:end])
            del data[:end]
