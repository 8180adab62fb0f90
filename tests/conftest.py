import asyncio
import contextlib
import gc
import os
import signal
import sqlite3
import tempfile
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from openclaw_cli.config.paths import Paths
from openclaw_cli.core import masking, zones
from openclaw_cli.host.process import janitor
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.runner.reader import child, read
from openclaw_cli.runner.reader.wire import Question
from openclaw_cli.store import database, migrations
from tests.support.cli import Cli
from tests.support.gateway import Gateway
from tests.support.loopback import Loopback

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and every process that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # with Python's own, searching for garbage takes a tenth of the time


def pytest_collection_finish():
    gc.freeze()  # the imported SDKs are no garbage, and every search would go through them


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A store that the scripts built, as a file's bytes and as a connection."""
    database.create_empty(paths := Paths(tmp_path_factory.mktemp("empty")))
    with contextlib.closing(sqlite3.connect(":memory:", check_same_thread=False)) as in_memory:
        with contextlib.closing(sqlite3.connect(paths.database)) as on_disk:
            on_disk.backup(in_memory)
        yield paths.database.read_bytes(), in_memory


@pytest.fixture(autouse=True)
def copied_schema(empty_store, monkeypatch):
    """A new store is a copy of one that the scripts built, since they take longer than most tests.

    Nor does this process wait for the disk, which only a power cut would show. The store's own tests, and every process
    that a test starts, run the scripts and sync as the product does.
    """
    content, in_memory = empty_store

    def create_empty(paths):
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=paths.state) as draft, contextlib.suppress(FileExistsError):
            draft.write(content)
            draft.flush()
            os.link(draft.name, paths.database)

    def migrate(connection, paths, *, live):
        connection.execute("PRAGMA synchronous = OFF")
        if live:
            migrations.migrate(connection, paths, live=True)
        else:
            in_memory.backup(connection)
            connection.execute("PRAGMA journal_mode = WAL")

    monkeypatch.setattr(database, "create_empty", create_empty)
    monkeypatch.setattr(database, "migrate", migrate)
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch, request):
    """No test sees the developer's own state, keys, proxy, certificates or zone."""
    for name in list(os.environ):
        steers = name.startswith(("XDG_", "GIT_", "OPENCLAW_HOOK_", "NO_COLOR"))
        if steers or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)
    if not any(map(request.node.get_closest_marker, ("package_index", "real_projects", "real_model"))):
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # each process would load all of the system's certificates
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    masking.forget()
    zones.adopt(None)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def paths():
    return Paths.from_environment()


@pytest.fixture
def owner(paths):
    with Owner(paths) as held:
        yield held


@pytest.fixture
def server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture
def cli(capfd):
    return Cli(capfd)


@pytest.fixture
def reader_on_a_thread(monkeypatch):
    """For tests of what is done with a source. Those of the reader itself, and the recipes, start its process."""

    async def run_process(*_, input, **__):
        answer = await asyncio.to_thread(child.answer, msgspec.json.decode(input, type=Question))
        return SimpleNamespace(expired=None, exit_code=0, stdout=msgspec.json.encode(answer))

    monkeypatch.setattr(read, "run_process", run_process)


@pytest.fixture
def gateway(paths):
    """Not yet started. Whatever a test leaves running is killed."""
    made = Gateway()
    yield made
    made.kill()
    # Its janitor would come too late: the list of its children is about to go with the test's folder.
    for file in paths.owners.glob(f"{made.pid}-*") if made.process else ():
        janitor.end_groups(str(file), just_died=False)
