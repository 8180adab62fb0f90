"""A job with no zone was in the host's, and is now in the owner's. Where those differ, keep it in the host's."""

import sqlite3

from openclaw_cli.core import zones

_KEEP = """
UPDATE jobs SET definition = json_set(definition, '$.schedule.tz', 'local', '$.schedule.tzKept', json('true'))
WHERE CASE WHEN json_valid(definition) THEN
    json_extract(definition, '$.schedule.kind') IN ('cron', 'rrule')
    AND json_extract(definition, '$.schedule.tz') IS NULL
END
"""


def apply(connection: sqlite3.Connection) -> None:
    if zones.differs_from_host(zones.owners()) and (count := connection.execute(_KEEP).rowcount):
        connection.execute("REPLACE INTO switches (name, value) VALUES ('zones-kept', ?)", (str(count),))
