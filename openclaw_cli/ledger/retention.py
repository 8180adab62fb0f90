"""How long an ended task is kept. Each has its date, and a change of the config gives them all new ones."""

from openclaw_cli.config.schema import Tasks
from openclaw_cli.config.settings import Settings
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json

# The two periods by which the tasks are dated, and while that is under way, the last task that has been.
_SWITCH = "task-retention"


def _to_redate_after(tx: Tx, settings: Settings) -> int | None:
    stored, wanted = switches.get(tx, _SWITCH), settings.config.tasks.periods_ms
    dated = from_json(stored, tuple[tuple[int, int], int | None], ((0, 0), 0)) if stored else (Tasks().periods_ms, None)
    return dated[1] if dated[0] == wanted else 0


def redate(tx: Tx, settings: Settings) -> int:
    """Apply the config's retention times to one chunk of tasks. Returns how many tasks it looked at."""
    after = _to_redate_after(tx, settings)
    if after is None:
        return 0
    periods = settings.config.tasks.periods_ms
    looked_at, last = tasks.redate(tx, after, *periods)
    switches.put(tx, _SWITCH, to_json((periods, last)))
    return looked_at


def expired(tx: Tx, settings: Settings, now: int) -> int:
    if _to_redate_after(tx, settings) is None:
        return tasks.expired(tx, now)
    return tasks.expired_after(tx, now, *settings.config.tasks.periods_ms)


def prune(tx: Tx, settings: Settings, now: int) -> int:
    """Delete a chunk of expired tasks. Nothing is deleted until every task has been dated by the current config."""
    return tasks.prune(tx, now) if _to_redate_after(tx, settings) is None else 0
