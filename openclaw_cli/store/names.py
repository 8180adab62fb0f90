"""The names and ids in the store, for a shell to complete. Reading them makes, upgrades and waits for nothing."""

import sqlite3
from pathlib import Path

from openclaw_cli.store import copying

_MOST_NAMES = 2000
_MOST_IDS = 50
_PATIENCE_MS = 200

# Each gives a name and what it stands for, the newest first.
NAMES = {
    "jobs": "SELECT DISTINCT name, '' FROM jobs",
    "worktrees": "SELECT name, label FROM worktrees WHERE state IS NULL ORDER BY used_at DESC",
    "sessions": "SELECT listed_key, label FROM sessions GROUP BY listed_key ORDER BY max(updated_at) DESC",
    "runs": "SELECT DISTINCT root, label FROM tasks WHERE root LIKE 'manual:%' ORDER BY seq DESC",
}
IDS = {
    "tasks": "SELECT id, status || ': ' || label FROM tasks ORDER BY seq DESC",
    "flows": "SELECT id, status || ': ' || name FROM flows ORDER BY seq DESC",
    "items": "SELECT id, kind || ': ' || title FROM inbox WHERE archived_at IS NULL ORDER BY seq DESC",
    "deliveries": "SELECT id, status || ': ' || title FROM deliveries ORDER BY seq DESC",
}


def listed(database: Path, kind: str) -> list[tuple[str, str]]:
    """The names of one kind, each with a description. Empty if the store is missing, busy, damaged or too old."""
    query, limit = (NAMES[kind], _MOST_NAMES) if kind in NAMES else (IDS[kind], _MOST_IDS)
    try:
        # A connection that is opened read-only would leave the log's two files behind.
        with copying.connect(database, "rw") as connection:
            connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
            connection.execute("PRAGMA query_only = ON")
            return connection.execute(f"{query} LIMIT {limit}").fetchall()
    except sqlite3.Error:
        return []
