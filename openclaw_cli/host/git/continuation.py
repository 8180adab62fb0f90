"""Where a chore's next commit starts: on its open pull request, or afresh once that is merged or closed."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import Stages
from openclaw_cli.host.forges.choice import client_for, forge_of
from openclaw_cli.host.forges.client import PullRequest
from openclaw_cli.host.git import branches, remote, worktrees
from openclaw_cli.host.git.command import Git, make_commit, open_checkout
from openclaw_cli.host.git.merging import is_merged, merge_base, merged_tree
from openclaw_cli.host.git.origins import Offer, Origin, write_origin
from openclaw_cli.host.process.owner import Owner


class Chore(NamedTuple):
    root: Path
    base: str | None
    stages: Stages
    series: str
    branch: str

    @property
    def is_follow_up(self) -> bool:
        return bool(self.stages.of_job)


class Start(NamedTuple):
    commit: str
    offer: Offer


def has_ended(pulls: list[PullRequest], tip: str) -> bool:
    """Whether the branch, as it stands, is that of a pull request which has been merged or closed."""
    return not any(each.is_open for each in pulls) and any(each.head == tip for each in pulls)


async def find_start(owner: Owner, chore: Chore) -> Start:
    """Look at the branch, here and on the remote. The base has been fetched."""
    root, stages, tip, pulls = chore.root, chore.stages, None, list[PullRequest]()
    own = await asyncio.to_thread(branches.own_commits, root, chore.series, chore.branch)
    if own and stages.pushes:
        name, _ = await asyncio.to_thread(remote.destination, root, chore.base, chore.branch)
        if await remote.pushed_tip(owner, root, name, f"refs/heads/{chore.branch}"):
            await remote.fetch(owner, root, name, chore.branch, as_pushed=True)
            tip = f"refs/remotes/{name}/{chore.branch}"
        if tip and stages.pull_request:
            url = await asyncio.to_thread(remote.push_url, root, name)
            forge = stages.forge or await asyncio.to_thread(forge_of, root, url)
            pulls = await (await asyncio.to_thread(client_for, forge, root, url)).pull_requests(owner, chore.branch)
    return await asyncio.to_thread(_decide, chore, own, tip, pulls)


def _decide(chore: Chore, own: set[str], pushed: str | None, pulls: list[PullRequest]) -> Start:
    repository = open_checkout(chore.root)
    base = worktrees.commit_named(repository, chore.base)
    tip = repository("rev-parse", "--verify", pushed) if pushed else ""
    offer = Offer(chore.branch, includes=_unpushed_follow_up(repository, chore, own, base, tip))
    if not tip:
        return Start(base, offer)
    if not any(each.is_open for each in pulls):
        if has_ended(pulls, tip) or is_merged(repository, tip, base):
            return Start(base, replace(offer, replaces=tip))
        if own.isdisjoint(repository("rev-list", tip, "--not", base, "--").split()):
            return Start(base, offer)  # it is someone else's, so the push will be refused
        if chore.stages.pull_request and tip in own and branches.is_ancestor(chore.root, f"{tip}^", base):
            # It was pushed, and its pull request was never opened. So it is offered again.
            return Start(base, replace(offer, replaces=tip, includes=offer.includes or tip))
    return Start(_with_base(repository, chore, tip, base), replace(offer, tip=tip))


def _unpushed_follow_up(repository: Git, chore: Chore, own: set[str], base: str, tip: str) -> str:
    """The job's commit that must not be lost although the remote lacks it, if there is one."""
    local = branches.tip_of(chore.root, chore.branch)
    if not local or local not in own or local == chore.stages.declined:
        return ""
    is_wanted = chore.is_follow_up or branches.is_kept(chore.root, chore.series, local)
    is_pushed = tip and branches.is_ancestor(chore.root, local, tip)
    return local if is_wanted and not is_pushed and not is_merged(repository, local, base) else ""


def _with_base(repository: Git, chore: Chore, tip: str, base: str) -> str:
    """The branch with a remote base's news merged in. Where they conflict it stays as it is, which its forge shows."""
    if chore.is_follow_up or not remote.remote_branch(chore.root, chore.base or ""):
        return tip
    common = merge_base(repository, tip, base)
    tree = merged_tree(repository, common, tip, base) if common and common != base else None
    if not tree:
        return tip
    # With the date of its later parent, the same merge is the same commit on another night.
    date = repository("rev-list", "--max-count=1", "--timestamp", tip, base, "--").split()[0]
    return make_commit(repository, tree, [tip, base], f"Merge {chore.base} into {chore.branch}", f"@{date} +0000")


def begin(path: Path, offer: Offer) -> None:
    """Record a new worktree's branch, and lay the changes of the commit that it includes into it."""
    worktrees.revise(path, lambda origin: replace(origin, offer=replace(offer, includes="")))
    if not offer.includes:
        return
    origin, worktree = worktrees.open_worktree(path)
    if not (tree := merged_tree(worktree, f"{offer.includes}^", origin.base, offer.includes)):
        raise UserError(f"The commit {offer.includes[:12]}, which was never pushed, no longer fits and is left out.")
    worktree("read-tree", "-m", "-u", origin.base, tree)
    worktrees.revise(path, lambda origin: replace(origin, offer=offer))


def catch_up(path: Path, chore: Chore, start: Start) -> None:
    """Move a worktree that has been worked in to where its branch now stands. What was not pushed stays a change."""
    with worktrees.committing(path) as (origin, worktree, changes):
        has_moved = origin.is_pushed or start.offer.tip != origin.offer.tip
        includes = origin.commit if chore.is_follow_up and not origin.is_pushed else ""
        offer = replace(start.offer, includes=includes)
        if not has_moved:
            write_origin(path, replace(origin, offer=offer))
            return
        merges = (
            merged_tree(worktree, each, start.commit, changes.tree) for each in _merge_bases(origin, chore, start)
        )
        if not (tree := next(filter(None, merges), None)):
            raise UserError(f"The worktree's changes conflict with what is now on {chore.branch} or its base.")
        changes.check_out(tree)
        worktree("update-ref", "--no-deref", "HEAD", start.commit)
        worktree("read-tree", "--reset", tree)
        released = {"is_pushed": False, "is_repeat": False, "is_superseded": False}
        write_origin(path, replace(origin, base=start.commit, offer=offer, commit=includes, **released))


def _merge_bases(origin: Origin, chore: Chore, start: Start) -> list[str]:
    """What to measure the worktree's own changes from, best first. A follow-up keeps the work of a closed one."""
    if not origin.commit:
        return [origin.base]
    if branches.is_ancestor(chore.root, origin.commit, start.commit):
        return [origin.commit]
    if not origin.is_pushed:
        return [origin.base]
    return [origin.base, origin.commit] if chore.is_follow_up and not start.offer.tip else [origin.commit]
