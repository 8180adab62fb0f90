"""All that a turn was given or has read, against which the links of its reply are checked."""

import re
from collections.abc import Sequence

from openclaw_cli.core.links import links_in, unsourced, without_links
from openclaw_cli.core.mcp import server_of
from openclaw_cli.core.text import one_line
from openclaw_cli.core.transcript import Message

_MOST_NAMED = 3
_READING_TOOLS = ("web_fetch", "exec")


class Given:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._is_open = False

    def open(self, system: str, history: Sequence[Message]) -> None:
        """Take in the instructions and the session. When a turn goes on, its own replies do not count as history."""
        self._texts.append(system)
        if not self._is_open:
            self._texts += (each.text for each in history)
            self.add([each for each in history if each.tool_calls or each.role == "tool"])
        self._is_open = True

    def add(self, messages: Sequence[Message]) -> None:
        """Take in prompts and the results of tools.

        A link in a tool call is the model's own, though the result repeat it, unless the call went on to read it.
        """
        calls = {call.id: call for each in messages for call in each.tool_calls}
        for message in (each for each in messages if each.role != "assistant"):
            text, call = message.text, calls.get(message.tool_call_id or "")
            if call and not message.is_error and (call.name in _READING_TOOLS or server_of(call.name)):
                self._texts.append(call.arguments)
            elif call and (own := set(links_in(call.arguments))):
                text = without_links(text, own)
            self._texts.append(text)

    def doubt(self, reply: str, *, is_attended: bool) -> str | None:
        """The warning for the links of the reply that were in none of this. It takes time, so call it on a thread.

        For a person who is waiting, a block of code may be an example.
        """
        links = links_in(re.sub(r"(?s)```.*?```", "", reply) if is_attended else reply)
        found = unsourced(links, self._texts) if links and self._is_open else []
        if not found:
            return None
        named = ", ".join(one_line(link, 200) for link in found[:_MOST_NAMED])
        more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        if len(found) == 1:
            return f"This link was in nothing that the model read, so it may be made up: {named}"
        return f"These links were in nothing that the model read, so they may be made up: {named}{more}"
