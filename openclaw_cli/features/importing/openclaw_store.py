"""The jobs in a real OpenClaw's SQLite store, read from a copy.

Even a read-only connection creates or writes the -wal and -shm files beside a WAL database, so SQLite never opens
the original.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from openclaw_cli.config.drafts import draft_folder
from openclaw_cli.config.json_text import parse_json
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron.intake import Intake
from openclaw_cli.features.importing.openclaw_jobs import take_job

MAGIC = b"SQLite format 3\0"
MAX_BYTES = 4 * 1024**3

_ATTEMPTS = 20
_WAL_HEADER_BYTES = 32
_USE_A_LISTING = "Import the output of OpenClaw's `cron list --all --json` instead."


def take_store(path: Path, intake: Intake) -> int:
    """Hand the store's jobs to `intake`, and return how many it holds."""
    try:
        with draft_folder() as folder:
            copy = Path(folder, "store")
            _copy_at_rest(path.resolve(), copy)
            with closing(sqlite3.connect(copy)) as database:
                rows, scratch = _rows(database)
    except OSError as error:
        raise UserError(f"Cannot copy {path} for reading: {error.strerror}.", _USE_A_LISTING) from None
    except sqlite3.Error as error:
        raise UserError(f"Cannot read {path}: {error}.", _USE_A_LISTING) from None
    for job_id, name, text in rows:
        try:
            written = parse_json(text or "", "Its job_json")
        except UserError as error:
            intake.reject(str(name), error)
            continue
        whole = {"id": job_id, "name": name} | written if isinstance(written, dict) else written
        take_job(whole, str(name), intake, scratch.get(job_id))
    return len(rows)


def _rows(database: sqlite3.Connection) -> tuple[list[tuple[str, str, str | None]], dict[str, str]]:
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "cron_jobs" not in tables:
        return [], {}
    rows = database.execute("SELECT job_id, name, CAST(job_json AS TEXT) FROM cron_jobs ORDER BY sort_order, job_id")
    if "cron_job_scratch" not in tables:
        return rows.fetchall(), {}
    scratch = database.execute("SELECT job_id, CAST(content AS TEXT) FROM cron_job_scratch WHERE trim(content) != ''")
    return rows.fetchall(), dict(scratch)


def _copy_at_rest(path: Path, copy: Path) -> None:
    """Copy a store and its log, again until no checkpoint or restart of the log came meanwhile.

    Commits may go on, since SQLite drops a torn end of the log.
    """
    log, log_copy = Path(f"{path}-wal"), Path(f"{copy}-wal")
    for _ in range(_ATTEMPTS):
        before = _version(path, log)
        if before[0] > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 1024**3} GiB.", _USE_A_LISTING)
        shutil.copyfile(path, copy)
        try:
            shutil.copyfile(log, log_copy)
        except FileNotFoundError:
            log_copy.unlink(missing_ok=True)
        if _version(path, log) == before:
            return
    raise UserError(f"{path} kept changing while it was read.", "Stop OpenClaw's gateway and import again.")


def _version(path: Path, log: Path) -> tuple[int, int, bytes]:
    """The store's size and time and its log's header, which a checkpoint or a restart of the log changes."""
    status = path.stat()
    try:
        with log.open("rb") as file:
            header = file.read(_WAL_HEADER_BYTES)
    except FileNotFoundError:
        header = b""
    return status.st_size, status.st_mtime_ns, header
