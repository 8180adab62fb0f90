"""The files of a workspace that a turn may read only if nobody but the owner reads its result."""

import re
from pathlib import Path

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.runs import RunSpec

_PRIVATE = ("user.md", "memory.md", "memory")


def withheld(settings: Settings, spec: RunSpec) -> list[Path]:
    """Those that this run may not read. --allow-read of one, or of the workspace, lifts that. It reads the disk."""
    workspace = settings.agent(spec.agent_id).workspace
    if not (spec.audience.has_others and workspace.is_dir()):
        return []
    # A chat's turn has the agent's rights, which were granted with no thought of who writes there.
    granted = set() if spec.audience.from_chat else {Path(each).resolve() for each in spec.rights.allow_read}
    private = (path for path in workspace.iterdir() if path.name.casefold() in _PRIVATE)
    return [path for path in private if granted.isdisjoint((path.resolve(), workspace.resolve()))]


def group_folder(settings: Settings, session_key: str) -> Path:
    """Where the turns of a group's or a guest's chat work, in place of the workspace."""
    return settings.paths.groups / re.sub(r"[^\w-]", "_", session_key)
