"""Run stories, each on an empty store."""

import contextlib
import os
import random
import sqlite3
import tempfile
import time
import uuid
from functools import partial
from pathlib import Path
from unittest.mock import patch

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.runner.stages import gates
from openclaw_cli.store import database
from tests.simulation.owner import FickleOwner
from tests.simulation.setting import Setting
from tests.simulation.world import World


def replay_hint(seed):
    return f"Replay it with: python -m tests.simulation --seed {seed}"


@contextlib.contextmanager
def _host_in_utc():
    """A budget's day is the host's, and a seed has to tell the same story on every host."""
    try:
        with patch.dict(os.environ, TZ="UTC"):
            time.tzset()
            yield
    finally:
        time.tzset()


@contextlib.contextmanager
def simulator():
    """Gives a function that runs one seed and returns its world.

    The store is in memory, and a story is one transaction that is undone at its end. So no statement is parsed twice.
    """
    with tempfile.TemporaryDirectory() as folder, _host_in_utc():
        paths = Paths(Path(folder))
        paths.owners.mkdir(parents=True)
        with patch.object(sqlite3, "connect", partial(sqlite3.connect, cached_statements=2000)):
            connection = database._open(":memory:", paths)
        connection.execute("PRAGMA temp_store = MEMORY")

        def simulate(seed, trace=None, setting=None, owner=FickleOwner):
            setting, ids = setting or Setting.of(seed), random.Random(f"ids {seed}")
            world = World(seed, setting, Settings(paths, setting.config), connection, trace)
            world.say(setting)
            connection.execute("BEGIN")
            try:
                with (
                    patch.object(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4)),
                    patch.object(random, "randint", ids.randint),  # the jitter of a delivery's retries
                    patch.object(gates, "ask_command", world.work.ask_gate),
                ):
                    world.owner = owner(world)
                    world.run()
            except Exception as error:
                error.add_note(replay_hint(seed))
                raise
            finally:
                connection.rollback()
            return world

        with contextlib.closing(connection):
            yield simulate
