"""Make the table of windows and prices from an installed genai-prices. `make figures` runs this module."""

import importlib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from importlib import metadata
from typing import Any

import msgspec

from openclaw_cli.runner.providers.figures import BUNDLED, Entry, Header, Host, Period, Rates

PACKAGE = "genai-prices"
_SOURCE = "genai-prices (https://github.com/pydantic/genai-prices)"
_PRICES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_MARKS = {"equals": "", "starts_with": "^", "ends_with": "$", "contains": "*"}


def installed_version() -> str | None:
    try:
        return metadata.version(PACKAGE)
    except metadata.PackageNotFoundError:
        return None


def make_table(today: date) -> str:
    """Build the table from the data that the package ships. Its own updater, which downloads, is never started."""
    providers = importlib.import_module("genai_prices.data").providers
    package = metadata.distribution(PACKAGE)
    hosts = tuple(Host(each.id, each.api_pattern, tuple(each.fallback_model_providers or ())) for each in providers)
    header = Header(_SOURCE, package.version, today.isoformat(), package.read_text("licenses/LICENSE") or "MIT", hosts)
    entries = (
        Entry(provider.id, tuple(dict.fromkeys(_names(model.match))), model.context_window, _periods(model.prices))
        for provider in providers
        for model in provider.models
    )
    return msgspec.json.Encoder().encode_lines([header, *entries]).decode()


def _names(clause: Any) -> Iterator[str]:
    ((kind, value),) = vars(clause).items()
    if kind == "or_":
        yield from (name for each in value for name in _names(each))
    elif kind == "and_":
        yield "~^" + "".join(f"(?=.*(?:{'|'.join(map(_pattern, _names(each)))}))" for each in value)
    elif kind == "equals" and value[0] in "^$*~":  # as some of OpenRouter's do, it starts with one of our marks
        yield f"~^{re.escape(value.lower())}$"
    else:
        yield f"~{value}" if kind == "regex" else _MARKS[kind] + value.lower()


def _pattern(name: str) -> str:
    text = re.escape(name[1:])
    return {"^": f"^{text}", "$": f"{text}$", "*": text, "~": name[1:]}.get(name[0], f"^{re.escape(name)}$")


def _periods(prices: Any) -> tuple[Period, ...]:
    if not isinstance(prices, list):
        return (Period(_tiers(prices)),)
    return tuple(_period(_tiers(each.prices), each.constraint) for each in prices) or (Period(()),)


def _period(tiers: tuple[Rates, ...], constraint: Any) -> Period:
    if constraint is None:
        return Period(tiers)
    if hasattr(constraint, "start_date"):
        return Period(tiers, since_ms=_ms(constraint.start_date, time()))
    epoch = date(1970, 1, 1)
    return Period(tiers, hours=(_ms(epoch, constraint.start_time), _ms(epoch, constraint.end_time)))


def _ms(day: date, clock: time) -> int:
    return int(datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()) * 1000


def _tiers(price: Any) -> tuple[Rates, ...]:
    """A price as rates by request length.

    There are none for a model that is charged by something other than tokens. One with no price at all is free.
    """
    given = {name: value for name, value in vars(price).items() if value is not None and not name.startswith("_")}
    if given and not given.keys() & set(_PRICES):
        return ()
    kinds = [given.get(name) for name in _PRICES]
    tiers = []
    for start in sorted({0, *(tier.start for kind in kinds for tier in getattr(kind, "tiers", ()))}):
        fresh, output, read, write = (_rate(kind, start) for kind in kinds)
        tiers.append(Rates(start, fresh or 0, output or 0, read, write))
    return tuple(tiers)


def _rate(price: Any, start: int) -> float | None:
    if hasattr(price, "tiers"):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
    return None if price is None else float(price)


if __name__ == "__main__":
    BUNDLED.write_text(make_table(date.today()), encoding="utf-8")
