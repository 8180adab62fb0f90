"""Make a turn's secrets and readable paths ready, so that one which is missing fails it before a model is paid."""

import asyncio
import os
from pathlib import Path

from openclaw_cli.config.secrets import granted_value
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host.sandbox.readable import resolve_readable
from openclaw_cli.runner.run import Run, Work


async def with_grants(run: Run, work: Work) -> Outcome:
    """The stage that reads the secrets, on the machine that runs the turn. Only their names are stored or sent."""
    rights, where = run.spec.rights, "the worker" if run.spec.place.queue else "the gateway"
    run = run.granting(variables={name: granted_value(name, os.environ, where) for name in rights.secrets})
    for path in rights.allow_read:
        await asyncio.to_thread(resolve_readable, run.settings.paths, Path(path))
    return await work(run)
