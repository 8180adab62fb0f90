"""Errors that a person can act on. They are shown without a traceback; anything else is a bug."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from openclaw_cli.core.lacks import Lack
    from openclaw_cli.core.phrases import Words


class UserError(Exception):
    """A cause, and what to do about it. `lack` is set when other runs would meet the same cause."""

    def __init__(self, cause: "Words", remedy: "Words" = "", *, lack: "Lack | None" = None) -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = str(cause)
        self.remedy = str(remedy)
        self.words = (cause, remedy)  # for a chat
        self.lack = lack


class StoreError(UserError):
    """The store cannot be used just now. The transaction that met this changed nothing."""


class Refused(UserError):
    """A tool call that the run has no right or no means to make, so that the model cannot mend it.

    `remedy` is for the model. `lift` tells the run's owner how to allow the call.
    """

    def __init__(self, cause: str, remedy: str = "", *, lift: str = "", lack: "Lack | None" = None) -> None:
        super().__init__(cause, remedy, lack=lack)
        self.lift = lift


def did_you_mean(word: str, known: Iterable[str]) -> str:
    return str(suggestion(word, known))


def suggestion(word: str, known: Iterable[str]) -> "Words":
    """A sentence that suggests the nearest known word, or nothing when none is near."""
    from difflib import get_close_matches

    from openclaw_cli.core.phrases import say

    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=1)
    return say("Did you mean {word}?", word=by_lower[near[0]]) if near else ""


def missing_extra(feature: str, extra: str) -> UserError:
    return UserError(
        f"{feature} needs the {extra} extra.", f"In a clone of this project, run: pip install '.[{extra}]'"
    )
