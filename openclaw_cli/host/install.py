"""Whether this program's own files have been replaced since it started."""

import os
from pathlib import Path

import openclaw_cli
from openclaw_cli.core.errors import UserError


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Return a value that differs once the file has been changed, replaced or removed."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


# An installer writes every file anew, even for the same version, so one file stands for all.
_FILE = Path(openclaw_cli.__file__)
_ROOT = _FILE.parents[1]
_IS_CHECKOUT = not _ROOT.name.endswith("-packages") and (_ROOT / "pyproject.toml").exists()
_AT_START = file_stamp(_FILE)


def check_install() -> None:
    """Raise if this program's files were replaced while it ran. Edits to a checkout do not count.

    Modules load on first use, so a process that went on would mix two versions.
    """
    if not _IS_CHECKOUT and file_stamp(_FILE) != _AT_START:
        raise UserError(
            f"The openclaw in {_ROOT} was replaced or removed while this process ran.",
            "A service starts the new one by itself; otherwise start it again.",
        )
