"""Calendars from a real CalDAV server."""

import shutil
import subprocess

import httpx2
import pytest

from openclaw_cli.core.errors import UserError
from tests.support.documents import EVENTS, IN_SHANGHAI, calendar
from tests.support.dovecot import free_port, listens
from tests.support.gateway import eventually

pytestmark = pytest.mark.mail_and_calendar


@pytest.fixture
def address(tmp_path):
    """A calendar that needs a password, and holds `EVENTS`."""
    assert shutil.which("radicale"), "Install Radicale: pipx install radicale"
    (tmp_path / "users").write_text("me:open-sesame\n")
    port = free_port()
    options = f"""--config= --server-hosts=127.0.0.1:{port} --storage-filesystem-folder={tmp_path}/store
    --auth-type=htpasswd --auth-htpasswd-filename={tmp_path}/users --auth-htpasswd-encryption=plain --auth-delay=0"""
    with subprocess.Popen(["radicale", *options.split()]) as process:
        try:
            eventually(lambda: listens(port))
            url = f"http://me:open-sesame@127.0.0.1:{port}/me/work/"
            httpx2.request("MKCALENDAR", url, trust_env=False).raise_for_status()
            for number, event in enumerate(EVENTS):
                httpx2.put(f"{url}{number}.ics", content=calendar(event), trust_env=False).raise_for_status()
            yield url
        finally:
            process.terminate()


def test_repeating_events_keep_their_own_zones(read, address):
    assert read(address, run={"tz": "Asia/Shanghai"}).text == IN_SHANGHAI
    # By now Berlin's clocks have gone forward too.
    assert read(address, run={"tz": "UTC"}, now="2027-04-03T12:00:00Z").text.split("\n")[1:] == [
        "- Sat 2027-04-03 13:00 to 13:30 [within 2 hours, or under way]: Walk",
        "- Sat 2027-04-03 15:30 to 16:30: 周会",
        "  Where: Room 2",
        "- Sat 2027-04-03 20:00 to 21:00: Swim",
    ]
    with pytest.raises(UserError, match="answered 401"):
        read(address.replace("open-sesame", "wrong"))
