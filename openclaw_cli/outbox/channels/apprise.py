"""Any service that Apprise knows. It reports neither HTTP status nor delay, so a failure is never retried unasked."""

import asyncio
import logging
import re

from openclaw_cli.core.text import one_line, printable
from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered
from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.markup import ZERO_WIDTH_SPACE

# The service behind the URL could be any, so every common way to call a whole room is disarmed.
_MENTION = r"(?<=<)(?=[@!]|at\b)|(?<=\B@)(?=(?:everyone|here|all|channel|room)\b)"

# Apprise's warnings can quote a URL's secrets. They reach the user masked, in the receipt.
logging.getLogger("apprise").propagate = False


def _disarm(text: str) -> str:
    return re.sub(_MENTION, ZERO_WIDTH_SPACE, printable(text), flags=re.IGNORECASE)


class Apprise(BaseChannel):
    gap_ms = 1000
    deadline_seconds = 120

    async def deliver(self, part: Part) -> None:
        await asyncio.to_thread(self._notify, part)

    def _notify(self, part: Part) -> None:
        import apprise

        service = apprise.Apprise.instantiate(self.route.url)
        if service is None:
            raise Undelivered("failed", f"Apprise cannot use the URL in channels.apprise.{self.target.to}.")
        # Only Apprise knows this service's size limit, so it does the splitting.
        if "overflow=" not in self.route.url:
            service.overflow_mode = apprise.OverflowMode.SPLIT
        with apprise.Apprise(service).notify(
            body=_disarm(part.text if part.text.strip() else "(no text)"),
            title=_disarm(one_line(part.title)),
            body_format=apprise.NotifyFormat.TEXT,
            timeout=self.deadline_seconds,
        ) as result:
            if result:
                return
            words = " ".join(entry.message for entry in result.logs()) or "Apprise gave no reason."
            # It has the same words for a connection that was refused and for one that broke after the request.
            unsure = result.timeout_count or "connection error" in words.lower()
        raise Undelivered("unknown" if unsure else "failed", words)
