"""A table whose rows are structs, field for column."""

from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

import msgspec

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Words, say, sentences
from openclaw_cli.store.database import Tx

P = ParamSpec("P")
R = TypeVar("R", bound=msgspec.Struct)
T = TypeVar("T")

# No transaction deletes more than this, so that pruning never holds the write lock for long.
CHUNK = 500
SHORTEST_PREFIX = 4  # of an id, so that a slip of the hand names nothing


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def from_json(stored: str | None, shape: type[T], if_corrupt: T) -> T:
    """Decode stored JSON, or return `if_corrupt`. Only for a value that work can go on without."""
    try:
        return msgspec.json.decode(stored or "", type=shape)
    except msgspec.DecodeError:
        return if_corrupt


def scalar(tx: Tx, sql: str, *values: Any) -> Any:
    row = tx.execute(sql, values).fetchone()
    return row[0] if row else None


def count(tx: Tx, table_and_filter: str, *values: Any) -> int:
    return int(scalar(tx, f"SELECT count(*) FROM {table_and_filter}", *values))


def delete_chunk(tx: Tx, table: str, condition: str, *values: Any) -> int:
    chosen = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {CHUNK}"
    return tx.execute(f"DELETE FROM {table} WHERE rowid IN ({chosen})", values).rowcount


def filters(**wanted: Any) -> tuple[str, list[Any]]:
    """A WHERE clause for the columns whose value is given."""
    given = {column: value for column, value in wanted.items() if value is not None}
    return "WHERE " + " AND ".join(f"{column} = ?" for column in given) if given else "", list(given.values())


def prefix_range(prefix: str) -> tuple[str, str]:
    """Bounds for BETWEEN, which unlike LIKE uses the index and has no wildcards. A short prefix matches only itself."""
    return prefix, f"{prefix}\U0010ffff" if len(prefix) >= SHORTEST_PREFIX else prefix


def prefix_advice(reference: str) -> Words:
    is_short = len(reference) < SHORTEST_PREFIX
    return say("The start of an id needs {count} characters.", count=SHORTEST_PREFIX) if is_short else ""


class Rows(Generic[R]):
    """Reads and writes one table's rows. Clauses are written in this package only, and values go in as parameters."""

    def __init__(self, table: str, shape: type[R], key: str = "id") -> None:
        self._table = table
        self._shape = shape
        self._key = key
        self._columns = ", ".join(shape.__struct_encode_fields__)

    def insert(self, tx: Tx, row: R, **further: Any) -> None:
        values = (*msgspec.structs.astuple(row), *further.values())
        columns = ", ".join((self._columns, *further))
        tx.execute(f"INSERT INTO {self._table} ({columns}) VALUES (?{', ?' * (len(values) - 1)})", values)

    def _update(self, tx: Tx, key: str | int, /, **changes: Any) -> None:
        columns = " = ?, ".join(changes)
        tx.execute(f"UPDATE {self._table} SET {columns} = ? WHERE {self._key} = ?", (*changes.values(), key))

    def updater(self, _columns: Callable[P, object]) -> Callable[Concatenate[Tx, str | int, P], None]:
        """Make the function that updates a row by its key.

        `_columns` is a TypedDict of the columns that may change, against which mypy checks each call's keywords.
        """
        return cast("Callable[Concatenate[Tx, str | int, P], None]", self._update)

    def delete(self, tx: Tx, key: str | int) -> None:
        tx.execute(f"DELETE FROM {self._table} WHERE {self._key} = ?", (key,))

    def each(self, tx: Tx, clause: str, *values: Any) -> Iterator[R]:
        for row in tx.execute(f"SELECT {self._columns} FROM {self._table} {clause}", values):
            yield self._shape(*row)

    def all(self, tx: Tx, clause: str = "", *values: Any) -> list[R]:
        return list(starmap(self._shape, tx.execute(f"SELECT {self._columns} FROM {self._table} {clause}", values)))

    def first(self, tx: Tx, clause: str, *values: Any) -> R | None:
        found = self.all(tx, f"{clause} LIMIT 1", *values)
        return found[0] if found else None

    def get(self, tx: Tx, key: str | int) -> R | None:
        return self.first(tx, f"WHERE {self._key} = ?", key)

    def by_prefix(self, tx: Tx, prefix: str, noun: str) -> R | None:
        found = self.all(tx, f"WHERE {self._key} BETWEEN ? AND ? ORDER BY {self._key} LIMIT 2", *prefix_range(prefix))
        if len(found) > 1 and getattr(found[0], self._key) != prefix:
            raise UserError(f"More than one {noun} starts with {prefix!r}.", "Give more of its id.")
        return found[0] if found else None

    def find(self, tx: Tx, prefix: str, noun: str, listing: str) -> R:
        if found := self.by_prefix(tx, prefix, noun):
            return found
        advice = sentences(prefix_advice(prefix), f"List them with: openclaw {listing}")
        raise UserError(f"There is no {noun} {prefix!r}.", advice)
