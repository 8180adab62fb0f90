"""A run's sources: what the program reads before the payload starts, and what it remembers of them."""

import re
from typing import Literal

from openclaw_cli.core.job_patch import OptionError, about_option, absolute_path, as_tuple
from openclaw_cli.core.variables import REFERENCE

MAX_SOURCES = 20
MAX_SPEC_CHARS = 8_000

Form = Literal["address", "mail", "command", "path"]


def form_of(spec: str) -> Form:
    if re.match(rf"(?i)[a-z][a-z0-9+.-]*://|{REFERENCE}", spec):
        return "address"
    start = spec[:5].lower()
    return "mail" if start == "mail:" else "command" if start.startswith("cmd:") else "path"


def command_of(spec: str) -> str | None:
    """The shell line of a `cmd:` source."""
    return spec.partition(":")[2].strip() if form_of(spec) == "command" else None


def as_stored(written: str | tuple[str, ...], folder: str | None) -> tuple[str, ...]:
    """Sources as a job keeps them. A path starts from `folder`, or with none stays as it is written."""
    specs = [each.strip() for each in as_tuple(written)]
    if folder is not None:
        with about_option("sources"):
            specs = [absolute_path(folder, each) if form_of(each) == "path" else each for each in specs]
    return tuple(dict.fromkeys(specs))


def check_sources(specs: tuple[str, ...], select: str | None, on_change: bool | None) -> None:
    """Refuse what could never be read, and options that need a source and have none."""
    for option, value in (("source_select", select), ("on_change", on_change)):
        if value and not specs:
            raise OptionError(option, " needs a source.", "Give one, such as https://example.com/news")
    if len(specs) > MAX_SOURCES:
        raise OptionError("sources", f" takes up to {MAX_SOURCES} values.", "Split them among several jobs.")
    for spec in specs:
        _check_spec(spec)
    if select is not None and not select.strip():
        raise OptionError("source_select", " is empty.", "Give a CSS selector, such as main, or leave it out.")
    if select and not any(form_of(each) in ("address", "path") for each in specs):
        raise OptionError("source_select", " is for a page, and no source is one.", "Leave it out, or clear it.")


def _check_spec(spec: str) -> None:
    forms = "Give an http(s) address, a path, cmd:COMMAND or mail:FOLDER."
    if not spec or command_of(spec) == "":
        raise OptionError("sources", " has an empty value.", forms)
    if len(spec) > MAX_SPEC_CHARS or "\0" in spec:
        raise OptionError("sources", f" takes up to {MAX_SPEC_CHARS:,} characters, none of them NUL.", forms)
    if form_of(spec) == "address" and not re.match(rf"(?i)(?:https?|webcals?)://[^\s/?#]|{REFERENCE}", spec):
        raise OptionError("sources", " has an address that is not http(s), or that has no host.", forms)
