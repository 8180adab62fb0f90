"""Add the settings of an openclaw.json to the config. Whatever the config already says stays."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from openclaw_cli.config.editing import editing, problem_in
from openclaw_cli.config.environment import quoted_value, read_environment, write_environment
from openclaw_cli.config.keys import Steps, dotted, value_at
from openclaw_cli.config.paths import Paths
from openclaw_cli.config.settings import Settings, read_config
from openclaw_cli.core import zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import Record
from openclaw_cli.core.rights import Grants, granted
from openclaw_cli.core.text import plural
from openclaw_cli.features.cron import zone_changes
from openclaw_cli.features.importing.needs import Needs, in_words, joined_with_and
from openclaw_cli.features.importing.openclaw_config import ConfigReading
from openclaw_cli.outbox.channels.table import CHANNELS
from openclaw_cli.store.database import Store


class Merge(msgspec.Struct):
    """Dotted keys, by what became of them."""

    imported: list[str] = msgspec.field(default_factory=list)
    unchanged: list[str] = msgspec.field(default_factory=list)
    kept: list[str] = msgspec.field(default_factory=list)  # the config has another value


class Step(Record, frozen=True):
    """Something that worked there, and that only the owner may turn on here."""

    why: str
    command: str


class Report(Record, frozen=True):
    settings: Merge
    variables: Merge  # by name, never by value
    warnings: list[str]
    steps: list[Step]


def import_config(paths: Paths, reading: ConfigReading, *, dry_run: bool) -> Report:
    merged, incoming = Merge(), reading.config
    with contextlib.nullcontext(read_config(paths.config)) if dry_run else editing(paths) as written:
        before = Settings(paths, written)
        _align_agents(written.get("agents", {}), incoming.get("agents", {}))
        warnings = [*reading.warnings, *_keep_workspace(before, incoming)]
        _merge_table(written, incoming, (), merged)
        if problem := problem_in(paths, written):
            raise UserError(f"The two configs do not fit together. {problem}", "Nothing was changed.")
        warnings += _keep_jobs_times(before, Settings(paths, written), dry_run)
        variables = _add_variables(paths, reading.variables, warnings, dry_run)
    settings = Settings(paths, written)
    steps = list(_steps(settings, reading, reading.variables | read_environment(paths)))
    return Report(merged, variables, warnings, steps)


def _keep_workspace(before: Settings, incoming: dict[str, Any]) -> Iterator[str]:
    """Leave out the incoming workspace if the default one here has files, and warn of that."""
    key, ours = ("agents", "defaults", "workspace"), before.agent().workspace
    theirs = value_at(incoming, key)
    if theirs and not value_at(before.written, key) and any(ours.glob("*")):
        del incoming["agents"]["defaults"]["workspace"]
        yield (
            f"The workspace stays {ours}, which has files. To use OpenClaw's, with its memory and skills: "
            f"openclaw config set {dotted(key)} {shlex.quote(theirs)}"
        )


def _keep_jobs_times(before: Settings, after: Settings, dry_run: bool) -> Iterator[str]:
    """Keep the stored jobs in the host's zone, if the import brings the owner another."""
    zone = after.zone_for(None)
    if before.zone_for(None) or not zone or not before.paths.database.exists() or not zones.differs_from_host(zone):
        return
    with contextlib.closing(Store(before.paths)) as store:
        if count := zone_changes.keep_all(store, dry_run=dry_run):
            yield f"{plural(count, 'job')} with no zone: {zone_changes.how_to_move(zone)}"


def _add_variables(paths: Paths, incoming: dict[str, str], warnings: list[str], dry_run: bool) -> Merge:
    result, ours = Merge(), read_environment(paths)
    for name, value in incoming.items():
        if name in ours:
            (result.unchanged if ours[name] == value else result.kept).append(name)
        elif not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            warnings.append("A variable is left out, since its name has more than letters, digits and _.")
        elif not quoted_value(value):
            warnings.append(f"{name} is left out: gateway.env cannot hold its line breaks or its mix of quotes.")
        elif value:
            result.imported.append(name)
    if result.imported and not dry_run:
        write_environment(paths, {name: incoming[name] for name in result.imported})
    return result


def _steps(settings: Settings, reading: ConfigReading, variables: dict[str, str]) -> Iterator[Step]:
    """The commands with which the owner can turn on what worked in OpenClaw."""
    defaults = settings.config.agents.defaults.rights
    lacking = Grants() if granted(defaults) else Needs(settings, variables).of_agent(None)
    if lacking != Grants():
        rights = joined_with_and(in_words(lacking))
        yield Step(
            f"To give the assistant's heartbeat, chats and jobs {rights}, as they had there",
            f"openclaw config set agents.defaults.rights {shlex.quote(msgspec.json.encode(lacking).decode())}",
        )
    if reading.took_requests and not settings.config.hooks.enabled:
        why = "To take inbound hooks again, on loopback, once OpenClaw's gateway has let go of the port"
        yield Step(why, "openclaw config set hooks.enabled true")
    for name in reading.config.get("channels", {}):
        table = getattr(settings.config.channels, name, None)
        if name in CHANNELS and CHANNELS[name].listener and table and table.listen is None and table.allow_from:
            why = f"To answer all in allowFrom on {name} as the owner, once OpenClaw's gateway has stopped"
            yield Step(why, f"openclaw config set channels.{name}.listen true")


def _align_agents(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    """Move each incoming agent to `entries` or `list`, whichever has it in our config. It may not be in both."""
    for entry in [each for each in theirs.get("list", []) if each["id"] in ours.get("entries", {})]:
        theirs["list"].remove(entry)
        theirs.setdefault("entries", {})[entry.pop("id")] = entry
    for agent_id in [each["id"] for each in ours.get("list", []) if each["id"] in theirs.get("entries", {})]:
        theirs.setdefault("list", []).append({**theirs["entries"].pop(agent_id), "id": agent_id})
    for form in ("entries", "list"):
        if not theirs.get(form):
            theirs.pop(form, None)


def _merge_table(ours: dict[str, Any], theirs: dict[str, Any], place: Steps, result: Merge) -> None:
    """Add to `ours` what it lacks of `theirs`, and record in `result` what became of each key."""
    for name, new in theirs.items():
        steps, old = (*place, name), ours.get(name)
        if name == "model" and {type(old), type(new)} == {str, dict}:
            old, new = (each if isinstance(each, dict) else {"primary": each} for each in (old, new))
            ours[name] = old
        if isinstance(new, dict) and new:
            _merge_table(ours.setdefault(name, {}), new, steps, result)
        elif old is None:
            ours[name] = new
            result.imported.append(dotted(steps))
        elif old == new or new == {}:
            result.unchanged.append(dotted(steps))
        elif steps == ("skills", "load", "extraDirs"):
            added = [each for each in new if each not in old]
            old += added
            (result.imported if added else result.unchanged).append(dotted(steps))
        elif isinstance(new, list) and all(isinstance(each, dict) for each in (*old, *new)):
            _merge_by_id(old, new, steps, result)
        else:
            result.kept.append(dotted(steps))


def _merge_by_id(ours: list[dict[str, Any]], theirs: list[dict[str, Any]], place: Steps, result: Merge) -> None:
    for entry in theirs:
        ids = [each["id"] for each in ours]
        if entry["id"] not in ids:
            ours.append({})
        index = [*ids, entry["id"]].index(entry["id"])
        _merge_table(ours[index], entry, (*place, index), result)
