"""Make a turn's secrets and granted paths ready, so that one which is missing fails it before a model is paid."""

import asyncio
import os
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.secrets import granted_value
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host.sandbox.bounds import World
from openclaw_cli.host.sandbox.readable import resolve_readable, resolve_writable
from openclaw_cli.host.sandbox.toolchains import find_toolchain, programs_in
from openclaw_cli.runner.run import Run, Work


async def with_grants(run: Run, work: Work) -> Outcome:
    """The stage that reads the secrets, on the machine that runs the turn. Only their names are stored or sent."""
    rights, where = run.spec.rights, "the worker" if run.spec.place.queue else "the gateway"
    run = run.granting(variables={name: granted_value(name, os.environ, where) for name in rights.secrets})
    for path in rights.allow_read:
        await asyncio.to_thread(resolve_readable, run.settings.paths, Path(path))
    for path in rights.allow_write:
        await asyncio.to_thread(
            resolve_writable, run.settings.paths, Path(path), None, [*map(Path, rights.allow_write)]
        )
    if run.spec.stages.verify and not run.spec.place.worktree and rights.sandbox != "none":
        run = await asyncio.to_thread(_with_programs, run)
    return await work(run)


def _with_programs(run: Run) -> Run:
    """Show the programs that the check names. For a run in a worktree, that stage does it."""
    named, writable = programs_in(run.spec.stages.verify), [*map(Path, run.spec.rights.allow_write)]
    tools = find_toolchain(run.settings.paths, named, run.workdir, run.workdir, writable)
    return replace(run.granting(tools.readable), world=World(tools.variables))
