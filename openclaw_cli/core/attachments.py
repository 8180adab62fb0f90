"""The `MEDIA:PATH` lines by which a reply attaches files."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.record import Record

MOST_FILES = 10
MOST_BYTES = 50_000_000  # no service here takes more from a bot

_MARK = "MEDIA:"


class Attachment(Record, frozen=True):
    """A file that a reply named: either the copy that was made of it, or why none was."""

    named: str
    # The copy's name in the attachments folder. An outcome may come from a worker, so it cannot be a path.
    copy: Annotated[str, Meta(pattern=r"^[0-9a-f-]*\Z")] = ""
    size: int = 0
    problem: str = ""


def not_attached(name: str, why: str) -> str:
    return str(_not_attached(name, why))


def _not_attached(name: str, why: Words) -> Words:
    return say("Not attached: {name} ({why}).", name=name, why=why.rstrip(".") if isinstance(why, str) else why)


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line, and the file that it names, if any. A line in a code block is only an example."""
    fence = ""
    for line in text.split("\n"):
        bare, named = line.strip(), ""
        if fence:
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif opening := re.match(r"`{3,}(?=[^`]*$)|~{3,}", bare[:200]):
            fence = opening[0]
        elif bare.strip("`*").startswith(_MARK):
            named = bare.strip("`*").removeprefix(_MARK).strip("`*\"' \t")
        # An address is not fetched. The reader gets it as a link.
        yield (named, "") if named.startswith(("http://", "https://")) else (line, named)


def named_files(text: str) -> list[str]:
    return list(dict.fromkeys(named for _, named in _lines(text) if named)) if _MARK in text else []


def for_chat(text: str, files: Sequence[Attachment]) -> tuple[str, list[Words]]:
    """The text without its `MEDIA:` lines, and a sentence for each file of which there is no copy."""
    if _MARK not in text:
        return text, []
    problems = {each.named: each.problem for each in files}
    too_early = say("only a run's final reply can attach a file")
    whys: dict[str, Words] = {name: problems.get(name, too_early) for name in named_files(text)}
    rest = "\n".join(line for line, named in _lines(text) if not named).rstrip()
    return rest, [_not_attached(name, why) for name, why in whys.items() if why]
