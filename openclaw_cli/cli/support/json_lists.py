"""Print a JSON document whose lists may be too long to hold in memory."""

import contextlib
import sys
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from openclaw_cli.cli.support.output import json_mode, json_text
from openclaw_cli.core.errors import UserError

_BATCH_BYTES = 256 * 1024
_MOST_IN_MEMORY = 1024 * 1024


def spooled(document: dict[str, Any]) -> IO[str]:
    """Write the document to a temporary file, so that a slow reader holds no transaction open.

    A value that is an iterator becomes a list, and is read a batch at a time.
    """
    with temporary_file() as spool:
        for place, (key, value) in enumerate(document.items()):
            spool.write(f"{',' if place else '{'}\n  {json_text(key)}: ")
            for piece in _list_pieces(value) if isinstance(value, Iterator) else [json_text(value)]:
                spool.write(piece.replace("\n", "\n  "))
        spool.write("\n}\n")
    return spool


@contextlib.contextmanager
def temporary_file() -> Iterator[IO[str]]:
    """Yield a file for the block to write. It is then left open at its start, for the caller to read and close."""
    from tempfile import SpooledTemporaryFile

    spool = SpooledTemporaryFile(_MOST_IN_MEMORY, "w+", encoding="utf-8", newline="\n")  # noqa: SIM115
    try:
        yield spool
        spool.seek(0)
    except OSError as error:
        raise UserError(f"Cannot write a temporary file: {error.strerror}.", "Set TMPDIR, or give --limit.") from None


def print_spooled(spool: IO[str]) -> None:
    json_mode(False)  # once the document has begun, an error cannot replace it
    with spool:
        while piece := spool.read(_BATCH_BYTES):  # not line by line, which is a system call for each if unbuffered
            sys.stdout.write(piece)


def _list_pieces(items: Iterator[Any]) -> Iterator[str]:
    has_begun = False
    while batch := _next_batch(items):
        yield ("," if has_begun else "[") + json_text(batch).removeprefix("[").removesuffix("\n]")
        has_begun = True
    yield "\n]" if has_begun else "[]"


def _next_batch(items: Iterator[Any]) -> list[msgspec.Raw]:
    batch, size = [], 0
    for item in items:
        batch.append(msgspec.Raw(msgspec.json.encode(item)))
        size += len(batch[-1])
        if size >= _BATCH_BYTES:
            break
    return batch
