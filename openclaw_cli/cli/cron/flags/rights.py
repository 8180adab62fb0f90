"""The flags that say what a model may reach. `agent` takes them too."""

from openclaw_cli.cli.cron.flags.groups import Flag, Flags
from openclaw_cli.core.rights import Sandbox


class RightsFlags(Flags):
    panel = "Rights (each is the agent's unless given; '' empties a list)"
    not_cleared = ("no_allow_network", "no_allow_web")

    sandbox = Flag(Sandbox, "read-only, workspace-write (default) or none.", "MODE")
    allow_network = Flag(bool, "Let the model's commands use the network. Includes --allow-web.")
    no_allow_network = Flag(bool, "Withhold it, though the agent has it.")
    allow_web = Flag(bool, "Let the model fetch and search public pages.")
    no_allow_web = Flag(bool, "Withhold that, though the agent has it.")
    allow_host = Flag(list[str], "Let it fetch from this host, private too. Repeatable.", "HOST")
    allow_read = Flag(list[str], "Let it read this file or folder. Repeatable.", "PATH")
    allow_write = Flag(list[str], "Let it change this folder too. Repeatable.", "PATH")
    secret = Flag(list[str], "Give its commands this variable, masked. Repeatable.", "NAME")
    mcp = Flag(list[str], "Give it this MCP server's tools. Repeatable.", "NAME")
    skill = Flag(list[str], "Put this skill's whole text in the prompt. Repeatable.", "NAME")
