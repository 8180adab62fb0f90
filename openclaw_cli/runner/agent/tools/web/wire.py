"""What passes between `web_fetch` and its reader process."""

import msgspec

from openclaw_cli.core.rights import Rights


class Question(msgspec.Struct, frozen=True):
    url: str
    rights: Rights
    zone: str | None  # for the dates of a feed
    offset: int
    chars: int
    secrets: list[str]  # masked before the text is cut, or half of one could be left


class Answer(msgspec.Struct, frozen=True):
    url: str = ""  # after redirects
    text: str = ""  # the part that was asked for, or the start of an error page
    total_chars: int = 0
    cause: str = ""  # set if it failed
    remedy: str = ""
    grant: str = ""  # set if it was refused: the host that it lacks
