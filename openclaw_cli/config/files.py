"""Reading the files that users write, and writing ours."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from openclaw_cli.core.errors import UserError

MIB = 1024 * 1024
MOST_LEVELS = 64  # of tables and lists in a TOML file

# Strings and comments are matched so that the dots in them are passed over.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)"""
_TOML_TOKEN = (
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"*|'
    r"'''(?:[^']|'(?!''))*+'*|#.*|"
    rf"{_KEY_PART}(?:[ \t]*+\.[ \t]*+{_KEY_PART}){{0,{MOST_LEVELS - 1}}}+(?P<more>[ \t]*+\.)?"
)


def read_text(path: Path, max_bytes: int = MIB) -> str:
    """A UTF-8 file, without its BOM and with plain line ends."""
    try:
        with path.open("rb") as file:
            return decode_text(file.read(max_bytes + 1), str(path), max_bytes)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from None


def decode_text(data: bytes, source: str, max_bytes: int = MIB) -> str:
    if len(data) > max_bytes:
        raise UserError(f"{source} is over the limit of {max_bytes // 1024:,} KiB.", "Shorten or split it.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{source}, line {line}, is not UTF-8 text.", "Save the file as UTF-8.") from None


def parse_toml(text: str, source: str) -> dict[str, Any]:
    import tomllib

    too_deep = UserError(f"{source} is nested too deeply: the limit is {MOST_LEVELS} levels.", "Flatten it.")
    if _has_long_key(text):
        raise too_deep
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        raise UserError(f"{source} is not valid TOML: {error}.", _toml_remedy(text, str(error))) from None
    except RecursionError:
        raise too_deep from None
    if _is_too_deep(document):
        raise too_deep
    return document


def _is_too_deep(document: dict[str, Any]) -> bool:
    level: list[Any] = [document]
    for _ in range(MOST_LEVELS + 1):
        inside = (each for holder in level for each in (holder.values() if isinstance(holder, dict) else holder))
        level = [each for each in inside if isinstance(each, dict | list)]
        if not level:
            return False
    return True


def _has_long_key(text: str) -> bool:
    """Whether a dotted key has too many parts.

    Ask before parsing: tomllib's time and memory grow with the square of their number.
    """
    if all(line.count(".") < MOST_LEVELS for line in text.split("\n")):
        return False
    return any(token["more"] for token in re.finditer(_TOML_TOKEN, text))


def _toml_remedy(text: str, error: str) -> str:
    """Advise on a TOML error. What pasting from a chat or a web page leaves is hard to see, so it is named."""
    where = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(where[1]) - 1] if where else ""
    for sign, remedy in (
        (line.startswith("```"), "Remove the ``` lines around it."),
        (re.search("[\xa0\u3000]", line), "That line has a no-break or full-width space. Retype its spaces."),
        (re.search("[“”‘’＝]", line), "That line has curly quotes or a full-width =. Use plain ones."),
        (re.search("twice|overwrite", error), "A key or table is given twice. Keep one."),
        (re.search("Unescaped|hex value", error), "Put text that has a backslash in 'single quotes'."),
        (re.search("table declaration|array declaration", error), "A heading looks like [cron] or [[jobs]]."),
    ):
        if sign:
            return remedy
    return 'Text needs quotes, as in every = "30m".'


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    from openclaw_cli.config.drafts import draft_folder

    path = path.resolve()  # a config kept in a dotfiles repository is a symlink
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with draft_folder(path.parent) as folder:
        draft = folder / "draft"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as file:
            if os.geteuid() == 0:
                _keep_owner(descriptor, path)
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)


def _keep_owner(draft: int, path: Path) -> None:
    """Give the draft the owner of the file that it replaces, or else of its folder.

    Under sudo, a private file of root's would lock its user out.
    """
    old = path.stat() if path.exists() else None
    like = old or path.parent.stat()
    with contextlib.suppress(OSError):  # some file systems have no owners, or deny even root
        os.fchown(draft, like.st_uid, like.st_gid)
        if old and not old.st_uid and old.st_gid:  # root's, and read by the service through its group
            os.fchmod(draft, 0o600 | old.st_mode & 0o040)


def zone_in(written: dict[str, Any]) -> str | None:
    """The owner's zone in a config as it is written, which need not be valid."""
    from openclaw_cli.config.secrets import expand

    match written:
        case {"agents": {"defaults": {"userTimezone": str(name)}}}:
            return str(expand(name))
    return None
