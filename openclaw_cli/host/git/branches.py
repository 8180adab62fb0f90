"""A job's branch in the user's repository. Only refs are written: no checkout's files, index or HEAD.

Each commit that a job makes is recorded as a ref, in the same transaction as the branch. That says which commits the
job may replace, here and on the remote, and keeps a commit that waits for approval from being collected.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.chores import Commit
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import known
from openclaw_cli.host.git.changes import Changes, name_some
from openclaw_cli.host.git.command import Git, git
from openclaw_cli.host.git.origins import Offer

_RECORDS_KEPT = 30  # of each job, besides those that a branch points to


class _Made(NamedTuple):
    change: str
    commit: str
    branch: str

    def ref(self, series: str) -> str:
        return "/".join((series, *self))


def series_of(job_id: str, template: str) -> str:
    return f"refs/openclaw/{hashlib.sha256(f'{job_id} {template}'.encode()).hexdigest()[:16]}"


def _made(root: Path, series: str) -> list[_Made]:
    """List the commits that the job has made, newest first."""
    names = git(root, "for-each-ref", "--sort=-committerdate", "--format=%(refname)", f"{series}/").splitlines()
    return [_Made(*name.removeprefix(f"{series}/").split("/", 2)) for name in names]


def own_commits(root: Path, series: str, branch: str) -> set[str]:
    return {each.commit for each in _made(root, series) if each.branch == branch}


def tip_of(root: Path, branch: str) -> str | None:
    rows = git(root, "for-each-ref", "--format=%(refname) %(objectname)", f"refs/heads/{branch}").splitlines()
    return dict(row.split(" ") for row in rows).get(f"refs/heads/{branch}")


def is_ancestor(root: Path, commit: str, of: str) -> bool:
    """Whether `commit` is an ancestor of `of`. False for a commit that this repository does not have."""
    try:
        git(root, "merge-base", "--is-ancestor", commit, of)
    except UserError:
        return False
    return True


def is_superseded(root: Path, series: str, branch: str, commit: str) -> bool:
    return tip_of(root, branch) in own_commits(root, series, branch) - {commit}


def _kept_ref(series: str) -> str:
    return f"{series}-kept"


def is_kept(root: Path, series: str, commit: str) -> bool:
    """Whether the commit holds what a person asked for in a follow-up, and has not been pushed."""
    return git(root, "for-each-ref", "--format=%(objectname)", _kept_ref(series)) == commit


def mark_kept(root: Path, series: str, commit: str) -> None:
    _update_refs(root, f"update {_kept_ref(series)} {commit}")


def note_pushed(root: Path, series: str, commit: str) -> None:
    if is_kept(root, series, commit):
        _update_refs(root, f"delete {_kept_ref(series)} {commit}")


def _can_stand_for(root: Path, made: _Made, series: str, changes: Changes, offer: Offer) -> bool:
    """Whether an earlier commit of the same change is still the one to offer."""
    if is_superseded(root, series, made.branch, made.commit) or is_ancestor(root, made.commit, changes.base):
        return False
    continues = not offer.tip or is_ancestor(root, offer.tip, made.commit)
    return continues and is_ancestor(root, f"{made.commit}^", changes.base)


def commit_changes(root: Path, changes: Changes, series: str, offer: Offer, message: str) -> Commit | None:
    """Commit the changes on the worktree's base, and point the branch at that commit.

    It replaces the job's earlier commit, and never anyone else's. Returns None if nothing has changed.
    """
    branch = offer.branch
    if changes.in_submodules:
        files = name_some(changes.in_submodules, 20)
        raise UserError(f"A commit cannot carry the change to {files}, in a submodule.", "Change that project instead.")
    if changes.nested:
        nested = name_some(changes.nested, 20)
        raise UserError(f"A commit cannot carry the nested repository {nested}.", "Have git ignore it.")
    if not changes.headers():
        return None
    _refuse_if_filtered(changes)
    _refuse_if_secret(root, changes)
    change, earlier = changes.fingerprint(), _made(root, series)
    for made in (each for each in earlier if each.change == change):
        if _can_stand_for(root, made, series, changes, offer):
            if not tip_of(root, made.branch):
                _refuse_if_in_use(root, made.branch)
                _update_refs(root, f"create refs/heads/{made.branch} {made.commit}")
            return Commit(made.branch, made.commit, is_new=False)
    _refuse_if_in_use(root, branch)
    tip, own = tip_of(root, branch), {each.commit for each in earlier if each.branch == branch}
    holders = filter(None, (changes.base, offer.replaces))
    if tip and tip not in own and not (own and any(is_ancestor(root, tip, each) for each in holders)):
        raise UserError(
            f"The branch {branch} has a commit that this job did not make ({tip[:12]}).",
            "Merge, rename or delete that branch, or give the job another --branch.",
        )
    commit = changes.commit(message)
    move = f"update refs/heads/{branch} {commit} {tip}" if tip else f"create refs/heads/{branch} {commit}"
    drops = (f"delete {each.ref(series)}" for each in _outdated(root, earlier) if each.commit != commit)
    _update_refs(root, move, f"update {_Made(change, commit, branch).ref(series)} {commit}", *drops)
    return Commit(branch, commit, is_new=True)


def _refuse_if_secret(root: Path, changes: Changes) -> None:
    """Refuse a change that brings a secret into the repository. One that is committed there already is no news."""
    patch = changes.write_patch(with_binaries=False).read_bytes().decode(errors="replace")
    for part in patch.split("\ndiff --git ") if known() else ():
        added = "\n".join(line[1:] for line in part.split("\n") if line.startswith("+"))
        if any(secret in added and not _is_committed(root, changes.base, secret) for secret in known()):
            name = added.partition("\n")[0].removeprefix("++ ").removeprefix("b/").strip()
            raise UserError(
                f"The change to {name} holds a secret, so nothing was committed.", "Have git ignore that file."
            )


def _is_committed(root: Path, commit: str, text: str) -> bool:
    try:
        git(root, "grep", "--quiet", "--fixed-strings", "-f", "-", commit, "--", input=text.encode())
    except UserError:
        return False
    return True


def _refuse_if_filtered(changes: Changes) -> None:
    """Raise if a changed file has a git filter.

    Our git calls run no filter, so a file that git-crypt would encrypt would be committed in the clear.
    """
    if filtered := changes.filtered():
        raise UserError(
            f"Nothing was committed: openclaw does not run the git filter {name_some(set(filtered.values()), 3)}, "
            f"which {name_some(filtered, 20)} must pass through.",
            "Bring the changes in with `openclaw worktrees apply` and commit them yourself, or drop --branch.",
        )


def _outdated(root: Path, made: list[_Made]) -> list[_Made]:
    """List the records of old commits that can be dropped.

    A commit that a branch points to, here or on a remote, stays recorded as the job's own, however old it is.
    """
    if not (old := made[_RECORDS_KEPT:]):
        return []
    tips = set(git(root, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes").split())
    return [each for each in old if each.commit not in tips]


def _update_refs(root: Path, *updates: str) -> None:
    lines = os.fsencode("".join(f"{each}\n" for each in updates))
    git(root, "update-ref", "--no-deref", "-m", "openclaw", "--stdin", input=lines)


def _refuse_if_in_use(root: Path, branch: str) -> None:
    if f"branch refs/heads/{branch}" in git(root, "worktree", "list", "--porcelain").splitlines():
        raise UserError(
            f"The branch {branch} is checked out, so it is left alone.",
            "Switch to another branch, or give the job another --branch.",
        )


def message_of(repository: Git, commit: str) -> str:
    return repository("cat-file", "commit", commit).partition("\n\n")[2].strip()
