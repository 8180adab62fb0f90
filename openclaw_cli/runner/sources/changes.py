"""What is new in a source, and what to remember of it. Nothing here reads or writes."""

import difflib
import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from openclaw_cli.core.memory import Seen
from openclaw_cli.runner.reader.documents import MAX_ITEMS, Document, Item, end_of_event

# difflib takes more than linear time, so a longer stretch is compared as two sets of lines.
_ALIGNED_LINES = 400
_LISTS = ("feed", "folder")


class Room(NamedTuple):
    given: int  # bytes for the payload
    kept: int  # bytes of text to compare with at the next run


class News(NamedTuple):
    changed: bool
    text: str  # for the payload
    seen: Seen
    cut: str = ""  # the sentences that say what a limit left out


def size(text: str) -> int:
    return len(text.encode())


def start_of(text: str, most_bytes: int) -> str:
    return text[:most_bytes].encode()[:most_bytes].decode(errors="ignore")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _fitted(text: str, room: int, length: int = 0) -> tuple[str, str]:
    """The text within `room`, and the sentence that says so if it is cut. `length` is the whole text's."""
    kept, length = start_of(text, room), max(length, len(text))
    return kept, f"Only the first {len(kept):,} of {length:,} characters are given." if len(kept) < length else ""


def _sentences(*said: str) -> str:
    return " ".join(filter(None, said))


def remembered(document: Document, room: Room) -> Seen:
    text = "" if document.kind == "mail" else document.text
    ids = tuple(item.id for item in document.items) if document.kind == "calendar" else ()
    kept = start_of(text, room.kept)
    return Seen(document.kind, _digest(text), len(text), kept, document.cut, ids, document.validators)


def as_it_is(seen: Seen, room: Room, document: Document | None = None) -> News:
    """The whole source. With no `document`, the server has said that it is still as `seen` has it."""
    text, cut = _fitted(document.text if document else seen.text, room.given, seen.length)
    return News(True, text, seen, _sentences(seen.cut, cut))


def unchanged(seen: Seen, room: Room, document: Document | None = None) -> News:
    """A source with nothing new. A text is still given, since another source's news may be judged by it."""
    if seen.kind in _LISTS:
        return News(False, "There are no new items.", seen)
    return as_it_is(seen, room, document)._replace(changed=False)


def what_is_new(document: Document, before: Seen | None, room: Room, *, with_text: bool) -> News:
    """Compare a source with what was seen of it. `with_text` gives a changed text itself after its difference."""
    if before and before.kind != document.kind:
        before = None
    if document.kind in _LISTS:
        return _new_items(document, before, room)
    seen = remembered(document, room)
    if not before:
        return as_it_is(seen, room, document)
    if document.kind == "mail":
        return as_it_is(seen, room, document)._replace(changed=bool(document.items))
    if seen.digest == before.digest or _only_lost_ended_events(document, before):
        return unchanged(seen, room, document)
    difference, unknown = _difference(before, document.text, seen)
    # The text gets what the difference leaves, and at least half.
    most = max(room.given // 2, room.given - size(document.text)) if with_text else room.given
    shown = start_of(difference, most)
    cut = "" if shown == difference else "The list of changes is over the limit, so its end is left out."
    if not with_text:
        return News(True, shown, seen, _sentences(seen.cut, unknown, cut))
    text, text_cut = _fitted(document.text, room.given - size(shown))
    both = f"Changed since the last run (- removed, + added):\n{shown}\n\nIt now reads:\n{text}"
    return News(True, both, seen, _sentences(seen.cut, unknown, cut, text_cut))


def _only_lost_ended_events(document: Document, before: Seen) -> bool:
    """Whether a calendar differs only by events that are over. One that goes before its end was called off."""
    if document.kind != "calendar":
        return False
    old, new = Counter(before.ids), Counter(item.id for item in document.items)
    gone = old - new
    return bool(gone) and not new - old and all(end_of_event(each) <= document.as_of for each in gone)


def _new_items(document: Document, before: Seen | None, room: Room) -> News:
    """The items that are not among those seen. New ones that do not fit are left for the next run."""
    known = set(before.ids if before else ())
    new = [item for item in document.items if item.id not in known]
    between = "\n\n" if document.kind == "feed" else "\n"
    given = _as_many_as_fit(new, room.given)
    left = new[len(given) :]
    waiting = {item.id for item in left} if before else set()
    ids = [item.id for item in document.items if item.id not in waiting]
    # A feed's item may drop out and come back. A file that is removed and comes back is a new one.
    if before and (document.kind == "feed" or document.cut):
        ids = list(dict.fromkeys([*ids, *before.ids]))[: min(max(4 * len(ids), 500), 2 * MAX_ITEMS)]
    seen = Seen(document.kind, ids=tuple(ids), validators=None if waiting else document.validators)
    if before and not new:
        return unchanged(seen, room)
    text, cut = _fitted(between.join(item.text for item in given) or "There are no items.", room.given)
    said = "New items left for the next run" if before else "Further items left out"
    return News(True, text, seen, _sentences(document.cut, cut, f"{said}: {len(left):,}." if left else ""))


def _as_many_as_fit(items: list[Item], room: int) -> list[Item]:
    """The first items that fit, and one at least."""
    for count, item in enumerate(items):
        room -= size(item.text) + 2
        if room < 0:
            return items[: max(count, 1)]
    return items


def _difference(before: Seen, text: str, seen: Seen) -> tuple[str, str]:
    """The changed lines, and a sentence if there may be others, in the part of the old text that was not kept."""
    if len(before.text) == before.length:
        return _changed_lines(before.text, text), ""
    if _digest(text[: before.length]) == before.digest:  # it has only grown, as a log does
        return _changed_lines("", text[text.rfind("\n", 0, before.length + 1) + 1 :]), ""
    unknown = f"Only the first {len(before.text):,} characters could be compared."
    lines = _changed_lines(before.text.rpartition("\n")[0], seen.text.rpartition("\n")[0])
    return lines or "It has changed further on.", unknown


def _changed_lines(old_text: str, new_text: str) -> str:
    old, new = ([line for line in text.split("\n") if line.strip()] for text in (old_text, new_text))
    if old == new:
        return "" if old_text == new_text else "Only blank lines have changed."
    same_start = max(_common(old, new) - 1, 0)  # one line stays on each side, as context
    old, new = old[same_start:], new[same_start:]
    same_end = max(_common(old[::-1], new[::-1]) - 1, 0)
    old, new = old[: len(old) - same_end], new[: len(new) - same_end]
    if max(len(old), len(new)) <= _ALIGNED_LINES:
        return "\n".join(_aligned(old, new))
    lines = [*_beyond(old, new, "-"), *_beyond(new, old, "+")]
    return "\n".join(lines) or "Only the order of its lines has changed."


def _common(old: list[str], new: list[str]) -> int:
    return next(
        (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )


def _aligned(old: list[str], new: list[str]) -> Iterator[str]:
    for number, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1)):
        if number:
            yield "…"
        for action, old_start, old_end, new_start, new_end in group:
            if action == "equal":
                yield from (f"  {line}" for line in old[old_start:old_end])
            else:
                yield from (f"- {line}" for line in old[old_start:old_end])
                yield from (f"+ {line}" for line in new[new_start:new_end])


def _beyond(lines: list[str], others: list[str], sign: str) -> Iterator[str]:
    """The lines that `others` lacks, or has fewer of."""
    spare = Counter(others)
    for line in lines:
        spare[line] -= 1
        if spare[line] < 0:
            yield f"{sign} {line}"
