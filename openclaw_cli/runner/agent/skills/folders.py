"""Skills as they lie on disk: a folder with a SKILL.md. Everything here blocks, so a run calls it on a thread."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from openclaw_cli.config.files import decode_text
from openclaw_cli.config.front_matter import MAX_BYTES, FrontMatter, Metadata, parse_front_matter, parse_metadata
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.host.guarded_files import leads_through, open_regular
from openclaw_cli.host.trusted_files import open_trusted

MAX_DEPTH = 6
MAX_SKILLS = 300  # in one place
MAX_ENTRIES = 20_000  # of files and folders looked at in one place
MAX_FRONT_MATTER_CHARS = 16_000
MAX_NAME_CHARS = 200
_EXAMPLE = "a name: line and a description: line"

Source = Literal["workspace", "project", "state", "extra"]


class Place(NamedTuple):
    source: Source
    path: Path


class SkillMetadata(Metadata, frozen=True):
    primary_env: str = ""
    always: bool | str = False  # YAML gives text, and JSON a boolean


class _FrontMatter(FrontMatter, frozen=True):
    manual: str = msgspec.field(default="", name="disable-model-invocation")


class SkillFolder(msgspec.Struct, frozen=True):
    name: str
    source: Source
    file: Path  # resolved, but for its last part
    protected: bool  # no model can write it
    description: str = ""
    body: str = ""
    homepage: str | None = None
    manual: bool = False  # only --skill brings it in
    metadata: SkillMetadata = SkillMetadata()
    problem: str | None = None  # why it cannot be read, with the remedy
    warning: str | None = None  # what of it could not be read, although it can be used

    @property
    def path(self) -> Path:
        return self.file.parent


def is_true(written: bool | str) -> bool:
    return str(written).strip().lower() in ("true", "yes", "on")


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read_place(paths: Paths, place: Place, writable: Sequence[Path]) -> Iterator[SkillFolder]:
    """Every skill there, the broken ones too. `writable` are the resolved folders in which models work."""
    waiting = deque([(place.path, 0)])
    seen: set[Path] = set()
    entries_left, skills_read = MAX_ENTRIES, 0
    while waiting:
        folder, depth = waiting.popleft()
        target = real(folder)
        if target in seen or not os.path.isdir(folder):
            continue
        seen.add(target)
        root = _writable_root(paths, folder, writable)
        unread = SkillFolder(folder.name, place.source, folder / "SKILL.md", protected=not root)
        try:
            names = _list_folder(folder, root, entries_left + 1)
        except UserError as error:
            yield msgspec.structs.replace(unread, problem=str(error))
            continue
        entries_left -= len(names)
        file = next((name for name in names if name.lower() == "skill.md"), None)
        if entries_left < 0 or (file and skills_read == MAX_SKILLS):
            limit = f"{MAX_ENTRIES:,} files and folders" if entries_left < 0 else f"{MAX_SKILLS} skills"
            problem = f"{place.path} holds over {limit}, so this one and those after it were not read. Remove some."
            yield msgspec.structs.replace(unread, problem=problem)
            return
        if file:
            skills_read += 1
            # The file alone may be a link into a folder that a model writes.
            root = root or _writable_root(paths, folder / file, writable)
            yield _read(paths, SkillFolder(folder.name, place.source, target / file, protected=not root), root)
        elif depth < MAX_DEPTH:
            waiting += ((folder / name, depth + 1) for name in filter(_is_searched, names))


def _is_searched(name: str) -> bool:
    return not name.startswith(".") and name != "node_modules"


def _list_folder(folder: Path, root: Path | None, most: int) -> list[str]:
    """Up to `most` of a folder's names, sorted. Refuses a link that leads out of its writable `root`."""
    if root and not real(folder).is_relative_to(root):
        raise UserError(
            f"{folder} links to a place outside {root}, and a model could have made that link.",
            "Copy the folder there, or name its real place in skills.load.extraDirs.",
        )
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in islice(entries, most))
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from None


def _writable_root(paths: Paths, path: Path, writable: Sequence[Path]) -> Path | None:
    """The folder through which a model could change what is at this path."""
    state = real(paths.state)
    for folder in writable:
        # A workspace may enclose the state folder, which its model still cannot reach.
        encloses = state.is_relative_to(folder) and real(path).is_relative_to(state)
        if encloses and path.is_relative_to(paths.state):
            continue
        if real(path) == folder or leads_through(path, folder):
            return folder
    return None


def _read(paths: Paths, skill: SkillFolder, root: Path | None) -> SkillFolder:
    source = str(skill.file)
    try:
        text = decode_text(_load(paths, skill.file, root), source, MAX_BYTES)
        front, body = parse_front_matter(text, source, _FrontMatter, _EXAMPLE, MAX_FRONT_MATTER_CHARS)
        name = one_line(front.name or skill.name, MAX_NAME_CHARS)
        skill = msgspec.structs.replace(skill, name=name, description=" ".join(printable(front.description).split()))
        if not skill.description:
            raise UserError(f"{source} has no description.", "Add a description: line that says when to use it.")
    except UserError as error:
        return msgspec.structs.replace(skill, problem=str(error))
    metadata, warning = _metadata(front, source)
    skill = msgspec.structs.replace(skill, warning=warning)
    homepage = front.homepage or metadata.homepage
    return msgspec.structs.replace(skill, body=body, homepage=homepage, manual=is_true(front.manual), metadata=metadata)


def _metadata(front: FrontMatter, source: str) -> tuple[SkillMetadata, str | None]:
    """A skill's metadata, or none and a warning. It grants nothing, so the skill can be used without it."""
    try:
        return parse_metadata(front, source, SkillMetadata), None
    except UserError as error:
        return SkillMetadata(), f"What it requires is not checked. {error}"


def _load(paths: Paths, file: Path, root: Path | None) -> bytes:
    try:
        with open_trusted(paths, root, file) if root else open_regular(real(file), shown="it") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.", "Check the file and its permissions.") from None
    except UserError as error:
        raise UserError(f"Cannot read {file}: {error.cause}", error.remedy) from None
