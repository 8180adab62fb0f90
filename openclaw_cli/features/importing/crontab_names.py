"""A short name for a line of a crontab."""

import re
from collections import Counter
from collections.abc import Sequence

from openclaw_cli.features.cron.job_text import program_of

_LONGEST = 28
_MOST_COMMENT_LINES = 2  # more is the text that crontab -e starts with
_NOT_A_TITLE = r"[\d*~]\S*\s+[\d*~]|@\w+\s|\*|\w+=|(?i:m(in\w*)?\s+h(our)?s?\s)|\|"


class Names:
    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def take(self, comments: Sequence[str], command: str) -> str:
        """Name a line after its comment, or else its program. A name that is taken gets a number."""
        name = stem = _slug(_title(comments, command)) or _slug(program_of(command)) or "job"
        while self._uses[name]:
            self._uses[stem] += 1
            name = f"{stem}-{self._uses[stem]}"
        self._uses[name] = 1
        return name


def _title(comments: Sequence[str], command: str) -> str:
    """The comment at the line's end or just above it, if it reads as a title."""
    if trailing := re.search(r"""\s#\s*([^"'#]+)$""", command):
        titles = [trailing[1]]
    else:
        titles = list(filter(None, (line.strip("#-=_ \t") for line in comments)))
    if len(titles) > _MOST_COMMENT_LINES:
        return ""
    return next((each for each in titles if not re.match(_NOT_A_TITLE, each)), "")


def _slug(text: str) -> str:
    slug = "-".join(re.findall(r"\w+", text.lower()))
    return slug if len(slug) <= _LONGEST else slug[: _LONGEST + 1].rpartition("-")[0] or slug[:_LONGEST]
