"""The machine's real disk and memory figures, for a model whose commands see only a sandbox."""

import asyncio
import contextlib
import os
import re
from pathlib import Path

from openclaw_cli.core.text import one_line
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.process.owner import Owner

_HIDDEN = "[The sandbox hides this machine's other disks, processes and services, so that output is not the whole."
# What looks at the machine as a whole, and would find a healthy one in the sandbox.
_LOOKS = (
    r"(?<![\w.-])(?:df|findmnt|lsblk|mount|diskutil|free|vm_stat|ps|pgrep|pidof|top|systemctl|launchctl|ss|netstat)"
    r"(?![\w./-])|disk_usage|statvfs|/proc/mounts"
)
_DF_LINE = re.compile(r"(.+?) +(\d+) +\d+ +(\d+) +(\d+)% +(/.*)")
_DF_SECONDS = 5  # a dead network drive never answers
# Images and device folders, which are always full.
_NOT_DISKS = ("/snap/", "/var/lib/snapd/snap/", "/dev/", "/sys/", "/proc/", "/tmp/.mount_", "/Library/Developer/")
_MOST_DISKS = 12


async def beyond_sandbox(owner: Owner, command: str, *, with_figures: bool) -> str:
    """What to add to the output of a sandboxed command that looks at the machine. Empty for any other."""
    if not re.search(_LOOKS, command):
        return ""
    if not with_figures:
        return f"{_HIDDEN}]"
    figures = [*disks(await _df(owner)), await asyncio.to_thread(_memory)]
    return "\n".join(filter(None, [f"{_HIDDEN} The machine's real figures:", *figures])) + "]"


async def _df(owner: Owner) -> str:
    try:
        env = {"LC_ALL": "C", "PATH": os.defpath}
        return (
            await run_process(owner, ["df", "-Pk"], cwd="/", env=env, max_bytes=1 << 20, timeout=_DF_SECONDS)
        ).stdout
    except OSError:
        return ""


def disks(df_output: str) -> list[str]:
    """A line for each of the fullest disks in the output of `df -Pk`. One that is mounted twice is named once."""
    mounts: dict[tuple[int, int, int], str] = {}
    for found in filter(None, map(_DF_LINE.fullmatch, df_output.splitlines())):
        _, size, free, percent, mount = found.groups()
        if int(size) and not f"{mount}/".startswith(_NOT_DISKS):
            mounts.setdefault((int(percent), int(free), int(size)), mount)
    lines = [
        f"Disk {one_line(mount, 120)}: {percent}% full, {_gigabytes(free)} free of {_gigabytes(size)}"
        for (percent, free, size), mount in sorted(mounts.items(), reverse=True)
    ]
    return lines[:_MOST_DISKS] or ["The disks could not be read."]


def _memory() -> str:
    """Linux's figures. On macOS the sandbox does not change what `vm_stat` shows."""
    with contextlib.suppress(OSError, KeyError):
        kib = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
        return f"Memory: {_gigabytes(int(kib['MemAvailable']))} available of {_gigabytes(int(kib['MemTotal']))}"
    return ""


def _gigabytes(kib: int) -> str:
    return f"{kib / 2**20:.1f} GiB"
