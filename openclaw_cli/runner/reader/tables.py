"""A table's cells on a grid, so that each stays under its heading when cells are merged."""

import re
from typing import NamedTuple

from openclaw_cli.core.text import clip

_MAX_COLUMNS = 200
_REPEATED_CHARS = 100
_PLACES_PER_CELL = 20


class Cell(NamedTuple):
    text: str
    colspan: str
    rowspan: str


def table_lines(sections: list[list[list[Cell]]]) -> list[str]:
    """A table in Markdown, from its head, bodies and foot. A merged cell is repeated in each place that it covers."""
    cells = sum(len(row) for section in sections for row in section)
    rows = _grid(sections, 10_000 + cells * _PLACES_PER_CELL)
    if rows is None:
        written = (row for section in sections for row in section)
        return [
            "[This table's merged cells are too many to be lined up.]",
            *(_line([c.text for c in r]) for r in written),
        ]
    lines = [_line(row) for row in rows if any(row)]
    return [lines[0], _line(["---"] * len(rows[0])), *lines[1:]] if lines else []


def _grid(sections: list[list[list[Cell]]], most_places: int) -> list[list[str]] | None:
    """Rows of equal width, or None if they would have more than `most_places` places."""
    grid: list[dict[int, str]] = []
    width = 0  # a span past the last column in which a cell begins only means "the rest of the row"
    for section in sections:
        rows: list[dict[int, str]] = [{} for _ in section]
        for top, cells in enumerate(section):
            column = 0
            for cell in cells:
                while column in rows[top]:
                    column += 1
                across = min(_number(cell.colspan) or 1, _MAX_COLUMNS)
                covered = rows[top : top + (_number(cell.rowspan) or len(rows))]  # 0 means to the section's end
                most_places -= across * len(covered)
                if most_places < 0:
                    return None
                for row in covered:
                    row.update(dict.fromkeys(range(column, column + across), clip(cell.text, _REPEATED_CHARS)))
                rows[top][column] = cell.text
                width, column = max(width, column + 1), column + across
        grid += rows
    if width * len(grid) > most_places:
        return None
    return [[row.get(column, "") for column in range(width)] for row in grid]


def _number(written: str) -> int:
    found = re.match(r"\s*\+?([0-9]{1,6})", written)
    return int(found[1]) if found else 1


def _line(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |"
