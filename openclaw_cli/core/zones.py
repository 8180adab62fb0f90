"""Time zones by name, and the moments at which their clocks change.

No name means the owner's zone, or else the host's. A process adopts the owner's as it reads its config.
"""

import contextlib
import os
import time
from bisect import bisect_left
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from functools import cache, lru_cache

from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.text import one_line

DAY_SECONDS = 86_400
LOCAL = "local"  # the host's zone, whatever the owner's is
# A job's command gets its zone in TZ. This holds that, a space and the host's own TZ, for an `openclaw` that it runs.
SWAPPED_TZ = "OPENCLAW_SWAPPED_TZ"
_HOST_FILE = "/etc/localtime"

_owners: str | None = None


def adopt(name: str | None) -> None:
    """Make this the owner's zone. It is looked up only when it is used."""
    global _owners
    _owners = name


def owners() -> str | None:
    return _owners


def zone(name: str | None) -> tzinfo:
    """The zone of that name, in any letter case."""
    if name is None and _owners:
        with contextlib.suppress(UserError):  # only a command that works with a broken config gets this far
            return zone(_owners)
    return _host_zone(os.environ.get("TZ", "")) if name is None or _is_local(name) else _named_zone(name)


def _is_local(name: str) -> bool:
    return name.strip().lower() == LOCAL


def stored_name(typed: str) -> str:
    """A zone's name as a job or the config keeps it."""
    return LOCAL if _is_local(typed) else zone_name(typed)


def differs_from_host(name: str | None) -> bool:
    """Whether this zone's clocks and the host's differ on any day of the coming year."""
    if not name:
        return False
    try:
        own, hosts = zone(name), zone(LOCAL)
    except UserError:
        return True
    today = int(time.time())
    days = range(today, today + 366 * DAY_SECONDS, DAY_SECONDS)
    return any(offset_at(own, second) != offset_at(hosts, second) for second in days)


def variables_for(name: str | None, inherited: Mapping[str, str]) -> dict[str, str]:
    """The variables that put a child's `date` in this zone. With no name, or the host's, it needs none."""
    if not name or _is_local(name):
        return {}
    return {"TZ": zone_name(name), SWAPPED_TZ: f"{zone_name(name)} {inherited.get('TZ', '')}"}


def restore_host_zone() -> None:
    """Undo `variables_for` in this process, unless its parent has set TZ since."""
    given, _, hosts = os.environ.pop(SWAPPED_TZ, "").partition(" ")
    if os.environ.get("TZ") != given:
        return
    if hosts:
        os.environ["TZ"] = hosts
    else:
        del os.environ["TZ"]
    time.tzset()


def zone_name(name: str | None) -> str:
    return name_of(zone(name))


def name_of(found: tzinfo) -> str:
    """The name of what `zone` returned. `str` would call the host's zone "local"."""
    return _name_of_host(found) if str(found) == LOCAL else str(found)


def portable_name(name: str | None) -> str | None:
    """The name by which another machine knows this zone. A host's zone may have none."""
    return _names().get(zone_name(name).lower())


def mark() -> str:
    """A fingerprint of the host's zone and the owner's. The host's comes from the C library, so no data is loaded."""
    return f"{'/'.join(time.tzname)} {time.timezone} {time.altzone} {_owners or ''}".rstrip()


def reload_host_zone() -> bool:
    """Read the host's zone again. Returns whether it has changed."""
    before = mark()
    time.tzset()
    if changed := mark() != before:
        _host_zone.cache_clear()
    return changed


@cache
def _names() -> dict[str, str]:
    import pkgutil

    return {name.lower(): name for name in (pkgutil.get_data("tzdata", "zones") or b"").decode().split()}


@lru_cache(maxsize=1024)
def _named_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    typed = name.strip().lower().replace(" ", "_")
    if typed in _names():
        return ZoneInfo(_names()[typed])
    city = next((full for key, full in _names().items() if key.endswith(f"/{typed}")), None)
    if any(character.isdigit() for character in typed):
        hint = ""  # the nearest name to UTC+8 is Etc/GMT+8, which is 16 hours away from it
    elif len(typed) <= 4 and not city:
        hint = ""  # an abbreviation: CST is in Chicago and in Shanghai, and the nearest name, UCT, in neither
    else:
        hint = f"Did you mean {city}?" if city else did_you_mean(typed[:64], _names().values())
    raise UserError(
        f"{one_line(name, 64)!r} is not a time zone.", hint or "Use an IANA name, such as Europe/Paris or UTC."
    )


@lru_cache(maxsize=16)
def _host_zone(setting: str) -> tzinfo:
    name = setting.removeprefix(":")
    if name and name.lower() in _names():
        return _named_zone(name)
    try:
        return _posix_zone(name) if name and not name.startswith("/") else _zone_in_file(name or _HOST_FILE)
    except (LookupError, ValueError, OSError):
        raise UserError(
            f"Cannot tell this host's time zone (TZ is {one_line(setting, 64)!r}).",
            "Set TZ to an IANA name, such as Europe/Paris or UTC.",
        ) from None


def _zone_in_file(path: str) -> tzinfo:
    """Read the zone that the host's clock goes by. A host without the usual file is in UTC."""
    from zoneinfo import ZoneInfo

    if path == _HOST_FILE and not os.path.isfile(path):
        return _named_zone("UTC")
    with open(path, "rb") as file:
        return ZoneInfo.from_file(file, key=LOCAL)


@lru_cache(maxsize=16)
def _name_of_host(_zone: tzinfo) -> str:
    """The name of the host's zone, which its file lacks. One that the clock belies is not used."""
    import tzlocal

    with contextlib.suppress(LookupError, ValueError, OSError):
        name = str(tzlocal.reload_localzone())
        if not differs_from_host(name):
            return name
    return LOCAL


def _posix_zone(rule: str) -> tzinfo:
    """Make a zone from a POSIX rule such as CST-8.

    zoneinfo reads such a rule only as the last line of a zone file, so it is given an otherwise empty file.
    """
    import io
    import struct
    from zoneinfo import ZoneInfo

    block = struct.pack(">5s15x6l6x4s", b"TZif2", 0, 0, 0, 0, 1, 4, b"UTC")
    return ZoneInfo.from_file(io.BytesIO(block * 2 + f"\n{rule}\n".encode()), key=rule)


def offset_at(tz: tzinfo, second: int) -> int:
    return int((datetime.fromtimestamp(second, tz).utcoffset() or timedelta()).total_seconds())


@lru_cache(maxsize=1024)
def clock_change(tz: tzinfo, day: int) -> tuple[int, int, int]:
    """The second at which clocks change on this UTC day or the one before, and the offsets before and after it.

    With no change, the offsets are equal and the second lies before the day.
    """
    seconds = range((day - 1) * DAY_SECONDS, (day + 1) * DAY_SECONDS)
    before, after = offset_at(tz, seconds[0]), offset_at(tz, seconds[-1])
    if before == after:
        return seconds[0], before, after
    return seconds[bisect_left(seconds, True, key=lambda second: offset_at(tz, second) != before)], before, after
