import os

import pytest

from tests.support.feishu import Feishu
from tests.support.slack import Slack
from tests.support.telegram import Telegram

# Every Python process of the test loads this, the SDK's child included.
ONLY_LOOPBACK = """
import sys

def refuse(event, args):
    host = args[0] if event == "socket.getaddrinfo" else args[1][0] if event == "socket.connect" else "127.0.0.1"
    if host != "127.0.0.1":
        with open({report!r}, "a") as report:
            print(host, file=report)
        raise OSError("only loopback can be reached")

sys.addaudithook(refuse)
"""


@pytest.fixture
def telegram(server):
    return Telegram(server)


@pytest.fixture
def only_loopback(tmp_path, monkeypatch):
    """An SDK that turns to its real host is stopped before the name is looked up, and fails the test."""
    (folder := tmp_path / "site").mkdir()
    (report := folder / "refused").touch()
    (folder / "sitecustomize.py").write_text(ONLY_LOOPBACK.format(report=str(report)))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    yield
    assert not report.read_text()


@pytest.fixture
def slack(server, only_loopback):
    with Slack(server) as service:
        yield service


@pytest.fixture
def feishu(server, only_loopback):
    with Feishu(server) as service:
        yield service


@pytest.fixture(params=["slack", "feishu"])
def phone(request):
    return request.getfixturevalue(request.param)
