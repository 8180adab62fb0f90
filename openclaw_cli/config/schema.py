"""The keys of config.toml, under OpenClaw's names. The config reference is generated from these descriptions."""

import re
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from openclaw_cli.config.channels import Channels, Hours
from openclaw_cli.config.mcp import Mcp
from openclaw_cli.config.models import Models
from openclaw_cli.config.skills import Skills
from openclaw_cli.config.tables import Count, Table
from openclaw_cli.config.web import Web
from openclaw_cli.core.durations import HOUR, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AGENT_ID, Thinking
from openclaw_cli.core.phrases import Language
from openclaw_cli.core.rights import Sandbox, host_name, variable_name
from openclaw_cli.core.time_limits import time_limit

Amount = Annotated[int, Meta(ge=0, le=1_000_000_000)]
Dollars = Annotated[float, Meta(ge=0, le=1_000_000_000)]


def _check_duration(key: str, text: str | None) -> None:
    try:
        if text is not None:
            parse_duration(text, allow_zero=True)
    except UserError as error:
        raise ValueError(f"{key}: {error}") from None


def _check_zone(key: str, name: str | None) -> None:
    from openclaw_cli.core.times import zone

    try:
        zone(name)
    except UserError as error:
        raise ValueError(f"{key}: {error}") from None


def _read_time_limit(table: "Heartbeat | AgentDefaults") -> None:
    if table.timeout_seconds is not None:
        structs.force_setattr(table, "timeout_seconds", time_limit(table.timeout_seconds))


class ModelChoice(Table, frozen=True):
    primary: Annotated[str | None, Meta(description="provider/name, an alias, or acp/NAME")] = None
    fallbacks: Annotated[tuple[str, ...] | None, Meta(description="Tried in order when a call fails")] = None


class ModelAlias(Table, frozen=True):
    alias: Annotated[str, Meta(description="A short name for this provider/name")]


class ActiveHours(Hours, frozen=True):
    timezone: Annotated[str | None, Meta(description="IANA zone, or local for the host's (userTimezone)")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start.zfill(5) == self.end.zfill(5):
            raise ValueError('start equals end, so no patrol would run. For all day use "00:00" and "24:00"')
        if self.zone:
            _check_zone("timezone", self.zone)

    @property
    def zone(self) -> str | None:
        return None if self.timezone == "user" else self.timezone


class Heartbeat(Table, frozen=True):
    """An agent's patrol. Every key is optional, so that an agent's own table overrides the defaults key by key."""

    every: Annotated[str | None, Meta(description="Time between patrols (30m); 0m turns them off")] = None
    skip_when_busy: Annotated[bool | None, Meta(description="Wait while the agent has work (true)")] = None
    light_context: Annotated[bool | None, Meta(description="Load no workspace file but HEARTBEAT.md")] = None
    isolated_session: Annotated[bool | None, Meta(description="Patrol in a fresh session each time")] = None
    context: Annotated[
        Literal["recent", "full"] | None,
        Meta(description="The session's last exchanges and a summary of the rest (recent), or all of it"),
    ] = None
    model: Annotated[str | None, Meta(description="The model for patrols")] = None
    prompt: Annotated[str | None, Meta(description="Replaces the patrol's prompt")] = None
    target: Annotated[str | None, Meta(description="A channel, last or owner; alerts go to the inbox with none")] = None
    to: Annotated[str | int | None, Meta(description="The recipient on that channel")] = None
    account_id: Annotated[str | None, Meta(description="The account on that channel")] = None
    ack_max_chars: Annotated[Amount | None, Meta(description="Longest all-clear beside HEARTBEAT_OK (300)")] = None
    timeout_seconds: Annotated[Amount | None, Meta(description="Time limit of one patrol (600); 0 is a week")] = None
    active_hours: ActiveHours | None = None

    def __post_init__(self) -> None:
        _check_duration("every", self.every)
        _read_time_limit(self)


class Subagents(Table, frozen=True):
    max_concurrent: Annotated[Count, Meta(description="Seats for subagents, apart from cron's")] = 8
    max_spawn_depth: Annotated[Amount, Meta(description="How many subagent hops one turn may lead to")] = 2
    max_children_per_agent: Annotated[Count, Meta(description="Subagents that one turn may start")] = 5


class AgentRights(Table, frozen=True):
    """An agent's rights. Every key is optional, so that an agent's own table overrides the defaults key by key."""

    sandbox: Annotated[Sandbox | None, Meta(description="What commands may change (workspace-write)")] = None
    allow_network: Annotated[bool | None, Meta(description="The network for commands; includes allowWeb")] = None
    allow_web: Annotated[bool | None, Meta(description="web_fetch for public addresses, and web_search")] = None
    allow_hosts: Annotated[tuple[str, ...] | None, Meta(description="Hosts for web_fetch, private ones too")] = None
    allow_read: Annotated[tuple[str, ...] | None, Meta(description="Paths that commands and read may read")] = None
    allow_write: Annotated[tuple[str, ...] | None, Meta(description="Further folders that they may change")] = None
    secrets: Annotated[tuple[str, ...] | None, Meta(description="Variables for commands; values are masked")] = None
    mcp: Annotated[tuple[str, ...] | None, Meta(description="MCP servers whose tools the model gets")] = None

    def __post_init__(self) -> None:
        for key, check, values in (
            ("allowHosts", host_name, self.allow_hosts),
            ("secrets", variable_name, self.secrets),
        ):
            try:
                for each in values or ():
                    check(each)
            except UserError as error:
                raise ValueError(f"{key}: {error}") from None
        for key, paths in (("allowRead", self.allow_read), ("allowWrite", self.allow_write)):
            if not all(each.startswith(("/", "~", "${")) for each in paths or ()):
                raise ValueError(f"{key}: expected paths that start with / or ~")


class AgentEntry(Table, frozen=True):
    id: Annotated[str | None, Meta(description="In agents.list only: the agent's id")] = None
    default: Annotated[bool, Meta(description="Use this agent when none is named")] = False
    workspace: Annotated[str | None, Meta(description="Its folder (workspace-ID in the state folder)")] = None
    model: str | ModelChoice | None = None
    heartbeat: Heartbeat | None = None
    rights: AgentRights | None = None


class AgentDefaults(Table, frozen=True):
    workspace: Annotated[str | None, Meta(description="The default agent's folder (workspace/)")] = None
    model: str | ModelChoice | None = None
    models: dict[str, ModelAlias] = field(default_factory=dict)
    thinking_default: Annotated[Thinking | None, Meta(description="Reasoning effort when a job sets none")] = None
    user_timezone: Annotated[
        str | None, Meta(description="IANA zone of jobs with no --tz, and of times shown (the host's)")
    ] = None
    language: Annotated[Language, Meta(description="Of all that the product itself writes to a chat")] = "en"
    timeout_seconds: Annotated[Amount, Meta(description="Time limit of a turn when its job sets none; 0 is a week")] = (
        3600
    )
    max_steps: Annotated[Count, Meta(description="Model calls in one turn")] = 40
    bootstrap_max_chars: Annotated[Count, Meta(description="Cap on each workspace file in a prompt")] = 20_000
    bootstrap_total_max_chars: Annotated[Count, Meta(description="Cap on all of them together")] = 60_000
    heartbeat: Heartbeat = Heartbeat()
    rights: AgentRights = AgentRights()
    subagents: Subagents = Subagents()

    def __post_init__(self) -> None:
        if self.user_timezone is not None:
            _check_zone("userTimezone", self.user_timezone)
        _read_time_limit(self)


class Agents(Table, frozen=True):
    defaults: AgentDefaults = field(default_factory=AgentDefaults)
    entries: dict[str, AgentEntry] = field(default_factory=dict)
    listed: tuple[AgentEntry, ...] = field(default=(), name="list")

    def __post_init__(self) -> None:
        ids = [*self.entries, *(entry.id or "" for entry in self.listed)]
        for each in ids:
            if not re.fullmatch(AGENT_ID, each):
                raise ValueError(f"an agent needs an id of small letters, digits, - and _, not {each!r}")
            if ids.count(each) > 1:
                raise ValueError(f"the agent {each} is declared twice")

    @property
    def by_id(self) -> dict[str, AgentEntry]:
        return self.entries | {entry.id: entry for entry in self.listed if entry.id}


class AcpAgent(Table, frozen=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1, description="The outside agent's argv")]
    env: Annotated[dict[str, str], Meta(description="Added to its environment")] = field(default_factory=dict)
    kind: Annotated[
        Literal["claude", "codex", "opencode", "qwen"] | None, Meta(description="If its command does not tell")
    ] = None
    read: Annotated[tuple[str, ...], Meta(description="Further paths that it reads in the sandbox")] = ()
    state: Annotated[tuple[str, ...], Meta(description="Further paths that it writes in the sandbox")] = ()


class Acp(Table, frozen=True):
    agents: dict[str, AcpAgent] = field(default_factory=dict)


class Exec(Table, frozen=True):
    allow: Annotated[tuple[str, ...], Meta(description="Argv prefixes that run outside the sandbox")] = ()


class Tools(Table, frozen=True):
    exec: Exec = Exec()
    web: Web = Web()


class FailureAlerts(Table, frozen=True):
    enabled: Annotated[bool, Meta(description="Alert for jobs that have no alert setting of their own")] = True
    after: Annotated[Count, Meta(description="Failures in a row before such a job alerts")] = 1
    cooldown_ms: Annotated[Amount | None, Meta(description="Repeat an alert this often, in place of once a day")] = None
    include_skipped: Annotated[bool, Meta(description="Count skipped runs too")] = False
    mode: Annotated[Literal["announce", "webhook"] | None, Meta(description="With webhook, `to` is a URL")] = None
    channel: Annotated[str | None, Meta(description="The alerts' channel, for jobs that name none for theirs")] = None
    to: Annotated[str | int | None, Meta(description="Their recipient or URL")] = None
    account_id: Annotated[str | None, Meta(description="Their account")] = None

    def __post_init__(self) -> None:
        if self.mode == "webhook" and not str(self.to).startswith(("http://", "https://", "${")):
            raise ValueError("the mode webhook needs a URL. Set cron.failureAlert.to first")

    @property
    def names_target(self) -> bool:
        return bool(self.channel or self.to)


class RunLog(Table, frozen=True):
    keep_lines: Annotated[int, Meta(ge=20, le=100_000, description="Entries kept in each job's history")] = 2_000


class Cron(Table, frozen=True):
    enabled: Annotated[bool, Meta(description="With false, no schedule fires")] = True
    max_concurrent_runs: Annotated[Count, Meta(description="Seats for runs on this machine")] = 8
    session_retention: Annotated[str, Meta(description="How long an isolated run's session is kept")] = "24h"
    webhook_token: Annotated[str | None, Meta(description="Bearer token sent with webhooks")] = None
    webhook_secret: Annotated[str | None, Meta(description="Signs webhooks, as Standard Webhooks has it")] = None
    failure_alert: FailureAlerts = FailureAlerts()
    run_log: RunLog = RunLog()

    def __post_init__(self) -> None:
        _check_duration("sessionRetention", self.session_retention)


class Tasks(Table, frozen=True, dict=True):
    retention: Annotated[str, Meta(description="How long ended tasks, flows and sent messages are kept")] = "7d"
    lost_retention: Annotated[str, Meta(description="How long a lost task is kept")] = "24h"

    def __post_init__(self) -> None:
        for key, text in (("retention", self.retention), ("lostRetention", self.lost_retention)):
            _check_duration(key, text)
            # A result is read from its task for a while after the end: by `--wait`, a flow, or the job's other runs.
            if parse_duration(text, allow_zero=True) < HOUR:
                raise ValueError(f"{key}: expected at least 1h")

    @cached_property
    def periods_ms(self) -> tuple[int, int]:
        """How long an ended task is kept, and how long a lost one is."""
        return parse_duration(self.retention), parse_duration(self.lost_retention)

    def keep_ms(self, status: str = "") -> int:
        return self.periods_ms[status == "lost"]


class Spending(Table, frozen=True):
    """Limits on what all jobs, patrols, hooks and chats spend together."""

    daily_cost: Annotated[Dollars, Meta(description="US dollars a day for all model calls; 0 is no limit")] = 10
    monthly_cost: Annotated[Dollars, Meta(description="The same for a calendar month")] = 0
    calls_per_run: Annotated[
        Amount, Meta(description="Model calls for one run with its subagents and steps; 0 is no limit")
    ] = 200


class Worktrees(Table, frozen=True):
    keep: Annotated[Amount, Meta(description="Clean worktrees to keep; older ones are removed")] = 10


class Gateway(Table, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65_535, description="Opened only for hooks or metrics")] = 18789
    bind: Annotated[str, Meta(description="loopback, lan or an address of this machine")] = "loopback"
    metrics: Annotated[bool, Meta(description="Serve GET /metrics; needs hooks.token unless on loopback")] = False
    drain_seconds: Annotated[Amount, Meta(description="How long a stopping gateway waits for its runs")] = 30
    ping: Annotated[str | None, Meta(description="A URL that a live gateway calls, for an outside watcher")] = None
    ping_every: Annotated[str, Meta(description="Time between those calls")] = "1m"

    def __post_init__(self) -> None:
        _check_duration("pingEvery", self.ping_every)


class Hooks(Table, frozen=True):
    enabled: Annotated[bool, Meta(description="Take inbound HTTP triggers")] = False
    token: Annotated[str | None, Meta(description="Required of every inbound request")] = None
    path: Annotated[str, Meta(pattern=r"^(/[\w.-]+)+$", description="Base path of the routes")] = "/hooks"
    github_secret: Annotated[str | None, Meta(description="Verifies X-Hub-Signature-256 on /hooks/job")] = None
    allow_request_session_key: Annotated[bool, Meta(description="Let /hooks/agent choose its session")] = False
    requests_per_minute: Annotated[Count, Meta(description="Inbound requests accepted in a minute")] = 120
    timeout_seconds: Annotated[Count, Meta(description="Time limit of a lifecycle hook's handler")] = 30

    def __post_init__(self) -> None:
        if self.enabled and not self.token:
            raise ValueError("enabled needs a token. Set hooks.token first")


class Temporal(Table, frozen=True):
    address: Annotated[str, Meta(description="host:port of the Temporal frontend")] = "127.0.0.1:7233"
    namespace: Annotated[str, Meta(description="The Temporal namespace")] = "default"
    tls: Annotated[bool | None, Meta(description="Use TLS (on when there is an API key)")] = None
    api_key: Annotated[str | None, Meta(description="Best given as ${VARIABLE}")] = None


class Config(Table, frozen=True):
    agents: Agents = field(default_factory=Agents)
    models: Models = field(default_factory=Models)
    acp: Acp = field(default_factory=Acp)
    mcp: Mcp = field(default_factory=Mcp)
    channels: Channels = field(default_factory=Channels)
    tools: Tools = Tools()
    skills: Skills = field(default_factory=Skills)
    cron: Cron = Cron()
    budget: Spending = Spending()
    tasks: Tasks = Tasks()
    worktrees: Worktrees = Worktrees()
    gateway: Gateway = Gateway()
    hooks: Hooks = Hooks()
    temporal: Temporal = Temporal()

    @property
    def opens_port(self) -> bool:
        return self.hooks.enabled or self.gateway.metrics
