from benchmarks.calls import LEFT_OUT, LINES
from openclaw_cli.cli.support.outline import outline
from openclaw_cli.features.chat.commands import _COMMANDS
from openclaw_cli.mcp_server.tools import TOOLS


def test_every_command_chat_command_and_tool_is_timed_or_left_out_for_a_reason():
    commands = {" ".join(node.path) for node in outline() if not node.summaries}
    everything = commands | {f"/{name}" for name in _COMMANDS} | {f"MCP {name}" for name in TOOLS}
    untimed = {name for name in everything if not any(f"{line} ".startswith(f"{name} ") for line in LINES)}
    assert untimed == {name for names in LEFT_OUT.values() for name in names}
