"""A message from an allowed sender, and the conversation that it belongs to."""

from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.phrases import say, translated
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.outbox.channels.accounts import allowed_senders, is_owner
from openclaw_cli.outbox.channels.listening import Incoming
from openclaw_cli.runner.private_files import group_folder


class Request(NamedTuple):
    settings: Settings
    message: Incoming
    chat: Target  # where the answer goes
    now: int

    @property
    def label(self) -> str:
        return one_line(self.message.text, 60) or translated(say("your message"), self.settings.language)

    @property
    def is_private(self) -> bool:
        """Whether this is an owner's direct chat. Any other has a group's limits."""
        return not self.message.in_group and is_owner(self.settings, self.chat, self.message.sender)

    @property
    def is_sole_owners(self) -> bool:
        """Whether this is a direct chat with the only person who writes in its session."""
        senders, _ = allowed_senders(self.settings, self.chat)
        return self.is_private and sum(is_owner(self.settings, self.chat, each) for each in senders) == 1

    @property
    def ids(self) -> list[str]:
        """The bare ids that a message to this chat may have been addressed to. A direct chat has its person's too."""
        return [self.chat.to.rpartition(":")[2], *([] if self.message.in_group else [self.message.sender])]

    @property
    def folder(self) -> Path:
        """Where its turn works."""
        settings = self.settings
        return settings.agent().workspace if self.is_private else group_folder(settings, self.session_key)

    @property
    def session_key(self) -> str:
        """The main session, or the chat's own."""
        agent_id = self.settings.default_agent_id
        if self.is_private:
            return session_keys.main_key(agent_id)
        return session_keys.group_key(agent_id, self.chat.channel, self.chat.to)
