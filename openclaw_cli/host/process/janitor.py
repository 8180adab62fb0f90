"""End the process groups that a dead owner left behind. Also run as a script, the moment an owner dies.

An owner file lists the owner's live groups as JSON: {"pid": start time}. While a child is being started its pid is
not known yet, so the file has the mark that the child carries in its environment instead.
"""

import contextlib
import json
import os
import signal
import sys

MARK = "OPENCLAW_SPAWN"
_START_TOLERANCE_SECONDS = 3


def signal_group(leader: int, number: int) -> bool:
    """Signal a process group, and return whether it was still there.

    macOS answers EPERM for a group that holds only zombies.
    """
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def end_groups(owner_file: str, *, just_died: bool) -> None:
    """Kill the process groups that an owner's file lists, and remove the file.

    Long after a death a pid may have been reused, so a group is then killed only if its leader is the same process.
    """
    try:
        with open(owner_file, "rb") as file:
            groups: dict[str, float] = json.load(file)
    except (FileNotFoundError, ValueError):
        return
    for name, started in groups.items():
        if not name.isdecimal():
            end_marked(name)
        elif just_died or _started_at(int(name), started):
            signal_group(int(name), signal.SIGKILL)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(owner_file)


def _started_at(pid: int, started: float) -> bool:
    import psutil

    try:
        return abs(psutil.Process(pid).create_time() - started) < _START_TOLERANCE_SECONDS
    except psutil.Error:
        return False


def end_marked(mark: str, spared_group: int | None = None) -> None:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark and (group := os.getpgid(process.pid)) != spared_group:
                signal_group(group, signal.SIGKILL)


if __name__ == "__main__":
    end_groups(sys.argv[1], just_died=True)
