"""A plain webhook, with the headers of Standard Webhooks."""

import base64
import hmac

from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.base import BaseChannel
from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.registry import signing_key
from openclaw_cli.outbox.channels.transport import encode, post


class Webhook(BaseChannel):
    idempotent = True
    deadline_seconds = 30

    async def deliver(self, part: Part) -> None:
        content = encode({"text": part.text} if part.body is None else part.body)
        seconds = str(now_ms() // 1000)
        headers = {"Content-Type": "application/json", "webhook-id": part.id, "webhook-timestamp": seconds}
        if self.route.token:
            headers["Authorization"] = f"Bearer {self.route.token}"
        if self.route.secret:
            digest = hmac.digest(signing_key(self.route.secret), f"{part.id}.{seconds}.".encode() + content, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        reply = await post(self.route.url, content, headers)
        if not reply.ok:
            raise reply.refusal()
