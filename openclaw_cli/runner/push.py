"""One push that a person has approved, and its pull request. Each step looks first, so a retry repeats nothing."""

import asyncio
from pathlib import Path

from openclaw_cli.core.chores import Push
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import short_id
from openclaw_cli.host.forges.choice import client_for
from openclaw_cli.host.forges.client import Client
from openclaw_cli.host.git import branches, lfs, remote, worktrees
from openclaw_cli.host.git.continuation import has_ended
from openclaw_cli.runner.run import Run


async def push_and_propose(run: Run, push: Push) -> Outcome:
    done, retry = "Nothing was pushed.", f"Then: openclaw tasks retry {short_id(run.spec.id)}"
    try:
        await asyncio.to_thread(_refuse_if_stale, push)
        verb = "was pushed to" if await _push(run, push) else "is already on"
        done = f"Commit {push.commit[:12]} {verb} {push.branch} at {push.url}."
        run.host.log(f"{done}\n")
        await asyncio.to_thread(branches.note_pushed, Path(push.repository), push.series, push.commit)
        proposed = await _propose(run, push) if push.forge else ""
        await asyncio.to_thread(worktrees.note_push, run.settings.paths.worktrees, push.repository, push.change)
        return Outcome("succeeded", f"{done}\n{proposed}".strip())
    except UserError as error:
        remedy = error.remedy or f"Mend that. {retry}"
        return Outcome("failed", error=f"{done} {error.cause}\n{remedy}", reason="push")


def _refuse_if_stale(push: Push) -> None:
    root = Path(push.repository)
    url = remote.push_url(root, push.remote)
    if url != push.url:
        raise UserError(f"The remote {push.remote} is now {url}, and {push.url} was approved.", "Run the job again.")
    if branches.is_superseded(root, push.series, push.branch, push.commit):
        raise UserError(f"A later run has replaced this commit on {push.branch}.", "Approve that one.")


async def _push(run: Run, push: Push) -> bool:
    root, ref = Path(push.repository), f"refs/heads/{push.branch}"
    tip = await remote.pushed_tip(run.owner, root, push.remote, ref)
    if tip == push.commit:
        return False
    if push.builds_on and (not tip or (push.forge and await _has_ended(run, push, tip))):
        raise UserError(
            f"This commit continues {push.branch}, which has since been merged, closed or deleted.",
            "Run the job again, and it starts afresh.",
        )
    if tip and not await asyncio.to_thread(_may_move, push, tip):
        if push.builds_on:
            raise UserError(f"{push.branch} has moved on to {tip[:12]}.", "Run the job again, and it builds on that.")
        retry = f"openclaw tasks retry {short_id(run.spec.id)}"
        raise UserError(
            f"{push.branch} at {push.url} has a commit that this one would remove ({tip[:12]}).",
            f"Run the job again. Or merge or delete that branch there, then: {retry}",
        )
    if await asyncio.to_thread(lfs.is_used_in, root, push.commit):  # the hook that would do this is off
        await remote.reach(run.owner, root, ["git", "lfs", "push", push.remote, push.commit])
    # The lease fails the push if anyone has moved the branch since the look above.
    alone = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    argv = ["git", "push", *alone, f"--force-with-lease={ref}:{tip or ''}", "--", push.remote, f"{push.commit}:{ref}"]
    await remote.reach(run.owner, root, argv)
    return True


def _may_move(push: Push, tip: str) -> bool:
    """Whether the push may move the remote branch away from `tip`."""
    root = Path(push.repository)
    replaceable = branches.own_commits(root, push.series, push.branch) if push.replaces is None else {push.replaces}
    return tip in replaceable or branches.is_ancestor(root, tip, push.commit)


async def _client(push: Push) -> Client:
    assert push.forge
    return await asyncio.to_thread(client_for, push.forge, Path(push.repository), push.url)


async def _has_ended(run: Run, push: Push, tip: str) -> bool:
    return has_ended(await (await _client(push)).pull_requests(run.owner, push.branch), tip)


async def _propose(run: Run, push: Push) -> str:
    """Open a pull request, unless one is open. That one keeps its title and text, which people may have edited."""
    client = await _client(push)
    pulls = await client.pull_requests(run.owner, push.branch)
    if url := next((each.url for each in pulls if each.is_open), None):
        return f"Updated the pull request: {url}"
    return f"Opened a pull request: {await client.open(run.owner, push)}"
