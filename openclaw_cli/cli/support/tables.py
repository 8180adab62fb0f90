"""Tables: cut to fit a terminal, plain and whole anywhere else."""

import shutil
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import IO

import msgspec

from openclaw_cli.cli.support.folding import cells
from openclaw_cli.cli.support.output import Styled, Text, folded, pieces, plain, say
from openclaw_cli.core.text import printable

__all__ = ["Column", "SpooledRows", "Styled", "side_by_side", "status_cell", "table", "table_lines"]

_GAP = 2
_ROWS_IN_MEMORY = 1_000
_LINES_AT_ONCE = 100
_LINE_END = Styled("\n")
_NARROWEST = 6
_STATUSES = {
    "green": "ok ok-token ok-empty succeeded completed delivered sent ready listening enabled approved applied",
    "red": "error failed timed_out lost problem down invalid",
    "yellow": "warn warning skipped unknown blocked waiting overdue undelivered paused",
    "cyan": "running queued pending",
    "dim": "cancelled disabled idle off rejected dropped",
}
_STYLE_OF = {word: style for style, words in _STATUSES.items() for word in words.split()}


class Column:
    """A column of a table. A flexible one is the first to be cut when the terminal is narrow."""

    def __init__(self, title: str, flexible: bool = False, right: bool = False) -> None:
        self.title = title
        self.flexible = flexible
        self.right = right


def status_cell(word: str) -> Styled:
    return Styled(word, _STYLE_OF.get(word, ""))


class SpooledRows:
    """A table's rows, read at once so that no transaction stays open. Those past the first wait in a temporary file."""

    def __init__(self, rows: Iterable[Sequence[Text]]) -> None:
        rest = iter(rows)
        self._first = list(islice(rest, _ROWS_IN_MEMORY))
        self._count = len(self._first)
        self._file: IO[str] | None = None
        if self._count == _ROWS_IN_MEMORY:
            self._spool(rest)

    def _spool(self, rows: Iterable[Sequence[Text]]) -> None:
        from openclaw_cli.cli.support.json_lists import temporary_file

        with temporary_file() as self._file:
            weakref.finalize(self, self._file.close)
            for row in rows:
                self._file.write(f"{msgspec.json.encode(row).decode()}\n")
                self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Sequence[Text]]:
        yield from self._first
        if self._file:
            self._file.seek(0)
            yield from map(msgspec.json.Decoder(list[Text]).decode, self._file)


def table(columns: Sequence[Column], rows: Iterable[Sequence[Text]], *, empty: str = "") -> None:
    """Print a table. If it has no rows, print `empty`, which says what to do next."""
    if body := rows if isinstance(rows, SpooledRows) else list(rows):
        lines = table_lines(columns, body, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
        while batch := list(islice(lines, _LINES_AT_ONCE)):
            say([piece for line in batch for piece in (_LINE_END, *line)][1:])
    elif empty:
        say(empty)


def table_lines(
    columns: Sequence[Column], rows: Sequence[Sequence[Text]] | SpooledRows, width: int | None
) -> Iterator[list[Styled]]:
    """The heading and the rows, each at most `width` cells wide."""
    heading = [Styled(column.title, "bold") for column in columns]
    widths = [0] * len(columns)
    for row in chain([heading], rows):
        widths = [max(widest, cells(_on_one_line(plain(cell)))) for widest, cell in zip(widths, row, strict=True)]
    if width is not None:
        _shrink(widths, columns, width - _GAP * (len(columns) - 1))
    return (_line(list(map(_flatten, row)), columns, widths) for row in chain([heading], rows))


def side_by_side(columns: Sequence[Mapping[str, Text | None]], width: int) -> None:
    """Print records that have the same keys as columns of equal width. A value is folded, and never cut."""
    keys = [key for key in columns[0] if any(each[key] is not None for each in columns)]
    indent = max(map(len, keys)) + 1
    room = (width - indent) // len(columns) - _GAP
    layout = [Column("")] * (len(columns) + 1)
    for key in keys:
        stacks = [[[Styled(f"{key}:", "dim")]], *(_folded_cell(each[key] or "", room) for each in columns)]
        for row in zip_longest(*stacks, fillvalue=[]):
            say(_line(list(row), layout, [indent, *[room] * len(columns)]))


def _folded_cell(cell: Text, width: int) -> list[list[Styled]]:
    from rich.cells import chop_cells

    parts = folded([Styled(each.text.expandtabs(4), each.style) for each in pieces(cell)], width, 0)
    lines = ((line, each.style) for each in parts for line in each.text.split("\n"))
    return [[Styled(part, style)] for line, style in lines for part in chop_cells(line, width) or [""]]


def _on_one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def _flatten(cell: Text) -> list[Styled]:
    parts = pieces(cell)
    return parts if plain(cell).isprintable() else [Styled(_on_one_line(each.text), each.style) for each in parts]


def _width(cell: list[Styled]) -> int:
    return cells(plain(cell))


def _shrink(widths: list[int], columns: Sequence[Column], room: int) -> None:
    """Narrow `widths` in place until they fit: the widest flexible column first, and the others last."""
    widths[:] = [min(width, max(room, _NARROWEST)) for width in widths]
    while sum(widths) > room:
        cuttable = [index for index, width in enumerate(widths) if width > _NARROWEST]
        if not cuttable:
            return
        widths[max(cuttable, key=lambda index: (columns[index].flexible, widths[index]))] -= 1


def _cut(cell: list[Styled], width: int) -> list[Styled]:
    from rich.cells import set_cell_size

    kept: list[Styled] = []
    for piece in cell:
        room = width - 1 - _width(kept)
        if _width([piece]) > room:
            return [*kept, Styled(set_cell_size(piece.text, room).rstrip() + "…", piece.style)]
        kept.append(piece)
    return kept


def _line(row: list[list[Styled]], columns: Sequence[Column], widths: list[int]) -> list[Styled]:
    line: list[Styled] = []
    for whole, column, width in zip(row, columns, widths, strict=True):
        cell, spare = whole, width - _width(whole)
        if spare < 0:
            cell = _cut(whole, width)
            spare = width - _width(cell)
        if column.right:
            line += [Styled(" " * spare), *cell, Styled(" " * _GAP)]
        else:
            line += [*cell, Styled(" " * (spare + _GAP))]
    while line and not line[-1].text.strip():
        line.pop()
    return line
