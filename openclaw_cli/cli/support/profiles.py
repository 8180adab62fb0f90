"""`--profile NAME`: a state folder beside the usual one, with a config, a store and a service of its own."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from openclaw_cli.cli.support.output import report_error, warn
from openclaw_cli.config.paths import APP, expanded

_VARIABLE = "OPENCLAW_STATE_DIR"


@contextmanager
def in_profile(argv: list[str], position: int) -> Iterator[list[str]]:
    """Choose the profile that is named at this position, and yield the other arguments.

    It goes into the environment, so that a service, a job's commands and hooks all stay in the profile.
    """
    _, has_value, name = argv[position].partition("=")
    after = argv[position + 1 :]
    if not has_value and after:
        name = after.pop(0)
    before = os.environ.get(_VARIABLE)
    _choose(_state_folder(name.strip(), before))
    try:
        yield [*argv[:position], *after]
    finally:
        _choose(before)


def _state_folder(name: str, chosen: str | None) -> str | None:
    """The profile's folder, or None for the usual one. As in OpenClaw, it replaces only another profile's folder."""
    import platformdirs

    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        report_error("--profile needs a name of letters, digits, - and _.", "For example: --profile work")
        raise typer.Exit(2)  # as OpenClaw does, for this error alone
    usual = platformdirs.user_data_path(APP)
    if chosen and not _is_a_profile(expanded(chosen), usual):
        warn(f"Warning: --profile has no effect, since {_VARIABLE} names a folder.")
        return chosen
    return None if name.lower() == "default" else f"{usual}-{name}"


def _is_a_profile(folder: Path, usual: Path) -> bool:
    return folder.parent == usual.parent and folder.name.partition("-")[0] == APP


def _choose(folder: str | None) -> None:
    if folder is None:
        os.environ.pop(_VARIABLE, None)
    else:
        os.environ[_VARIABLE] = folder
