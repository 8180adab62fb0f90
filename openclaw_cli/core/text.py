"""Text from commands, models and users, made safe to show.

Text is masked before it is cut, since half of a secret would not be recognised where it leaves the program.
"""

import re

from openclaw_cli.core.masking import mask

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Drop whatever would steer a terminal: escape sequences, control characters and direction overrides."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", re.sub(r"\r\n?", "\n", text))


def well_formed(text: str) -> str:
    """Replace lone surrogates, which outside text may hold and which can be neither stored nor sent."""
    return text.encode(errors="replace").decode()


def cut_middle(whole: str | bytes | bytearray, limit: int, dropped: int = 0) -> str:
    """Keep `limit` characters or bytes, half from each end, since errors are mostly at the end.

    `dropped` is how much `trim_middle` has already taken out.
    """
    unit = "characters" if isinstance(whole, str) else "bytes"
    whole = mask(whole) if isinstance(whole, str) and len(whole) > limit else whole
    excess = max(len(whole) - limit, 0)
    pieces = (whole[: limit // 2], whole[limit // 2 + excess :]) if excess or dropped else (whole,)
    texts = (each if isinstance(each, str) else each.decode(errors="replace") for each in pieces)
    return f"\n[{excess + dropped:,} {unit} left out]\n".join(texts)


def trim_middle(stream: bytearray, limit: int) -> int:
    """Keep a growing output within `limit` until it goes to `cut_middle`. Returns how many bytes were dropped."""
    excess = max(len(stream) - limit, 0)
    del stream[limit // 2 : limit // 2 + excess]
    return excess


def clip(text: str, limit: int) -> str:
    text = mask(text) if len(text) > limit else text
    return text if len(text) <= limit else text[: limit - 1] + "…"


def sanitize(text: str) -> str:
    """Drop control characters and mask secrets."""
    # In this order, since dropping a control character can join the halves of a secret.
    return text and mask(printable(text))


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(sanitize(clip(text, limit * 8)).split()), limit)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.4f}"


def short_id(full: str) -> str:
    """The prefix of a UUID that tables show. An imported id of another shape is shown whole."""
    return full[:8] if len(full) == 36 and full.count("-") == 4 else full


def joined(first: str | None, second: str | None) -> str:
    """Join two texts so that the second starts on a line of its own."""
    if first and second and not first.endswith("\n"):
        return f"{first}\n{second}"
    return (first or "") + (second or "")
