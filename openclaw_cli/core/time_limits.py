"""What "no time limit" means here."""

from openclaw_cli.core.durations import DAY, SECOND

# Every run has a time limit, so one that asks for none gets one that it will not meet by accident.
UNLIMITED_SECONDS = 7 * DAY // SECOND


def time_limit(seconds: int) -> int:
    """The limit that a number of seconds asks for. As in OpenClaw, 0 asks for none."""
    return seconds or UNLIMITED_SECONDS
