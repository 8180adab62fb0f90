"""What is asked of the reader, and what it gives back."""

import hashlib
import re
from typing import Literal

from openclaw_cli.core.record import Record

Kind = Literal["page", "feed", "json", "text", "csv", "pdf", "calendar", "folder", "mail"]

MAX_BYTES = 10 * 1024 * 1024  # of a download or a file
MAX_CHARS = 200_000
MAX_ITEMS = 5_000


class Validators(Record, frozen=True):
    """Where a read left off. Store it as it is, and hand it to the next read. It holds no secret."""

    # A digest of what was read and how. Validators of another address, selector, zone or mailbox are ignored.
    scope: str
    etag: str | None = None
    last_modified: str | None = None
    uid_validity: int | None = None
    last_uid: int = 0


class Source(Record, frozen=True):
    target: str  # an http(s) or webcal address, mail:FOLDER, or a path, which may be relative to the working directory
    select: str | None = None  # CSS, for a page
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
    items: tuple[Item, ...] = ()  # of a feed, a folder or mail
    validators: Validators | None = None  # None if it has to be read whole each time, as a file or a calendar has
    cut: str = ""  # if a limit left something out, the sentence that says so. It is not in the text
    url: str = ""  # after redirects


class NotModified(Record, frozen=True, tag=True):
    """The server says that the validators still hold. It sent no text."""


def form_of(target: str) -> Literal["address", "mail", "path"]:
    if re.match(r"(?i)[a-z][a-z0-9+.-]*://", target):
        return "address"
    return "mail" if target.lower().startswith("mail:") else "path"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def listing(kind: Kind, heading: str, items: list[Item], between: str = "\n\n") -> Document:
    """A document that is a heading and its first `MAX_ITEMS` items."""
    kept = tuple(items[:MAX_ITEMS])
    cut = f"Only the first {MAX_ITEMS:,} of {len(items):,} items were read." if len(items) > MAX_ITEMS else ""
    return Document(kind, between.join([heading, *(item.text for item in kept)]), kept, cut=cut)
