"""Breaking a line that is too wide for a terminal. A command stays fit to paste, and a path or URL stays whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NARROWEST = 20
_OUTDENT = 2
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\S)+""")
_COMMAND = re.compile(r"(?:^|: | or | and ) *((?:openclaw|pip install|systemctl --user) )")
# Chinese has no spaces, so a line may break before any such character but a closing mark.
_WIDE = r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]"
_CLOSING = r"[\u3001\u3002\u300b\u300d\uff01\uff09\uff0c\uff1a\uff1b\uff1f.,:;)'\"]"
_WORD = re.compile(rf"(?<!\S)\S*/\S*|{_WIDE}{_CLOSING}*|(?:(?!{_WIDE})\S)+")


class Break(NamedTuple):
    """A line break: `text` replaces the separator from `start` to `end`."""

    start: int
    end: int
    text: str


def cells(text: str) -> int:
    """The width of text on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def breaks(text: str, width: int, hang: int | None = None) -> Iterator[Break]:
    """Where to break text so that it fits. Continuation lines are indented by `hang`, or else like the first."""
    offset = 0
    for line in text.split("\n"):
        if cells(line) > width:
            indent = len(line) - len(line.lstrip(" ")) if hang is None else hang
            for each in _breaks_of(line, max(width, _NARROWEST), min(indent, max(width - _NARROWEST, 0))):
                yield Break(each.start + offset, each.end + offset, each.text)
        offset += len(line) + 1


def _breaks_of(line: str, width: int, indent: int) -> Iterator[Break]:
    """Where to break one line. A command ends its line, so that no prose is copied with it."""
    column = done = 0
    follows_command = False
    for words in _units(line):
        start, end = words[0][0], words[-1][1]
        size, gap = cells(line[start:end]), start - done
        if follows_command or column + gap + size > width:
            # What is too wide for the indent may still fit on a line that starts further left.
            margin = _OUTDENT if indent + size > width >= _OUTDENT + size else indent
            if follows_command or (done and column + gap > indent) or margin < indent:
                yield Break(done, start, "\n" * bool(done) + " " * margin)
                column, done = margin, start
        for index, (start, end) in enumerate(words):
            size = cells(line[start:end])
            if index and column + start - done + size + len(" \\") * (index < len(words) - 1) > width:
                yield Break(done, start, " \\\n" + " " * (indent + 2))
                column, done = indent + 2, start
            column, done = column + start - done + size, end
        follows_command = len(words) > 1


def _units(line: str) -> Iterator[list[tuple[int, int]]]:
    """The spans of what is kept together: a word of prose, or the words of a command without the mark after it."""
    at = 0
    while command := _COMMAND.search(line, at):
        yield from ([word.span()] for word in _WORD.finditer(line, at, command.start(1)))
        words = []
        for word in _SHELL_WORD.finditer(line, command.start(1)):
            if word[0] in ("or", "and"):
                break
            at, closes = word.end(), word[0].endswith((".", ",")) and word[0] not in (".", "..")
            words.append((word.start(), at - (closes and at < len(line))))
            if closes:
                break
        yield words
    yield from ([word.span()] for word in _WORD.finditer(line, at))
