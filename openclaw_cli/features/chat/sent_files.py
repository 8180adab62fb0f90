"""Save the files that a person sends, in the folder that the turn works in."""

import asyncio
import contextlib
import os
import re
from hashlib import sha256
from pathlib import Path, PurePath

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.features.chat.request import Request
from openclaw_cli.host.guarded_files import open_parent
from openclaw_cli.outbox.channels.base import Undelivered
from openclaw_cli.outbox.channels.listening import Incoming, Listener, ListenProblem, SentFile

MOST_FILES = 10
MOST_BYTES = 20_000_000  # Telegram lets a bot fetch no more
_SECONDS = 120  # for all of a message's files, since later messages wait
_FOLDER = "received"
_STEM_CHARS = 50


async def with_files_saved(listener: Listener, request: Request) -> Incoming:
    """The message, with each file's path or the reason that it has none."""
    message, deadline = request.message, asyncio.get_running_loop().time() + _SECONDS
    files = []
    for index, file in enumerate(message.files):
        path = f"{_FOLDER}/{_name(f'{message.key}|{index}', file.name)}"
        try:
            if index >= MOST_FILES:
                raise UserError(f"Only {MOST_FILES} files of a message are saved.")
            async with asyncio.timeout_at(deadline):
                data = await _fetched(listener, file)
            await asyncio.to_thread(_write, request, path, data)
            files.append(replace(file, path=path))
        except (UserError, Undelivered, ListenProblem, OSError) as error:
            route = listener.route
            files.append(replace(file, problem=mask(_cause(error), list(filter(None, (route.token, route.secret))))))
    return replace(message, files=tuple(files))


async def _fetched(listener: Listener, file: SentFile) -> bytes:
    data = await listener.fetch(file, MOST_BYTES + 1) if file.size <= MOST_BYTES else None
    if data is None or len(data) > MOST_BYTES:
        raise UserError(f"It is over the limit of {MOST_BYTES // 1_000_000} MB.")
    return data


def _cause(error: Exception) -> str:
    if isinstance(error, Undelivered):
        return error.receipt.error or ""
    return "The service took too long." if isinstance(error, TimeoutError) else str(error)


def _name(key: str, given: str) -> str:
    """A name of one part. Its prefix keeps it from replacing another file, or from being one that runs obey."""
    plain = PurePath(re.sub(r"[^\w.-]", "_", given))
    return f"{sha256(key.encode()).hexdigest()[:8]}-{plain.stem[:_STEM_CHARS]}{plain.suffix[:10]}"


def _write(request: Request, path: str, data: bytes) -> None:
    """Write without following a link, which a model's command may have left in the folder."""
    home = request.folder
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    target = Path(os.path.realpath(home), path)
    with open_parent(target, make_folders=True) as folder:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(target.name, dir_fd=folder)
        with open(os.open(target.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.write(data)
