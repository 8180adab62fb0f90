"""The settings of an openclaw.json that have another place or form here. Each function changes `data` in place."""

import os
import re
from collections.abc import Iterator
from typing import Any

from openclaw_cli.config.mcp_entries import adapted
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.importing.loose_json import table_at
from openclaw_cli.outbox.channels.table import CHANNELS
from openclaw_cli.outbox.channels.targets import parse_target

# In the order in which OpenClaw picks one unasked: the key that each needs, and the variable that may stand for it.
_SEARCH = {
    "brave": ("apiKey", "BRAVE_API_KEY"), "tavily": ("apiKey", "TAVILY_API_KEY"),
    "searxng": ("baseUrl", "SEARXNG_BASE_URL"),
}  # fmt: skip
_TOKEN_KEYS = {"telegram": "botToken", "slack": "botToken", "discord": "token"}
_LIMITS = ("tools.allow", "tools.deny", "tools.profile", "tools.exec.security", "tools.exec.mode", "tools.exec.ask")


def agent_tables(data: dict[str, Any]) -> list[dict[str, Any]]:
    agents = table_at(data, "agents")
    listed = agents["list"] if isinstance(agents.get("list"), list) else []
    found = (agents.get("defaults"), *table_at(agents, "entries").values(), *listed)
    return [each for each in found if isinstance(each, dict)]


def adapt_search(data: dict[str, Any], variables: dict[str, str], left_out: list[str]) -> Iterator[str]:
    search = table_at(data, "tools", "web", "search")
    named = str(search.get("provider") or "auto").lower()
    if search.get("enabled") is False or named not in (*_SEARCH, "auto"):
        if search.get("enabled") is not False:
            yield f"Search through {named} is left out. The services here are {', '.join(_SEARCH)}."
        data["tools"]["web"]["search"] = None
        left_out.append("tools.web.search")
        return
    _choose_search(data, named, variables)


def _choose_search(data: dict[str, Any], named: str, variables: dict[str, str]) -> None:
    """Set tools.web.search to the named service or, for "auto", to the first that has its key."""
    search = table_at(data, "tools", "web", "search")
    for provider, (key, variable) in _SEARCH.items():
        if named not in (provider, "auto"):
            continue
        own = table_at(data, "plugins", "entries", provider, "config", "webSearch") or table_at(search, provider)
        given = {name: own[name] for name in ("apiKey", "baseUrl") if own.get(name)}
        # The key directly under `search` was Brave's, from the time when there was no other.
        is_set = key in given or (key in search and (named == provider or provider == "brave"))
        if not is_set and (named == provider or variables.get(variable)):
            given[key] = f"${{{variable}}}"
        if is_set or key in given:
            search.pop("enabled", None)
            search.pop(provider, None)
            table_at(data, "tools", "web", "search", make=True).update(given, provider=provider)
            return


def adapt_servers(data: dict[str, Any], left_out: list[str]) -> Iterator[str]:
    servers = table_at(data, "mcp", "servers")
    for name, server in list(servers.items()):
        if not isinstance(server, dict):
            continue
        if server.get("enabled") is False:
            servers[name] = None
            left_out.append(f"mcp.servers.{name}")
            continue
        notes: list[str] = []
        servers[name] = adapted(name, server, notes)
        yield from notes
        if server.get("auth") == "oauth":
            yield f"The MCP server {name} needs you to sign in again. Run: openclaw mcp login {name}"
    if any(servers.values()):
        yield "An MCP call that is not read-only waits for your approval here, unless mcp.servers.NAME.allow lists it."


def adapt_channels(data: dict[str, Any], variables: dict[str, str]) -> Iterator[str]:
    for name, channel in table_at(data, "channels").items():
        if name in CHANNELS and isinstance(channel, dict):
            _refer_to_tokens(name, channel, variables)
            yield from _adapt_default_account(name, channel)


def _refer_to_tokens(name: str, channel: dict[str, Any], variables: dict[str, str]) -> None:
    """Write a ${VARIABLE} for each token that OpenClaw would take from the environment unasked."""
    variable = f"{name.upper()}_BOT_TOKEN"
    has_token = channel.keys() & {"botToken", "token"}
    if name in _TOKEN_KEYS and not has_token and (variables.get(variable) or os.environ.get(variable)):
        channel[_TOKEN_KEYS[name]] = f"${{{variable}}}"
    if name == "slack" and "appToken" not in channel and variables.get("SLACK_APP_TOKEN"):
        channel["appToken"] = "${SLACK_APP_TOKEN}"


def _adapt_default_account(name: str, channel: dict[str, Any]) -> Iterator[str]:
    """Replace `defaultAccount` with a copy of that account under the name default."""
    accounts = table_at(channel, "accounts")
    chosen = str(channel.get("defaultAccount", "")).lower()
    by_name = {each.lower(): account for each, account in accounts.items()}
    if chosen == "default" or (chosen in by_name and "default" not in by_name):
        del channel["defaultAccount"]
        if chosen != "default":
            accounts["default"] = by_name[chosen]  # it keeps its own name too, since jobs may use that
    elif chosen:
        yield f"On {name}, a job that names no account uses the one called default, not {chosen}."


def adapt_owner(data: dict[str, Any]) -> Iterator[str]:
    """Make the owner's chat the default target, which gets what OpenClaw would send to the owner."""
    wants_owner = _take_owner_targets(data)
    channels = _enabled_channels(data)
    owners = _take_owners(data, list(channels))
    if owners:
        yield from _allow_only(owners, channels)
    allowed = [person for name, each in channels.items() for person in _people(each.get("allowFrom"), [name])]
    # Of several people who may write, none is known to be the owner.
    candidates = owners or (allowed if len(allowed) == 1 else [])
    if target := _first_target(candidates):
        data["channels"].setdefault("defaultTarget", target)
    elif wants_owner or allowed:
        yield (
            "It is not clear which chat is the owner's, so heartbeat alerts and results that name no chat go to the "
            "inbox. Name one with: openclaw config set channels.defaultTarget CHANNEL:ID"
        )


def _take_owner_targets(data: dict[str, Any]) -> bool:
    """Remove `target: owner` from every heartbeat, and return whether any had it."""
    heartbeats = [table_at(agent, "heartbeat") for agent in agent_tables(data)]
    for_owner = [each for each in heartbeats if each.get("target") == "owner"]
    for heartbeat in for_owner:
        del heartbeat["target"]
    return bool(for_owner)


def _enabled_channels(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        name: channel
        for name, channel in table_at(data, "channels").items()
        if name in CHANNELS and isinstance(channel, dict) and channel.get("enabled") is not False
    }


def _take_owners(data: dict[str, Any], channels: list[str]) -> list[tuple[str, str]]:
    """The channel and id of each owner in commands.ownerAllowFrom. If there are any, that key is removed."""
    listed = _people(table_at(data, "commands").get("ownerAllowFrom"), channels)
    owners = [(name, person) for name, person in listed if re.fullmatch(CHANNELS[name].sender, person)]
    if owners:
        del data["commands"]["ownerAllowFrom"]
        data["commands"] = data["commands"] or None
    return owners


def _allow_only(owners: list[tuple[str, str]], channels: dict[str, dict[str, Any]]) -> Iterator[str]:
    """Replace each allowFrom that has other people with the owners on its channel."""
    for name, channel in channels.items():
        ids = [person for place, person in owners if place == name]
        for table in (channel, *table_at(channel, "accounts").values()):
            allowed = _people(table.get("allowFrom"), [name]) if isinstance(table, dict) else []
            if any(person not in ids for _, person in allowed):
                table["allowFrom"] = ids
                yield f"On {name}, allowFrom keeps only the owners, since all in it have the owner's rights here."


def _first_target(people: list[tuple[str, str]]) -> str | None:
    """The direct chat of the first of these people who can be written to."""
    for name, person in people:
        target = f"{name}:{person}" if name == "telegram" else f"{name}:user:{person}"
        try:
            parse_target(target)
        except UserError:
            continue
        return target
    return None


def _people(written: Any, channels: list[str]) -> list[tuple[str, str]]:
    """The channel and id of each entry that is on one of these channels.

    An id with no channel counts only if there is just one.
    """
    people = []
    for entry in written if isinstance(written, list) else ():
        prefix, _, person = str(entry).strip().replace("user:", "").rpartition(":")
        channel = {"tg": "telegram", "": channels[0] if len(channels) == 1 else ""}.get(prefix.lower(), prefix.lower())
        if channel in channels and person not in ("", "*"):
            people.append((channel, person))
    return people


def warn_of_differences(data: dict[str, Any]) -> Iterator[str]:
    if table_at(data, "cron").pop("skipMissedJobs", None) is True:
        yield "cron.skipMissedJobs becomes each repeating job's --missed skip, if cron import is given this folder."
    limits = []
    for holder in (data, *agent_tables(data)):
        for key in _LIMITS:
            *tables, last = key.split(".")
            if table_at(holder, *tables).get(last) not in (None, [], "full", "coding", "off"):
                limits.append(key)
    if limits:
        yield (
            f"The limits in {', '.join(dict.fromkeys(limits))} are not carried over. Here the model has every tool, "
            "within a sandbox. Narrow a job with cron edit --tools, and an agent with its rights.sandbox."
        )
