"""What a channel is given, and what it answers."""

from pathlib import Path
from typing import Any, Literal

from openclaw_cli.core.phrases import Language, say, translated
from openclaw_cli.core.record import Record
from openclaw_cli.core.targets import Target

# `retry` means that the message is known not to have been accepted, or that the receiver drops a duplicate.
# `unknown` means that it may have been posted, so that a repeat could double it.
Status = Literal["delivered", "retry", "failed", "unknown"]


class Button(Record, frozen=True):
    """A button under a message. A press comes back as an `Incoming` with `value`, a command of up to 64 bytes."""

    label: str
    value: str
    style: Literal["primary", "danger"] | None = None


def approval_buttons(item_id: str, language: Language = "en") -> tuple[Button, ...]:
    return (
        Button(translated(say("Approve"), language), f"/approve {item_id}", "primary"),
        Button(translated(say("Reject"), language), f"/reject {item_id}", "danger"),
    )


def reminder_buttons(task_id: str, language: Language) -> tuple[Button, ...]:
    done = Button(say("Done").worded(language), f"/done {task_id}", "primary")
    return done, Button(say("Snooze").worded(language), f"/snooze {task_id}")


class Upload(Record, frozen=True):
    name: str
    path: Path
    size: int


class Part(Record, frozen=True):
    """One message of a delivery. `id` is the delivery's: it has no dots and is the same on every attempt."""

    id: str
    index: int
    text: str
    title: str = ""
    body: dict[str, Any] | None = None  # what a plain webhook gets in place of {"text": text}
    buttons: tuple[Button, ...] = ()  # only on the last part, and only for an account that listens
    markup: Any = None  # the text in the service's own format, as its channel's `render` wrote it
    file: Upload | None = None  # sent in place of a text
    files: tuple[Upload, ...] = ()  # sent with the text, by a channel that takes both at once
    priority: Literal["silent", "high"] | None = None  # for a service that has such a thing


class Receipt(Record, frozen=True):
    status: Status
    message_id: str | None = None
    error: str | None = None  # one line, with no secret in it
    retry_after_ms: int | None = None
    unreached: bool = False  # no connection was made, so trying again soon burdens no service


class MailServer(Record, frozen=True):
    host: str
    port: int
    security: Literal["tls", "starttls", "none"]
    user: str
    password: str  # with none, there is no log-in
    sender: str
    sender_name: str


class Route(Record, frozen=True):
    target: Target  # with the default recipient filled in
    url: str  # a webhook, or the root of the service's API
    by_webhook: bool = False
    token: str = ""
    secret: str = ""
    app_id: str = ""
    app_token: str = ""  # Slack's, for listening
    mail: MailServer | None = None
    language: Language = "en"  # of what the channel itself adds to a message
