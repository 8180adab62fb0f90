"""What a child wrote to one pipe."""

import codecs
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from openclaw_cli.core.masking import StreamMask

_PIECE_BYTES = 256 * 1024


class Output:
    """Keeps the start and the end of what comes, since errors are mostly at the end.

    It is held in pieces, so that the cost of a chunk does not depend on how much is kept.
    """

    def __init__(self, limit: int, secrets: Sequence[str]) -> None:
        self.descriptor, child_end = os.pipe()
        self.child_end: int | None = child_end
        os.set_blocking(self.descriptor, False)
        self.open = True
        self.dropped = 0
        self.on_chunk: Callable[[bytes], None] | None = None  # gets each as it came
        self._undecoded = b""
        self._mask = StreamMask(secrets) if secrets else None
        self._head: deque[bytearray] = deque()
        self._tail: deque[bytearray] = deque()
        self._limit = limit
        self._head_room = limit // 2
        self._tail_room = limit - limit // 2

    def close_child_end(self) -> None:
        """Close our copy of the end that the child writes to, if it is still open."""
        child_end, self.child_end = self.child_end, None
        if child_end is not None:
            os.close(child_end)

    def keep(self, chunk: bytes) -> bytes:
        """Store a chunk, and return it with its secrets masked. An empty chunk ends the stream."""
        if self.on_chunk:
            self.on_chunk(chunk)
        if self._mask:
            chunk = self._mask.feed(chunk, final=not chunk)
        if not chunk:
            return chunk
        start, rest = chunk[: self._head_room], chunk[self._head_room :]
        _append(self._head, start)
        _append(self._tail, rest)
        self._head_room -= len(start)
        self._tail_room -= len(rest)
        while self._tail_room < 0:
            excess = min(-self._tail_room, len(self._tail[0]))
            del self._tail[0][:excess]
            if not self._tail[0]:
                self._tail.popleft()
            self._tail_room += excess
            self.dropped += excess
        return chunk

    def decode(self, chunk: bytes) -> str:
        """Decode a chunk to pass it on as it comes.

        Half a character waits for its other half while the pipe is open.
        """
        data = self._undecoded + chunk
        text, used = codecs.utf_8_decode(data, "replace", not self.open)
        self._undecoded = data[used:]
        return text

    @property
    def size(self) -> int:
        return self._limit - self._head_room - self._tail_room

    def text(self) -> str:
        return b"".join((*self._head, self._gap(), *self._tail)).decode(errors="replace")

    def ending(self) -> str:
        """Enough of the end to hold the last line."""
        pieces = [*self._head, self._gap(), *self._tail][-3:]
        return b"".join(pieces).decode(errors="replace")

    def drain(self) -> Iterator[str]:
        """The text, in pieces that end with a line if they hold one. What has been read is let go."""
        decoder, pending = codecs.getincrementaldecoder("utf-8")("replace"), bytearray()
        for pieces in (self._head, deque([self._gap()]), self._tail):
            while pieces:
                pending += pieces.popleft()
                if len(pending) >= _PIECE_BYTES:
                    end = pending.rfind(b"\n") + 1 or len(pending)
                    yield decoder.decode(pending[:end])
                    del pending[:end]
        yield decoder.decode(pending, True)

    def _gap(self) -> bytearray:
        return bytearray(f"\n[{self.dropped:,} bytes left out]\n" if self.dropped else "", "ascii")


def _append(pieces: deque[bytearray], data: bytes) -> None:
    """Add data to the pieces.

    Small writes share one, or output written byte by byte would cost fifty times its size.
    """
    if pieces and len(pieces[-1]) < 4096:
        pieces[-1] += data
    elif data:
        pieces.append(bytearray(data))
