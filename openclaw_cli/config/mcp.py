"""The MCP servers of the config: how each is reached, and which of its tools may run."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, field

from openclaw_cli.config.tables import Count, Table
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.mcp import server_of

# Two underscores end the server's name within a tool's.
_NAME = r"(?!.*__)[A-Za-z]([A-Za-z0-9_-]{0,28}[A-Za-z0-9])?"


def is_server_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def servers_named(granted: Iterable[str], tools: tuple[str, ...] | None) -> list[str]:
    """The granted servers that a run's --tools leaves in use."""
    named = set(map(server_of, tools or ()))
    return [name for name in dict.fromkeys(granted) if tools is None or "*" in tools or name.lower() in named]


class ToolFilter(Table, frozen=True):
    include: tuple[str, ...] = ("*",)
    """Patterns of the tools to offer"""
    exclude: tuple[str, ...] = ()
    """Patterns of the tools never to offer"""

    def admits(self, tool: str) -> bool:
        return matches(tool, self.include) and not matches(tool, self.exclude)


class OAuth(Table, frozen=True):
    client_id: str | None = None
    """For a server that takes only registered apps"""
    client_secret: str | None = None
    """That app's secret, if it has one"""
    callback_port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    """Sign-ins end at http://localhost:PORT/callback"""
    scope: str | None = None
    """What to ask for (what the server suggests)"""


class McpServer(Table, frozen=True):
    command: str | None = None
    """A program that speaks MCP on stdio"""
    args: tuple[str, ...] = ()
    """Its arguments"""
    env: dict[str, str] = field(default_factory=dict)
    """Added to its environment"""
    cwd: str | None = None
    """Where it runs (a folder of its own)"""
    url: str | None = None
    """In place of command: an HTTP endpoint"""
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    """Its transport (found by trying)"""
    headers: dict[str, str] = field(default_factory=dict)
    """Sent with each request"""
    oauth: OAuth = OAuth()
    tool_filter: ToolFilter = ToolFilter()
    allow: tuple[str, ...] = ()
    """Patterns of the tools that run without approval"""
    connection_timeout_ms: Count = 60000
    """Time to start and list its tools"""
    request_timeout_ms: Count = 60000
    """Time limit of one call"""

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command or url")
        if self.url and (self.args or self.env or self.cwd):
            raise ValueError("args, env and cwd go with command, not with url")
        if self.command and self.headers:
            raise ValueError("headers go with url. Give a command its secrets in env")
        if self.command and self.oauth != OAuth():
            raise ValueError("oauth goes with url, not with command")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"the type {self.type} goes with {'url' if self.command else 'command'}")
        if self.url and not self.url.strip().lower().startswith(("http://", "https://", "${")):
            raise ValueError("url must begin with http:// or https://")

    @property
    def has_own_authorization(self) -> bool:
        return "authorization" in map(str.lower, self.headers)

    def allows(self, tool: str) -> bool:
        return matches(tool, self.allow)


class Mcp(Table, frozen=True):
    servers: dict[str, McpServer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.servers:
            if not is_server_name(name):
                raise ValueError(
                    f"a server's name begins with a letter and has up to 30 letters, digits, - and single _, "
                    f"unlike {name!r}"
                )

    def server(self, name: str) -> McpServer:
        if name not in self.servers:
            add = f"Add it with: openclaw config set mcp.servers.{name}.command PROGRAM"
            raise UserError(f"The config has no MCP server {name!r}.", did_you_mean(name, self.servers) or add)
        return self.servers[name]
