"""Start one of our modules as a child that holds a large library. Run as a script, this is that child."""

import gc
import sys

# With Python's own, a tenth of the child's start would go to searching the library for garbage as it loads.
_GARBAGE_THRESHOLD = 50_000


def helper_command(module: str) -> tuple[str, ...]:
    return sys.executable, "-P", "-m", __name__, module


if __name__ == "__main__":
    import runpy

    gc.set_threshold(_GARBAGE_THRESHOLD)
    runpy.run_module(sys.argv[1], run_name="__main__", alter_sys=True)
