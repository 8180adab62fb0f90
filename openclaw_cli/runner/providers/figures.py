"""Models' windows and prices, from a table that `figures_source` makes of the genai-prices catalogue.

The catalogue itself is too large to install and too slow to load. The table is JSON lines: a `Header`, then an `Entry`
for each model, so that a look-up decodes only one provider's lines.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from openclaw_cli.config.models import Cost
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.durations import DAY

BUNDLED = Path(__file__).with_name("figures.jsonl")


class Host(msgspec.Struct, frozen=True, array_like=True):
    """A provider, under the catalogue's name for it."""

    id: str
    address: str  # a pattern for its base URL
    resells: tuple[str, ...] = ()  # hosts whose entries apply when it has none of its own


class Header(msgspec.Struct, frozen=True):
    source: str
    version: str
    date: str  # when the table was made
    licence: str
    hosts: tuple[Host, ...]


class Rates(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """USD per million tokens, for a whole request whose input is longer than `above` tokens."""

    above: int
    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    @property
    def cost(self) -> Cost:
        return Cost(self.input, self.output, self.cache_read, self.cache_write)


class Period(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    tiers: tuple[Rates, ...]
    since_ms: int = 0
    hours: tuple[int, int] | None = None  # from and until, in milliseconds of the UTC day

    def holds(self, now: int) -> bool:
        if self.hours:
            start, end = self.hours
            return (now - start) % DAY < (end - start) % DAY
        return now >= self.since_ms


class Entry(msgspec.Struct, frozen=True, array_like=True):
    host: str
    # Any one must fit: a whole name in small letters, or ^start, $end, *part or ~pattern.
    names: tuple[str, ...]
    window: int | None
    periods: tuple[Period, ...]  # the last that holds applies

    def tiers(self, now: int) -> tuple[Rates, ...]:
        return next((each for each in reversed(self.periods) if each.holds(now)), self.periods[0]).tiers


class Table(msgspec.Struct, frozen=True):
    path: Path
    modified: int  # so that a rewritten file is another table to the caches
    header: Header


def refreshed_path(paths: Paths) -> Path:
    return paths.state / "model-figures.jsonl"


def version_key(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def current_table(paths: Paths) -> Table:
    """The table of `models refresh` while its catalogue is the newer, else the one that came with the program."""
    bundled, path = _table(BUNDLED, 0), refreshed_path(paths)
    try:
        refreshed = _table(path, path.stat().st_mtime_ns)
    except (OSError, msgspec.DecodeError):
        return bundled
    return max(bundled, refreshed, key=lambda table: version_key(table.header.version))


@lru_cache(maxsize=4)
def _table(path: Path, modified: int) -> Table:
    with path.open("rb") as file:
        table = Table(path, modified, msgspec.json.decode(file.readline(), type=Header))
        if path != BUNDLED:  # a damaged copy is passed over whole, and never fails a turn
            for line in file:
                msgspec.json.decode(line, type=Entry)
    return table


@lru_cache(maxsize=64)
def host_at(table: Table, base_url: str) -> str | None:
    return next((host.id for host in table.header.hosts if re.match(host.address, base_url)), None)


@lru_cache(maxsize=256)
def find_entry(table: Table, host: str, model_id: str) -> Entry | None:
    name = model_id.lower()
    resold = next((each.resells for each in table.header.hosts if each.id == host), ())
    for spelling in dict.fromkeys((name, re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", name))):
        for entry in (entry for each in (host, *resold) for entry in _entries(table, each)):
            if any(_fits(each, spelling) for each in entry.names):
                return entry
    return None


def _fits(name: str, model_id: str) -> bool:
    """Whether a model's id matches one of an entry's names.

    Most names need no pattern, and compiling a provider's worth of them would delay the first request.
    """
    match name[0]:
        case "^":
            return model_id.startswith(name[1:])
        case "$":
            return model_id.endswith(name[1:])
        case "*":
            return name[1:] in model_id
        case "~":
            return bool(re.search(name[1:], model_id))
    return name == model_id


def _entries(table: Table, host: str) -> Iterator[Entry]:
    start = f'["{host}",'.encode()
    with table.path.open("rb") as file:
        yield from (msgspec.json.decode(line, type=Entry) for line in file if line.startswith(start))
