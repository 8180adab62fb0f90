"""The reads with which all of a job's last runs began."""

from openclaw_cli.core.memory import Opening
from openclaw_cli.core.record import Record
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, scalar, to_json


class Habit(Record, frozen=True):
    runs: int = 0  # successes in a row
    opening: Opening = Opening()


def get(tx: Tx, job_id: str) -> Habit:
    return from_json(scalar(tx, "SELECT habit FROM source_habits WHERE job_id = ?", job_id), Habit, Habit())


def lasting(tx: Tx, runs: int) -> list[str]:
    """The jobs whose habit has lasted for so many runs."""
    return [job_id for (job_id,) in tx.execute("SELECT job_id FROM source_habits WHERE runs >= ?", (runs,))]


def put(tx: Tx, job_id: str, habit: Habit) -> None:
    sql = "REPLACE INTO source_habits (job_id, runs, habit) VALUES (?, ?, ?)"
    tx.execute(sql, (job_id, habit.runs, to_json(habit)))


def forget(tx: Tx, job_id: str) -> None:
    tx.execute("DELETE FROM source_habits WHERE job_id = ?", (job_id,))
