"""croniter's expansion of an expression, loaded without two detours that slow its import."""

import platform
import sys

# dateutil would load ctypes before it finds that this is not Windows.
sys.modules.setdefault("dateutil.tz.win", None)  # type: ignore[arg-type]

# This function starts the program `file`. croniter asks it whether Python has 32 bits, which it also learns otherwise.
_architecture = platform.architecture
platform.architecture = lambda: ("", "")  # type: ignore[assignment, misc]
try:
    from croniter import croniter
finally:
    platform.architecture = _architecture

expand = croniter.expand
