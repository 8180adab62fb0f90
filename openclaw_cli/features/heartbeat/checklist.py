"""HEARTBEAT.md: the prose that the model sees, and the checks of its `tasks:` block.

The file is read line by line. Its block only looks like YAML: ordinary bullets follow it with no break, and
a prompt written without quotes holds colons and # signs that YAML would refuse or cut off.
"""

import re
from collections.abc import Container
from itertools import pairwise

from openclaw_cli.core.durations import parse_duration
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Reading
from openclaw_cli.core.text import one_line

_KEYS = ("name", "interval", "prompt")
# The optional keys, under each spelling that is taken for them.
_SOURCE_KEYS = {"source": "source", "sources": "source", "sourceselect": "sourceSelect", "onchange": "onChange"}
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_EXAMPLE = "An entry is '- name: inbox', then 'interval: 30m' and 'prompt: Check the mail' on indented lines."

_FENCE = r"(?:`{3,}+|~{3,}+) ?[\w+-]*+"
_BULLET = r"(?:[-*+]|\d{1,9}[.)])"
_LINK = r"\[[^\]]*+\]\([^)]*+\)|<?https?://[!-~]++"
_SAYS_NOTHING = re.compile(
    rf"#+(?:\s.*)?|{_FENCE}|[-*_=> ]*+|{_BULLET}\s*+(?:\[[ xX]?\]|{_LINK})?",
)
_TASKS = re.compile(r"tasks\s*[:：]\s*(?:\[\s*\]\s*)?(?:#.*)?", re.IGNORECASE)
_ITEM = re.compile(r" *[-*+](?: |$)")
_KEY = re.compile(r" *+(?:[-*+] ++)?([A-Za-z_-]++) *+[:：] *+")


class PeriodicCheck(Record, frozen=True):
    name: str
    every_ms: int
    prompt: str
    reading: Reading | None = None


class Checklist(Record, frozen=True):
    prose: str
    checks: tuple[PeriodicCheck, ...]
    is_empty: bool  # nothing in it is worth a model call


def parse_checklist(text: str) -> Checklist:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    lines = [line.rstrip() for line in _without_comments(text).split("\n")]
    checks, taken = _read_checks([line.replace("\xa0", " ").expandtabs(4) for line in lines])
    taken.update(_front_matter(lines))
    kept = [line for number, line in enumerate(lines) if number not in taken]
    prose = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip("\n")
    return Checklist(prose, checks, not checks and not _asks_for_something(kept))


def _without_comments(text: str) -> str:
    """Blank out HTML comments, keeping the line numbers.

    A comment that is never closed stays, or it would hide the rest of the file.
    """
    head, close, tail = text.rpartition("-->")
    return (
        re.sub(
            r"(`[^`\n]*+`)|<!(?=--).*?-->",
            lambda found: found[1] or "\n" * found[0].count("\n"),
            head + close,
            flags=re.DOTALL,
        )
        + tail
    )


def _front_matter(lines: list[str]) -> range:
    """The numbers of the lines of YAML front matter.

    It must start with a key, so a list between two rules does not count.
    """
    start = next((number for number, line in enumerate(lines) if line), 0)
    if lines[start] != "---":
        return range(0)
    end = next((number for number in range(start + 1, len(lines)) if lines[number] in ("---", "...")), None)
    body = [line for line in lines[start + 1 : end] if line and not line.startswith("#")]
    return range(start, end + 1) if end and body and re.match(r"[\w-]+:(?: |$)", body[0]) else range(0)


def _asks_for_something(lines: list[str]) -> bool:
    return any(
        not _SAYS_NOTHING.fullmatch(line.strip()) and not re.fullmatch("=+", below)
        for line, below in pairwise([*lines, ""])
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _key(line: str) -> str:
    found = _KEY.match(line)
    key = found[1].lower() if found else ""
    return _SOURCE_KEYS.get(re.sub("[_-]", "", key), key)


def _read_checks(lines: list[str]) -> tuple[tuple[PeriodicCheck, ...], set[int]]:
    """The checks, and the numbers (from 0) of the lines that they take up."""
    checks: dict[str, PeriodicCheck] = {}
    taken: set[int] = set()
    header: int | None = None
    unbroken = False  # nothing but checks has come since the header
    at = 0
    while at < len(lines):
        line, end = lines[at], at + 1
        if _TASKS.fullmatch(line.strip()):
            header, unbroken = at, True
            taken.add(at)
        elif re.match(r" *tasks *: *[\[{] *[{\"']?\"?(?:name|interval|prompt)", line):
            raise _fault(at, "the tasks are written on one line.")
        elif header is not None and _ITEM.match(line):
            end = _end_of_item(lines, at)
            known_keys = sum(_key(each.replace("{", "", 1)) in _KEYS for each in lines[at:end])
            if known_keys >= (1 if unbroken else 2):
                check = _read_check(lines, at, end)
                if checks.setdefault(check.name, check) is not check:
                    raise _fault(at, f"two tasks are named {one_line(check.name, 60)!r}.", "Rename one of them.")
                taken.update(range(at, max(n for n in range(at, end) if lines[n]) + 1))
            elif not _SAYS_NOTHING.fullmatch(line.strip()):
                unbroken = False
                if not checks:
                    taken.discard(header)  # "Tasks:" above an ordinary list
        elif unbroken and _key(line) in (*_KEYS, "onChange"):
            raise _fault(at, f"{_key(line)} is not inside an entry.")
        elif line:
            unbroken = False
        at = end
    return tuple(checks.values()), taken


def _end_of_item(lines: list[str], start: int) -> int:
    """The number of the first line after the list item that begins at `start`."""
    end = start + 1
    while end < len(lines) and (not lines[end] or _indent(lines[end]) > _indent(lines[start])):
        end += 1
    return end


def _read_check(lines: list[str], start: int, end: int) -> PeriodicCheck:
    """Read the entry that takes up the lines from `start` to `end`."""
    fields = _read_fields(lines, start, end)
    values = {key: _text(key, *fields[key]) if key in fields else "" for key in _KEYS}
    if missing := [key for key in _KEYS if not values[key]]:
        raise _fault(start, f"the task has no {' or '.join(missing)}.")
    reading = _reading(fields, start) if fields.keys() - set(_KEYS) else None
    try:
        return PeriodicCheck(values["name"], parse_duration(values["interval"]), values["prompt"], reading)
    except UserError as error:
        raise _fault(fields["interval"][0], one_line(error.cause), error.remedy) from None


def _reading(fields: dict[str, tuple[int, list[str]]], start: int) -> Reading:
    """A check's sources. A model may have written the file, so they are read within the agent's rights."""
    from openclaw_cli.core.sources import as_stored, check_sources

    switch = _text("onChange", *fields["onChange"]).lower() if "onChange" in fields else "false"
    if switch not in _SWITCH:
        raise _fault(fields["onChange"][0], "onChange is neither true nor false.", "Write: onChange: true")
    select = _text("sourceSelect", *fields["sourceSelect"]) if "sourceSelect" in fields else None
    specs = as_stored(_sources(*fields["source"]), None) if "source" in fields else ()
    if not specs:
        raise _fault(start, "the task has no source.", "Add a line such as: source: mail:INBOX")
    try:
        check_sources(specs, select, _SWITCH[switch])
    except UserError as error:
        raise _fault(fields["source"][0], error.cause, error.remedy) from None
    return Reading(specs, select, _SWITCH[switch], within_rights=True)


def _sources(at: int, lines: list[str]) -> tuple[str, ...]:
    """One source, or several: as a list with dashes, or between brackets."""
    written = [line.strip() for line in lines if line.strip()]
    if written and written[0].startswith("["):
        listed = _yaml("source", at, " ".join(written))
        if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
            raise _fault(at, "the source is not a list of texts.", "Put each on a line of its own, after a dash.")
        return tuple(listed)
    if all(map(_ITEM.match, written)):
        return tuple(_text("source", at, [each[1:]]) for each in written)
    return (_text("source", at, lines),)


def _read_fields(lines: list[str], start: int, end: int) -> dict[str, tuple[int, list[str]]]:
    """Each key of an entry, with the number of its line and the lines of its value."""
    fields: dict[str, tuple[int, list[str]]] = {}
    value: list[str] = []
    column = 0
    for at in range(start, end):
        line = lines[at]
        found = _KEY.match(line)
        in_block = bool(value) and value[0].startswith(("|", ">"))
        if found and (not fields or found.start(1) <= column or (_key(line) in _KEYS and not in_block)):
            key = _key(line)
            _require_new_key(key, fields, at)
            column = found.start(1)
            value = [line[found.end() :]]
            fields[key] = at, value
        elif line.strip().startswith("#") and _indent(line) <= column:
            continue
        elif fields:
            value.append(line)
        elif line.strip(" -*+"):
            raise _fault(at, "a task must start with a key.")
    return fields


def _require_new_key(key: str, seen: Container[str], at: int) -> None:
    known = (*_KEYS, *_SOURCE_KEYS.values())
    if key not in known:
        raise _fault(at, f"a task has no key {one_line(key, 40)!r}.", did_you_mean(key, known) or _EXAMPLE)
    if key == "source" and key in seen:
        raise _fault(at, "the task gives source twice.", "List them under one key, each on a line after a dash.")
    if key in seen:
        raise _fault(at, f"the task gives {key} twice.")


def _text(key: str, at: int, lines: list[str]) -> str:
    written = "\n".join(lines).strip()
    if not written.startswith(('"', "'", "|", ">")):
        words = " ".join(written.split())
        if key == "source":  # a path or a command keeps its own spaces
            return written if written.lower().startswith("cmd:") else written.partition(" #")[0].strip()
        return words if key in ("prompt", "sourceSelect") else words.partition(" #")[0]
    return str(_yaml(key, at, written)).strip()


def _yaml(key: str, at: int, written: str) -> object:
    import yaml

    try:
        return yaml.load(f"value: {written}", yaml.BaseLoader)["value"]
    except yaml.YAMLError:
        raise _fault(
            at, f"the {key} is not valid YAML text.", "Close its quotes, or write it with none around it."
        ) from None


def _fault(at: int, cause: str, remedy: str = _EXAMPLE) -> UserError:
    return UserError(f"HEARTBEAT.md, line {at + 1}: {cause}", remedy)
