import asyncio
import subprocess

import psutil

from openclaw_cli.core.jobs import Command


def shell(line, **fields):
    return Command(("sh", "-c", line), **fields)


def leaves_a_child(pid_file):
    """A shell line that never ends, with a grandchild whose pid appears in the file."""
    return f"sleep 300 & echo $! > {pid_file}.new; mv {pid_file}.new {pid_file}; wait"


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def make_repository(folder):
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "a.txt").write_text("one\n")
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for words in (("init", "-q"), ("add", "."), (*who, "commit", "-qm", "First")):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder
