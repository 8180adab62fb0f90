"""The loaded config, with each agent's settings worked out."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from openclaw_cli.config import policy, secrets
from openclaw_cli.config.files import parse_toml, read_text
from openclaw_cli.config.paths import Paths, expanded
from openclaw_cli.config.schema import AgentDefaults, AgentEntry, Config, Heartbeat, ModelChoice
from openclaw_cli.config.tables import ContentError, convert
from openclaw_cli.core import masking, zones
from openclaw_cli.core.durations import parse_duration
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.phrases import Language
from openclaw_cli.core.record import key_name
from openclaw_cli.core.rights import FLAGS, Grants, Right, Rights, grants_in, host_name, readable_path, variable_name
from openclaw_cli.core.text import short_id

if TYPE_CHECKING:
    from openclaw_cli.core.runs import RunSpec

SET_A_MODEL = "Set one with: openclaw config set agents.defaults.model.primary PROVIDER/MODEL"


class Agent(msgspec.Struct, frozen=True):
    id: str
    workspace: Path
    model: str | None
    fallbacks: tuple[str, ...]
    heartbeat: Heartbeat
    patrol_every_ms: int  # 0 when the agent has no patrol
    rights: Rights


def read_config(path: Path) -> dict[str, Any]:
    """The file as written. Having none is the same as having an empty one."""
    return parse_toml(read_text(path), str(path)) if path.exists() else {}


class Settings:
    def __init__(self, paths: Paths, written: dict[str, Any]) -> None:
        self.paths = paths
        self.written = written
        # A variable that holds one of these reaches a model's command only if it is granted by name.
        self.own_secrets = secrets.learn(written)
        if managed := next((key for key in (*policy.KEYS, "requirements") if key in written), None):
            raise ContentError(
                str(paths.config),
                f"{managed} is managed policy and cannot be set here.",
                f"An administrator sets it in {policy.policy_files()[0]}.",
            )
        self.config = convert(secrets.expand(written), Config, str(paths.config)) if written else Config()
        entries = self.config.agents.by_id
        marked = (agent_id for agent_id, entry in entries.items() if entry.default)
        self.default_agent_id = next(marked, "main")
        self._agents: dict[str, Agent] = {}
        tables = (self.config.agents.defaults.rights, *(entry.rights for entry in entries.values()))
        masking.hide(os.environ.get(name, "") for rights in tables if rights for name in rights.secrets or ())

    @classmethod
    def load(cls, paths: Paths) -> "Settings":
        """Read the config that this process goes by, and adopt the owner's zone from it."""
        settings = cls(paths, read_config(paths.config))
        zones.adopt(settings.config.agents.defaults.user_timezone)
        return settings

    @cached_property
    def policy(self) -> policy.Policy:
        return policy.Policy(policy.policy_files())

    def zone_for(self, job_zone: str | None) -> str | None:
        """The job's zone, else the owner's. None is the host's."""
        return job_zone or self.config.agents.defaults.user_timezone

    @property
    def language(self) -> Language:
        return self.config.agents.defaults.language

    @cached_property
    def agent_ids(self) -> list[str]:
        return list(dict.fromkeys([self.default_agent_id, *self.config.agents.by_id]))

    def agent(self, agent_id: str | None = None) -> Agent:
        """An agent's settings.

        One that the config does not name has the defaults, a workspace of its own and no patrol.
        """
        agent_id = agent_id or self.default_agent_id
        if agent_id not in self._agents:
            self._agents[agent_id] = self._resolve_agent(agent_id)
        return self._agents[agent_id]

    def rights_for(self, agent_id: str | None, *layers: Grants) -> Rights:
        """The agent's rights under the operator's further layers: a job, then its flow's step."""
        return self.agent(agent_id).rights.overridden(*layers)

    def with_rights(self, spec: "RunSpec") -> "RunSpec":
        """The turn with every right filled in, so that no later config, a worker's included, changes them."""
        if not is_bound_by_rights(spec):
            return spec
        return msgspec.structs.replace(spec, grants=grants_in(self.rights_for(spec.agent_id, spec.grants)))

    def how_to_grant(self, spec: "RunSpec", right: Right, value: str = "") -> str:
        """Tells a run's owner the flag or key that gives it this right. `value` is the mode, or the entry to add."""
        held = getattr(spec.rights, right)
        # A flag or key replaces its whole list, so what the run has already is repeated.
        values = list(dict.fromkeys([*held, value])) if isinstance(held, tuple) else [value]
        import shlex

        flags = " ".join(f"{FLAGS[right]} {shlex.quote(each)}" if each else FLAGS[right] for each in values)
        written = msgspec.json.encode(values if isinstance(held, tuple) else value or True).decode()
        if spec.trigger == "flow":
            return f"To allow it, set {key_name(right)} = {written} in the step, or give the flow's job {flags}."
        if spec.job_id and spec.trigger != "heartbeat":
            return f"To allow it: openclaw cron edit {short_id(spec.job_id)} {flags}"
        entry = self.config.agents.by_id.get(spec.agent_id)
        is_own = spec.agent_id != self.default_agent_id or (entry and entry.rights)
        key = f"agents.{f'entries.{spec.agent_id}' if is_own else 'defaults'}.rights.{key_name(right)}"
        if is_own and entry in self.config.agents.listed:
            key = f"rights.{key_name(right)} of {spec.agent_id} in agents.list"
        by_flag = (
            f", or give `openclaw agent` {flags}" if spec.trigger == "user" and not spec.audience.from_chat else ""
        )
        return f"To allow it, set {key} to {written}{by_flag}."

    def _resolve_agent(self, agent_id: str) -> Agent:
        defaults = self.config.agents.defaults
        entry = self.config.agents.by_id.get(agent_id, AgentEntry())
        is_default = agent_id == self.default_agent_id
        usual_folder = (defaults.workspace or "workspace") if is_default else f"workspace-{agent_id}"
        own, shared = _choice(entry.model), _choice(defaults.model)
        heartbeat = _heartbeat(defaults, entry)
        patrols = is_default or entry.heartbeat is not None
        rights = Rights().overridden(defaults.rights, entry.rights)
        return Agent(
            id=agent_id,
            workspace=self.paths.state / expanded(entry.workspace or usual_folder),
            model=own.primary or shared.primary,
            fallbacks=(shared.fallbacks if own.fallbacks is None else own.fallbacks) or (),
            heartbeat=heartbeat,
            patrol_every_ms=parse_duration(heartbeat.every or "30m", allow_zero=True) if patrols else 0,
            rights=msgspec.structs.replace(
                rights,
                allow_hosts=tuple(map(host_name, rights.allow_hosts)),
                allow_read=tuple(readable_path(each, "/") for each in rights.allow_read),
                allow_write=tuple(readable_path(each, "/") for each in rights.allow_write),
                secrets=tuple(map(variable_name, rights.secrets)),
            ),
        )


def is_bound_by_rights(spec: "RunSpec") -> bool:
    """Whether the run is a turn, or reads sources that a model named."""
    return isinstance(spec.payload, AgentTurn) or bool(spec.stages.reading and spec.stages.reading.within_rights)


def _heartbeat(defaults: AgentDefaults, entry: AgentEntry) -> Heartbeat:
    """An agent's heartbeat keys over the defaults, with the owner's zone where the active hours name none."""
    own = msgspec.structs.asdict(entry.heartbeat or Heartbeat())
    overrides = {key: value for key, value in own.items() if value is not None}
    heartbeat = msgspec.structs.replace(defaults.heartbeat, **overrides)
    hours = heartbeat.active_hours
    if hours and hours.timezone in (None, "user"):
        hours = msgspec.structs.replace(hours, timezone=defaults.user_timezone)
    return msgspec.structs.replace(heartbeat, active_hours=hours)


def _choice(model: str | ModelChoice | None) -> ModelChoice:
    return model if isinstance(model, ModelChoice) else ModelChoice(primary=model)
