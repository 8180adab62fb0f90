from openclaw_cli.core.transcript import Message, ToolDefinition

TOOLS = [ToolDefinition("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})]
ASK = Message("user", "Go.")


def results(message):
    return [Message("tool", "Text.", tool_call_id=call.id) for call in message.tool_calls]


def after(message):
    """The conversation once the tools that `message` called have returned."""
    return [ASK, message, *results(message)]
