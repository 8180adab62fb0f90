"""The results that wait for a job which follows several. `jobs.save` keeps the links themselves."""

from typing import NamedTuple

from openclaw_cli.store.database import Tx

_NO_RESULT = "first_at = NULL, result = NULL, flaw = NULL"


class Result(NamedTuple):
    first_at: int
    text: str
    flaw: str | None


def keep_result(tx: Tx, job_id: str, leader_id: str, text: str, flaw: str | None, now: int) -> None:
    changes = "first_at = coalesce(first_at, ?), result = ?, flaw = ?"
    tx.execute(
        f"UPDATE chain_links SET {changes} WHERE job_id = ? AND leader_id = ?", (now, text, flaw, job_id, leader_id)
    )


def drop_result(tx: Tx, job_id: str, leader_id: str) -> None:
    tx.execute(f"UPDATE chain_links SET {_NO_RESULT} WHERE job_id = ? AND leader_id = ?", (job_id, leader_id))


def drop_results(tx: Tx, job_id: str) -> None:
    tx.execute(f"UPDATE chain_links SET {_NO_RESULT} WHERE job_id = ?", (job_id,))


def results(tx: Tx, job_id: str) -> dict[str, Result]:
    """The results that wait, by their job."""
    waiting = "SELECT leader_id, first_at, result, flaw FROM chain_links WHERE job_id = ? AND first_at IS NOT NULL"
    return {leader_id: Result(*rest) for leader_id, *rest in tx.execute(waiting, (job_id,))}
