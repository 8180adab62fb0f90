"""Load the chat duty once the config first asks for it, so that a gateway which does not listen stays small."""

from openclaw_cli.core import lazy
from openclaw_cli.runtime.runtime import Duty, Runtime


class ChatSwitch(Duty):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._loaded = False

    async def step(self) -> int | None:
        if not (self._loaded or self.runtime.draining) and self.runtime.settings.config.channels.any_listens:
            await lazy.load("openclaw_cli.features.chat.listeners")
            from openclaw_cli.features.chat.listeners import Chat

            self._loaded = True
            self.runtime.add(Chat(self.runtime))
        return None
