"""The folders that a model's command has ever been able to write. Any link in one may be a model's."""

import os
from collections.abc import Iterable
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import leads_through


def remember_writable(paths: Paths, folders: Iterable[Path]) -> None:
    """Record resolved folders before a command can write them. A link outlasts its job, so none is forgotten."""
    import hashlib

    for folder in folders:
        name = os.fsencode(folder)
        record = paths.model_folders / hashlib.sha256(name).hexdigest()[:32]
        is_recorded = record.exists() and record.stat().st_size
        if not (is_recorded or folder.is_relative_to(paths.state.resolve())):
            paths.model_folders.mkdir(mode=0o700, exist_ok=True)
            record.write_bytes(name)


def refuse_models_link(paths: Paths, path: Path, real: Path, further: Iterable[Path] = ()) -> None:
    """Raise if the path leaves one of those folders, or of the resolved `further` ones, through a link.

    `real` is where the caller found it to lead. To resolve it again would let a model swap the link in between.
    """
    if ".." in path.parts and os.path.realpath(plain := os.path.normpath(path)) == str(real):
        path = Path(plain)  # to go up out of a folder is not to follow a link
    records = paths.model_folders.glob("*") if real != path else ()
    recorded = (Path(os.fsdecode(name)) for name in map(Path.read_bytes, records) if name)
    for folder in (*further, *recorded):
        if leads_through(path, folder) and not real.is_relative_to(folder):
            raise UserError(f"{path} goes through a link that a model can change.", f"If you mean {real}, give that.")
