"""Text that is built a piece at a time into lines and paragraphs, as a browser lays it out."""

import re

_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_MAX_INDENTS = 10


class Lines:
    def __init__(self) -> None:
        self.indents: list[str] = []
        self.marker = ""  # starts the next line, as a list item's number does
        self._lines: list[str] = []
        self._pieces: list[str] = []
        self._gap = False

    def add(self, piece: str) -> None:
        self._pieces.append(piece)

    def end_line(self, *, gap: bool = False) -> None:
        """End the line, if it has text. With `gap`, an empty line comes before the next."""
        line = _SPACES.sub(" ", "".join(self._pieces)).strip()
        self._pieces.clear()
        if line:
            self.add_line(line)
        self._gap = self._gap or (gap and not self.marker)

    def add_line(self, line: str) -> None:
        """Add a line with its spaces as they are."""
        if self._gap and self._lines:
            self._lines.append("")
        indent = "".join(self.indents[:_MAX_INDENTS])
        self._lines.append(f"{indent}{self.marker}{line}".rstrip())
        self._gap, self.marker = False, ""

    def text(self) -> str:
        self.end_line()
        return "\n".join(self._lines)

    def raw(self) -> str:
        """What was added to the unfinished line, with its spaces."""
        return "".join(self._pieces)
