"""A command's output as text that can be stored as JSON, and that gives back the very same bytes.

A byte that is not UTF-8 becomes one of the last 128 private-use characters. Those characters themselves are written
byte by byte in the same way, so no two outputs have the same text. Secrets are sealed (core/masking.py), since the
process that takes the text up may not know them.
"""

import re
from collections.abc import Iterator

from openclaw_cli.core.masking import known, mask, sealed, unsealed
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import printable

_FIRST = 0x10FF00
_STAND_INS = "\U0010ff80-\U0010ffff"
_RESERVED = "\U0010fe00-\U0010ffff"  # those, and the characters of a sealed secret
_SURROGATES = 0xDC00


def from_bytes(data: bytes | bytearray) -> str:
    parts, done = [], 0
    for start, end in secrets_in(data):
        parts += [_decoded(data[done:start]), sealed(bytes(data[start:end]))]
        done = end
    return "".join([*parts, _decoded(data[done:])])


def from_text(text: str) -> str:
    """Plain text in this form, so that none of its characters passes for a stand-in or a sealed secret."""
    return _decoded(text.encode(errors="surrogateescape"))


def secrets_in(data: bytes | bytearray) -> Iterator[tuple[int, int]]:
    """Where each secret that this process knows starts and ends."""
    secrets = (each.encode(errors="surrogateescape") for each in known())
    if held := [re.escape(each) for each in secrets if each in data]:
        yield from (found.span() for found in re.finditer(b"|".join(held), data))


def _decoded(data: bytes | bytearray) -> str:
    def stand_ins(found: re.Match[str]) -> str:
        return "".join(chr(_FIRST + byte) for byte in found[0].encode(errors="surrogateescape"))

    text = data.decode(errors="surrogateescape")
    return text if text.isascii() else re.sub(f"[\udc80-\udcff{_RESERVED}]+", stand_ins, text)


def to_bytes(text: str) -> bytes:
    def surrogates(found: re.Match[str]) -> str:
        return "".join(chr(ord(each) - _FIRST + _SURROGATES) for each in found[0])

    plain = text if text.isascii() else unsealed(re.sub(f"[{_STAND_INS}]+", surrogates, text))
    return plain.encode(errors="surrogateescape")


def passed_on(outcome: Outcome) -> str:
    """The input of a later job or step: a command's output as it was, or else the summary as whole lines."""
    if outcome.stdout is not None:
        return outcome.stdout
    return from_text(f"{outcome.summary}\n") if outcome.summary else ""


def passed_to_a_reader(outcome: Outcome) -> str:
    """`passed_on` for a model or a person. They need no secret, so none is stored for them."""
    return mask(passed_on(outcome))


def readable(text: str) -> str:
    """The text for a person or a model: with no stand-ins, control characters or secrets."""
    return mask(printable(text if text.isascii() else re.sub(f"[{_STAND_INS}]", "\ufffd", text)))
