"""The `MEDIA:PATH` lines by which a reply attaches files."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from openclaw_cli.core.phrases import Language, Words, say, translated
from openclaw_cli.core.record import Record

MOST_FILES = 10
MOST_BYTES = 50_000_000  # no service here takes more from a bot

_MARK = "MEDIA:"
_WEB = ("http://", "https://")
# Anywhere but at a line's start it may be a word, so there the name needs an extension.
_AS_ITEM = (
    r"^(?P<lead>\s{0,20}(?:[-*+]|\d{1,3}[.)]) )[`*]{0,3}MEDIA: ?(?P<name>[^`*:]{1,500}\.[A-Za-z]\w{0,7})[`*]{0,3}$"
)
_IN_A_LINE = r"(?P<lead>)(?<![A-Za-z])MEDIA:(?P<name>[^\s`*，。、；（）]{1,500}\.[A-Za-z][A-Za-z0-9]{0,7})"


class Attachment(Record, frozen=True):
    """A file that a reply named: either the copy that was made of it, or why none was."""

    named: str
    # The copy's name in the attachments folder. An outcome may come from a worker, so it cannot be a path.
    copy: Annotated[str, Meta(pattern=r"^[0-9a-f-]*\Z")] = ""
    size: int = 0
    problem: Words = ""


def not_attached(name: str, why: Words, language: Language = "en") -> str:
    return translated(_not_attached(name, why), language)


def _not_attached(name: str, why: Words) -> Words:
    return say("Not attached: {name} ({why}).", name=name, why=why.rstrip(".") if isinstance(why, str) else why)


def _lines(text: str) -> Iterator[tuple[str | None, list[str]]]:
    """What is left of each line, if anything, and the files that it names. A line in a code block is an example."""
    fence = ""
    for line in text.split("\n"):
        bare = line.strip()
        if fence:
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif opening := re.match(r"`{3,}(?=[^`]*$)|~{3,}", bare[:200]):
            fence = opening[0]
        elif _MARK in line:
            yield _marks_in(line)
            continue
        yield line, []


def _marks_in(line: str) -> tuple[str | None, list[str]]:
    """What is left of a line that has a mark, and the files that it names. An address stays, as a link."""
    bare = line.strip().strip("`*")
    if bare.startswith(_MARK) and (named := bare.removeprefix(_MARK).strip("`*\"' \t")):
        return (named, []) if named.startswith(_WEB) else (None, [named])
    pattern = _AS_ITEM if re.fullmatch(_AS_ITEM, line) else _IN_A_LINE
    names = [found["name"] for found in re.finditer(pattern, line)]
    rest = re.sub(pattern, lambda found: found["lead"] + _shown(found["name"]), line)
    return rest, [name for name in names if not name.startswith(_WEB)]


def _shown(name: str) -> str:
    return name if name.startswith(_WEB) else name.rpartition("/")[2]


def named_files(text: str) -> list[str]:
    return list(dict.fromkeys(name for _, names in _lines(text) for name in names)) if _MARK in text else []


def for_chat(text: str, files: Sequence[Attachment]) -> tuple[str, list[Words]]:
    """The text without its `MEDIA:` lines, and a sentence for each file of which there is no copy."""
    if _MARK not in text:
        return text, []
    problems = {each.named: each.problem for each in files}
    too_early = say("only a run's final reply can attach a file")
    whys: dict[str, Words] = {name: problems.get(name, too_early) for name in named_files(text)}
    rest = "\n".join(line for line, _ in _lines(text) if line is not None).rstrip()
    return rest, [_not_attached(name, why) for name, why in whys.items() if why]
