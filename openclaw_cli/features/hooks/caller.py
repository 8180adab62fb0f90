"""Call lifecycle hooks. Each has its own queue, so that a slow one holds nothing else up."""

import asyncio
from typing import Any

from openclaw_cli.core import lazy
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.tables import hook_calls as hooks
from openclaw_cli.runtime.runtime import Duty
from openclaw_cli.store.rows import from_json, to_json


class HookRunner(Duty):
    topic = "hooks"
    winds_up = "messages"

    async def step(self) -> None:
        for name in self.runtime.read(hooks.owed):
            if name not in self.work:
                self.start(name, self._call_next(name))

    async def _whole(self, body: str) -> str:
        """The event's body with its large result in full. A stored event holds only the start of one."""
        event = from_json(body, dict[str, Any], {})
        context = event.get("context", {})
        for key in ("summary", "content"):
            text = context.get(key)
            if not isinstance(text, str):
                continue
            whole = await self.runtime.whole(context.get("taskId"), text)
            if whole is not text:
                return to_json(event | {"context": context | {key: whole}})
        return body

    async def _call_next(self, name: str) -> None:
        await lazy.load("openclaw_cli.features.hooks.handler", "openclaw_cli.features.hooks.states")
        from openclaw_cli.features.hooks import calls as hook_calls
        from openclaw_cli.features.hooks import states as hook_states
        from openclaw_cli.features.hooks.handler import run_hook

        runtime, settings = self.runtime, self.runtime.settings
        folders = await asyncio.to_thread(hook_states.on_disk, settings)
        states = runtime.read(lambda tx: hook_states.joined(tx, folders))
        state = next((each for each in states if each.name == name), None)
        if not state:
            return
        call = await runtime.write(lambda tx: hook_calls.take_next(tx, state, runtime.owner.id, now_ms()))
        folder = state.folder
        if call and folder:
            limit = settings.config.hooks.timeout_seconds
            error: str | None = "The handler was cut short by a stop."
            try:
                body = await self._whole(call.body)
                error = await run_hook(runtime.owner, folder.handler, body, call.hook_chain, limit, settings)
            finally:
                await runtime.write_with_retry(lambda tx: hook_calls.end(tx, call, error, now_ms()))
