"""The incidents that are open or have lately ended, and who is affected by each."""

from typing import Literal

import msgspec

from openclaw_cli.core.notices import Notice, Trouble
from openclaw_cli.core.phrases import Words
from openclaw_cli.core.record import Record
from openclaw_cli.core.targets import Target
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import Rows, count, from_json, scalar, to_json


class Told(Record, frozen=True):
    """The last thing that was said of an incident."""

    state: Literal["open", "flapping", "ended"]
    at: int  # when it was last said to be wrong
    target: Target | None  # where that went, which is where its end is told
    title: Words
    causes: tuple[str, ...] = ()  # all that have been told since it opened
    reminders: int = 0
    mark: str | None = None  # on the message, by which it can be withdrawn
    owner_knew: bool = False  # of the trouble, even without that message


class Incident(Record, frozen=True):
    trouble: Trouble  # the latest
    opened_at: int  # the last time that it did
    due_at: int  # its present cause is not told before this
    ended_at: int | None = None
    ending: Notice | None = None  # the words for its end, if its last member brought any
    has_loss: bool = False  # it has cost work that nothing makes up for, so it is told even if it ends first
    inputs_lost: int = 0
    is_filed: bool = False  # the inbox says that it is open
    told: Told | None = None

    @property
    def key(self) -> str:
        return self.trouble.key


class Member(msgspec.Struct, frozen=True):
    """A job, a heartbeat or a message that an incident affects. It stays listed until the incident's end is told."""

    incident: str
    id: str
    name: str
    by_runs: bool  # its job's runs make it join and leave. Any other belongs while its condition holds
    has_left: bool = False


_members = Rows("incident_members", Member, key="incident")
drop_members = _members.delete


def get(tx: Tx, key: str) -> Incident | None:
    """None for a damaged row too, so that its trouble is told afresh."""
    return from_json(scalar(tx, "SELECT state FROM incidents WHERE key = ?", key), Incident, None)


def listed(tx: Tx) -> list[Incident]:
    rows = (from_json(state, Incident, None) for (state,) in tx.execute("SELECT state FROM incidents"))
    return [each for each in rows if each]


def save(tx: Tx, incident: Incident) -> None:
    tx.execute("REPLACE INTO incidents (key, state) VALUES (?, ?)", (incident.key, to_json(incident)))


def delete(tx: Tx, key: str) -> None:
    tx.execute("DELETE FROM incidents WHERE key = ?", (key,))
    drop_members(tx, key)


def join(tx: Tx, member: Member) -> Member | None:
    """Returns the member as it was before, if the incident has ever had it."""
    before = _members.first(tx, "WHERE incident = ? AND id = ?", member.incident, member.id)
    if before:
        again = "UPDATE incident_members SET has_left = 0, name = ? WHERE incident = ? AND id = ?"
        tx.execute(again, (member.name, member.incident, member.id))
    else:
        _members.insert(tx, member)
    return before


def mark_left(tx: Tx, member: Member) -> None:
    tx.execute("UPDATE incident_members SET has_left = 1 WHERE incident = ? AND id = ?", (member.incident, member.id))


def has_members(tx: Tx, key: str) -> bool:
    return bool(count(tx, "(SELECT 1 FROM incident_members WHERE incident = ? AND has_left = 0 LIMIT 1)", key))


def members_of(tx: Tx, key: str) -> list[Member]:
    """Those that have left too, in the order in which they joined."""
    return _members.all(tx, "WHERE incident = ? ORDER BY rowid", key)


def present_members(tx: Tx) -> list[Member]:
    return _members.all(tx, "WHERE has_left = 0")


def memberships(tx: Tx, job_id: str) -> list[Member]:
    """The incidents that a job's runs have joined and not left."""
    return _members.all(tx, "WHERE id = ? AND by_runs AND has_left = 0", job_id)
