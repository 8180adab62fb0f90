"""What is asked of the reader, and what it gives back."""

import hashlib

from openclaw_cli.core.memory import Kind, Validators
from openclaw_cli.core.record import Record

MAX_BYTES = 10 * 1024 * 1024  # of a download or a file
MAX_CHARS = 200_000
MAX_ITEMS = 5_000


class Source(Record, frozen=True):
    target: str  # an http(s) or webcal address, mail:FOLDER, or a path, which may be relative to the working directory
    select: str | None = None  # CSS. It is for a page, and any other kind is read whole
    validators: Validators | None = None
    # An address or path that the owner named needs no right. Any other is read within the run's rights.
    named_by_owner: bool = False
    max_chars: int = MAX_CHARS  # of the document's text


class Item(Record, frozen=True):
    id: str  # the same at every read
    text: str


class Document(Record, frozen=True, tag=True):
    kind: Kind
    text: str  # printable, and with secrets masked. It holds the items too
    items: tuple[Item, ...] = ()  # of a feed, a folder or mail. A calendar's have only an `event_id`
    validators: Validators | None = None  # None if it has to be read whole each time, as a file or a calendar has
    cut: str = ""  # if a limit left something out, the sentence that says so. It is not in the text
    url: str = ""  # after redirects
    as_of: int = 0  # the time from which a calendar's events are given


class NotModified(Record, frozen=True, tag=True):
    """The server says that the validators still hold. It sent no text."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def event_id(text: str, end: int) -> str:
    """The id of a calendar's event as it is described now, which tells when the event ends."""
    return f"{end} {digest(text)}"


def end_of_event(item_id: str) -> int:
    return int(item_id.partition(" ")[0])


def listing(kind: Kind, heading: str, items: list[Item], between: str = "\n\n") -> Document:
    """A document that is a heading and its first `MAX_ITEMS` items."""
    kept = tuple(items[:MAX_ITEMS])
    cut = f"Only the first {MAX_ITEMS:,} of {len(items):,} items were read." if len(items) > MAX_ITEMS else ""
    return Document(kind, between.join([heading, *(item.text for item in kept)]), kept, cut=cut)
