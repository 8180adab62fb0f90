"""The world that a worktree's set-up, model and check share, and the set-up itself."""

import asyncio
import os
import shlex
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.secrets import holds_secret
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import printable
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.host.git import worktrees
from openclaw_cli.host.git.origins import Origin, read_origin
from openclaw_cli.host.sandbox import project_homes
from openclaw_cli.host.sandbox.bounds import World
from openclaw_cli.host.sandbox.toolchains import find_toolchain, programs_in
from openclaw_cli.runner.command import conclude, own_variables, shell_command, start_command
from openclaw_cli.runner.confined_command import require_sandbox, start_confined
from openclaw_cli.runner.run import Run, finish_before_cancel

_HIDDEN = "It ran in the sandbox, which hides your files and keys: see --secret, --allow-read and --sandbox none."
_NOT_RENEWED = (
    "The dependencies changed, but were checked as --setup had left them. Setting up again takes --allow-network."
)


def in_world(run: Run, path: Path) -> Run:
    """The run with its worktree's home folder and programs. It reads the disk, so call it on a thread."""
    spec, paths = run.spec, run.settings.paths
    is_plain_command = isinstance(spec.payload, Command) and not (spec.place.setup or spec.stages.verify)
    if spec.rights.sandbox == "none" or (is_plain_command and not spec.place.after_model):
        return run
    step = spec.payload.argv if isinstance(spec.payload, Command) and spec.place.after_model else ()
    step_line = step[2] if step[:2] == ("sh", "-lc") else shlex.join(step)
    named = programs_in(spec.place.setup, spec.stages.verify, spec.stages.until, step_line)

    def completed(origin: Origin) -> Origin:
        home = origin.home or _home_name(run, origin.repository, path)
        return replace(origin, home=home, programs=tuple(sorted({*origin.programs, *named})))

    origin = worktrees.revise(path, completed)
    home, checkout = project_homes.open_home(paths, origin.home), Path(origin.repository)
    project_homes.copy_registry_settings(home, [*map(Path, (*spec.rights.allow_read, *spec.rights.allow_write))])
    project = Path(spec.place.project or "").expanduser()
    tools = find_toolchain(paths, origin.programs, project, checkout, [*map(Path, spec.rights.allow_write)])
    has_lock = any(os.path.lexists(folder / "pnpm-lock.yaml") for folder in (path, run.workdir))
    store = project_homes.store_variables(home) if has_lock or "pnpm" in origin.programs else {}
    world = World(tools.variables | store, home, store if origin.setup else {})
    return replace(run.granting([*tools.readable, *map(Path, origin.setup_paths)]), world=world)


def _home_name(run: Run, repository: str, path: Path) -> str:
    """Choose a new worktree's home. What a model leaves there must not gain rights by running in another's set-up."""
    spec, rights = run.spec, run.spec.rights
    if isinstance(spec.payload, Command):
        # A command may run outside the sandbox on what the set-up installed. In a flow, a model may come after it.
        return path.name if spec.trigger == "flow" else project_homes.home_name(repository, "commands")
    try:
        run.settings.policy.check_rights(Rights(allow_network=True))
    except UserError:  # the next set-up would be a way round that
        return path.name
    grants = [sorted(each) for each in (rights.allow_read, rights.allow_write, rights.secrets)]
    return project_homes.home_name(repository, (rights.sandbox, grants))


async def run_setup(run: Run, line: str, subject: str = "The --setup command") -> Outcome:
    """Run a set-up with the network. It can change the worktree and its home, and not the user's repository."""
    run.host.log(f"Setting up: {line}\n")
    command, spec = shell_command(run, line), run.spec.with_data(None)
    is_confined = spec.rights.sandbox != "none"
    if is_confined:
        await require_sandbox(run, "--setup")
        inside = replace(
            run, spec=replace(spec, grants=replace(spec.grants, sandbox="workspace-write", allow_network=True))
        )
        result = await start_confined(inside, command, run.workdir, own_variables(run, command), is_setup=True)
    else:
        result = await start_command(replace(run, spec=spec), command, run.workdir, inherited=_granted_only(run))
    outcome = conclude(result, command, printable, subject)
    if outcome.status == "succeeded":
        return Outcome("succeeded")
    error = f"{outcome.error}\n{_HIDDEN}" if is_confined and outcome.status == "failed" else outcome.error
    return replace(outcome, error=error, reason=outcome.reason or "setup", stdout=None)


def _granted_only(run: Run) -> dict[str, str]:
    """The environment without the secrets that the run was not granted. A set-up runs the scripts of third parties."""
    return {
        name: value
        for name, value in run.owner.environment.items()
        if name in run.spec.rights.secrets or name.upper().endswith("_PROXY") or not holds_secret(name, value)
    }


async def renew_setup(run: Run) -> Outcome:
    """Set up again if the work has changed the dependencies, so that the check does not run on the old ones.

    It only warns where that would give a model's files the network that the model lacks.
    """
    spec = run.spec
    path = run.settings.paths.worktrees / (spec.place.worktree or "")
    origin = await asyncio.to_thread(read_origin, path) if spec.place.worktree and spec.place.setup else None
    if not (origin and origin.setup and origin.dependencies):
        return Outcome("succeeded")
    if await asyncio.to_thread(worktrees.dependencies_now, path) == origin.dependencies:
        return Outcome("succeeded")
    if isinstance(spec.payload, AgentTurn) and not (spec.rights.allow_network or spec.rights.sandbox == "none"):
        return Outcome("succeeded", warnings=(RunWarning("setup_skipped", _NOT_RENEWED),))
    before = await asyncio.to_thread(worktrees.changed_files, path)
    outcome = await run_setup(run, origin.setup, f"The dependencies changed, so `{origin.setup}` ran again first, and")

    def record() -> None:
        worktrees.leave_out_additions(path, before)
        if outcome.status == "succeeded":
            digest = worktrees.dependencies_now(path)
            worktrees.revise(path, lambda origin: replace(origin, dependencies=digest))

    await finish_before_cancel(record)
    return outcome
