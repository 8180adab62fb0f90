"""Find the stages before a `|` in a line of shell, whose exit codes `sh` throws away.

It reads only as much of the grammar as that takes, and stops at anything that it is not sure of, such as a
here-document or a `case`. The stages that it found before that still hold.
"""

import contextlib
import re
from typing import NamedTuple

_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_UNSURE = re.compile(r"<<|\|&|&>|;;|[<>]\(|\(\(")
_OPERATOR = re.compile(r"&&|\|\||[<>]&|>\||\([ \t]*\)|[;&|()<>\n]")
_SHARED = r"\\.|`(?:[^`\\]|\\.)*+`|\$\{[^{}'\"`\\(]*\}|\$\(\((?:[^()'\"`]|\([^()'\"`]*\))*+\)\)"
_BARE = re.compile(rf"(?:[^ \t\n;&|()<>'\"`\\$]|'[^']*'|{_SHARED}|\$(?![({{'\[]))*+", re.DOTALL)
_QUOTED = re.compile(rf'(?:[^"`\\$]|{_SHARED}|\$(?![({{\[]))*+', re.DOTALL)
_ASSIGNMENT = re.compile(r"\w+=")

_CLOSER = {"{": "}", "if": "fi", "for": "done", "while": "done", "until": "done"}
_BEFORE_COMMAND = ("then", "elif", "else", "do", "!")
_NOT_READ = ("case", "[[", "function", "time", "select", "coproc", "alias", "}", "fi", "done")
_DEEPEST = 40


class Stage(NamedTuple):
    start: int
    end: int  # where its `|` is
    program: str  # as written; empty for a group of commands


class _Unsure(Exception):
    pass


class _Command:
    """The command that is being read."""

    def __init__(self) -> None:
        self.start: int | None = None
        self.program: str | None = None
        self.takes_keyword = True


def early_stages(line: str) -> list[Stage]:
    """The early stages of the line's pipelines, but for those that it puts in the background."""
    reader = _Reader(line)
    with contextlib.suppress(_Unsure):
        reader.read_list("", 0)
    return reader.stages


class _Reader:
    def __init__(self, line: str) -> None:
        self.stages: list[Stage] = []
        self._line = line
        self._at = 0

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._line, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def read_list(self, closer: str, depth: int) -> None:
        """Read commands, up to and including `closer`."""
        command, waited_for = _Command(), len(self.stages)
        while True:
            self._take(_BLANK)
            at = self._at
            if at == len(self._line) or depth > _DEEPEST or _UNSURE.match(self._line, at):
                raise _Unsure
            token = self._take(_OPERATOR) or self._read_word(depth)
            if token == closer and (token == ")" or command.takes_keyword):
                return
            if token == "|" and command.start is not None:
                self.stages.append(Stage(command.start, at, command.program or ""))
            elif token == "&":
                del self.stages[waited_for:]
            elif token in (";", "\n"):
                waited_for = len(self.stages)
            is_keyword = command.takes_keyword and token in _BEFORE_COMMAND
            if is_keyword or token in ("|", "&", ";", "\n", "&&", "||") or re.fullmatch(r"\(\s*\)", token):
                command = _Command()
            else:
                self._add(command, token, at, depth)

    def _add(self, command: _Command, token: str, at: int, depth: int) -> None:
        is_first = command.start is None
        if token == ")" or (token == "(" and not is_first) or (is_first and token in _NOT_READ):
            raise _Unsure
        if is_first:
            command.start = at
        command.takes_keyword = is_first and (token == "(" or token in _CLOSER)
        if command.takes_keyword:
            command.program = ""
            self.read_list(_CLOSER.get(token, ")"), depth + 1)
        elif command.program is None and not _ASSIGNMENT.match(token):
            command.program = token

    def _read_word(self, depth: int) -> str:
        start, is_quoted = self._at, False
        while True:
            self._take(_QUOTED if is_quoted else _BARE)
            ahead = self._line[self._at : self._at + 3]
            if ahead.startswith('"'):
                self._at += 1
                is_quoted = not is_quoted
            elif ahead.startswith("$(") and ahead != "$((":
                self._at += 2
                self.read_list(")", depth + 1)
            elif is_quoted or ahead.startswith(("$", "'", "`", "\\")):
                raise _Unsure
            else:
                return self._line[start : self._at]
