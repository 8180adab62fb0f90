"""Read a run's sources together, and make of them the text that its payload gets."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.secrets import in_sources
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.masking import hide
from openclaw_cli.core.memory import Seen, SeenSources
from openclaw_cli.core.runs import Outcome, Reading
from openclaw_cli.core.sources import form_of
from openclaw_cli.core.text import one_line, sanitize
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.runner.reader.documents import Document, NotModified, digest
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.run import Run
from openclaw_cli.runner.sources import changes
from openclaw_cli.runner.sources.access import read_source
from openclaw_cli.runner.sources.changes import News, Room

_AT_ONCE = 8  # each read is a process
_KEPT_BYTES = 2 * 1024**2  # of all of a run's texts, to compare with at the next
# What was seen travels to a worker and back, within Temporal's limit on a payload.
_KEPT_BYTES_ON_WORKER = 200 * 1024
_SEEN_BYTES_ON_WORKER = 380 * 1024
_NAME_CHARS = 160


class Gathered(NamedTuple):
    changed: bool
    text: str
    seen: SeenSources
    warnings: tuple[RunWarning, ...]


class NotRead(Exception):
    """A source could not be read. `outcome` is the run's."""

    def __init__(self, error: str, fault: str, *, transient: bool = False, lack: Lack | None = None) -> None:
        super().__init__(error)
        self.outcome = Outcome("failed", error=error, reason="source", fault=fault, lack=lack, transient=transient)


async def gather(run: Run, reading: Reading, before: SeenSources, room: int, *, for_a_person: bool = False) -> Gathered:
    """Read every source, or raise `NotRead`. The text has about `room` bytes at most.

    `for_a_person`, it holds only what has changed.
    """
    hide(in_sources(reading.specs))
    count = len(reading.specs)
    kept = (_KEPT_BYTES_ON_WORKER if run.spec.place.queue else _KEPT_BYTES) // count
    keys = [digest(spec, reading.select) for spec in reading.specs]
    earlier = [_usable(before.get(key), reading) for key in keys]
    found = await _read_all(run, reading, earlier, room // count)
    _require_a_page(reading, found, earlier)

    def compare(shares: Sequence[int]) -> list[News]:
        each = zip(found, earlier, shares, strict=True)
        return [_news(reading, got, last, Room(share, kept), for_a_person) for got, last, share in each]

    news = await asyncio.to_thread(compare, [room] * count)
    sizes = [changes.size(each.text) if each.changed or not for_a_person else 0 for each in news]
    if sum(sizes) > room:
        news = await asyncio.to_thread(compare, _shares(sizes, room))
    seen = {key: each.seen for key, each in zip(keys, news, strict=True) if _is_worth_keeping(each.seen, reading)}
    if run.spec.place.queue and len(msgspec.msgpack.encode(seen)) > _SEEN_BYTES_ON_WORKER:
        raise NotRead("The sources have more items than a worker can report. Split them among several jobs.", "size")
    named = [(name_of(spec), each) for spec, each in zip(reading.specs, news, strict=True)]
    shown = [(name, each) for name, each in named if each.changed or not for_a_person]
    text = "\n\n".join(_section(name, each, for_a_person) for name, each in shown)
    cut = "The source {name} was cut. {how}"
    warnings = tuple(RunWarning("source_cut", cut.format(name=name, how=each.cut)) for name, each in shown if each.cut)
    return Gathered(any(each.changed for each in news), text, seen, warnings)


def name_of(spec: str) -> str:
    """A source as a model or a chat is told of it, with secrets masked."""
    home = f"{Path.home()}/"
    return one_line(f"~/{spec.removeprefix(home)}" if spec.startswith(home) else spec, _NAME_CHARS)


def _usable(seen: Seen | None, reading: Reading) -> Seen | None:
    """What was seen of a source, without validators if "not modified" would leave no text to give."""
    is_list = seen is not None and seen.kind in ("feed", "folder")
    if seen and is_list and bool(seen.digest) == reading.on_change:
        return None  # --on-change has been switched since, and the items were noted in the other way
    if seen and not reading.on_change and len(seen.text) < seen.length:
        return replace(seen, validators=None)
    return seen


def _is_worth_keeping(seen: Seen, reading: Reading) -> bool:
    return reading.on_change or seen.validators is not None


async def _read_all(
    run: Run, reading: Reading, earlier: Sequence[Seen | None], share: int
) -> list[Document | NotModified]:
    seats = asyncio.Semaphore(_AT_ONCE)

    async def read_one(spec: str, last: Seen | None) -> Document | NotModified | UserError:
        try:
            async with seats:
                if not reading.within_rights or form_of(spec) == "mail":
                    run.settings.policy.check_source(spec, run.workdir)
                # Mail that is over its share waits for the next run. A character takes up to four bytes.
                return await read_source(run, reading, spec, last.validators if last else None, max(share // 4, 1_000))
        except UserError as error:
            return error

    try:
        async with asyncio.TaskGroup() as group:
            reads = [group.create_task(read_one(*each)) for each in zip(reading.specs, earlier, strict=True)]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    answers = [each.result() for each in reads]
    failures = {spec: got for spec, got in zip(reading.specs, answers, strict=True) if isinstance(got, UserError)}
    if failures:
        error = "\n".join(_explained(spec, each) for spec, each in failures.items())
        transient = all(isinstance(each, Unreadable) and each.transient for each in failures.values())
        lacks = {each.lack for each in failures.values()}
        lack = lacks.pop() if len(lacks) == 1 else None
        raise NotRead(sanitize(error), digest(*failures, transient), transient=transient, lack=lack)
    return [got for got in answers if not isinstance(got, UserError)]


def _explained(spec: str, error: UserError) -> str:
    remedy = error.lift if isinstance(error, Refused) else error.remedy
    said = "The source {name} could not be read. {cause} {remedy}"
    return said.format(name=name_of(spec), cause=error.cause, remedy=remedy).rstrip()


def _require_a_page(reading: Reading, found: Sequence[Document | NotModified], earlier: Sequence[Seen | None]) -> None:
    """A selector is for those sources that are pages. With none, it has matched nothing."""
    kinds = [
        got.kind if isinstance(got, Document) else last and last.kind for got, last in zip(found, earlier, strict=True)
    ]
    if reading.select and "page" not in kinds:
        raise NotRead("The selector needs an HTML page, and no source is one. Leave it out.", "selector")


def _news(reading: Reading, got: Document | NotModified, last: Seen | None, room: Room, for_a_person: bool) -> News:
    if isinstance(got, NotModified):
        assert last
        return changes.unchanged(last, room) if reading.on_change else changes.as_it_is(last, room)
    if reading.on_change:
        return changes.what_is_new(got, last, room, with_text=not for_a_person)
    return changes.as_it_is(changes.remembered(got, room), room, got)


def _shares(sizes: Sequence[int], room: int) -> list[int]:
    """Divide the room evenly, and give what a short text does not need to the longer ones."""
    shares = [0] * len(sizes)
    for done, at in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[at] = room // (len(sizes) - done)
        room -= min(shares[at], sizes[at])
    return shares


def _section(name: str, news: News, for_a_person: bool) -> str:
    heading = "Source: {name}" if news.changed else "Source: {name} (unchanged since the last run)"
    cut = f"[{news.cut}]" if news.cut and not for_a_person else ""  # a person reads it in the warning
    return "\n".join(filter(None, (heading.format(name=name), news.text.strip("\n") or "It is empty.", cut)))
