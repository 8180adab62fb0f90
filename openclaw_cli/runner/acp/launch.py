"""How an outside agent is started: in the sandbox, with a home folder that has only its own files in it."""

import asyncio
import contextlib
import os
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.paths import expanded
from openclaw_cli.config.schema import AcpAgent
from openclaw_cli.core import zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import leads_through, open_parent, open_regular
from openclaw_cli.host.process.child import start_failure
from openclaw_cli.host.process.piped import inherited_environment
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.confine import confine
from openclaw_cli.host.sandbox.installs import install_paths
from openclaw_cli.host.sandbox.outside_agents import check_agent, require_confinement
from openclaw_cli.runner.acp.known import KNOWN, Known, for_project, located, recognise
from openclaw_cli.runner.agent.state import TurnState

SAVE_SECONDS = 10
_LOGIN_MAX_BYTES = 1024 * 1024
# bubblewrap kills everything once its command has ended, but Claude's adapter ends before its child has saved the
# thread and its cost. So a shell waits until only bubblewrap's first process and the shell itself are left.
_THEN_WAIT = f"""
"$@" || exit
PATH=$PATH:/usr/bin:/bin tries={SAVE_SECONDS * 10}
while set -- /proc/[0-9]*; [ $# -gt 2 ] && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
"""


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    bounds: Bounds
    descriptors: Sequence[int] = ()  # to pass to it
    known: Known = Known()
    advice: str = ""  # for when it does not start


class _Home(NamedTuple):
    """The agent's files. Each maps a path in the sandbox's home folder to the user's own file or folder."""

    settings: dict[str, Path]
    login: dict[str, Path]
    state: dict[str, Path]


@contextlib.asynccontextmanager
async def launch(state: TurnState, name: str, agent: AcpAgent) -> AsyncIterator[Launch]:
    """Prepare the command line and the sandbox for an agent, which must have ended before the block is left."""
    run, rights = state.run, state.run.spec.rights
    check_agent(run.settings.policy, name, agent, rights)
    own = inherited_environment() | dict(run.variables) | agent.env
    bounds = await asyncio.to_thread(run.bounds)
    await asyncio.to_thread(require_confinement, name, rights)
    if not bounds.confined:
        yield Launch(list(agent.command), own, bounds)
        return
    known = KNOWN.get(agent.kind or recognise(agent.command) or "", Known())
    home = await asyncio.to_thread(_find_home, known, agent, own, bounds)
    await asyncio.to_thread(_widen, bounds, agent, own, home)
    argv = ("/bin/sh", "-c", _THEN_WAIT, "sh", *agent.command) if sys.platform == "linux" else agent.command
    warnings: list[str] = []
    try:
        async with confine(bounds, run.owner, argv, run.settings.own_secrets, own_home=True) as confined:
            warnings = confined.warnings
            await asyncio.to_thread(_furnish, confined.home, home, bounds)
            env = {**run.variables, **confined.env, **known.env}
            env |= zones.variables_for(run.settings.zone_for(run.spec.tz), run.owner.environment)
            env |= {key: value for key, value in agent.env.items() if key not in ("HOME", "TMPDIR", *known.moved_by)}
            advice = f"It runs in the sandbox: list what else it needs in acp.agents.{name}.read or .state."
            try:
                yield Launch(confined.argv, env, bounds, confined.descriptors, known, advice)
            finally:
                warnings += await asyncio.to_thread(_keep_login, confined.home, home)
    finally:
        for warning in warnings:
            state.warn("changes_undone", warning)


def _find_home(known: Known, agent: AcpAgent, env: dict[str, str], bounds: Bounds) -> _Home:
    def existing(entries: tuple[str, ...]) -> dict[str, Path]:
        paths = {entry: located(entry, known, env) for entry in entries}
        return {entry: path for entry, path in paths.items() if path.exists()}

    sessions = (for_project(entry, bounds.workdir) for entry in known.sessions)
    state = {entry: located(entry, known, env) for entry in sessions if entry}
    settings = existing(known.settings)
    for paths, entries in ((agent.read, settings), (agent.state, state)):
        # The name of one outside the home folder is absolute, and needs no link.
        entries |= {str(path).removeprefix(f"{Path.home()}/"): path for path in map(expanded, paths)}
    return _Home(settings, existing(known.login), state)


def _widen(bounds: Bounds, agent: AcpAgent, env: dict[str, str], home: _Home) -> None:
    named, search_path = agent.command[0], env.get("PATH", os.defpath)
    program = shutil.which(str(bounds.workdir / named) if os.sep in named else named, path=search_path)
    if not program:
        raise start_failure(named, bounds.workdir, FileNotFoundError(2, os.strerror(2), named))

    def is_untrusted(file: Path) -> bool:
        return bounds.model_may_supply(file) or any(leads_through(file, each.resolve()) for each in home.state.values())

    files = [program, *filter(os.path.isabs, agent.command[1:])]
    install = [path for file in files for path in install_paths(Path(file), search_path, is_untrusted)]
    bounds.show([*install, *home.settings.values()])
    bounds.network = True
    bounds.keep([*home.login.values(), *home.state.values()])


def _furnish(folder: Path, home: _Home, bounds: Bounds) -> None:
    """Fill the sandbox's home folder. Settings files are copied, since agents rewrite them. The rest is linked."""
    entries = {**home.settings, **home.login, **home.state}
    for entry, path in entries.items():
        is_granted = path in bounds.kept or path in bounds.readable
        if not is_granted or os.path.isabs(entry) or any(str(outer) in entries for outer in Path(entry).parents):
            continue
        place = folder / entry
        place.parent.mkdir(parents=True, exist_ok=True)
        if place.is_dir():  # made for the sandbox's own files, which give way
            shutil.rmtree(place)
        if path in bounds.kept or not path.is_file():
            place.symlink_to(bounds.kept.get(path) or bounds.readable[path])
            continue
        real = bounds.readable[path]
        with open_parent(real) as parent, open_regular(real.name, parent) as file:
            place.write_bytes(file.read())


def _keep_login(folder: Path, home: _Home) -> list[str]:
    """Copy a refreshed login back to the user's file, and return any warnings.

    An agent that saves its login by renaming a new file has replaced our link, and not the user's file.
    """
    warnings = []
    for entry, path in home.login.items():
        place = folder / entry
        if place.is_symlink() or not place.exists():
            continue
        try:
            with open_parent(place) as parent, open_regular(place.name, parent) as file:
                login = file.read(_LOGIN_MAX_BYTES + 1)
                if len(login) > _LOGIN_MAX_BYTES:
                    raise UserError("it is too large.")
            path.write_bytes(login)
        except (OSError, UserError) as error:
            warnings.append(f"The agent's new login was not saved to {path}: {error} You may have to sign in again.")
    return warnings
