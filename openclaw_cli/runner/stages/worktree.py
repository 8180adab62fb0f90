"""A run in a worktree: fetch its base, make it, set it up, do the work, and see what has changed."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.secrets import holds_secret
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import CANCELLED, Outcome, WorktreeResult
from openclaw_cli.core.text import printable
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.host.git import remote, worktrees
from openclaw_cli.host.git.command import repository_root
from openclaw_cli.host.interpreters import interpreter_paths
from openclaw_cli.host.process.locks import is_at
from openclaw_cli.runner.command import conclude, shell_command, start_command
from openclaw_cli.runner.run import Run, Work, outcome_of, uninterrupted

_LOCK_POLL_SECONDS = 0.1


async def in_worktree(run: Run, work: Work, *, is_gate: bool = False) -> Outcome:
    """The stage that does the work in the run's worktree, and reports what has changed there.

    After a gate that lets the run go ahead there is nothing to report yet.
    """
    name = run.spec.place.worktree or ""
    path = run.settings.paths.worktrees / name
    if not run.spec.place.project or path.name != name or name.startswith("."):
        raise UserError(f"The worktree {name!r} needs a project and a plain name.", "Give the job a --project.")
    async with contextlib.AsyncExitStack() as preparing:
        if run.spec.place.setup:
            await preparing.enter_async_context(_setup_lock(path))
        if failure := await _fetch_base(run, path):
            return failure
        project, spec = run.workdir, run.spec
        try:
            workdir, cancelled = await uninterrupted(
                lambda: worktrees.ensure_worktree(project, path, spec.place.base, spec.place.setup)
            )
        except UserError as error:
            return _not_made(run, error)
        run = replace(run, workdir=workdir)
        try:
            outcome = CANCELLED if cancelled else await _set_up(run, path)
            await preparing.aclose()
            if outcome.status == "succeeded":
                done = await work(run.granting(await asyncio.to_thread(worktrees.setup_paths, path)))
                outcome = replace(done, warnings=(*outcome.warnings, *done.warnings))
        except (Exception, asyncio.CancelledError) as error:
            outcome = outcome_of(error, run.settings, run.host)
    if is_gate and outcome.status == "succeeded":
        return outcome
    return (await uninterrupted(lambda: _with_changes(run, path, outcome)))[0]


def _with_changes(run: Run, path: Path, outcome: Outcome) -> Outcome:
    spec = run.spec
    changes = worktrees.inspect_worktree(path).changes
    result = WorktreeResult(str(path), changes)
    if changes and spec.job_id and spec.place.worktree_owner == spec.id:
        with contextlib.suppress(UserError):  # then it is kept like any other
            if earlier := worktrees.note_change(path, spec.job_id):
                result = WorktreeResult(str(path), repeats=WorktreeResult(str(earlier), changes))
    return replace(outcome, worktree=result)


def _not_made(run: Run, error: UserError) -> Outcome:
    failure = f"No worktree could be made, so nothing ran. {error}"
    return Outcome("failed", error=failure, reason="worktree")


@contextlib.asynccontextmanager
async def _setup_lock(path: Path) -> AsyncIterator[None]:
    """Hold the worktree's set-up lock. Without it, another run would take a set-up under way for a killed one."""
    file = worktrees.setup_lock_file(path)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    while True:
        with file.open("ab") as opened:
            try:
                fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                await asyncio.sleep(_LOCK_POLL_SECONDS)
                continue
            if is_at(opened.fileno(), file):
                try:
                    yield
                finally:
                    with contextlib.suppress(FileNotFoundError):
                        os.unlink(file)
                return


async def _fetch_base(run: Run, path: Path) -> Outcome | None:
    base, root = run.spec.place.base, repository_root(run.workdir)
    if not (base and root) or await asyncio.to_thread(worktrees.is_usable, path):
        return None
    try:
        if found := await asyncio.to_thread(remote.remote_branch, root, base):
            run.host.log(f"Fetching {base}\n")
            await remote.fetch(run.owner, root, *found)
    except UserError as error:
        remedy = "Check --base, the network, and that git fetch asks for no password."
        return replace(
            _not_made(run, UserError(f"{base} could not be fetched ({error.cause}).", remedy)), transient=True
        )
    return None


def _granted_only(run: Run) -> dict[str, str]:
    """The environment without the secrets that the run was not granted. A set-up runs the scripts of third parties."""
    return {
        name: value
        for name, value in run.owner.environment.items()
        if name in run.spec.rights.secrets or name.upper().endswith("_PROXY") or not holds_secret(name, value)
    }


async def _set_up(run: Run, path: Path) -> Outcome:
    line = run.spec.place.setup
    if not line:
        return Outcome("succeeded")
    if await asyncio.to_thread(worktrees.is_usable, path):
        if await asyncio.to_thread(worktrees.setup_of, path) == line:
            return Outcome("succeeded")
        skipped = (
            "--setup was not run, since this worktree is older than that command and a model may have changed it. "
            f"To start afresh: openclaw worktrees prune {path.name} --force"
        )
        return Outcome("succeeded", warnings=(RunWarning("setup_skipped", skipped),))
    run.host.log(f"Setting up: {line}\n")
    command = shell_command(run, line)
    result = await start_command(
        replace(run, spec=run.spec.with_data(None)), command, run.workdir, inherited=_granted_only(run)
    )
    outcome = conclude(result, command, printable, "The --setup command")
    if outcome.status != "succeeded":
        return replace(outcome, reason=outcome.reason or "setup", stdout=None)
    _, cancelled = await uninterrupted(lambda: worktrees.finish_setup(path, interpreter_paths(path)))
    return CANCELLED if cancelled else Outcome("succeeded")
