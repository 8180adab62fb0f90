"""A message from an allowed sender, and the conversation that it belongs to."""

from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.outbox.channels.accounts import is_owner
from openclaw_cli.outbox.channels.listening import Incoming


class Request(NamedTuple):
    settings: Settings
    message: Incoming
    chat: Target  # where the answer goes
    now: int

    @property
    def label(self) -> str:
        return one_line(self.message.text, 60) or "your message"

    @property
    def is_private(self) -> bool:
        """Whether this is an owner's direct chat. Any other has a group's limits."""
        return not self.message.in_group and is_owner(self.settings, self.chat, self.message.sender)

    @property
    def session_key(self) -> str:
        """The main session, or the chat's own."""
        agent_id = self.settings.default_agent_id
        if self.is_private:
            return session_keys.main_key(agent_id)
        return session_keys.group_key(agent_id, self.chat.channel, self.chat.to)
