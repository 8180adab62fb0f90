"""read, write and edit. They run in our own process, so they check the sandbox's bounds themselves."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.files import MIB, decode_text
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import MASK, hide, mask, unmasked
from openclaw_cli.core.text import plural
from openclaw_cli.host.guarded_files import open_parent, open_regular, replace_file, require_regular
from openclaw_cli.host.project_secrets import in_file
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.runner.agent.tools.overwrites import Overwrites

MAX_FILE_BYTES = 8 * MIB
PAGE_CHARS = 19_000


def read(bounds: Bounds, overwrites: Overwrites, path: str, offset: int) -> str:
    with _located(bounds, path, writing=False) as (folder, name):
        data = _load(folder, name, path)
    text = decode_text(data, path, MAX_FILE_BYTES)
    if name.lower() == "skill.md":
        skill = _resolved(bounds, path).parent
        if skill in bounds.folders:
            text = text.replace("{baseDir}", str(skill))
    hide(in_file(_resolved(bounds, path)))
    text = mask(text)  # before it is cut into pages
    first = max(offset, 1)
    lines = text.count("\n") + (not text.endswith("\n"))
    if first > lines:
        raise UserError(f"{path} has only {plural(lines, 'line')}.", "Leave out offset to read its start.")
    rest = text.split("\n", first - 1)[-1]
    overwrites.note_read(data, first, None if len(rest) <= PAGE_CHARS else first + rest.count("\n", 0, PAGE_CHARS))
    if len(rest) <= PAGE_CHARS:
        return rest or "(empty file)"
    page, whole_lines, _ = rest[:PAGE_CHARS].rpartition("\n")
    if not whole_lines:
        return f"{rest[:PAGE_CHARS]}\n[Line {first} of {lines} is cut short. The next is at offset {first + 1}.]"
    following = first + page.count("\n") + 1
    return f"{page}\n[The file has {lines} lines. Go on with offset {following}.]"


def check_writable(bounds: Bounds, path: str) -> str:
    """Raise unless `write` may use this path. It changes nothing."""
    if "\0" in path or not path:
        raise UserError(f"{path!r} is not a path.", "Give one such as data.csv.")
    bounds.check(_resolved(bounds, path), writing=True)
    return path


def write(bounds: Bounds, path: str, content: str | bytes, overwrites: Overwrites) -> str:
    data = content.encode() if isinstance(content, str) else content
    with _located(bounds, path, writing=True, make_folders=True) as (folder, name):
        if isinstance(content, str) and MASK in content:
            with contextlib.suppress(FileNotFoundError):
                data = _with_secrets(data, _load(folder, name, path), path)
        target = _resolved(bounds, path)
        overwrites.keep(target, folder, data)
        _store(folder, name, path, data)
        overwrites.note_written(target, data)
    return f"Wrote {plural(len(data), 'byte')} to {path}."


def edit(bounds: Bounds, path: str, old_text: str, new_text: str) -> str:
    """Replace text that occurs exactly once in a file. It works on bytes, so the file keeps its BOM and line ends."""
    if not old_text:
        raise UserError("oldText is empty.", "Give the text to replace, or use write.")
    old, new = old_text.encode(), new_text.encode()
    with _located(bounds, path, writing=True) as (folder, name):
        stored = _load(folder, name, path)
        # The model quotes the file as it was shown.
        data = (
            mask(stored.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            if MASK in old_text
            else stored
        )
        # `read` shows plain line ends, so that is how the model quotes a CRLF file.
        with_crlf = [text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new)]
        if b"\r\n" in data and with_crlf[0] in data:
            old, new = with_crlf
        count = data.count(old)
        if count != 1:
            remedy = "Quote more of the text around it." if count else "Read the file and quote it exactly."
            raise UserError(f"oldText occurs {count} times in {path}.", remedy)
        _store(folder, name, path, _with_secrets(data.replace(old, new), stored, path))
    return f"Edited {path}."


def _with_secrets(new: bytes, stored: bytes, path: str) -> bytes:
    """Put the file's secrets back where its new content has the masks that the model was shown."""
    whole = unmasked(new.decode(errors="surrogateescape"), stored.decode(errors="surrogateescape"))
    if whole is None:
        raise UserError(
            f"{MASK} stands for a secret in {path}, and would replace it, so nothing was written.",
            f"Keep each line with {MASK} as it is, or use edit on a part of the line without {MASK}.",
        )
    return whole.encode(errors="surrogateescape")


def _resolved(bounds: Bounds, path: str) -> Path:
    return Path(os.path.realpath(bounds.workdir / os.path.expanduser(path)))


@contextlib.contextmanager
def _located(bounds: Bounds, path: str, *, writing: bool, make_folders: bool = False) -> Iterator[tuple[int, str]]:
    """The open folder that holds the file, and its name there."""
    try:
        target = _resolved(bounds, path)
        bounds.check(target, writing=writing)
        with open_parent(target, make_folders=make_folders) as folder:
            yield folder, target.name
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"Cannot {'write' if writing else 'read'} {path}: {cause}.") from None


def _load(folder: int, name: str, path: str) -> bytes:
    with open_regular(name, folder, path) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // MIB} MiB.", "Use exec with head or grep.")
        return file.read(MAX_FILE_BYTES)


def _store(folder: int, name: str, path: str, data: bytes) -> None:
    mode = None
    with contextlib.suppress(FileNotFoundError):
        mode = os.lstat(name, dir_fd=folder).st_mode
        require_regular(mode, path)
        if not os.access(name, os.W_OK, dir_fd=folder):
            raise UserError(f"{path} is read-only.")
    replace_file(folder, name, io.BytesIO(data), mode)
