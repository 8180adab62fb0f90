import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError


@pytest.mark.parametrize(
    ("written", "zone"), [(None, "Asia/Tokyo"), ("user", "Asia/Tokyo"), ("local", "local"), ("UTC", "UTC")]
)
def test_active_hours_are_in_the_users_zone_unless_they_name_one(paths, written, zone):
    hours = {"start": "08:00", "end": "22:00"} | ({"timezone": written} if written else {})
    defaults = {"userTimezone": "Asia/Tokyo", "heartbeat": {"activeHours": hours}}
    assert Settings(paths, {"agents": {"defaults": defaults}}).agent().heartbeat.active_hours.zone == zone


def test_a_wrong_zone_is_named(paths):
    with pytest.raises(UserError, match=r"userTimezone.*Asia/Tokyo"):
        Settings(paths, {"agents": {"defaults": {"userTimezone": "Tokyo"}}})
