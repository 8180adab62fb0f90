"""What a machine can lack that makes many runs fail alike, and how to tell so from what a program wrote."""

from typing import Literal

Lack = Literal["disk", "network", "sandbox"]

# The words of the C library, and of curl, git, ssh, wget, apt, Node and SQLite. All are in lower case.
_SIGNS: dict[Lack, tuple[str, ...]] = {
    "disk": ("no space left on device", "disk quota exceeded", "disc quota exceeded", "database or disk is full"),
    "network": (
        "network is unreachable", "network is down", "temporary failure in name resolution", "nodename nor servname",
        "could not resolve host", "unable to resolve host address", "temporary failure resolving", "eai_again",
    ),
}  # fmt: skip
_LAST_LINES = 3  # tar and rsync end with a line or two of their own
_LAST_CHARS = 4_000


def lack_in(complaint: str) -> Lack | None:
    """What the system's error, or the end of a failed program's stderr, says is lacking."""
    end = "\n".join(complaint[-_LAST_CHARS:].strip().splitlines()[-_LAST_LINES:]).lower()
    return next((lack for lack, signs in _SIGNS.items() if any(sign in end for sign in signs)), None)
