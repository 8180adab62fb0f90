"""A sign of life for an outside watcher, as healthchecks.io takes it."""

from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.channels.interface import Part, Status
from openclaw_cli.outbox.channels.transport import post

# healthchecks.io gives these with HTTP 200 for a ping that it did not record.
_IGNORED: dict[str, Status] = {"OK (not found)": "failed", "OK (rate limited)": "retry"}


class Ping(BaseChannel):
    idempotent = True  # a second ping says the same as the first
    deadline_seconds = 30

    async def deliver(self, part: Part) -> None:
        reply = await post(self.route.url, part.text.encode(), {"Content-Type": "text/plain; charset=utf-8"})
        if not reply.ok:
            raise reply.refusal()
        if (answer := reply.text.strip()) in _IGNORED:
            raise reply.refusal(f"The watcher ignored the ping: {answer}", _IGNORED[answer])
