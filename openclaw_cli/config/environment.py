"""Files of variables: gateway.env, and another program's .env when it is imported.

The gateway and every command have the variables of gateway.env, beside those of their shell or service.
"""

import os
import re
import time
from pathlib import Path

from openclaw_cli.config.files import read_text, write_private
from openclaw_cli.config.paths import Paths

HEADING = "# The gateway service's environment: one NAME='value' a line."
# What either systemd or sh takes. A $ stays text, as it does for systemd.
_LINE = (
    r"[ \t]*(?:[#;].*|(?:export[ \t]+)?(?P<name>[A-Za-z_]\w*)[ \t]*=(?:[ \t]++(?!#))?"
    r"""(?:'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\[\s\S])*+)"|(?P<bare>(?:(?![ \t]#)[^\n])*+))"""
    r"(?:[ \t]+#.*)?)?[ \t]*(?:\n|\Z)|(?P<bad>.+)\n?"
)
# Set by the service's file, whose other variables are only those of the shell that installed it.
AS_SERVICE = {"OPENCLAW_AS_SERVICE": "1"}
_LOCATION_VARIABLES = ("OPENCLAW_STATE_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")  # say where the file is
# What a backslash and the next character mean inside double quotes. Any other pair stays as it is.
_SHELL_ESCAPES = {'"': '"', "$": "$", "`": "`", "\\": "\\"}
_DOTENV_ESCAPES = {'"': '"', "'": "'", "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}


def read_variables(file: Path, escapes: dict[str, str] = _SHELL_ESCAPES) -> tuple[dict[str, str], list[int]]:
    """The variables that have a value, and the numbers of the lines that could not be read."""
    variables, bad_lines, number = {}, [], 1
    text = read_text(file).replace("\xa0", " ") if file.exists() else ""
    for line in re.finditer(_LINE, text, re.ASCII):
        bare = (line["bare"] or "").strip()
        if (line["bad"] or "").strip() or "\0" in line[0] or bare.startswith(tuple("'\"‘“")):
            bad_lines.append(number)
        elif line["name"]:
            double = re.sub(r"\\(.)", lambda pair: escapes.get(pair[1], pair[0]), line["double"] or "")
            variables[line["name"]] = line["single"] or double or bare
        number += line[0].count("\n")
    return {name: value for name, value in variables.items() if value}, bad_lines


def read_dotenv(file: Path) -> tuple[dict[str, str], list[str]]:
    """Read another program's .env, and return its variables and a warning for each line that sets none.

    A warning never quotes its line, which may hold a secret.
    """
    if not file.is_file():
        return {}, []
    variables, bad_lines = read_variables(file, _DOTENV_ESCAPES)
    return variables, [f"{file}, line {number} is not NAME=value, and is left out." for number in bad_lines]


def load_variables(file: Path) -> list[str]:
    """Set the file's variables that this process lacks, or in a service all of them, and return their names."""
    is_service = all(os.environ.pop(name, None) for name in AS_SERVICE)  # its children are not the service
    variables = read_variables(file)[0]
    added = [name for name in variables if (is_service or not os.environ.get(name)) and name not in _LOCATION_VARIABLES]
    os.environ.update({name: variables[name] for name in added})
    if "TZ" in added:
        time.tzset()
    return added


def read_environment(paths: Paths) -> dict[str, str]:
    return read_variables(paths.variables)[0]


def quoted_value(value: str) -> str | None:
    """Quote a value for the file, or return None if it cannot be.

    systemd and sh agree on two ways to quote, and on no escape.
    """
    quote = "'" if "'" not in value else '"' if not set(value) & set('"$`\\') else ""
    return f"{quote}{value}{quote}" if quote and value.isprintable() else None


def write_environment(paths: Paths, variables: dict[str, str]) -> None:
    """Write variables to gateway.env.

    Each replaces its own line or placeholder comment, or else goes last. Each value must pass `quoted_value`.
    """
    file = paths.variables
    lines = read_text(file).splitlines() if file.exists() else [HEADING]
    for name, value in variables.items():
        own = [index for index, line in enumerate(lines) if re.match(rf"\s*(export\s+)?{name}\s*=|# {name}=''$", line)]
        place = slice(own[-1], own[-1] + 1) if own else slice(len(lines), None)
        lines[place] = [f"{name}={quoted_value(value)}"]
    write_private(file, "\n".join(lines) + "\n")
