"""Cut a stream into lines, and lines into batches, in bounded memory."""

from collections.abc import Iterable, Iterator

from openclaw_cli.core.exact_text import from_text
from openclaw_cli.core.text import printable

LINE_BYTES = 256 * 1024
CUT = b" [cut]"


class Lines:
    """Splits a byte stream into lines. A line that reaches the limit is given out, and its rest is dropped."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._dropping = False

    def feed(self, chunk: bytes) -> str:
        """The lines that this chunk completes, as printable text. An empty chunk ends the stream."""
        if self._dropping:
            _, end, chunk = chunk.partition(b"\n")
            self._dropping = not end
            if not chunk:
                return ""
        self._buffer += chunk
        last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        if not chunk:
            whole = len(self._buffer)
        elif last_break >= 0:
            whole = len(self._buffer) - len(chunk) + last_break + 1
        elif len(self._buffer) > LINE_BYTES:
            whole, self._dropping = len(self._buffer), True
        else:
            return ""
        text = printable(self._buffer[:whole].decode("utf-8-sig", "replace"))
        del self._buffer[:whole]
        return text


def batches(lines: Iterable[str], most_bytes: int) -> Iterator[list[str]]:
    """Group lines into batches of at most `most_bytes`, line ends included. A longer line is cut."""
    batch: list[str] = []
    size = 0
    for line in lines:
        encoded = line.encode()
        length = min(len(encoded) + 1, most_bytes)
        if len(encoded) >= most_bytes:
            line = (encoded[: most_bytes - len(CUT) - 1].decode(errors="ignore")) + CUT.decode()
        if size + length > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += length
    if batch:
        yield batch


def as_text(lines: Iterable[str]) -> str:
    """The lines as the text of an event."""
    return from_text("".join(f"{line}\n" for line in lines))
