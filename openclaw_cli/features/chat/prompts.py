"""What a turn is told of a message: the person's own words, notes on them, and as data whatever else came along."""

from openclaw_cli.core.durations import MINUTE
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import clock_time
from openclaw_cli.features.chat.lately import Lately
from openclaw_cli.features.chat.request import Request
from openclaw_cli.outbox.channels.accounts import is_owner
from openclaw_cli.outbox.channels.listening import SentFile
from openclaw_cli.runner.agent.untrusted import user_prompt

_LATE_MS = 2 * MINUTE
_LATELY = "(Below is what you lately sent to this chat. The message may answer it, or be about something else.)"


def prompt_and_data(request: Request, quoted: str, lately: Lately) -> tuple[str, str | None]:
    """The turn's prompt, and the outside text that comes with it.

    A turn that is given data has fewer rights, so the owner's own reminders go into the prompt, in a frame.
    """
    message = request.message
    notes = (
        _speaker(request),
        _lateness(request),
        message.is_edit
        and "(This is an edit of an earlier message. Correct what you did for it, and do not repeat it.)",
        message.has_unread_media and "(A picture or a recording came with it, which you cannot see or hear.)",
        message.is_forward and "(It forwards the message below.)",
        quoted and not message.is_forward and "(It is about the message below.)",
        message.files and "(It came with the files that are listed below. Tell the sender of any that was not saved.)",
        lately.text and _LATELY,
    )
    prompt = "\n\n".join(each for each in (message.text, *notes) if isinstance(each, str) and each)
    data = [quoted, "\n".join(map(_file_line, message.files))]
    if lately.is_outside_text:
        data.append(f"Lately sent:\n{lately.text}")
    else:
        prompt = user_prompt(prompt, lately.text)
    return prompt, "\n\n".join(filter(None, data)) or None


def _speaker(request: Request) -> str:
    """Who wrote it, unless only the one owner can have."""
    message = request.message
    if request.is_sole_owners:
        return ""
    role = "your owner" if is_owner(request.settings, request.chat, message.sender) else "not your owner"
    name = f"{one_line(message.sender_name, 40)!r}, " if message.sender_name else ""
    return f"(From {name}id {message.sender}, who is {role}.)"


def _lateness(request: Request) -> str:
    """A note on when a late message was written. Without it, "in two hours" would count from now."""
    sent_at = request.message.sent_at
    if not sent_at or request.now - sent_at <= _LATE_MS:
        return ""
    return f"(Written at {clock_time(sent_at, request.settings.zone_for(None))}, and read only now.)"


def _file_line(file: SentFile) -> str:
    return f"File {file.path}" if file.path else f"File {one_line(file.name, 80)} was not saved: {file.problem}"
