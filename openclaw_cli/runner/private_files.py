"""The files of a workspace that a turn may read only if nobody but the owner reads its result."""

import os
import re
from pathlib import Path

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.runs import RunSpec

_PRIVATE = ("user.md", "memory.md", "memory")
_WITH_EDITORS_COPIES = r"memory|[.#]*(user|memory)\.md([.~#].*)?"


def withheld(settings: Settings, spec: RunSpec) -> list[Path]:
    """Those that this run may not read. --allow-read of one, or of the workspace, lifts that. It reads the disk."""
    workspace = settings.agent(spec.agent_id).workspace
    if not (spec.audience.has_others and workspace.is_dir()):
        return []
    return _private_in(workspace, workspace, spec)


def withheld_in_git(settings: Settings, spec: RunSpec, workdir: Path) -> list[Path]:
    """What else holds those files: the workspace's git history, and the checkout of it that the run works in."""
    from openclaw_cli.host.git.command import repository_root

    workspace = settings.agent(spec.agent_id).workspace
    root = repository_root(workspace) if spec.audience.has_others else None
    if not root:
        return []
    history, own_root = _history_of(root), repository_root(workdir)
    found = []
    if own_root and own_root != root and _history_of(own_root) == history:
        found += _private_in(own_root / workspace.resolve().relative_to(root), workspace, spec)
    files = {workspace.resolve() / name for name in _PRIVATE} | {each.resolve() for each in withheld(settings, spec)}
    granted = {str(each).casefold() for each in _granted(spec)}
    secret = [each for each in files if root in each.parents and str(each).casefold() not in granted]
    if secret and _granted(spec).isdisjoint((history, workspace.resolve())) and _has_held(root, secret):
        found.append(history)
    return found


def _granted(spec: RunSpec) -> set[Path]:
    # A chat's turn has the agent's rights, which were granted with no thought of who writes there.
    return set() if spec.audience.from_chat else {Path(each).resolve() for each in spec.rights.allow_read}


def _private_in(folder: Path, workspace: Path, spec: RunSpec) -> list[Path]:
    """The private files in the workspace, or in a copy of it, that are not granted."""
    names = os.listdir(folder) if folder.is_dir() else []
    private = (name for name in names if re.fullmatch(_WITH_EDITORS_COPIES, name.casefold()))
    granted = _granted(spec)
    return [
        folder / name for name in private if granted.isdisjoint(((workspace / name).resolve(), workspace.resolve()))
    ]


def _history_of(root: Path) -> Path:
    """The git folder that a checkout shares with the repository's other checkouts."""
    from openclaw_cli.host.git.command import read_pointer

    own = read_pointer(root / ".git") or (root / ".git").resolve()
    return read_pointer(own / "commondir") or own


def _has_held(root: Path, files: list[Path]) -> bool:
    """Whether the index or any commit has one of these files. If git cannot tell, it is taken to."""
    from openclaw_cli.host.git.command import git

    patterns = [f":(icase,literal){each.relative_to(root)}" for each in files]
    try:
        return bool(
            git(root, "ls-files", "--", *patterns)
            or git(root, "rev-list", "-1", "--all", "--reflog", "--full-history", "--", *patterns)
        )
    except UserError:
        return True


def group_folder(settings: Settings, session_key: str) -> Path:
    """Where the turns of a group's or a guest's chat work, in place of the workspace."""
    return settings.paths.groups / re.sub(r"[^\w-]", "_", session_key)
