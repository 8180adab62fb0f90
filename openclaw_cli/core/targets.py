"""Where a message goes, and how far it has come."""

import re
from typing import Literal

from openclaw_cli.core.record import Record
from openclaw_cli.core.variables import REFERENCE

DeliveryStatus = Literal["pending", "delivered", "failed", "unknown"]
# A run has the status of its worst message, or one of the three reasons why it has no message.
RunDelivery = Literal[DeliveryStatus, "not_requested", "nothing_to_send", "not_set_up"]
CronDeliveryWord = Literal["delivered", "not-delivered", "pending", "unknown", "not-requested"]
# OpenClaw's words for each: in a job's state and history, and in the ledger.
DELIVERY_WORDS: dict[RunDelivery, tuple[CronDeliveryWord, str]] = {
    "pending": ("pending", "pending"),
    "delivered": ("delivered", "delivered"),
    "failed": ("not-delivered", "failed"),
    "unknown": ("unknown", "unknown"),
    "not_requested": ("not-requested", "not_applicable"),
    "nothing_to_send": ("not-delivered", "not_applicable"),
    "not_set_up": ("not-delivered", "failed"),
}
WAS_DELIVERED: dict[CronDeliveryWord | None, bool] = {"delivered": True, "not-delivered": False}


class Target(Record, frozen=True):
    """A chat or topic on a channel. For `webhook` and `ping`, `to` is a URL and may hold a secret.

    A job's own URL may have `${NAME}` in it. A ping's `thread` is its signal: start or fail.
    """

    channel: str
    to: str = ""
    account: str | None = None
    thread: str | None = None

    def is_same_chat(self, other: "Target") -> bool:
        """Whether both go to one chat, through whichever account and into whichever thread."""
        return (self.channel, self.to) == (other.channel, other.to)

    def __str__(self) -> str:
        """Safe to print: a URL is cut down to its host."""
        to = url_host(self.to) if "://" in self.to else self.to
        label = f"{self.channel}:{to}" if to else self.channel
        kind = "" if self.channel == "ping" else "thread "
        return label + (f" ({kind}{self.thread})" if self.thread else "")


INBOX = Target("inbox")


def url_host(url: str) -> str:
    """A URL without its user, path and query, any of which may be a token."""
    scheme, _, rest = url.partition("://")
    for separator in "/?#":
        rest = rest.partition(separator)[0]
    return f"{scheme}://{rest.rpartition('@')[2]}/…"


def mask_url(url: str) -> str:
    """A URL for JSON output: whole, but for its user, its query's values and path parts that look like tokens."""
    parts = re.fullmatch(r"(\w+://)([^/?#]*@)?([^/?#]*)([^?#]*)(.*)", url, re.DOTALL)
    if not parts:
        return url
    scheme, user, host, path, query = parts.groups()
    path = re.sub(r"[^/]{24,}|(?=[^/]*[A-Z0-9])[^/]{10,}", lambda part: _hidden(part[0]), path)
    query = re.sub(r"[^?#&=]+(?=&|#|$)", lambda part: _hidden(part[0]), query)
    return f"{scheme}{'***@' if user else ''}{host}{path}{query}"


def _hidden(part: str) -> str:
    return part if re.fullmatch(REFERENCE, part) else "***"


def is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
