"""The secrets that this process has learnt, and how they are masked in text that leaves it.

config/secrets.py decides what is a secret. A value is never forgotten, so a key stays masked after it is replaced.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

MASK = "***"
# Masking a value as short as "x" or "none" would shred ordinary text.
SHORTEST_SECRET = 6
_SHORTEST_LINE = 16
_FEW = 300  # up to here, looking for each secret in turn is quicker
_JSON_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_JSON_STRING = r'"(?:[^"\\]|\\.)*+"'
# In data that has to stay whole, each byte of a secret is a private-use character, and one more ends it.
_SEAL_START = 0x10FE00
_SEAL_END = "\U0010ff00"
_SEALED = f"[\U0010fe00-\U0010feff]+{_SEAL_END}?|{_SEAL_END}"

_learnt: set[str] = set()
_ordered: list[str] = []
_by_start: dict[str, set[str]] = {}


def hide(values: Iterable[str]) -> None:
    """Mask these values from now on, in all that leaves this process."""
    for secret in spellings(values):
        _by_start.setdefault(secret[:SHORTEST_SECRET], set()).add(secret)
        _learnt.add(secret)


def forget() -> None:
    """Start afresh, as a new process would."""
    global _ordered
    _learnt.clear()
    _by_start.clear()
    _ordered = []


def known() -> list[str]:
    """Every text to mask, longest first."""
    global _ordered
    if len(_ordered) != len(_learnt):
        _ordered = sorted(_learnt.copy(), key=len, reverse=True)
    return _ordered


def spellings(values: Iterable[str]) -> list[str]:
    """The forms in which these values get printed, longest first: as they are, in JSON, in a URL, and line by line."""
    found = set()
    for value in map(str.strip, values):
        if len(value) < SHORTEST_SECRET:
            continue
        found.add(value)
        if not (value.isascii() and value.replace("-", "").replace("_", "").isalnum()):
            from urllib.parse import quote

            found.add(value.translate(_JSON_ESCAPES))
            found.add(quote(value, safe="", errors="replace"))
            found.update(line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_LINE)
    return sorted(found, key=len, reverse=True)


def mask(text: str, secrets: Sequence[str] | None = None) -> str:
    """Mask the secrets that this process knows, or else those given, which must be longest first.

    A sealed one is always masked.
    """
    if not text.isascii():
        text = re.sub(_SEALED, MASK, text)
    for secret in _likely_in(text) if secrets is None else secrets:
        text = text.replace(secret, MASK)
    return text


def sealed(secret: bytes) -> str:
    """Spell a secret so that any process can mask it, or give it back, without having learnt it."""
    return "".join(chr(_SEAL_START + byte) for byte in secret) + _SEAL_END


def unsealed(text: str) -> str:
    """The text with its sealed secrets as they were. Bytes that are not UTF-8 become surrogates."""
    return text if text.isascii() else re.sub(_SEALED, _opened, text)


def sealed_in(text: str) -> set[str]:
    return set() if text.isascii() else set(map(_opened, re.finditer(_SEALED, text)))


def _opened(found: re.Match[str]) -> str:
    return bytes(ord(each) - _SEAL_START for each in found[0].removesuffix(_SEAL_END)).decode(errors="surrogateescape")


def _likely_in(text: str) -> list[str]:
    """The known secrets that a text may hold. Among very many, they are found by how they start."""
    if len(_learnt) <= _FEW:
        return known()
    starts = (text[at : at + SHORTEST_SECRET] for at in range(len(text)))
    found = {secret for start in _by_start.keys() & starts for secret in _by_start[start].copy()}
    return sorted(found, key=len, reverse=True)


def mask_values(data: Any, secrets: Sequence[str] | None = None) -> Any:
    """Mask every string in plain data."""
    if isinstance(data, dict):
        return {key: mask_values(each, secrets) for key, each in data.items()}
    if isinstance(data, list | tuple):
        return [mask_values(each, secrets) for each in data]
    return mask(data, secrets) if isinstance(data, str) else data


def mask_json(document: str) -> str:
    """Mask the strings of a JSON document. Its numbers and its syntax stay as they are."""
    if _SEAL_END not in document and not any(secret in document for secret in _likely_in(document)):
        return document
    return re.sub(_JSON_STRING, _masked_string, document)


def _masked_string(found: re.Match[str]) -> str:
    import msgspec

    text = msgspec.json.decode(found[0], type=str)
    return found[0] if mask(text) == text else msgspec.json.encode(mask(text)).decode()


def unmasked(new: str, old: str, secrets: Sequence[str] | None = None) -> str | None:
    """Put back the secrets of `old` into `new`, which was written by someone who saw `old` masked.

    A line that is as it was shown gets its secrets back. None means that a mask would still take a secret's place.
    """
    held = [secret for secret in (known() if secrets is None else secrets) if secret in old]
    if not held or MASK not in new:
        return new
    any_secret = "|".join(map(re.escape, held))
    originals: dict[str, list[str]] = {}
    for line in re.findall(rf"(?:{any_secret}|[^\r\n])+", old):  # a secret of several lines was shown as one
        originals.setdefault(mask(line, held).strip(), []).append(line.strip())
    unplaced: list[str] = []

    def restored(line: re.Match[str]) -> str:
        shown = line[0].strip()
        if MASK not in shown:
            return line[0]
        choices = originals.get(shown, [])
        # Lines that look alike can be told apart only by their order, and only while all of them are there.
        if not choices or (len(set(choices)) > 1 and len(choices) > lines_left[shown]):
            unplaced.append(shown)
            return line[0]
        lines_left[shown] -= 1
        return line[0].replace(shown, choices.pop(0) if len(choices) > 1 else choices[0])

    lines_left = Counter(line.strip() for line in re.findall(r"[^\r\n]+", new))
    result = re.sub(r"[^\r\n]+", restored, new)
    loses_one = any(result.count(secret) < old.count(secret) for secret in held)
    return None if unplaced and loses_one else result


class StreamMask:
    """Masks bytes that come in pieces, by holding back an end that could be the start of a secret."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = sorted((each.encode(errors="surrogateescape") for each in secrets), key=len, reverse=True)
        self._held = b""

    def feed(self, piece: bytes, *, final: bool = False) -> bytes:
        data = self._held + piece
        cut = len(data) if final else min((_unfinished_from(data, each) for each in self._secrets), default=len(data))
        if cut < len(data):
            # A secret can end as one begins, and the cut must not fall inside it.
            whole = re.finditer(b"|".join(re.escape(each) for each in self._secrets if each in data), data)
            cut = next((found.end() for found in whole if found.start() < cut < found.end()), cut)
        ready, self._held = data[:cut], data[cut:]
        for secret in self._secrets:
            ready = ready.replace(secret, MASK.encode())
        return ready


def _unfinished_from(data: bytes, secret: bytes) -> int:
    """The index from which the end of `data` could be the start of `secret`, else the data's length."""
    at = data.find(secret[0], max(0, len(data) - len(secret) + 1))
    while at >= 0 and not secret.startswith(data[at:]):
        at = data.find(secret[0], at + 1)
    return at if at >= 0 else len(data)
