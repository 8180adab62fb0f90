"""Run seeds, each on its own copy of an empty store."""

import contextlib
import os
import random
import shutil
import tempfile
import uuid
from pathlib import Path
from unittest.mock import patch

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.runner.stages import gates
from openclaw_cli.store.database import Store, create_empty
from tests.simulation.owner import Owner
from tests.simulation.world import DEFAULT, World

# Nothing is ever sent: the world answers in the channels' place.
CONFIG = {
    "channels": {"defaultTarget": DEFAULT, "telegram": {"botToken": "1:made-up"}},
    "agents": {"defaults": {"heartbeat": {"every": "0m"}}},
}


def replay_hint(seed):
    return f"Replay it with: python -m tests.simulation --seed {seed}"


@contextlib.contextmanager
def simulator():
    """Gives a function that runs one seed and returns its counts."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        create_empty(template := Paths(Path(folder, "template")))
        paths = Paths(Path(folder, "state"))
        settings = Settings(paths, CONFIG)

        def simulate(seed, trace=None):
            paths.owners.mkdir(parents=True)
            shutil.copyfile(template.database, paths.database)
            ids, store = random.Random(f"ids {seed}"), Store(paths)
            world = World(seed, settings, store, trace)
            try:
                with (
                    patch.object(uuid, "uuid4", lambda: uuid.UUID(int=ids.getrandbits(128), version=4)),
                    patch.object(random, "randint", ids.randint),  # the jitter of a delivery's retries
                    patch.object(gates, "_ask", world.ask_gate),
                ):
                    world.owner = Owner(world)
                    world.run()
            except Exception as error:
                error.add_note(replay_hint(seed))
                raise
            finally:
                store.close()
                shutil.rmtree(paths.state)
            return world.counts

        yield simulate
