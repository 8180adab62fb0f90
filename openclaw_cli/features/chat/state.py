"""How each listening account fares. It is one row an account, so strangers cannot make it grow."""

from msgspec.structs import replace

from openclaw_cli.core.record import Record
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line
from openclaw_cli.outbox import sending
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import from_json, to_json


class Problem(Record, frozen=True):
    cause: str
    fix: str
    transient: bool
    since: int


class Stranger(Record, frozen=True):
    id: str
    name: str
    at_ms: int


class AccountState(Record, frozen=True):
    bot: str = ""
    connected_at: int | None = None
    problem: Problem | None = None  # it outlasts its gateway, so that a restart does not tell of it again
    heard_at: int | None = None
    stranger: Stranger | None = None


def name_of(account: Target) -> str:
    return f"{account.channel} ({account.account})" if account.account else account.channel


def of(tx: Tx, account: Target) -> AccountState:
    return from_json(switches.get(tx, f"listen:{name_of(account)}"), AccountState, AccountState())


def _save(tx: Tx, account: Target, state: AccountState) -> None:
    switches.put(tx, f"listen:{name_of(account)}", to_json(state))


def note_connected(tx: Tx, account: Target, bot: str, now: int) -> None:
    bot = one_line(bot, 80)
    _save(tx, account, replace(of(tx, account), bot=bot, connected_at=now, problem=None))
    tx.log("chat.listening", f"Listening on {name_of(account)}{bot and f' as {bot}'}", channel=account.channel)
    sending.network_is_back(tx, account.channel, now)
    tx.wake("health")


def note_problem(tx: Tx, account: Target, cause: str, fix: str, transient: bool, now: int) -> None:
    known = of(tx, account).problem
    # Until the account has connected, a lost connection does not make an open condition look mended.
    problem = Problem(cause, fix, transient and (not known or known.transient), known.since if known else now)
    if problem != known:
        _save(tx, account, replace(of(tx, account), problem=problem))
        tx.log("chat.failing", f"Not listening on {name_of(account)}: {cause}", channel=account.channel)
        tx.wake("health")


def note_heard(tx: Tx, account: Target, now: int) -> None:
    _save(tx, account, replace(of(tx, account), heard_at=now))


def note_stranger(tx: Tx, account: Target, sender: str, name: str, now: int) -> None:
    known, stranger = of(tx, account).stranger, Stranger(one_line(sender, 80), one_line(name, 40), now)
    _save(tx, account, replace(of(tx, account), stranger=stranger))
    if not known or known.id != stranger.id:
        line = f"Ignored {stranger.id} on {name_of(account)}, who is not in allowFrom"
        tx.log("chat.stranger", line, channel=account.channel, sender=stranger.id)
