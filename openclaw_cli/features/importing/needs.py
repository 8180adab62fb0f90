"""The rights that an imported job took for granted where it came from, and lacks here. An import never gives them."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from openclaw_cli.config.mcp import servers_named
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.secrets import granted_value
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import as_tuple
from openclaw_cli.core.jobs import AgentTurn, Job, names_every_tool
from openclaw_cli.core.record import Record
from openclaw_cli.core.rights import FLAGS, Grants, Rights, granted, readable_path, variable_name
from openclaw_cli.features.cron.reach import paths_out_of_sight
from openclaw_cli.host.sandbox.readable import resolve_readable
from openclaw_cli.runner.providers.catalog import uses_outside_agent
from openclaw_cli.runner.skill_checks import catalog_for


class Need(Record, frozen=True):
    id: str
    name: str
    lacks: list[str]  # in words
    command: str  # grants all of it


class Needs:
    def __init__(self, settings: Settings, variables: dict[str, str]) -> None:
        """`variables` are those of gateway.env."""
        self._settings = settings
        self._variables = variables
        self._by_agent: dict[str | None, dict[str, tuple[str, ...]]] = {}

    def of_job(self, job: Job) -> Grants:
        """The rights that a job lacks. One that sets any right has had its owner's attention, and lacks none."""
        turn, settings = job.payload, self._settings
        if not isinstance(turn, AgentTurn) or job.queue or granted(job):
            return Grants()
        if uses_outside_agent(settings, job.agent_id, turn.model):
            return Grants()
        held = settings.rights_for(job.agent_id)
        tools = {"exec", "read"} if names_every_tool(turn.tools_allow) else set(turn.tools_allow or ())
        runs_commands = "exec" in tools
        wanted = Rights(
            allow_network=runs_commands,
            allow_web=not runs_commands and bool(tools & {"web_fetch", "web_search"}),
            allow_read=self._paths(job, turn, held) if tools & {"exec", "read"} else (),
            secrets=self._secrets(job.agent_id, turn) if runs_commands else (),
            mcp=self._servers(turn),
        )
        return _lacking(held, wanted)

    def of_agent(self, agent_id: str | None) -> Grants:
        """The rights that an agent lacks for its heartbeat, its chats and its main-session jobs."""
        of_skills = (name for names in self._skills(agent_id).values() for name in names)
        servers = tuple(self._settings.config.mcp.servers)
        wanted = Rights(allow_network=True, secrets=self._grantable(of_skills), mcp=servers)
        return _lacking(self._settings.rights_for(agent_id), wanted)

    def _paths(self, job: Job, turn: AgentTurn, held: Rights) -> tuple[str, ...]:
        """The paths that the prompt names, that the sandbox hides and that can be granted."""
        homes = [*map(expanded, job.projects)] or [self._settings.agent(job.agent_id).workspace]
        hidden = paths_out_of_sight(held, turn.message, homes)
        return tuple(filter(self._can_be_read, (readable_path(each, "/") for each in hidden)))

    def _secrets(self, agent_id: str | None, turn: AgentTurn) -> tuple[str, ...]:
        """The variables that the prompt names, and those that its skills require."""
        mentioned = _mentioned(turn)
        of_skills = [name for skill, names in self._skills(agent_id).items() if skill in mentioned for name in names]
        return self._grantable([*sorted(_words(turn) & self._variables.keys()), *of_skills])

    def _servers(self, turn: AgentTurn) -> tuple[str, ...]:
        """The MCP servers that the turn's tools name. With every tool, those that its prompt names, or else all."""
        servers = servers_named(self._settings.config.mcp.servers, turn.tools_allow)
        if names_every_tool(turn.tools_allow):
            mentioned = _mentioned(turn)
            servers = [name for name in servers if name.lower() in mentioned] or servers
        return tuple(servers)

    def _skills(self, agent_id: str | None) -> dict[str, tuple[str, ...]]:
        """The variables that each skill requires and does not get."""
        if agent_id not in self._by_agent:
            skills = catalog_for(self._settings, agent_id, None, self._settings.rights_for(agent_id)).skills
            self._by_agent[agent_id] = {
                each.name.lower(): tuple(each.missing.get("env", ())) for each in skills if each.enabled
            }
        return self._by_agent[agent_id]

    def _grantable(self, names: Iterable[str]) -> tuple[str, ...]:
        """The names that are in gateway.env and that --secret accepts. To grant another would make runs fail."""
        grantable = []
        for name in dict.fromkeys(names):
            try:
                granted_value(variable_name(name), self._variables, "the gateway")
            except UserError:
                continue
            grantable.append(name)
        return tuple(grantable)

    def _can_be_read(self, path: str) -> bool:
        try:
            return os.path.exists(resolve_readable(self._settings.paths, Path(path)))
        except UserError:
            return False


def _words(turn: AgentTurn) -> set[str]:
    return set(re.findall(r"[A-Za-z0-9_-]+", turn.message))


def _mentioned(turn: AgentTurn) -> set[str]:
    """The words of the prompt and the names of the turn's skills, in small letters."""
    return {each.lower() for each in (*_words(turn), *turn.skills)}


def _lacking(held: Rights, wanted: Rights) -> Grants:
    """The grants that raise `held` to `wanted`. A granted list replaces the agent's, so it repeats what is held."""
    lacking: dict[str, Any] = {}
    for right in wanted.beyond(held):
        value = getattr(wanted, right)
        if right != "sandbox":
            lacking[right] = tuple(dict.fromkeys(getattr(held, right) + value)) if isinstance(value, tuple) else value
    return Grants(**lacking)


def in_words(grants: Grants) -> list[str]:
    return [
        *(["the network"] if grants.allow_network else ["the web"] if grants.allow_web else []),
        *(f"the files in {each}" if os.path.isdir(each) else f"the file {each}" for each in grants.allow_read or ()),
        *(f"the variable {each}" for each in grants.secrets or ()),
        *(f"the MCP server {each}" for each in grants.mcp or ()),
    ]


def joined_with_and(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def as_flags(grants: Grants) -> str:
    argv: list[str] = []
    for right, flag in FLAGS.items():
        value = getattr(grants, right)
        if isinstance(value, str | tuple):
            argv += (word for each in as_tuple(value) for word in (flag, each))
        elif value:
            argv.append(flag)
    return shlex.join(argv)


def need_of(job: Job, grants: Grants) -> Need:
    """Describe what a job lacks, with the command that grants it.

    The command has the job's whole id, since other schedulers' ids often begin alike.
    """
    reference, flags = shlex.quote(job.id), as_flags(grants)
    arguments = f"{flags} -- {reference}" if job.id.startswith("-") else f"{reference} {flags}"
    return Need(job.id, job.name, in_words(grants), f"openclaw cron edit {arguments}")
