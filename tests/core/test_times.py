import pkgutil
from pathlib import Path

import pytest
import tzdata
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core import zones
from openclaw_cli.core.durations import HOUR
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.times import (
    clock_time,
    from_iso,
    iso_local,
    iso_utc,
    local_day,
    next_opening,
    parse_instant,
    within_hours,
    zone,
    zone_name,
)

NOW = 1_798_218_322_479


def test_formats():
    assert iso_utc(NOW) == "2026-12-25T17:05:22.479Z"
    assert iso_local(NOW) == "2026-12-25T17:05:22.479+00:00"
    assert iso_local(NOW, "Asia/Kathmandu") == "2026-12-25T22:50:22.479+05:45"
    assert local_day(NOW, "Asia/Shanghai") == "2026-12-26"
    assert clock_time(NOW) == "Fri 2026-12-25 17:05:22"


@given(st.integers(10**12, 10**13), st.sampled_from(["UTC", "America/St_Johns", "Pacific/Chatham"]))
def test_what_is_printed_reads_back(ms, tz):
    assert from_iso(iso_utc(ms)) == parse_instant(iso_local(ms, tz), "Europe/Oslo", NOW) == ms


@pytest.mark.parametrize(
    ("setting", "clock"), [("Asia/Tokyo", "02:05"), (":Europe/Paris", "18:05"), ("CST-8", "01:05"), ("UTC0", "17:05")]
)
def test_the_host_zone_follows_tz(monkeypatch, setting, clock):
    monkeypatch.setenv("TZ", setting)
    assert clock in clock_time(NOW)


@pytest.fixture
def host_file(monkeypatch, tmp_path):
    """Stands for /etc/localtime, on a host whose other files still name the real zone."""
    monkeypatch.delenv("TZ")
    monkeypatch.setattr(zones, "_HOST_FILE", str(tmp_path / "localtime"))
    zones._host_zone.cache_clear()
    yield tmp_path / "localtime"
    zones._host_zone.cache_clear()


def test_the_host_zone_is_that_of_its_clock_whatever_it_is_called(host_file):
    host_file.write_bytes(pkgutil.get_data("tzdata", "zoneinfo/Pacific/Chatham"))
    assert "06:50" in clock_time(NOW)
    assert (zone_name(None), zones.portable_name(None)) == ("local", None)


def test_a_host_without_a_zone_is_in_utc(host_file):
    assert "17:05" in clock_time(NOW) and zone_name(None) == "UTC"


def test_a_zone_file_is_known_by_its_name(monkeypatch):
    monkeypatch.setenv("TZ", f":{Path(tzdata.__file__).with_name('zoneinfo')}/Asia/Tokyo")
    assert "02:05" in clock_time(NOW) and zone_name(None) == "Asia/Tokyo"


def test_a_skipped_time_names_the_zone_of_a_file(monkeypatch):
    monkeypatch.setenv("TZ", f":{Path(tzdata.__file__).with_name('zoneinfo')}/Europe/Paris")
    with pytest.raises(UserError, match="in Europe/Paris: the clocks go forward"):
        parse_instant("2031-03-30 02:30", None, NOW)


def test_a_broken_tz_is_named(monkeypatch):
    monkeypatch.setenv("TZ", "Nowhere/Land")
    with pytest.raises(UserError, match="TZ is 'Nowhere/Land'"):
        zone(None)


def test_zones_in_any_case():
    assert zone_name(" america/NEW york") == "America/New_York"
    assert zone_name("utc") == "UTC"


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("Europe/Pariss", "Europe/Paris"),
        ("shanghai", "Asia/Shanghai"),
        ("UTC+8", "IANA"),
        ("../x", "IANA"),
        ("", "IANA"),
    ],
)
def test_an_unknown_zone_gets_a_hint(name, hint):
    with pytest.raises(UserError, match=f"not a time zone.*{hint}"):
        zone(name)


@pytest.mark.parametrize(
    ("text", "tz", "utc"),
    [
        ("2027-03-23", "Asia/Shanghai", "2027-03-22T16:00"),
        ("2027-10-31T02:30", "Europe/Oslo", "2027-10-31T00:30"),
        ("2027-09-05", "America/Santiago", "2027-09-05T04:00"),
        ("2027-03-28T02:30+01:00", "Europe/Oslo", "2027-03-28T01:30"),
        ("2027-03-23t09:00z", "Asia/Shanghai", "2027-03-23T09:00"),
        (" 2027/3/23  9:05 ", None, "2027-03-23T15:05"),
        ("2027.03.23 09:05:07,5 UTC", "Asia/Tokyo", "2027-03-23T09:05:07.5"),
        ("20270323T0905+0800", None, "2027-03-23T01:05"),
        ("23 Mar 2027 12:30 AM", None, "2027-03-23T06:30"),
        ("March 23rd, 2027, 9pm", None, "2027-03-24T03:00"),
        ("2027年3月23日 09:00", None, "2027-03-23T15:00"),
        ("1772355600000", "Asia/Tokyo", "2026-03-01T09:00"),
    ],
)
def test_spellings_of_a_time(monkeypatch, text, tz, utc):
    monkeypatch.setenv("TZ", "America/Denver")
    assert parse_instant(text, tz, NOW) == from_iso(utc)


@pytest.mark.parametrize("text", ["2h", "+2h", "in 2 Hours"])
def test_a_duration_counts_from_now(text):
    assert parse_instant(text, None, NOW) == NOW + 2 * HOUR


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2027-03-28T02:30", "no such time"),
        ("01/02/2027", "ambiguous"),
        ("1772355600", "looks like seconds"),
        ("09:00", "no date"),
        ("2027-02-30", "day"),
        ("2027-03-23 13:00 pm", "1 to 12"),
        ("2027-03-23 09:00 EST", "not a time"),
        ("3 Foo 2027", "not a month"),
        ("9999-12-31T23:59", "out of range"),
        ("1" * 500, "limit"),
        ("", "not a time"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_instant(text, "Europe/Oslo", NOW)


@pytest.mark.parametrize(
    ("start", "end", "inside", "outside"),
    [
        ("8:00", "22:00", ["08:00", "21:59"], ["07:59", "22:00"]),
        ("22:00", "06:00", ["22:00", "00:00", "05:59"], ["06:00", "21:59"]),
        ("00:00", "24:00", ["00:00", "23:59"], []),
        ("24:00", "06:00", ["00:00"], ["23:59"]),
    ],
)
def test_within_hours(start, end, inside, outside):
    for clock in inside + outside:
        assert within_hours(start, end, "Asia/Tokyo", from_iso(f"2027-01-05T{clock}+09:00")) == (clock in inside)


@pytest.mark.parametrize(
    ("start", "now", "opening"),
    [
        ("08:00", "2027-01-05T07:59+01:00", "2027-01-05T08:00+01:00"),
        ("08:00", "2027-03-27T08:00+01:00", "2027-03-28T08:00+02:00"),
        ("02:30", "2027-03-28T01:00+01:00", "2027-03-28T03:00+02:00"),
        ("02:30", "2027-10-31T02:10+01:00", "2027-10-31T02:30+01:00"),
        ("24:00", "2027-01-05T12:00+01:00", "2027-01-06T00:00+01:00"),
    ],
)
def test_next_opening(start, now, opening):
    assert next_opening(start, "Europe/Oslo", from_iso(now)) == from_iso(opening)
