"""What sending mail and reading it share."""

import zlib

ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){0,10}"
OWN_HEADER = "X-OpenClaw-Account"


def account_mark(user: str) -> str:
    """The value of `OWN_HEADER`, by which a job that reads this account's mail passes over what was sent from here."""
    return f"{zlib.crc32(user.lower().encode()):08x}"
