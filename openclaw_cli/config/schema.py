"""The keys of config.toml, under OpenClaw's names. The docstring under each is its description for users."""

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
from openclaw_cli.core.durations import HOUR, parse_duration, time_limit
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AGENT_ID, Thinking
from openclaw_cli.core.phrases import Language
from openclaw_cli.core.rights import Sandbox, host_name, variable_name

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
    primary: str | None = None
    """provider/name, an alias, or acp/NAME"""
    fallbacks: tuple[str, ...] | None = None
    """Tried in order when a call fails"""


class ModelAlias(Table, frozen=True):
    alias: str
    """A short name for this provider/name"""


class ActiveHours(Hours, frozen=True):
    timezone: str | None = None
    """IANA zone, or local for the host's (userTimezone)"""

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

    every: str | None = None
    """Time between patrols (30m); 0m turns them off"""
    skip_when_busy: bool | None = None
    """Wait while the agent has work (true)"""
    light_context: bool | None = None
    """Load no workspace file but HEARTBEAT.md"""
    isolated_session: bool | None = None
    """Patrol in a fresh session each time"""
    context: Literal["recent", "full"] | None = None
    """The session's last exchanges and a summary of the rest (recent), or all of it"""
    model: str | None = None
    """The model for patrols"""
    prompt: str | None = None
    """Replaces the patrol's prompt"""
    target: str | None = None
    """A channel, last or owner; alerts go to the inbox with none"""
    to: str | int | None = None
    """The recipient on that channel"""
    account_id: str | None = None
    """The account on that channel"""
    ack_max_chars: Amount | None = None
    """Longest all-clear beside HEARTBEAT_OK (300)"""
    timeout_seconds: Amount | None = None
    """Time limit of one patrol (600); 0 is a week"""
    active_hours: ActiveHours | None = None

    def __post_init__(self) -> None:
        _check_duration("every", self.every)
        _read_time_limit(self)


class Subagents(Table, frozen=True):
    max_concurrent: Count = 8
    """Seats for subagents, apart from cron's"""
    max_spawn_depth: Amount = 2
    """How many subagent hops one turn may lead to"""
    max_children_per_agent: Count = 5
    """Subagents that one turn may start"""


class AgentRights(Table, frozen=True):
    """An agent's rights. Every key is optional, so that an agent's own table overrides the defaults key by key."""

    sandbox: Sandbox | None = None
    """What commands may change (workspace-write)"""
    allow_network: bool | None = None
    """The network for commands; includes allowWeb"""
    allow_web: bool | None = None
    """web_fetch for public addresses, and web_search"""
    allow_hosts: tuple[str, ...] | None = None
    """Hosts for web_fetch, private ones too"""
    allow_read: tuple[str, ...] | None = None
    """Paths that commands and read may read"""
    allow_write: tuple[str, ...] | None = None
    """Further folders that they may change"""
    secrets: tuple[str, ...] | None = None
    """Variables for commands; values are masked"""
    mcp: tuple[str, ...] | None = None
    """MCP servers whose tools the model gets"""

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
    id: str | None = None
    """In agents.list only: the agent's id"""
    default: bool = False
    """Use this agent when none is named"""
    workspace: str | None = None
    """Its folder (workspace-ID in the state folder)"""
    model: str | ModelChoice | None = None
    heartbeat: Heartbeat | None = None
    rights: AgentRights | None = None


class AgentDefaults(Table, frozen=True):
    workspace: str | None = None
    """The default agent's folder (workspace/)"""
    model: str | ModelChoice | None = None
    models: dict[str, ModelAlias] = field(default_factory=dict)
    thinking_default: Thinking | None = None
    """Reasoning effort when a job sets none"""
    user_timezone: str | None = None
    """IANA zone of jobs with no --tz, and of times shown (the host's)"""
    language: Language = "en"
    """Of all that the product itself writes to a chat"""
    timeout_seconds: Amount = 3600
    """Time limit of a turn when its job sets none; 0 is a week"""
    max_steps: Count = 40
    """Model calls in one turn"""
    bootstrap_max_chars: Count = 20000
    """Cap on each workspace file in a prompt"""
    bootstrap_total_max_chars: Count = 60000
    """Cap on all of them together"""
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
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The outside agent's argv"""
    env: dict[str, str] = field(default_factory=dict)
    """Added to its environment"""
    kind: Literal["claude", "codex", "opencode", "qwen"] | None = None
    """If its command does not tell"""
    read: tuple[str, ...] = ()
    """Further paths that it reads in the sandbox"""
    state: tuple[str, ...] = ()
    """Further paths that it writes in the sandbox"""


class Acp(Table, frozen=True):
    agents: dict[str, AcpAgent] = field(default_factory=dict)


class Exec(Table, frozen=True):
    allow: tuple[str, ...] = ()
    """Argv prefixes that run outside the sandbox"""


class Tools(Table, frozen=True):
    exec: Exec = Exec()
    web: Web = Web()


class FailureAlerts(Table, frozen=True):
    enabled: bool = True
    """Alert for jobs that have no alert setting of their own"""
    after: Count = 1
    """Failures in a row before such a job alerts"""
    cooldown_ms: Amount | None = None
    """Repeat an alert this often, in place of once a day"""
    include_skipped: bool = False
    """Count skipped runs too"""
    mode: Literal["announce", "webhook"] | None = None
    """With webhook, `to` is a URL"""
    channel: str | None = None
    """The alerts' channel, for jobs that name none for theirs"""
    to: str | int | None = None
    """Their recipient or URL"""
    account_id: str | None = None
    """Their account"""

    def __post_init__(self) -> None:
        if self.mode == "webhook" and not str(self.to).startswith(("http://", "https://", "${")):
            raise ValueError("the mode webhook needs a URL. Set cron.failureAlert.to first")

    @property
    def names_target(self) -> bool:
        return bool(self.channel or self.to)


class RunLog(Table, frozen=True):
    keep_lines: Annotated[int, Meta(ge=20, le=100_000)] = 2000
    """Entries kept in each job's history"""


class Cron(Table, frozen=True):
    enabled: bool = True
    """With false, no schedule fires"""
    max_concurrent_runs: Count = 8
    """Seats for runs on this machine"""
    session_retention: str = "24h"
    """How long an isolated run's session is kept"""
    webhook_token: str | None = None
    """Bearer token sent with webhooks"""
    webhook_secret: str | None = None
    """Signs webhooks, as Standard Webhooks has it"""
    failure_alert: FailureAlerts = FailureAlerts()
    run_log: RunLog = RunLog()

    def __post_init__(self) -> None:
        _check_duration("sessionRetention", self.session_retention)


class Tasks(Table, frozen=True, dict=True):
    retention: str = "7d"
    """How long ended tasks, flows and sent messages are kept"""
    lost_retention: str = "24h"
    """How long a lost task is kept"""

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

    daily_cost: Dollars = 10
    """US dollars a day for all model calls; 0 is no limit"""
    monthly_cost: Dollars = 0
    """The same for a calendar month"""
    calls_per_run: Amount = 200
    """Model calls for one run with its subagents and steps; 0 is no limit"""


class Worktrees(Table, frozen=True):
    keep: Amount = 10
    """Clean worktrees to keep; older ones are removed"""


class Gateway(Table, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65_535)] = 18789
    """Opened only for hooks or metrics"""
    bind: str = "loopback"
    """loopback, lan or an address of this machine"""
    metrics: bool = False
    """Serve GET /metrics; needs hooks.token unless on loopback"""
    drain_seconds: Amount = 30
    """How long a stopping gateway waits for its runs"""
    ping: str | None = None
    """A URL that a live gateway calls, for an outside watcher"""
    ping_every: str = "1m"
    """Time between those calls"""

    def __post_init__(self) -> None:
        _check_duration("pingEvery", self.ping_every)


class Hooks(Table, frozen=True):
    enabled: bool = False
    """Take inbound HTTP triggers"""
    token: str | None = None
    """Required of every inbound request"""
    path: Annotated[str, Meta(pattern=r"^(/[\w.-]+)+$")] = "/hooks"
    """Base path of the routes"""
    github_secret: str | None = None
    """Verifies X-Hub-Signature-256 on /hooks/job"""
    allow_request_session_key: bool = False
    """Let /hooks/agent choose its session"""
    requests_per_minute: Count = 120
    """Inbound requests accepted in a minute"""
    timeout_seconds: Count = 30
    """Time limit of a lifecycle hook's handler"""

    def __post_init__(self) -> None:
        if self.enabled and not self.token:
            raise ValueError("enabled needs a token. Set hooks.token first")


class Temporal(Table, frozen=True):
    address: str = "127.0.0.1:7233"
    """host:port of the Temporal frontend"""
    namespace: str = "default"
    """The Temporal namespace"""
    tls: bool | None = None
    """Use TLS (on when there is an API key)"""
    api_key: str | None = None
    """Best given as ${VARIABLE}"""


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
