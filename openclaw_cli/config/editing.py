"""Changing config.toml: checked first, in one step, with its comments and its previous version kept."""

import contextlib
import copy
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openclaw_cli.config.files import MIB, parse_toml, read_text, write_private
from openclaw_cli.config.keys import Key, Steps, value_at
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings
from openclaw_cli.config.tables import ContentError, MissingKeyError
from openclaw_cli.core.errors import UserError

Written = dict[str, Any]


def previous_file(paths: Paths) -> Path:
    return paths.config.with_name(f"{paths.config.name}.bak")


def problem_in(paths: Paths, written: Written) -> UserError | None:
    try:
        Settings(paths, written)
    except UserError as error:
        return error
    return None


@contextlib.contextmanager
def editing(paths: Paths) -> Iterator[Written]:
    """Yield the file's content to change in place, and save it unless the block raises. Other editors wait."""
    paths.config.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The folder is locked because the file is replaced.
    folder = os.open(paths.config.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        text = read_text(paths.config) if paths.config.exists() else ""
        before = parse_toml(text, str(paths.config))
        after = copy.deepcopy(before)
        yield after
        if _differs(before, after):
            changed = _rewrite(text, before, after, paths.config)
            if text:
                write_private(previous_file(paths), text)
            write_private(paths.config, changed)
    finally:
        os.close(folder)


def set_value(paths: Paths, written: Written, key: Key, value: Any) -> None:
    """Set a key, unless that makes the config invalid.

    A config that is already invalid accepts any value that is valid by itself.
    """
    was_broken = problem_in(paths, written) is not None
    _put(written, key.steps, value)
    problem = problem_in(paths, written)
    if problem and was_broken:
        alone: Written = {}
        _put(alone, key.steps, value)
        problem = problem_in(paths, alone)
    if problem:
        raise _refusal(problem, key)


def unset_value(paths: Paths, written: Written, key: Key) -> bool:
    """Remove a key, and return whether it had a value."""
    if value_at(written, key.steps) is None:
        return False
    was_broken = problem_in(paths, written) is not None
    steps = key.steps
    # An emptied table would still count as a channel, and one that is not set up.
    while steps[0] == "channels" and len(steps) > 2 and len(value_at(written, steps[:-1])) == 1:
        steps = steps[:-1]
    del value_at(written, steps[:-1])[steps[-1]]
    problem = problem_in(paths, written)
    if problem and not was_broken:
        raise UserError(_without_file_name(problem), f"Nothing was changed: the config is not valid without {key}.")
    return True


def _without_file_name(problem: UserError) -> str:
    return problem.detail if isinstance(problem, ContentError) else str(problem)


def _refusal(problem: UserError, key: Key) -> UserError:
    advice = f"{key}: {key.description}." if key.description else ""
    if isinstance(problem, MissingKeyError):
        advice = """Set the table's keys together, as in: activeHours '{start: "08:00", end: "22:00"}'"""
    return UserError(_without_file_name(problem), f"Nothing was changed. {advice}".rstrip())


def _put(data: Any, steps: Steps, value: Any) -> None:
    """Set a nested value, making the tables and lists on the way to it."""
    step, rest = steps[0], steps[1:]
    if isinstance(step, int):
        step = min(step, len(data))
        if step == len(data):
            data.append(None)
    if not rest:
        data[step] = value
        return
    inner = value_at(data, (step,))
    container = list if isinstance(rest[0], int) else dict
    if step == "model" and isinstance(inner, str):
        data[step] = {"primary": inner}
    elif not isinstance(inner, container):
        data[step] = container()
    _put(data[step], rest, value)


def _differs(before: Any, after: Any) -> bool:
    return repr(before) != repr(after)  # to `==`, 1 is the same as true


def _rewrite(text: str, before: Written, after: Written, path: Path) -> str:
    """Return the file's text changed from `before` to `after`, with its comments and layout."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    # tomlkit's result is read back, since a [table] put among dotted keys captures those after it. Inline ones do not.
    for inline in (False, True):
        with contextlib.suppress(TOMLKitError, ValueError, UserError):
            document = tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
            _apply_difference(document, before, after, inline)
            changed = document.as_string()
            if len(changed.encode()) > MIB:
                continue
            if _without_empty_tables(parse_toml(changed, str(path))) == _without_empty_tables(after):
                return changed
    raise UserError(f"This change does not fit the layout or the 1 MiB limit of {path}.", "Make it in an editor.")


def _without_empty_tables(table: Written) -> Written:
    """Drop empty tables, since TOML loses a table with no header when its last key goes."""
    inner = {name: _without_empty_tables(value) if isinstance(value, dict) else value for name, value in table.items()}
    return {name: value for name, value in inner.items() if value != {}}


def _apply_difference(document: Any, before: Any, after: Any, inline: bool) -> None:
    """Change the tomlkit document only where `before` and `after` differ."""
    if isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    for name in before.keys() - after.keys():
        del document[name]
    for name, new in after.items():
        old = before.get(name)
        if not _differs(old, new):
            continue
        if isinstance(name, int) and old is None:
            document.append(new)
        elif type(old) is type(new) and (isinstance(new, dict) or (isinstance(new, list) and len(new) >= len(old))):
            _apply_difference(document[name], old, new, inline)
        else:
            document[name] = _inline(new) if inline else new


def _inline(value: Any) -> Any:
    import tomlkit

    holder = tomlkit.array()
    holder.append(value)
    return holder.item(0)
