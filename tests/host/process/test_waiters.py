import asyncio
import subprocess
import threading

from openclaw_cli.host.process import waiters


def watched(*argv):
    process, ended = subprocess.Popen(argv), asyncio.Event()
    waiters.start_and_wait(lambda: process, lambda _: None, ended.set)
    return process, ended


def test_children_that_go_on_hold_up_no_other_and_threads_are_used_again():
    def threads():
        return sum(each.name == "waiter" for each in threading.enumerate())

    async def scenario():
        lasting = [watched("sleep", "600") for _ in range(threads() + 1)]
        try:
            counts = set()
            for code in range(5):
                process, ended = watched("sh", "-c", f"exit {code}")
                await asyncio.wait_for(ended.wait(), 60)
                assert process.returncode == code
                counts.add(threads())
            assert len(counts) == 1 and not any(ended.is_set() for _, ended in lasting)
        finally:
            for process, ended in lasting:
                process.kill()
                await ended.wait()

    asyncio.run(scenario())
