"""python -m benchmarks [NAME...]: this product, APScheduler and the floor, side by side."""

import os
import platform
import sqlite3
import sys

from benchmarks import chat, cost, fallback, firing, growth, idle, loads, reading, scale, soak, startup

MEASURES = {
    "startup": startup.measure,
    "idle": idle.measure,
    "chat": chat.measure,
    "lateness": firing.lateness,
    "burst": firing.burst,
    "fallback": fallback.main,
    "cost": cost.measure,
    "scale": scale.measure,
    "reading": reading.measure,
    "gaps": loads.gaps,
    "growth": growth.measure,
    "peak": loads.peak,
    "soak": soak.measure,
}

if unknown := set(sys.argv[1:]) - MEASURES.keys():
    sys.exit(f"There is no benchmark {unknown.pop()}. They are: {', '.join(MEASURES)}")
print(f"{platform.platform()}, {os.cpu_count()} cores")
print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
for name in sys.argv[1:] or MEASURES:
    print(f"\n{name} (load {os.getloadavg()[0]:.1f})", flush=True)
    MEASURES[name]()
