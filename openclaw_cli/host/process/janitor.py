"""End the children that a dead owner left behind, and their descendants. Also run as a script, when an owner dies.

An owner file lists the pid and the mark of each live child as JSON: {"pid": start time, "mark": start time}. The mark
is written first, so it also covers the instant in which a child runs and its pid is not known yet.
"""

import contextlib
import json
import os
import signal
import sys

from openclaw_cli.host.process.family import Family, signal_group

_START_TOLERANCE_SECONDS = 3


def end_groups(owner_file: str, *, just_died: bool) -> None:
    """Kill the families that an owner's file lists, and remove the file.

    Long after a death a pid may have been reused, so it then counts only if it is still the same process.
    """
    try:
        with open(owner_file, "rb") as file:
            listed: dict[str, float] = json.load(file)
    except (FileNotFoundError, ValueError):
        return
    marks = [name for name in listed if not name.isdecimal()]
    pids = {int(name): started for name, started in listed.items() if name.isdecimal()}
    leaders = [pid for pid, started in pids.items() if just_died or _started_at(pid, started)]
    if listed:
        Family(leaders, marks).kill()
    for leader in leaders:
        signal_group(leader, signal.SIGKILL)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(owner_file)


def _started_at(pid: int, started: float) -> bool:
    import psutil

    try:
        return abs(psutil.Process(pid).create_time() - started) < _START_TOLERANCE_SECONDS
    except psutil.Error:
        return False


if __name__ == "__main__":
    end_groups(sys.argv[1], just_died=True)
