"""Text that is given as an option's value, or on stdin."""

import os
import sys

from openclaw_cli.config.files import decode_text
from openclaw_cli.features.cron.job_rules import MAX_TEXT


def read_input(typed: str, subject: str = "The input", max_bytes: int = MAX_TEXT) -> str:
    """The text as it was typed, or for `-` what is on stdin. `subject` names it in an error."""
    data = sys.stdin.buffer.read(max_bytes + 1) if typed == "-" else os.fsencode(typed)
    return decode_text(data, subject, max_bytes)
