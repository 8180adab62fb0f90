"""What passes between a run and its reader process."""

import msgspec

from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.memory import Validators
from openclaw_cli.core.rights import Rights
from openclaw_cli.runner.reader.documents import Document, NotModified


class Address(msgspec.Struct, frozen=True, tag=True):
    url: str
    rights: Rights
    named_by_owner: bool = False  # its own host and port are granted, and public redirects too
    as_bytes: bool = False


class Local(msgspec.Struct, frozen=True, tag=True):
    path: bytes  # resolved and checked
    shown: str
    state_folder: str  # left out of a folder's files


class Mailbox(msgspec.Struct, frozen=True, tag=True):
    folder: str
    host: str
    port: int
    security: str
    user: str
    password: str


class Question(msgspec.Struct, frozen=True):
    place: Address | Local | Mailbox
    zone: str | None
    secrets: list[str]  # masked before the text is cut, or half of one could be left
    chars: int
    offset: int | None = None  # web_fetch's, which is answered with a `Part`
    now: int | None = None  # without it, a calendar is left as text
    select: str | None = None
    validators: Validators | None = None


class Part(msgspec.Struct, frozen=True, tag=True):
    url: str  # after redirects
    text: str
    total_chars: int
    cut: str


class Bytes(msgspec.Struct, frozen=True, tag=True):
    media_type: str
    body: bytes


class Failure(msgspec.Struct, frozen=True, tag=True):
    cause: str
    remedy: str = ""
    page: str = ""  # the start of an error page
    transient: bool = False
    grant: str = ""  # set if it was refused: the host that it lacks
    lack: Lack | None = None


Answer = Document | NotModified | Part | Bytes | Failure
