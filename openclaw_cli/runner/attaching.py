"""Copy the files that a reply names out of the run's folder, so that what happens there later does not matter."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from openclaw_cli.core.attachments import MOST_BYTES, MOST_FILES, Attachment
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.masking import StreamMask, known
from openclaw_cli.core.phrases import say
from openclaw_cli.host.guarded_files import open_parent, open_regular, within
from openclaw_cli.runner.run import Run

_CHUNK_BYTES = 1 << 20


def copy_files(run: Run, named: Sequence[str]) -> tuple[Attachment, ...]:
    """Copy each named file, or record why it cannot be attached. It reads the disk, so call it on a thread."""
    files: list[Attachment] = []
    for name in named:
        try:
            if run.spec.place.queue:
                raise UserError(say("it is on the worker that ran the job"))
            if len(files) >= MOST_FILES:
                raise UserError(say("a reply can attach {most} files", most=MOST_FILES))
            files.append(_copy(run, name))
        except UserError as error:
            files.append(Attachment(name, problem=error.words[0]))
        except FileNotFoundError:
            files.append(Attachment(name, problem=say("there is no such file")))
        except (OSError, ValueError) as error:
            files.append(Attachment(name, problem=getattr(error, "strerror", None) or str(error)))
    return tuple(files)


def _copy(run: Run, name: str) -> Attachment:
    bounds, store = run.bounds(), run.settings.paths.attachments
    target = Path(os.path.realpath(bounds.workdir / os.path.expanduser(name.removeprefix("file://"))))
    # The default workspace and the worktrees lie inside the state folder. Without a sandbox, the reverse can be true.
    is_ours = any(within(target, folder) and folder not in bounds.workdir.parents for folder in bounds.private)
    if is_ours or not target.is_relative_to(bounds.workdir):
        raise UserError(say("it is outside the run's folder"))
    bounds.check(target, writing=False)
    with open_parent(target) as folder, open_regular(target.name, folder, "it") as file:
        size = os.fstat(file.fileno()).st_size
        if not size:
            raise UserError(say("it is empty"))
        if size > MOST_BYTES:
            raise UserError(say("it has {size:,} bytes, and the limit is {most:,}", size=size, most=MOST_BYTES))
        store.mkdir(mode=0o700, exist_ok=True)
        copy_id = new_id()
        try:
            with (store / copy_id).open("xb") as copy:
                _copy_masked(file, copy, size)
                copy.flush()
                os.fsync(copy.fileno())
                return Attachment(name, copy_id, copy.tell())
        except UserError:
            (store / copy_id).unlink()
            raise


def _copy_masked(file: IO[bytes], copy: IO[bytes], size: int) -> None:
    """Copy text with its secrets masked. Any other file that holds one is refused, since a mask would break it."""
    stream, is_binary = StreamMask(known()), False
    while True:
        chunk = file.read(min(_CHUNK_BYTES, size - file.tell()))
        is_binary = is_binary or b"\0" in chunk or (file.tell() == len(chunk) and chunk.startswith(b"%PDF-"))
        copy.write(stream.feed(chunk, final=not chunk))
        if not chunk:
            break
    if is_binary and copy.tell() != file.tell():
        raise UserError("it holds a secret, which can be masked only in a text file")
