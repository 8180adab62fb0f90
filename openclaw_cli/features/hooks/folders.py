"""Lifecycle hooks as they lie on disk: a folder with a HOOK.md and a handler."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from openclaw_cli.config.files import read_text
from openclaw_cli.config.front_matter import (
    MAX_BYTES,
    FrontMatter,
    Metadata,
    Missing,
    Names,
    find_missing,
    parse_front_matter,
    parse_metadata,
    split_names,
)
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.record import Record

EVENTS = (
    "command:reset", "gateway:startup", "gateway:shutdown", "cron:finished", "task:finished", "heartbeat:alert",
    "message:sent",
)  # fmt: skip
FAMILIES = tuple(dict.fromkeys(event.partition(":")[0] for event in EVENTS))
_EXAMPLE = 'metadata: {"openclaw": {"events": ["command:reset"]}}'


class HookFolder(Record, frozen=True):
    name: str
    path: str
    handler: str
    description: str
    emoji: str | None
    homepage: str | None
    events: tuple[str, ...]  # as declared, the unknown ones too
    unknown_events: tuple[str, ...]
    missing: Missing
    problem: str | None  # why it cannot run, with the remedy

    def wants(self, event: str) -> bool:
        return event in self.events or event.partition(":")[0] in self.events


class _Metadata(Metadata, frozen=True):
    events: Names = ()


def find_hooks(folder: Path, config: dict[str, Any] | None = None) -> list[HookFolder]:
    """Every hook, the broken ones too. `config` is config.toml as written, for `requires.config`."""
    try:
        paths = sorted(folder.absolute().iterdir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.", "Check the path and its permissions.") from None
    hooks = []
    first_paths: dict[str, str] = {}
    for path in paths:
        if path.name.startswith(".") or not os.path.isdir(path):
            continue
        hook = _read_hook(path, config or {})
        first = first_paths.setdefault(hook.name, hook.path)
        if first != hook.path:
            hook = replace(hook, problem=f"{first} has the name {hook.name} too. Change it in one HOOK.md.")
        hooks.append(hook)
    return hooks


def _read_hook(path: Path, config: dict[str, Any]) -> HookFolder:
    front, metadata, problem = FrontMatter(), _Metadata(), None
    try:
        file = path / "HOOK.md"
        front, _ = parse_front_matter(read_text(file, MAX_BYTES), str(file), FrontMatter, _EXAMPLE)
        metadata = parse_metadata(front, str(file), _Metadata)
    except UserError as error:
        problem = str(error)
    events = tuple(dict.fromkeys(event.lower() for event in split_names(metadata.events)))
    unknown = tuple(event for event in events if event not in EVENTS + FAMILIES)
    if not problem and events == unknown:
        advice = did_you_mean(events[0], EVENTS) if events else f"Add to its front matter: {_EXAMPLE}"
        problem = f"{path / 'HOOK.md'} names no event that happens here ({', '.join(EVENTS)}). {advice}".strip()
    return HookFolder(
        name=front.name or path.name,
        path=str(path),
        handler=str(path / "handler"),
        description=front.description,
        emoji=metadata.emoji,
        homepage=front.homepage or metadata.homepage,
        events=events,
        unknown_events=unknown,
        missing=find_missing(metadata, config, shutil.which, os.environ.get),
        problem=problem or _handler_problem(path / "handler"),
    )


def _handler_problem(handler: Path) -> str | None:
    if not os.path.isfile(handler):
        if any(os.path.exists(handler.with_suffix(suffix)) for suffix in (".ts", ".js")):
            return (
                f"{handler.parent} has a JavaScript handler, which only OpenClaw can load. "
                "Add an executable named handler that reads the event as JSON on stdin."
            )
        return f"{handler} does not exist. Add an executable of that name that reads the event as JSON on stdin."
    if not os.access(handler, os.X_OK):
        return f"{handler} is not executable. Run: chmod +x {shlex.quote(str(handler))}"
    return None
