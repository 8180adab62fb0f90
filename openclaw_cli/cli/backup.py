"""openclaw backup"""

import itertools
import os
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, print_json, progress, say, warn
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.text import plural
from openclaw_cli.features.cron import restoring
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process import locks
from openclaw_cli.store import backup

app = make_app("Copy the store, or bring a copy back. The config and the workspace are not in it.")


@app.command(epilog=example("openclaw backup create", "openclaw backup create ~/jobs.db"))
def create(
    where: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="A new file or a folder (backups/ in the state folder).")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Check the store and copy it to one file. The gateway may keep running."""
    paths = context.paths()
    if where is None:
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths.backups.mkdir(mode=0o700, exist_ok=True)
    file = expanded(where or paths.backups).absolute()
    if file.is_dir():
        file = _new_name(file, "automation")
    if not file.parent.is_dir():
        raise UserError(f"There is no folder {file.parent}.", "Make it first.")
    with progress("Copying the store"):
        backup.create(context.store(), file)
    if json:
        print_json({"path": str(file), "bytes": file.stat().st_size, "jobs": _job_count()})
    else:
        say(f"Saved the store, with {plural(_job_count(), 'job')}, to\n  {file}")


@app.command(epilog=example("openclaw gateway stop && openclaw backup restore ~/jobs.db"))
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file made by `backup create`.")],
    json: JsonFlag = False,
) -> None:
    """Check a backup and put it in the store's place. The old store is kept, and what it ran is not repeated."""
    paths = context.paths()
    if pid := locks.gateway_pid(paths):
        raise UserError(
            f"The gateway is running (pid {pid}), and its runs would lose their records.",
            "Nothing was changed. Stop it first with: openclaw gateway stop",
        )
    # Held so that no gateway starts meanwhile.
    lock = locks.hold_gateway_lock(paths)
    try:
        if busy := next((owner for owner in paths.owners.glob("[!.]*") if locks.is_held(owner)), None):
            raise UserError(
                f"Another openclaw command (pid {locks.owner_pid(busy.name)}) is running work on this store.",
                "Nothing was changed. Wait for it, or end it.",
            )
        keep_as = _new_name(paths.backups, "replaced")
        context.learn_zone()  # for the upgrade of an older backup
        # With default settings, so that a broken config cannot prevent a restore.
        carry_over = partial(restoring.carry_over, settings=Settings(paths, {}), now=now_ms())
        with progress("Restoring the store"):
            kept, carried_over = backup.restore(paths, expanded(file), keep_as, carry_over)
    finally:
        os.close(lock)
    if json:
        print_json(present(restored=str(file), jobs=_job_count(), previous=str(keep_as) if kept else None))
    else:
        say(f"Restored {plural(_job_count(), 'job')}." + (f" The previous store is now\n  {keep_as}" if kept else ""))
    if not carried_over:
        warn("No readable store says what has run since the backup, so a gateway may repeat runs and messages.")


def _new_name(folder: Path, stem: str) -> Path:
    stem += time.strftime("-%Y%m%d-%H%M%S", time.localtime(now_ms() // 1000))
    names = itertools.chain([f"{stem}.db"], (f"{stem}-{number}.db" for number in itertools.count(2)))
    return next(folder / name for name in names if not (folder / name).exists())


def _job_count() -> int:
    with context.store().read() as tx:
        return jobs.total(tx)
