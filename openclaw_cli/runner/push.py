"""One push that a person has approved, and its pull request. Each step looks first, so a retry repeats nothing."""

import asyncio
import shutil
from pathlib import Path

import msgspec

from openclaw_cli.core.chores import Push
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import short_id
from openclaw_cli.host.git import branches, remote, worktrees
from openclaw_cli.host.git.identity import host_and_path
from openclaw_cli.runner.run import Run


class _PullRequest(Record, frozen=True):
    url: str
    is_cross_repository: bool


async def push_and_propose(run: Run, push: Push) -> Outcome:
    done, retry = "Nothing was pushed.", f"Then: openclaw tasks retry {short_id(run.spec.id)}"
    try:
        await asyncio.to_thread(_refuse_if_stale, push)
        verb = "was pushed to" if await _push(run, push) else "is already on"
        done = f"Commit {push.commit[:12]} {verb} {push.branch} at {push.url}."
        run.host.log(f"{done}\n")
        proposed = await _propose(run, push)
        await asyncio.to_thread(worktrees.note_push, run.settings.paths.worktrees, push.repository, push.change)
        return Outcome("succeeded", f"{done}\n{proposed}")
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
    own = await asyncio.to_thread(branches.own_commits, root, push.series, push.branch)
    if tip and tip not in own and not await asyncio.to_thread(branches.is_ancestor, root, tip, push.commit):
        raise UserError(
            f"{push.branch} at {push.url} has a commit that this job did not make ({tip[:12]}).",
            f"Merge or delete that branch there. Then: openclaw tasks retry {short_id(run.spec.id)}",
        )
    # The lease fails the push if anyone has moved the branch since the look above.
    alone = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    argv = ["git", "push", *alone, f"--force-with-lease={ref}:{tip or ''}", "--", push.remote, f"{push.commit}:{ref}"]
    await remote.reach(run.owner, root, argv)
    return True


def name_for_gh(url: str) -> str | None:
    """A remote's URL as HOST/OWNER/REPO. None if the host has no dot, since gh cannot reach an alias of ssh's."""
    host, path = host_and_path(url) or ("", "")
    return f"{host}/{path}" if "." in host and path.count("/") == 1 else None


async def _propose(run: Run, push: Push) -> str:
    if not shutil.which("gh"):
        raise UserError("No pull request was opened, since gh is not on the PATH (see https://cli.github.com).")
    root = Path(push.repository)
    # With one remote gh finds the repository itself, and knows ssh's aliases. With several it may prefer another.
    named = name_for_gh(push.url)
    repo = [f"--repo={named}"] if named and len(await asyncio.to_thread(remote.names, root)) > 1 else []

    async def gh(*arguments: str, input: str | None = None) -> str:
        return await remote.reach(run.owner, root, ["gh", "pr", *arguments, *repo], input)

    listed = await gh("list", f"--head={push.branch}", "--state=open", "--json=url,isCrossRepository")
    try:
        found = msgspec.json.decode(listed, type=list[_PullRequest])
    except msgspec.DecodeError as error:
        raise UserError(f"gh pr list printed something unexpected ({error}).") from None
    text = (f"--title={push.title}", "--body-file=-")
    if url := next((each.url for each in found if not each.is_cross_repository), None):  # a fork may use the name too
        await gh("edit", url, *text, input=push.body)
        return f"Updated the pull request: {url}"
    into = [f"--base={push.into}"] if push.into else []
    return f"Opened a pull request: {await gh('create', f'--head={push.branch}', *into, *text, input=push.body)}"
