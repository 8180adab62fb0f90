"""The flags that say what a model may reach. `agent` takes them too."""

from typing import Annotated

from openclaw_cli.cli.cron.flags.groups import Flags, option
from openclaw_cli.core.rights import Sandbox


class RightsFlags(Flags):
    panel = "Rights (each is the agent's unless given; '' empties a list)"
    not_cleared = ("no_allow_network", "no_allow_web")

    sandbox: Annotated[Sandbox | None, option("read-only, workspace-write (default) or none.", "MODE")]
    allow_network: Annotated[bool | None, option("Let the model's commands use the network. Includes --allow-web.")]
    no_allow_network: Annotated[bool | None, option("Withhold it, though the agent has it.")]
    allow_web: Annotated[bool | None, option("Let the model fetch and search public pages.")]
    no_allow_web: Annotated[bool | None, option("Withhold that, though the agent has it.")]
    allow_host: Annotated[list[str] | None, option("Let it fetch from this host, private too. Repeatable.", "HOST")]
    allow_read: Annotated[list[str] | None, option("Let it read this file or folder. Repeatable.", "PATH")]
    allow_write: Annotated[list[str] | None, option("Let it change this folder too. Repeatable.", "PATH")]
    secret: Annotated[list[str] | None, option("Give its commands this variable, masked. Repeatable.", "NAME")]
    mcp: Annotated[list[str] | None, option("Give it this MCP server's tools. Repeatable.", "NAME")]
    skill: Annotated[list[str] | None, option("Put this skill's whole text in the prompt. Repeatable.", "NAME")]
