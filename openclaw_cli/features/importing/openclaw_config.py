"""An openclaw.json, cut down to what config.toml's schema accepts."""

import contextlib
import os
import re
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

from openclaw_cli.config import secrets
from openclaw_cli.config.files import MIB, read_text
from openclaw_cli.config.json_text import parse_json
from openclaw_cli.config.schema import Config
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import one_line
from openclaw_cli.features.importing import openclaw_folder, openclaw_settings
from openclaw_cli.features.importing.loose_json import table_at
from openclaw_cli.features.importing.openclaw_providers import adapt_providers

MAX_BYTES = MIB

_SECTIONS = ("agents", "models", "channels", "cron", "skills", "mcp", "tools", "hooks", "gateway")
# Only the owner may grant a right or open a way in. The other program may also still hold the port or poll the bot.
_NEVER_TAKEN = re.compile(
    r"channels\..+\.listen|agents\..+\.rights|mcp\.servers\..+\.allow|tools\.exec|hooks\.enabled|gateway\.(?!port$).+"
)
# They steer OpenClaw itself or Node, or would change which programs and files this one finds.
_NOT_OUR_VARIABLES = re.compile(r"(OPENCLAW|CLAWDBOT|NODE|XDG|LD|DYLD)_\w*|PYTHON\w*|PATH|HOME|SHELL|TMPDIR")
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"


class ConfigReading(Record, frozen=True):
    config: dict[str, Any]  # ready to merge into config.toml
    left_out: list[str]  # dotted keys, each the highest of which nothing was taken
    warnings: list[str]
    variables: dict[str, str]  # for gateway.env
    took_requests: bool  # its inbound hooks were on


def read_openclaw_config(path: Path) -> ConfigReading:
    data = parse_json(read_text(path, MAX_BYTES), str(path))
    if not isinstance(data, dict) or "jobs" in data:
        raise UserError(f"{path} is not an openclaw.json.", f"For a list of jobs, run: openclaw cron import {path}")
    _name_agents(table_at(data, "agents"))
    left_out: list[str] = []
    warnings = adapt_providers(table_at(data, "models", "providers"), left_out)
    folder = Path(os.path.abspath(path)).parent
    variables, of_variables = openclaw_folder.take_variables(data, folder, left_out)
    openclaw_folder.find_skills(data, folder)
    warnings += [
        *of_variables,
        *openclaw_folder.find_workspaces(data, folder),
        *openclaw_folder.warn_of_hooks_and_sign_ins(data, folder),
        *openclaw_settings.warn_of_differences(data),
        *openclaw_settings.adapt_search(data, variables, left_out),
        *openclaw_settings.adapt_servers(data, left_out),
        *openclaw_settings.adapt_owner(data),
        *openclaw_settings.adapt_channels(data, variables),
    ]
    took_requests = table_at(data, "hooks").get("enabled") is True
    warnings += _adapt_hooks(table_at(data, "hooks"), left_out)
    # The gateway's port serves only hooks here.
    config = _keep_sections(data, left_out, with_gateway=took_requests)
    _drop_foreign_variables(variables, config, left_out)
    return ConfigReading(
        config,
        [one_line(key) for key in left_out],
        [one_line(each, 500) for each in dict.fromkeys(warnings)],
        variables,
        took_requests and "token" in config.get("hooks", {}),
    )


def _adapt_hooks(hooks: dict[str, Any], left_out: list[str]) -> list[str]:
    """Remove from `hooks` what would be unsafe here, and return warnings."""
    if hooks.get("allowedSessionKeyPrefixes") and hooks.pop("allowRequestSessionKey", None):
        left_out.append("hooks.allowRequestSessionKey")  # it would come without its limit
    if hooks.get("enabled") is True and hooks.get("mappings"):
        return ["hooks.mappings is not carried over. Have each sender call /hooks/agent or /hooks/job/NAME."]
    return []


def _keep_sections(data: dict[str, Any], left_out: list[str], *, with_gateway: bool) -> dict[str, Any]:
    """The top-level tables that are imported, each cut down to the schema."""
    sections = {name: shape for name, shape in _keys(Config).items() if name in _SECTIONS}
    if not with_gateway:
        del sections["gateway"]
    return {name: table for name, table in _keep_entries(data, sections, "", left_out).items() if table}


def _drop_foreign_variables(variables: dict[str, str], config: dict[str, Any], left_out: list[str]) -> None:
    """Remove the variables that are not for this program, except OpenClaw's secrets that `config` refers to."""
    used = secrets.references(config)
    for name in list(filter(_NOT_OUR_VARIABLES.fullmatch, variables)):
        is_needed = name in used and name.startswith("OPENCLAW_") and secrets.is_secret(name)
        if not is_needed:
            del variables[name]
            left_out.append(f"env.{name}")


def _name_agents(agents: dict[str, Any]) -> None:
    """Give agents the ids and the default that OpenClaw would.

    It folds ids to small letters, and its default agent is the first in the list, not `main`.
    """
    if isinstance(agents.get("entries"), dict):
        agents["entries"] = {_agent_id(name): entry for name, entry in agents["entries"].items()}
    if isinstance(agents.get("list"), list):
        named = [entry for entry in agents["list"] if isinstance(entry, dict) and isinstance(entry.get("id"), str)]
        for entry in named:
            entry["id"] = _agent_id(entry["id"])
        if named and named[0]["id"] != "main" and not any(entry.get("default") for entry in named):
            named[0]["default"] = True


def _agent_id(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")


def _keep(data: Any, shape: Any, key: str, left_out: list[str]) -> Any:
    """As much of `data` as fits `shape`, or None. The rest is named in `left_out`."""
    below: list[str] = []
    data = _with_reference(data, key)
    if isinstance(data, dict):
        kept = _keep_table(data, shape, key, below)
    elif isinstance(data, list):
        kept = _keep_list(data, shape, key, below)
    else:
        kept = _coerced(data, shape)
    is_emptied = kept is None or (data and not kept)
    # Turning cron off there is how the old scheduler is stopped. It must not stop this one.
    stops_cron = (key, kept) == ("cron.enabled", False)
    if is_emptied or stops_cron or not _fits(kept, shape):
        left_out.append(key)
        return None
    left_out += below
    return kept


def _keep_table(data: dict[str, Any], shape: Any, key: str, left_out: list[str]) -> Any:
    for member in _members(shape):
        if get_origin(member) is dict:
            return _keep_entries(data, dict.fromkeys(data, get_args(member)[1]), key, left_out)
        if isinstance(member, type) and issubclass(member, msgspec.Struct):
            kept = _keep_entries(data, _keys(member), key, left_out)
            # A table's own rule may fail for the sake of one key.
            return kept if _fits(kept, member) else _without_the_bad_key(kept, member, key, left_out)
    return data


def _keep_list(data: list[Any], shape: Any, key: str, left_out: list[str]) -> list[Any]:
    for member in _members(shape):
        if get_origin(member) is tuple:
            items = [_keep(item, get_args(member)[0], f"{key}[{index}]", left_out) for index, item in enumerate(data)]
            return [item for item in items if item is not None]
    return data


def _coerced(value: Any, shape: Any) -> Any:
    """Convert a value such as "18789" or 18789.0 to the number or boolean that `shape` wants, if it can be."""
    if not isinstance(value, str | float) or _fits(value, shape):
        return value
    for member in _members(shape):
        if member in (int, float, bool):
            with contextlib.suppress(msgspec.ValidationError):
                return msgspec.convert(value, member, strict=False)
    return value


def _keep_entries(data: dict[str, Any], shapes: dict[str, Any], key: str, left_out: list[str]) -> dict[str, Any]:
    kept = {}
    for name, value in data.items():
        inner = f"{key}.{name}" if key else name
        if value is None:
            continue
        if name not in shapes or name == "$include" or _NEVER_TAKEN.fullmatch(inner):
            left_out.append(inner)
            continue
        fitting = _keep(value, shapes[name], inner, left_out)
        if fitting is not None:
            kept[name] = fitting
    return kept


def _without_the_bad_key(table: dict[str, Any], shape: Any, key: str, left_out: list[str]) -> dict[str, Any] | None:
    """The table without the first key whose removal makes it fit `shape`, or None if there is no such key."""
    for name in table:
        rest = {other: value for other, value in table.items() if other != name}
        if _fits(rest, shape):
            bad = f"{key}.{name}"
            left_out[:] = [*(each for each in left_out if not each.startswith((f"{bad}.", f"{bad}["))), bad]
            return rest
    return None


def _with_reference(data: Any, key: str) -> Any:
    """Rewrite each spelling of an environment reference as ${NAME}.

    Returns None for a spelling that would be taken for plain text here.
    """
    if isinstance(data, dict) and data.get("source") == "env" and re.fullmatch(_VARIABLE, str(data.get("id", ""))):
        return f"${{{data['id']}}}"
    if not isinstance(data, str):
        return data
    bare = re.fullmatch(r"\$([A-Z][A-Z0-9_]*)|([A-Z][A-Z0-9_]*_API_KEY)", data)
    if bare and secrets.is_secret(key):
        return f"${{{bare[1] or bare[2]}}}"
    text = re.sub(rf"\$\{{env:({_VARIABLE})\}}", r"${\1}", data)
    return None if re.search(rf"\$\{{{_VARIABLE}:|\$\$\{{", text) else text


def _keys(shape: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(shape)}


def _members(shape: Any) -> list[Any]:
    """The plain types behind an annotation."""
    if get_origin(shape) is Annotated:
        return _members(get_args(shape)[0])
    if get_origin(shape) in (Union, UnionType):
        return [member for each in get_args(shape) for member in _members(each)]
    return [shape]


def _fits(data: Any, shape: Any) -> bool:
    try:
        msgspec.convert(data, shape)
    except msgspec.ValidationError:
        return False
    return True
