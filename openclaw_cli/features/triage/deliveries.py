"""Choose deliveries by id or by filter, and retry or drop them together."""

from collections.abc import Iterator, Sequence

from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.ledger import receipts
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.store.database import Tx


def matching(tx: Tx, status: str | None, job: str | None, limit: int | None = None) -> Iterator[Outgoing]:
    job_id = None if job is None else jobs.find_id(tx, job, removed_too=True)
    return deliveries.each(tx, status, job_id, limit)


def _chosen(
    tx: Tx, verb: str, ids: Sequence[str] | None, all_: bool, status: str | None, job: str | None, usual: Sequence[str]
) -> list[Outgoing]:
    """The chosen deliveries, oldest first. A choice in bulk takes the `usual` states unless it names one."""
    if bool(ids) == (all_ or status is not None or job is not None):
        raise UserError(
            "Give either ids, or any of --all, --status and --job.",
            f"For example: openclaw deliveries {verb} --status failed",
        )
    if ids:
        return list(dict.fromkeys(deliveries.find(tx, reference) for reference in ids))
    found = [message for each in ([status] if status else usual) for message in reversed([*matching(tx, each, job)])]
    return sorted(found, key=lambda message: message.created_at)


def retry(
    tx: Tx, ids: Sequence[str] | None, all_: bool, status: str | None, job: str | None, now: int
) -> tuple[list[Outgoing], int]:
    """Retry the chosen. Returns them, and how many were passed over because they may have arrived."""
    chosen = _chosen(tx, "retry", ids, all_, status, job, ("failed", "pending"))
    chosen = [message for message in chosen if ids or message.kind != "ping"]
    for message in chosen:
        receipts.retry(tx, message, now)
    return chosen, 0 if ids or status else sum(1 for _ in matching(tx, "unknown", job))


def drop(
    tx: Tx, ids: Sequence[str] | None, all_: bool, status: str | None, job: str | None
) -> tuple[list[Outgoing], int]:
    """Drop the chosen. Returns them, and how many were passed over because they are pending."""
    chosen = _chosen(tx, "drop", ids, all_, status, job, ("failed", "unknown"))
    for message in chosen:
        receipts.drop(tx, message)
    return chosen, 0 if ids or status else sum(1 for _ in matching(tx, "pending", job))
