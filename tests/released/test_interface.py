"""Today's commands, flags, JSON keys and config keys include all those of each release."""

import json
import re
import shlex

import pytest

from tests.released.scene import RELEASES, folder_of, shape


def recorded(release, name):
    return json.loads((folder_of(release) / name).read_text(encoding="utf-8"))


def of_all_releases(part):
    """Each command with all the flags, or each config key with all the values, that any release took."""
    merged = {}
    for release in RELEASES:
        for name, listed in recorded(release, "interface.json")[part].items():
            merged.setdefault(name, set()).update(listed.split() if isinstance(listed, str) else listed)
    return {name: sorted(found) for name, found in merged.items()}


def without_ids(keys):
    """Some objects have jobs' ids for keys, and a job that a call adds gets another each time."""
    return {re.sub(r"[0-9a-f-]{36}", "ID", each) for each in keys}


def parses(cli, command, *flags):
    """With --help, the flags are parsed and nothing runs."""
    result = cli(*command.split(), "--help", *flags)
    return result.code == 0 and result.out.startswith(f"Usage: openclaw {command}".rstrip() + " [OPTIONS]")


def wants_no_value(cli, command, flag):
    """Given a value, a switch is refused for just that. This is quicker than printing the help for each."""
    if not flag.startswith("--"):
        return parses(cli, command, flag)
    refused = cli(*command.split(), f"{flag}=x")
    return refused.code == 1 and "does not take a value" in refused.out + refused.err


def with_value(flag):
    return f"{flag}x" if flag.startswith("--") else f"{flag[:2]}x"


def test_the_probe_tells_a_changed_flag(cli):
    assert parses(cli, "cron list", "--all", "--agent=x")
    assert not any(parses(cli, "cron list", flag) for flag in ("--gone", "--all=x", "--agent"))
    assert not parses(cli, "cron gone")
    assert [flag for flag in ("--all", "--gone", "--agent") if wants_no_value(cli, "cron list", flag)] == ["--all"]


def test_every_command_and_flag_is_still_taken(cli):
    lost = []
    for command, listed in of_all_releases("commands").items():
        switches = [flag for flag in listed if not flag.endswith("=") and flag != "--help"]
        lost += [(command, flag) for flag in switches if not wants_no_value(cli, command, flag)]
        with_values = [with_value(flag) for flag in listed if flag.endswith("=")]
        if not parses(cli, command, *with_values):
            lost.append((command, with_values))
    assert lost == []


def test_every_config_key_is_still_taken(cli, paths):
    lost = []
    for key, values in of_all_releases("config").items():
        for value in values:
            paths.config.unlink(missing_ok=True)
            if (result := cli("config", "set", key, value)).code:
                lost.append((key, value, result.err))
        if not values and "no config key" in cli("config", "get", key).err:
            lost.append(key)
    assert lost == []
    assert "no config key" in cli("config", "get", "agents.list[0].gone").err


def test_every_json_key_is_still_printed(cli, scene, gateway):
    calls, lost = scene.read("json-keys.json"), {}

    def replay(calls):
        for line, keys in calls:
            now = without_ids(shape(cli(*shlex.split(line), "--json").json))
            if (
                missing := without_ids(keys) - now - {each.split()[0] for each in now}
            ):  # a null may have become anything
                lost[line] = sorted(missing)

    replay(calls["alone"])
    gateway.start()
    replay(calls["withGateway"])
    assert lost == {}


@pytest.mark.parametrize("release", RELEASES)
def test_every_command_with_json_was_recorded(release):
    called = [f"{line} " for line, _ in recorded(release, "json-keys.json")["alone"]]
    aliases = ("automations", "cron create", "cron remove", "cron delete")
    commands = recorded(release, "interface.json")["commands"]
    commands.pop("models refresh", None)  # it answers only once a further package is installed
    with_json = [name for name, flags in commands.items() if "--json" in flags.split()]
    unrecorded = [name for name in with_json if not any(line.startswith(f"{name} ") for line in called)]
    assert [name for name in unrecorded if not name.startswith(aliases)] == []
