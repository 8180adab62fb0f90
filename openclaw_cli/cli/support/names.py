"""What the completion scripts ask for: the names of one kind, each with what it stands for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from openclaw_cli.cli.support import context
from openclaw_cli.core.text import short_id

Names = Iterable[tuple[str, str]]


def _bare(names: Iterable[str]) -> Names:
    return ((name, "") for name in names)


def _stored(kind: str) -> Names:
    from openclaw_cli.store import names

    found = names.listed(context.paths().database, kind)
    return [(short_id(each), about) for each, about in found] if kind in names.IDS else found


def _keys() -> Iterator[tuple[str, str]]:
    """The config's keys. Where the user chooses a part of a key, the names in the config are filled in."""
    from openclaw_cli.config.keys import Steps, all_keys, dotted, value_at
    from openclaw_cli.config.settings import read_config

    def filled(done: Steps, rest: Steps) -> Iterator[Steps]:
        if not rest:
            yield done
            return
        here = value_at(written, done)
        chosen = list(here) if isinstance(here, dict) else range(len(here)) if isinstance(here, list) else ()
        for step in chosen if rest[0] in ("NAME", 0) else rest[:1]:
            yield from filled((*done, step), rest[1:])

    written = read_config(context.paths().config)
    return ((dotted(steps), key.description) for key in all_keys() for steps in filled((), key.steps))


def _models() -> Iterator[tuple[str, str]]:
    from openclaw_cli.features.setup.models import uses_of_models
    from openclaw_cli.runner.providers.presets import PRESETS

    settings = context.settings()
    yield from ((name, ", ".join(uses)) for name, uses in uses_of_models(settings, []).items())
    yield from ((entry.alias, name) for name, entry in settings.config.agents.defaults.models.items())
    yield from ((f"{name}/", "provider") for name in (*settings.config.models.providers, *PRESETS))


def _channels() -> Names:
    from openclaw_cli.outbox.channels.table import CHANNELS

    return _bare(name for name in CHANNELS if name != "ping")


def _targets() -> Names:
    from openclaw_cli.outbox.channels.registry import configured_channels

    found = configured_channels(context.settings())
    return _bare(f"{each.channel}:{each.to}" if each.to else each.channel for each in found)


def _accounts() -> Names:
    from openclaw_cli.outbox.channels.registry import configured_channels

    return ((each.account, each.channel) for each in configured_channels(context.settings()) if each.account)


def _skills() -> Names:
    from openclaw_cli.runner.skill_checks import catalog_for

    settings = context.settings()
    return _bare(skill.name for skill in catalog_for(settings, None, None, settings.agent().rights).skills)


def _hooks() -> Names:
    from openclaw_cli.features.hooks.states import on_disk

    return ((hook.name, hook.description) for hook in on_disk(context.settings()))


def _tools() -> Names:
    from openclaw_cli.core.jobs import TOOLS

    return _bare(TOOLS)


def _codes() -> Names:
    from openclaw_cli.features.health.audit import FLOW_CODES, TASK_CODES

    return _bare((*TASK_CODES, *FLOW_CODES))


def _zones() -> Names:
    from zoneinfo import available_timezones

    return _bare(sorted(available_timezones()))


_STORED = ("jobs", "tasks", "runs", "flows", "items", "deliveries", "worktrees", "sessions")
KINDS: dict[str, Callable[[], Names]] = {
    **{kind: partial(_stored, kind) for kind in _STORED},
    "agents": lambda: _bare(context.settings().agent_ids),
    "servers": lambda: _bare(context.settings().config.mcp.servers),
    "keys": _keys,
    "models": _models,
    "channels": _channels,
    "targets": _targets,
    "accounts": _accounts,
    "skills": _skills,
    "hooks": _hooks,
    "tools": _tools,
    "codes": _codes,
    "zones": _zones,
}
