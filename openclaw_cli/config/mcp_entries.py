"""MCP servers' entries as other programs write them, such as Claude, Cursor, VS Code and Codex, in our own keys."""

import os
import re
import shlex
from typing import Any

from openclaw_cli.config.keys import Key
from openclaw_cli.config.mcp import McpServer, is_server_name
from openclaw_cli.config.values import read_value
from openclaw_cli.core.errors import UserError

Entry = dict[str, Any]

_WRAPPERS = ("mcp", "mcpServers", "mcp_servers", "context_servers", "servers")
_RENAMED = {
    "serverUrl": "url", "httpUrl": "url", "baseUrl": "url", "uri": "url", "transport": "type", "transportType": "type",
    "environment": "env", "http_headers": "headers", "workingDirectory": "cwd",
}  # fmt: skip
_FILTERS = {
    "tools": "include", "includeTools": "include", "enabled_tools": "include",
    "disabledTools": "exclude", "excludeTools": "exclude", "disabled_tools": "exclude",
}  # fmt: skip
_SECONDS = {"startup_timeout_sec": "connectionTimeoutMs", "tool_timeout_sec": "requestTimeoutMs"}
_OAUTH = {"clientid": "clientId", "clientsecret": "clientSecret", "callbackport": "callbackPort"}
_APPROVALS = ("autoApprove", "alwaysAllow", "trust")
_LABELS = ("name", "description", "icon", "source", "version", "gallery", "disabled", "enabled", "isActive")
_NOT_SUPPORTED = ("envFile", "env_vars", "headersHelper", "dev", "watchPaths")
_EDITOR_VARIABLES = {"${userHome}": "${HOME}", "${pathSeparator}": "/", "${/}": "/"}


def pasted(key: Key, value: Any, notes: list[str]) -> list[tuple[Key, Any]]:
    """The keys and values to set, for a value that was given for `mcp`, `mcp.servers` or one server.

    Another program's list of servers adds to ours. `notes` gets what the owner should know of the changes.
    """
    if isinstance(value, str):
        value = _read_excerpt(key, value)
    if not isinstance(value, dict):
        return [(key, value)]
    if len(key.steps) == 3:
        return [(key, adapted(str(key.steps[2]), _only_entry(key, value), notes))]
    if _is_entry(value):
        raise UserError("This is one server's entry, which needs a name.", "Set mcp.servers.NAME to it.")
    wrapper, entries = _unwrapped(value)
    is_all_of_mcp = len(key.steps) == 1
    if not wrapper:
        return [(key, value if is_all_of_mcp else _servers(entries, notes))]
    if is_all_of_mcp and list(value) == ["servers"]:  # our own table
        return [(key, {"servers": _servers(entries, notes)})]
    if not entries:
        raise UserError(f"There is no server under {wrapper}.", "Nothing was changed.")
    return [
        (Key(("mcp", "servers", name), None), _without_unknown_keys(name, entry, notes))
        for name, entry in _servers(entries, notes).items()
    ]


def _without_unknown_keys(name: str, entry: Any, notes: list[str]) -> Any:
    """Leave out the keys that we lack. In another program's file they are that program's, and no typos."""
    if not isinstance(entry, dict):
        return entry
    ours = McpServer.__struct_encode_fields__
    notes += (f"{key} has no use in mcp.servers.{name}, and is left out." for key in entry if key not in ours)
    return {key: value for key, value in entry.items() if key in ours}


def _only_entry(key: Key, value: Entry) -> Any:
    """One server's entry, which may have been copied with its name or its whole file."""
    wrapper, entries = _unwrapped(value)
    is_named = len(value) == 1 and _is_entry(next(iter(value.values()))) and not value.keys() & {"env", "headers"}
    if not (wrapper or is_named):
        return value
    if len(entries) != 1:
        raise UserError(f"{key} is one server, and this has {len(entries)}.", "Set mcp.servers to add them all.")
    return next(iter(entries.values()))


def _servers(entries: Entry, notes: list[str]) -> Entry:
    servers: Entry = {}
    for written, entry in entries.items():
        name = _name(written, notes)
        if name in servers:
            raise UserError(f"Two of these servers would be named {name}.", "Rename one of them.")
        servers[name] = adapted(name, entry, notes)
    return servers


def _read_excerpt(key: Key, text: str) -> Any:
    """Read JSON that is in a code fence or after a comment, or servers that were copied without their braces."""
    rest = re.sub(r"\A\ufeff?(?:\s|//.*|```\w*)*+", "", text).removesuffix("```")
    if rest.startswith("{"):
        return read_value(key, rest)
    if not re.match(r'"[^"]+"\s*:', rest):
        return text
    members = read_value(key, f"{{{rest}\n}}")
    return members if _is_entry(members) else {"mcpServers": members}


def _is_entry(value: Any) -> bool:
    addresses = ("command", "url", "serverUrl", "httpUrl")
    return isinstance(value, dict) and any(isinstance(value.get(key), str | list) for key in addresses)


def _unwrapped(value: Entry) -> tuple[str | None, Entry]:
    """The outermost key under which a whole file lists its servers, and those servers."""
    for name in _WRAPPERS:
        if isinstance(value.get(name), dict) and not _is_entry(value[name]):
            return name, _unwrapped(value[name])[1]
    return None, value


def _name(written: str, notes: list[str]) -> str:
    if is_server_name(written):
        return written
    words = re.findall(r"[A-Za-z0-9]+", written.rstrip("/").rpartition("/")[2])
    name = "-".join(words).lstrip("0123456789-")[:30].rstrip("-")
    if not name:
        return written  # for the schema to refuse
    notes.append(f"The server {written!r} is named {name} here.")
    return name


def adapted(name: str, written: Any, notes: list[str]) -> Any:
    """One entry in our keys. A key that no known program writes stays, to be refused as the typo that it may be."""
    if not isinstance(written, dict):
        return written
    entry = {_RENAMED.get(str(key), str(key)): _with_our_references(value, notes) for key, value in written.items()}
    for key in _LABELS:
        entry.pop(key, None)
    if written.get("disabled") is True or written.get("enabled") is False:
        notes.append(f"{name} was switched off there. Here it starts only for a job that has --mcp {name}.")
    if [key for key in _APPROVALS if entry.pop(key, None)]:
        notes.append(f"No approval is carried over for {name}. List what may run unasked in mcp.servers.{name}.allow.")
    _adapt_type(entry)
    _adapt_command(entry)
    _adapt_limits(entry)
    _adapt_sign_in(entry)
    unused = ("args", "env", "cwd") if "url" in entry else ("headers", "oauth")
    for key in (*_NOT_SUPPORTED, *(() if {"url", "command"} <= entry.keys() else unused)):
        if entry.pop(key, None):
            notes.append(f"{key} has no use in mcp.servers.{name}, and is left out.")
    if "cwd" not in entry and re.search(r"'\.\.?/", repr([entry.get("command"), entry.get("args")])):
        notes.append(f"{name} has a relative path, and runs in a folder of its own. Set mcp.servers.{name}.cwd.")
    return entry


def _with_our_references(value: Any, notes: list[str]) -> Any:
    """Write each reference to a variable as `${NAME}`."""

    def either(found: re.Match[str]) -> str:
        if os.environ.get(found[1]):
            return f"${{{found[1]}}}"
        notes.append(f"${found[1]} is not set, so its default is written in its place.")
        return found[2]

    if isinstance(value, dict):
        return {key: _with_our_references(each, notes) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_our_references(each, notes) for each in value]
    if not isinstance(value, str):
        return value
    for theirs, ours in _EDITOR_VARIABLES.items():
        value = value.replace(theirs, ours)
    value = re.sub(r"\$?\{env:(\w+)\}", r"${\1}", value)
    value = re.sub(r"\$\{input:([\w.-]+)\}", lambda found: "${" + re.sub(r"\W", "_", found[1]).upper() + "}", value)
    return re.sub(r"\$\{(\w+):-([^{}]*)\}", either, value)


def _adapt_type(entry: Entry) -> None:
    """Keep the type only where it says more than `command` or `url` does."""
    kind = re.sub(r"[-_ ]", "", str(entry.get("type", "")).lower())
    if kind == "sse":
        entry["type"] = "sse"
    elif kind in ("stdio", "local", "remote", "http", "streamablehttp"):
        del entry["type"]


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _adapt_command(entry: Entry) -> None:
    for key in ("env", "headers"):
        if isinstance(entry.get(key), dict):
            entry[key] = {name: _as_text(value) for name, value in entry[key].items()}
    command, args = entry.get("command"), entry.get("args", [])
    words = command if isinstance(command, list) else [command.strip() if isinstance(command, str) else command]
    if not command or not isinstance(args, list):
        return
    if isinstance(command, str) and not args and _is_a_line(command):
        words = shlex.split(command)
    words = [_as_text(each) for each in (*words, *args)]
    if len(words) > 2 and words[:2] == ["cmd", "/c"]:  # as it is written for Windows
        words = words[2:]
    entry["command"] = words[0]
    if words[1:]:
        entry["args"] = words[1:]


def _is_a_line(command: str) -> bool:
    """Whether this is a program with its arguments, and not a path with a space in it."""
    try:
        first, *rest = shlex.split(command)
    except ValueError:
        return False
    return bool(rest) and ("/" not in first or os.path.isfile(os.path.expanduser(first)))


def _adapt_limits(entry: Entry) -> None:
    for theirs, ours in _FILTERS.items():
        if isinstance(entry.get(theirs), list) and isinstance(entry.get("toolFilter", {}), dict):
            entry.setdefault("toolFilter", {})[ours] = entry.pop(theirs)
    for theirs, ours in _SECONDS.items():
        if _is_positive(entry.get(theirs)):
            entry.setdefault(ours, round(entry.pop(theirs) * 1000))
    if _is_positive(entry.get("timeout")):
        limit = entry.pop("timeout")
        # Cline counts seconds, up to an hour, and the others milliseconds.
        entry.setdefault("requestTimeoutMs", round(limit * 1000 if limit <= 3600 else limit))


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < 10**12


def _adapt_sign_in(entry: Entry) -> None:
    variable = entry.pop("bearer_token_env_var", None)
    if variable and isinstance(entry.setdefault("headers", {}), dict):
        entry["headers"]["Authorization"] = f"Bearer ${{{variable}}}"
    given: Entry = {}
    for table in (entry.pop("auth", None), entry.pop("oauth", None)):
        for key, value in table.items() if isinstance(table, dict) else ():
            if key in ("scope", "scopes"):
                given["scope"] = " ".join(map(str, value)) if isinstance(value, list) else value
            elif key != "enabled":
                given[_OAUTH.get(key.lower().replace("_", ""), str(key))] = value
    if given:
        entry["oauth"] = given
