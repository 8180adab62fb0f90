"""openclaw worktrees"""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, print_json, say, say_verbatim, warn
from openclaw_cli.cli.support.tables import Column, table
from openclaw_cli.core.durations import relative
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import plural, printable
from openclaw_cli.features.chores import worktrees
from openclaw_cli.features.chores.worktrees import Listed
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.git.worktrees import inspect_worktree, worktree_diff, worktree_size

app = make_app("Changes that jobs made to git projects, each in a worktree of its own.", lists_by_default=True)

_HELP = "Its name or the start of it, its path, or any id of its run."
WorktreeArgument = Annotated[str, typer.Argument(metavar="WORKTREE", help=_HELP)]

_COLUMNS = (
    Column("Worktree"),
    Column("Used"),
    Column("Size", right=True),
    Column("Kept because"),
    Column("Changes", flexible=True),
)
_LINE_STYLES = {"diff ": "bold", "+++ ": "bold", "--- ": "bold", "@@": "cyan", "+": "green", "-": "red"}


class WorktreeView(Record, frozen=True, kw_only=True):
    """A worktree as `worktrees list` prints it."""

    name: str
    path: str
    project: str
    job_id: str | None = None
    task_id: str | None = None
    used_at: int
    state: str | None = None
    session_key: str | None = None
    exists: bool
    size_bytes: int
    dirty: bool
    unmerged_commits: int
    changes: str
    kept_because: Sequence[str]


def _view(entry: Listed) -> WorktreeView:
    row = entry.worktree
    state = inspect_worktree(entry.path)
    return WorktreeView(
        name=row.name,
        path=str(entry.path),
        project=row.project,
        job_id=row.job_id,
        task_id=row.task_id,
        used_at=row.used_at,
        state=row.state,
        session_key=row.session_key,
        exists=state.exists,
        size_bytes=worktree_size(entry.path),
        dirty=state.dirty,
        unmerged_commits=state.unmerged_commits,
        changes=state.changes,
        kept_because=worktrees.why_kept(entry, state),
    )


def _why_not_kept(view: WorktreeView) -> str:
    return view.state or ("clean and recent" if view.exists else "folder is gone")


def _size(size: int) -> str:
    for unit, name in ((2**30, "GiB"), (2**20, "MiB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size / 2**10:.1f} KiB"


@app.command("list", epilog=example("openclaw worktrees list"))
def list_worktrees(
    closed_too: Annotated[bool, typer.Option("--all", help="Applied and discarded ones too.")] = False,
    json: JsonFlag = False,
) -> None:
    """List worktrees with their sizes, and why each is kept."""
    now = now_ms()
    found = list(map(_view, context.read(worktrees.listed, context.settings(), closed_too=closed_too)))
    if json:
        print_json({"keep": context.settings().config.worktrees.keep, "worktrees": found})
        return
    rows = (
        (
            each.name,
            relative(each.used_at, now),
            _size(each.size_bytes),
            ", ".join(each.kept_because) or Styled(_why_not_kept(each), "dim"),
            each.changes,
        )
        for each in found
    )
    table(_COLUMNS, rows, empty="No worktrees. A job gets one with: openclaw cron add --project DIR --worktree ...")
    if found:
        total = _size(sum(each.size_bytes for each in found))
        say(f"{plural(len(found), 'worktree')}, {total}, in {context.paths().worktrees}")


def say_diff(lines: list[str]) -> None:
    for line in lines:
        style = next((style for start, style in _LINE_STYLES.items() if line.startswith(start)), "")
        say_verbatim(Styled(line, style))


@app.command(epilog=example("openclaw worktrees diff tidy-3f2a9c1e"))
def diff(reference: WorktreeArgument, json: JsonFlag = False) -> None:
    """Show what a worktree holds: commits, edits and new files alike."""
    entry = context.read(worktrees.find_open, context.settings(), reference)
    patch = worktree_diff(entry.path)
    if json:
        print_json({"name": entry.worktree.name, "path": str(entry.path), "diff": patch})
    elif patch:
        say_diff(printable(patch).removesuffix("\n").split("\n"))
    else:
        warn(f"The worktree {entry.worktree.name} has no changes.")


@app.command(epilog=example("openclaw worktrees apply tidy-3f2a9c1e"))
def apply(
    reference: WorktreeArgument,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the worktree in place.")] = False,
    json: JsonFlag = False,
) -> None:
    """Bring a worktree's changes into your checkout as uncommitted edits, and remove it.

    If one of them would overwrite an edit of yours, none is made. Your next git commit starts with its commit messages.
    """
    entry = context.read(worktrees.find_open, context.settings(), reference)
    applied, removed = worktrees.apply(context.store(), entry, now_ms(), keep=keep)
    row = entry.worktree
    if json:
        done = {"files": applied.files, "commitMessages": applied.messages, "removed": removed}
        print_json({"ok": True, "name": row.name, "project": row.project, **done, "ignoredFilesIn": applied.kept})
    elif applied.files:
        say("\n  ".join([f"Changed {plural(len(applied.files), 'file')} in {row.project}:", *applied.files]))
        if subjects := [message.partition("\n")[0] for message in applied.messages]:
            say("\n  ".join([f"Your next git commit starts with {plural(len(subjects), 'message')}:", *subjects]))
        stays = f"The worktree stays until: openclaw worktrees discard {row.name}"
        say(f"Removed the worktree {row.name}" if removed else stays)
        if applied.kept:
            say(f"Its files that git ignores were not applied. They are in\n  {applied.kept}")
    else:
        say(f"The worktree {row.name} has no changes.")


@app.command(epilog=example("openclaw worktrees discard tidy-3f2a9c1e"))
def discard(
    references: Annotated[list[str], typer.Argument(metavar="WORKTREE", help=_HELP)], json: JsonFlag = False
) -> None:
    """Throw away a worktree with its changes, and archive its inbox items."""
    chosen = {entry.path: entry for entry in map(_find, references)}
    for entry in chosen.values():
        worktrees.refuse_if_in_use(entry)
    for entry in chosen.values():
        worktrees.discard(context.store(), entry, now_ms())
        row = entry.worktree
        if not json:
            say(f"The worktree {row.name} was already {row.state}." if row.state else f"Discarded {row.name}")
    if json:
        rows = (entry.worktree for entry in chosen.values())
        print_json({"ok": True, "worktrees": [{"name": row.name, "state": row.state or "discarded"} for row in rows]})


@app.command(epilog=example("openclaw worktrees prune --keep 0", "openclaw worktrees prune tidy-3f2a9c1e --force"))
def prune(
    references: Annotated[list[str] | None, typer.Argument(metavar="WORKTREE", help=_HELP)] = None,
    keep: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="How many clean ones stay, if not worktrees.keep.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Remove the named ones even if they hold changes.")] = False,
    dry_run: DryRunFlag = False,
    json: JsonFlag = False,
) -> None:
    """Remove old clean worktrees, or the ones named."""
    if force and not references:
        raise UserError(
            "--force removes only worktrees that you name.", "See their names with: openclaw worktrees list"
        )
    if references and keep is not None:
        raise UserError("--keep does not go with named worktrees.", "Leave out one or the other.")
    chosen = {entry.path: entry for entry in (_named(references, force) if references else _surplus(keep))}
    for entry in chosen.values():
        if not dry_run:
            _remove(entry, force)
        if not json:
            say(f"{'Would remove' if dry_run else 'Removed'} {entry.worktree.name}")
    kept = _names_except(chosen)
    if json:
        print_json({"dryRun": dry_run, "removed": [entry.worktree.name for entry in chosen.values()], "kept": kept})
    elif kept:
        say(f"{plural(len(kept), 'worktree')} kept. For the reasons: openclaw worktrees list")
    elif not chosen:
        say("There are no worktrees.")


def _find(reference: str) -> Listed:
    return context.read(worktrees.find, context.settings(), reference)


def _named(references: list[str], force: bool) -> list[Listed]:
    """Find the named worktrees. Raises if one of them may not be removed."""
    return [worktrees.check_removable(_find(reference), force) for reference in references]


def _surplus(keep: int | None) -> list[Listed]:
    """The clean worktrees beyond the newest `keep`."""
    settings = context.settings()
    if keep is None:
        keep = settings.config.worktrees.keep
    return list(worktrees.surplus(context.read(worktrees.listed, settings), keep))


def _remove(entry: Listed, force: bool) -> None:
    if force:
        worktrees.discard(context.store(), entry, now_ms())
    else:
        worktrees.remove(context.store(), entry)


def _names_except(paths: Container[Path]) -> list[str]:
    listed = context.read(worktrees.listed, context.settings())
    return [entry.worktree.name for entry in listed if entry.path not in paths]
