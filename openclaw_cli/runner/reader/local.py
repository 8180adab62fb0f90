"""Read a file or a folder."""

import mimetypes
import os
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line, plural
from openclaw_cli.core.times import to_local
from openclaw_cli.host.file_scan import scan
from openclaw_cli.host.guarded_files import open_parent, open_regular
from openclaw_cli.runner.reader.convert import Content, to_document
from openclaw_cli.runner.reader.documents import MAX_BYTES, Document, Item, digest, listing
from openclaw_cli.runner.reader.wire import Local, Question


def read_path(local: Local, question: Question) -> Document:
    path = Path(os.fsdecode(local.path))
    try:
        if path.is_dir():
            return _folder(local, question.zone)
        with open_parent(path) as folder, open_regular(path.name, folder, local.shown) as file:
            body = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {local.shown}: {error.strerror}.", "Check the path.") from None
    if len(body) > MAX_BYTES:
        remedy = "Read a part of it with a command, such as tail."
        raise UserError(f"{local.shown} is over the limit of {MAX_BYTES // 1024**2} MiB.", remedy)
    media_type = mimetypes.types_map.get(path.suffix.lower(), "")
    return to_document(Content(body, media_type), question.zone, question.select, question.now)


def _folder(local: Local, zone: str | None) -> Document:
    """The files below a folder, the latest to arrive or change first. An item's id stands for its name."""
    found = scan([os.fsdecode(local.path)], local.state_folder)
    for path, cause in found.unreadable.items():
        name = one_line(os.path.join(local.shown, _relative(path, local)))
        raise UserError(f"Cannot read {name}: {cause}.", "Check its permissions, or name a narrower folder.")
    files = []
    for path in found.marks:
        try:
            files.append((os.stat(path), path))
        except FileNotFoundError:
            continue  # removed since the scan
    files.sort(key=lambda file: (-file[0].st_ctime_ns, file[1]))
    items = []
    for status, path in files:
        changed = to_local(status.st_mtime_ns // 1_000_000, zone).isoformat(timespec="minutes")
        text = f"{one_line(_relative(path, local), 1000)} ({plural(status.st_size, 'byte')}, {changed})"
        items.append(Item(digest(os.path.relpath(path, local.path)), text))
    return listing("folder", f"Folder: {local.shown}\nFiles: {len(items)}", items, "\n")


def _relative(path: bytes, local: Local) -> str:
    return os.path.relpath(path, local.path).decode(errors="replace")
