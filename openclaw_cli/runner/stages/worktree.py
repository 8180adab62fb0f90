"""A run in a worktree: fetch its base, make it, set it up, do the work, and see what has changed."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import CANCELLED, Outcome, WorktreeResult
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.host.git import continuation, remote, submodules, worktrees
from openclaw_cli.host.git.command import open_checkout, repository_root
from openclaw_cli.host.git.continuation import Chore, Start
from openclaw_cli.host.git.origins import read_origin
from openclaw_cli.host.process.locks import is_at
from openclaw_cli.runner.run import Run, Work, finish_before_cancel, outcome_of, uninterrupted
from openclaw_cli.runner.stages.commit import branch_of, series_of
from openclaw_cli.runner.stages.setup import in_world, run_setup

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
        await preparing.enter_async_context(_setup_lock(path))
        origin = (
            await asyncio.to_thread(read_origin, path) if await asyncio.to_thread(worktrees.is_usable, path) else None
        )
        warnings = await _catch_up(run, path, origin.offer.branch) if origin and not is_gate else []
        try:
            start = None if origin else await _find_start(run, _chore(run))
        except UserError as error:
            return replace(_not_made(run, error), transient=True)
        project, place = run.workdir, run.spec.place
        base, is_plain = (start.commit, not start.offer.includes) if start else (place.base, True)
        try:
            workdir, cancelled = await uninterrupted(
                lambda: worktrees.ensure_worktree(project, path, base, place.setup, is_plain)
            )
        except UserError as error:
            return _not_made(run, error)
        run = replace(run, workdir=workdir)
        try:
            run = await asyncio.to_thread(in_world, run, path)
            if cancelled:
                outcome = CANCELLED
            elif origin:
                outcome = _reused(run, path, origin.setup)
            else:
                outcome = await _set_up(run, path, start)
            await preparing.aclose()
            if outcome.status == "succeeded":
                done = await work(run)
                outcome = replace(done, warnings=(*warnings, *outcome.warnings, *done.warnings))
        except (Exception, asyncio.CancelledError) as error:
            outcome = outcome_of(error, run.host)
    if is_gate and outcome.status == "succeeded":
        return outcome
    return (await uninterrupted(lambda: _with_changes(run, path, outcome)))[0]


def _with_changes(run: Run, path: Path, outcome: Outcome) -> Outcome:
    spec = run.spec
    state = worktrees.inspect_worktree(path)
    result = WorktreeResult(str(path), state.changes)
    if state.fingerprint and spec.job_id and spec.place.worktree_owner == spec.id:
        with contextlib.suppress(UserError):  # then it is kept like any other
            if earlier := worktrees.note_change(path, spec.job_id, state.fingerprint):
                result = WorktreeResult(str(path), repeats=WorktreeResult(str(earlier), state.changes))
    return replace(outcome, worktree=result)


def _not_made(run: Run, error: UserError) -> Outcome:
    failure = f"No worktree could be made, so nothing ran. {error}"
    return Outcome("failed", error=failure, reason="worktree")


@contextlib.asynccontextmanager
async def _setup_lock(path: Path) -> AsyncIterator[None]:
    """Hold the worktree's set-up lock. Without it, another run would take a set-up under way for a killed one."""
    file = worktrees.setup_lock_file(path)
    while True:
        opened, cancelled = await uninterrupted(lambda: _try_lock(file))
        try:
            if cancelled:
                raise asyncio.CancelledError
            if opened:
                yield
                return
        finally:
            if opened:
                with opened:
                    file.unlink(missing_ok=True)
        await asyncio.sleep(_LOCK_POLL_SECONDS)


def _try_lock(file: Path) -> BinaryIO | None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    opened = file.open("ab")
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if is_at(opened.fileno(), file):
            return opened
    opened.close()
    return None


def _chore(run: Run, earlier_branch: str = "") -> Chore | None:
    root = repository_root(run.workdir)
    if not (root and run.spec.stages.branch):
        return None
    return Chore(root, run.spec.place.base, run.spec.stages, series_of(run.spec), branch_of(run, earlier_branch))


async def _find_start(run: Run, chore: Chore | None) -> Start | None:
    """Fetch the base, and for a chore find where its branch stands."""
    base, root = run.spec.place.base, repository_root(run.workdir)
    try:
        if base and root and (found := await asyncio.to_thread(remote.remote_branch, root, base)):
            run.host.log(f"Fetching {base}\n")
            await remote.fetch(run.owner, root, *found)
    except UserError as error:
        remedy = "Check --base, the network, and that git fetch asks for no password."
        raise UserError(f"{base} could not be fetched ({error.cause}).", remedy) from None
    return await continuation.find_start(run.owner, chore) if chore else None


async def _catch_up(run: Run, path: Path, earlier_branch: str) -> list[RunWarning]:
    """Bring a worktree that has been worked in to where its pushed branch now stands."""
    chore = _chore(run, earlier_branch)
    if not (chore and (chore.stages.pushes or chore.is_follow_up)):
        return []
    try:
        start = await (_find_start(run, chore) if chore.stages.pushes else continuation.find_start(run.owner, chore))
        assert start
        await finish_before_cancel(lambda: continuation.catch_up(path, chore, start))
    except UserError as error:
        behind = f"The worktree may lack what is now on {chore.branch}, and its push is then refused. {error.cause}"
        return [RunWarning("branch_behind", behind)]
    return await _fill_submodules(run, path)


async def _fill_submodules(run: Run, path: Path) -> list[RunWarning]:
    if not os.path.lexists(path / ".gitmodules"):
        return []
    origin, worktree = await asyncio.to_thread(worktrees.open_worktree, path)
    root, base = Path(origin.repository), run.spec.place.base
    url = await asyncio.to_thread(remote.home_url, root, base)
    # On a pull request's branch, a model may have written .gitmodules.
    declared_at = origin.base
    if run.spec.stages.branch:
        declared_at = await asyncio.to_thread(lambda: worktrees.commit_named(open_checkout(root), base))
    remedy = f"Fetch it in {root} with: git submodule update --init --recursive"
    problems = submodules.fill(run.owner, worktree, root, declared_at, url)
    return [RunWarning("submodule_missing", f"{problem.rstrip('.')}. {remedy}") async for problem in problems]


def _reused(run: Run, path: Path, its_setup: str | None) -> Outcome:
    if not run.spec.place.setup or run.spec.place.setup == its_setup:
        return Outcome("succeeded")
    skipped = (
        "--setup was not run, since this worktree is older than that command and a model may have changed it. "
        f"To start afresh: openclaw worktrees prune {path.name} --force"
    )
    return Outcome("succeeded", warnings=(RunWarning("setup_skipped", skipped),))


async def _set_up(run: Run, path: Path, start: Start | None) -> Outcome:
    """Complete a new worktree: an unpushed follow-up's changes, its submodules, and the operator's set-up."""
    warnings, before = [], set[str]()
    if start:
        try:
            if (await uninterrupted(lambda: continuation.begin(path, start.offer)))[1]:
                return CANCELLED
        except UserError as error:
            warnings.append(RunWarning("branch_behind", error.cause))
    if await asyncio.to_thread(worktrees.is_usable, path):
        return Outcome("succeeded")
    warnings += await _fill_submodules(run, path)
    if start and start.offer.includes:
        before = await asyncio.to_thread(worktrees.changed_files, path)
    outcome = await run_setup(run, run.spec.place.setup) if run.spec.place.setup else Outcome("succeeded")
    if outcome.status == "succeeded" and (await uninterrupted(lambda: worktrees.finish_setup(path, before)))[1]:
        return CANCELLED
    return replace(outcome, warnings=tuple(warnings))
