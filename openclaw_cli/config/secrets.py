"""Environment references in the config, and the values that must never be shown."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.variables import REFERENCE

MASK = "***"

_SECRET_ENDINGS = ("key", "token", "secret", "password", "authorization", "webhookurl", "ping")
_SECRET_NAME = r"(?i)(key|token|secret|pass(word|wd)?|(?<![a-z])pat|auth(orization)?|cookie|credentials?)$"
# Hiding a value as short as "x" or "none" would shred ordinary text.
_SHORTEST_SECRET = 6
_PLACEHOLDERS = {"ollama", "ollama-local", "lmstudio", "lm-studio"}


def expand(data: Any) -> Any:
    """Fill in `${NAME}`. An unset one stays as written, so that it fails only the feature that needs it."""
    if isinstance(data, str) and "${" in data:
        return re.sub(REFERENCE, lambda found: os.environ.get(found[1]) or found[0], data)
    if isinstance(data, dict):
        return {key: expand(value) for key, value in data.items()}
    return [expand(value) for value in data] if isinstance(data, list) else data


def require(value: str, key: str) -> str:
    """A config value that is about to be used, refused if it refers to a variable that is not set."""
    if unset := re.search(REFERENCE, value):
        raise UserError(
            f"{key} refers to ${unset[1]}, which is not set.", "Put it in gateway.env, and restart the gateway."
        )
    return value.strip()


def is_secret(key: str) -> bool:
    """Whether the value under this dotted key is a secret."""
    of_a_skill = key.startswith("skills.entries.") and ".env." in key
    return key.lower().endswith(_SECRET_ENDINGS) or key.startswith("channels.apprise.") or of_a_skill


def _secret_values(data: Any, key: str = "") -> Iterator[str]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _secret_values(value, f"{key}.{name}".lstrip("."))
    elif isinstance(data, str) and is_secret(key) and not re.search(REFERENCE, data):
        yield data.strip()
        if "://" in data:
            yield from (part for part in re.split(r"[/?&=@:]", data.split("/", 3)[-1]) if len(part) >= 16)


def named_secrets(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Of another program's variables, headers or options, the values whose names say that they are secret."""
    for name, value in pairs:
        if re.search(_SECRET_NAME, name) and "${" not in value and value.strip():
            yield value.strip()
            yield re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip())


def in_arguments(argv: Sequence[str]) -> Iterator[str]:
    """The secrets in `--token X`, `key=X` and `scheme://user:X@host`."""
    yield from named_secrets(pair for pair in pairwise(argv) if re.fullmatch(r"-[\w-]+", pair[0]))
    for text in argv:
        yield from named_secrets(re.findall(r"([\w-]+)=([^&\s]+)", text))
        yield from re.findall(r"://[^/:@]*:([^/@$][^/@]*)@", text)


def find_secrets(expanded: Any, further: Iterable[str] = ()) -> list[str]:
    """The config's secrets and the provider keys in the environment, longest first."""
    from_environment = (value for name, value in os.environ.items() if name.endswith("_API_KEY"))
    # A local server that wants no key is commonly given its own name as one.
    found = {*_secret_values(expanded), *from_environment, *further} - _PLACEHOLDERS
    return _longest_first(found)


def _longest_first(values: Iterable[str]) -> list[str]:
    return sorted({value for value in values if len(value) >= _SHORTEST_SECRET}, key=len, reverse=True)


def with_values(known: Iterable[str], values: Iterable[str]) -> list[str]:
    """Add `values` to the known secrets, longest first.

    A command can print one line of a key file, so each long line is a secret too.
    """
    whole = [value.strip() for value in values]
    lines = (line.strip() for value in whole for line in value.splitlines() if len(line.strip()) >= 16)
    return _longest_first((*known, *whole, *lines))


def granted_value(name: str, environment: Mapping[str, str], where: str) -> str:
    """The value of a variable that --secret names."""
    value = environment.get(name, "")
    if not value.strip():
        raise UserError(f"The secret {name} is not set.", f"Put it in gateway.env, and restart {where}.")
    if len(value.strip()) < _SHORTEST_SECRET:
        raise UserError(
            f"The secret {name} has under {_SHORTEST_SECRET} characters, too few to be masked.",
            "Use a longer one or, if it is no secret, write it in the prompt.",
        )
    return value


def redact(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


class StreamRedactor:
    """Redacts text that comes in pieces, by holding back an end that could be the start of a secret."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._held = ""

    def feed(self, piece: str, *, final: bool = False) -> str:
        if not self._secrets:
            return piece
        text = self._held + piece
        cut = len(text) if final else min(_unfinished_from(text, secret) for secret in self._secrets)
        if cut < len(text):
            # A secret can end as one begins, and the cut must not fall inside it.
            whole = re.finditer("|".join(map(re.escape, self._secrets)), text)
            cut = next((found.end() for found in whole if found.start() < cut < found.end()), cut)
        self._held = text[cut:]
        return redact(text[:cut], self._secrets)


def _unfinished_from(text: str, secret: str) -> int:
    """The index from which the end of `text` could be the start of `secret`, else the text's length."""
    starts = range(max(0, len(text) - len(secret) + 1), len(text))
    return next((at for at in starts if text[at] == secret[0] and secret.startswith(text[at:])), len(text))


def masked(data: Any, key: str = "") -> Any:
    """Mask the secrets in a part of the config as written. A bare `${NAME}` is no secret, and stays."""
    if isinstance(data, dict):
        return {name: masked(value, f"{key}.{name}".lstrip(".")) for name, value in data.items()}
    if isinstance(data, list):
        hidden = list(in_arguments(list(map(str, data)))) if key.endswith(".args") else []
        return [masked(redact(value, hidden) if isinstance(value, str) else value, key) for value in data]
    if isinstance(data, bool) or re.fullmatch(REFERENCE, str(data)):
        return data
    # Any header or variable may carry a secret, whatever it is called.
    if is_secret(key) or ".headers." in key or ".env." in key:
        return MASK
    return mask_url(data) if isinstance(data, str) else data


def references(data: Any) -> list[str]:
    """The variables that a part of the config, as written, refers to."""
    return list(dict.fromkeys(re.findall(REFERENCE, repr(data))))
