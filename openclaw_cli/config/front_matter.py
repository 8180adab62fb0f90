"""The YAML at the top of a HOOK.md or a SKILL.md, and the `requires` gates that OpenClaw puts there."""

import contextlib
import json
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from openclaw_cli.config.json_text import parse_json, whole_characters
from openclaw_cli.config.tables import convert
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record

MAX_BYTES = 256 * 1024

_FRONT_MATTER = r"\s*^---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$"
# A key whose value is prose, with the indented lines that go on from it. One that sets metadata is a slip, not prose.
_SENTENCE = r"^(name|description|homepage|summary|read_when|argument-hint):(.*(?:\n(?: *\n)* +(?! |metadata:).*)*)"
_PRODUCT_NAMES = ("openclaw", "moltbot", "clawdbot")  # OpenClaw's present and former names
_NEEDS = {
    "bins": "the program", "anyBins": "one of the programs", "env": "the variable", "config": "the config key",
    "os": "the system",
}  # fmt: skip

Names = str | tuple[str, ...]
Missing = dict[str, list[str]]  # bins, anyBins, env, config and os: what is required and is not there


class Requires(Record, frozen=True):
    bins: Names = ()
    any_bins: Names = ()
    env: Names = ()
    config: Names = ()


class Metadata(Record, frozen=True):
    emoji: str | None = None
    homepage: str | None = None
    os: Names = ()
    requires: Requires = Requires()


class FrontMatter(Record, frozen=True):
    name: str = ""
    description: str = ""
    homepage: str | None = None
    metadata: str | dict[str, Any] | list[Any] = ""


F = TypeVar("F", bound=FrontMatter)
M = TypeVar("M", bound=Metadata)


def parse_front_matter(
    text: str, source: str, shape: type[F], example: str, max_chars: int = MAX_BYTES
) -> tuple[F, str]:
    """Split a file into its front matter and the text after it.

    `example` is the smallest valid front matter, for the error message.
    """
    import yaml

    # Text that is copied from a web page has no-break spaces, which YAML does not take for spaces.
    found = re.match(_FRONT_MATTER, text.replace("\xa0", " "), re.DOTALL | re.MULTILINE)
    if not found:
        raise UserError(f"{source} has no front matter.", f"Start it with a line of ---, then {example}, then ---.")
    if len(found[1]) > max_chars:
        raise UserError(f"{source}: the front matter is over the limit of {max_chars:,} characters.", "Shorten it.")
    try:
        data = _read_keys(found[1].expandtabs(2))  # inline JSON may hold tabs
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = text.count("\n", 0, found.start(1)) + 1 + (mark.line if mark else 0)
        problem = getattr(error, "problem", "it has a control code")
        raise UserError(
            f"{source}, line {line}: the front matter is not YAML: {problem}.", "Put text that holds a colon in quotes."
        ) from None
    except RecursionError:
        raise UserError(f"{source} is nested too deeply.", "Flatten it.") from None
    front = convert(data or {}, shape, source)
    name, description = whole_characters(front.name).strip(), whole_characters(front.description).strip()
    return replace(front, name=name, description=description), text[found.end() :].strip()


def _read_keys(block: str) -> Any:
    """Read front matter as YAML, but take a sentence for what it is, even if YAML would refuse it or see a list."""
    import yaml

    def load(text: str) -> Any:
        return yaml.load(text, Loader=yaml.BaseLoader)  # every value is text, so a name may be "on" or 2026

    def quoted(entry: re.Match[str]) -> str:
        key, written = entry[1], entry[2]
        with contextlib.suppress(yaml.YAMLError):
            alone = load(entry[0])
            if isinstance(alone, dict) and isinstance(alone.get(key), str):
                return entry[0]
        sentence = re.sub(r"""^(["'])(.*)\1$""", r"\2", " ".join(written.split()))
        line_ends = "\n" * written.count("\n")  # so that a later error has its own line's number
        return f"{key}: {json.dumps(sentence)}{line_ends}"

    return load(re.sub(_SENTENCE, quoted, block, flags=re.MULTILINE))


def parse_metadata(front: FrontMatter, source: str, shape: type[M]) -> M:
    written = front.metadata
    if isinstance(written, list):
        raise UserError(f"{source}: metadata is a list.", 'Write it like: {"openclaw": {"emoji": "📅"}}')
    data = parse_json(written.strip() or "{}", f"{source}: metadata") if isinstance(written, str) else written
    tables = convert(data, dict[str, Any], source, "metadata")
    product = next((name for name in _PRODUCT_NAMES if name in tables), "openclaw")
    metadata = convert(_without_blanks(tables.get(product) or {}), shape, source, f"metadata.{product}")
    return replace(metadata, emoji=whole_characters(metadata.emoji))


def _without_blanks(table: Any) -> Any:
    """Drop the keys that say nothing, such as `requires: []` or `env: {}`, whatever their shape."""
    if not isinstance(table, dict):
        return table
    return {key: _without_blanks(value) for key, value in table.items() if value}


def split_names(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names
    return [whole_characters(part.strip()) for part in parts if part.strip()]


def find_missing(
    metadata: Metadata,
    config: dict[str, Any],
    has_program: Callable[[str], object],
    has_variable: Callable[[str], object],
) -> Missing:
    """What `metadata` requires and this machine lacks. `config` is config.toml as written."""
    requires = metadata.requires
    any_bins, systems = split_names(requires.any_bins), split_names(metadata.os)
    return {
        "bins": [name for name in split_names(requires.bins) if not has_program(name)],
        "anyBins": [] if any(map(has_program, any_bins)) else any_bins,
        "env": [name for name in split_names(requires.env) if not has_variable(name)],
        "config": [key for key in split_names(requires.config) if not _is_set(config, key)],
        "os": [] if sys.platform in (name.lower().replace("macos", "darwin") for name in systems) else systems,
    }


def in_words(missing: Missing) -> str | None:
    needs = [f"{_NEEDS[kind]} {', '.join(names)}" for kind, names in missing.items() if names]
    return f"It needs {' and '.join(needs)}." if needs else None


def _is_set(config: Any, key: str) -> bool:
    if key == "workspace.dir":  # OpenClaw's way to ask for a workspace. There always is one here.
        return True
    for part in key.split("."):
        config = config.get(part) if isinstance(config, dict) else None
    return bool(config)
