"""A command's output that is too large to handle in one step. It is cleaned and stored piece by piece."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import chain

from openclaw_cli.host.process.output import Output


async def off_the_loop(pieces: Iterator[str]) -> AsyncIterator[str]:
    """Yield the pieces, each made on a thread. They must be small, since a regular expression holds the GIL."""
    while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
        yield piece


async def joined_off_the_loop(pieces: Iterator[str]) -> str:
    return "".join([each async for each in off_the_loop(pieces)])


def summary_pieces(stdout: Output, stderr: Output, clean: Callable[[str], str]) -> Iterator[str]:
    """The same summary as a small output gets. Both outputs are emptied as it is read."""
    out, err = (_stripped(map(clean, each.drain())) for each in (stdout, stderr))
    first_out, first_err = next(out, ""), next(err, "")
    labels = ("stdout:\n", "\n\nstderr:\n") if first_out and first_err else ("", "")
    yield from filter(None, chain([labels[0] + first_out], out, [labels[1] + first_err], err))


def _stripped(pieces: Iterable[str]) -> Iterator[str]:
    """Strip white space from both ends of the whole text."""
    held: list[str] = []
    begun = False
    for each in pieces:
        piece = each if begun else each.lstrip()
        if body := piece.rstrip():
            yield from held
            yield body
            held, begun = [], True
        if space := piece[len(body) :]:
            held.append(space)
