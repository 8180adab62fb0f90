"""Where state and config live."""

import os
from pathlib import Path
from urllib.parse import quote

APP = "openclaw"


def expanded(path: str | Path) -> Path:
    """With ~ and ~user resolved as a shell does: an unknown user's stays, where Path.expanduser would raise."""
    return Path(os.path.expanduser(path))


class Paths:
    def __init__(self, state: Path, config_dir: Path | None = None) -> None:
        self.state = state
        self.config = (config_dir or state) / "config.toml"
        self.variables = self.config.with_name("gateway.env")
        self.database = state / "automation.db"
        self.real_database = self.database  # which stays out of a model's reach while a test works on a copy
        self.log = state / "gateway.log"
        self.hooks = state / "hooks"
        self.skills = state / "skills"
        self.worktrees = state / "worktrees"
        self.groups = state / "groups"  # a working directory for each group chat
        self.owners = state / "owners"
        self.attachments = state / "attachments"
        self.trusted = state / "trusted"  # instructions as they were before a tool call
        self.kept = state / "kept"  # files that would otherwise have been lost
        self.written = state / "written"  # what each job last wrote to a file
        self.model_folders = state / "model-folders"  # where a model may have made links
        self.backups = state / "backups"
        self.gateway_lock = state / "gateway.lock"
        self.gateway_lag = state / "gateway.lag"
        self.batch_lock = state / "batch.lock"
        self.wake = state / "gateway.wake"

    @classmethod
    def from_environment(cls) -> "Paths":
        if chosen := os.environ.get("OPENCLAW_STATE_DIR"):
            return cls(expanded(chosen).absolute())
        import platformdirs

        return cls(platformdirs.user_data_path(APP), platformdirs.user_config_path(APP))


def file_uri(path: Path) -> str:
    """The path as a URI for SQLite. From Python 3.14, `Path.as_uri` would load an HTTP client and TLS for this."""
    return f"file://{quote(os.fsencode(path.absolute()))}"
