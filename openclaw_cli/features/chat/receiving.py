"""Take in one message. Its key, its effect and its answer are one transaction, so a repeat finds all or none."""

from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import StoreError, UserError
from openclaw_cli.core.phrases import Words, say, sentences, translated
from openclaw_cli.core.remedies import RemediableError
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line, well_formed
from openclaw_cli.features.chat import answers, commands, sends, state, turns
from openclaw_cli.features.chat.request import Request
from openclaw_cli.host.log_records import Record
from openclaw_cli.outbox.channels.accounts import is_allowed
from openclaw_cli.outbox.channels.listening import Incoming
from openclaw_cli.outbox.targets import remember_owner_chat
from openclaw_cli.store import idempotency
from openclaw_cli.store.database import Store, Tx, is_store_fault, savepoint

ONLY_TEXT = say("I cannot see pictures or hear recordings. Please type it, or send a document.")
_FLASH_CHARS = 100  # Telegram takes 200 UTF-16 units


def receive(
    store: Store, settings: Settings, account: Target, message: Incoming, now: int
) -> tuple[str | None, list[Record]]:
    """Take in a message. Returns the line to flash at a button, and what to log. Only a fault of the store raises."""
    message = replace(message, text=well_formed(message.text).strip(), quoted=well_formed(message.quoted))
    request = request_of(settings, account, message, now)
    if not _is_for_the_bot(store, request):
        return None, []
    if not is_allowed(settings, account, message.sender):
        with store.write() as tx:
            state.note_stranger(tx, account, message.sender, message.sender_name, now)
        return None, tx.records
    key = _key(account, message.key)
    with store.read() as tx:
        if earlier := idempotency.earlier_reply(tx, key):
            return earlier["flash"], []
    try:
        act = _prepare(store, request)
    except Exception as error:
        act = commands.saying(_explained(error))
    with store.write() as tx:
        if earlier := idempotency.earlier_reply(tx, key):  # a second connection has brought it meanwhile
            return earlier["flash"], []
        state.note_heard(tx, account, now)
        if request.is_private:
            remember_owner_chat(tx, settings.default_agent_id, replace(request.chat, thread=None), message.sender)
        tx.log("chat.received", f"Heard {message.sender} in {request.chat}", sender=message.sender, kind=message.kind)
        if answer := _carry_out(tx, act):
            answers.post(tx, settings, request.chat, request.label, answer, now)
        is_flashed = message.kind == "button"
        flash = one_line(translated(answer, settings.language), _FLASH_CHARS) if answer and is_flashed else None
        for each in (key, *(_key(account, other) for other in message.other_keys)):
            if not idempotency.earlier_reply(tx, each):
                idempotency.remember(tx, each, {"flash": flash}, now)
    return flash, tx.records


def request_of(settings: Settings, account: Target, message: Incoming, now: int) -> Request:
    return Request(settings, message, Target(account.channel, message.chat, account.account, message.thread), now)


def _key(account: Target, key: str) -> str:
    return f"chat|{state.name_of(account)}|{key}"


def new_sends(
    store: Store, settings: Settings, account: Target, messages: Sequence[Incoming], now: int
) -> list[Request]:
    """A request for each send, without the repeats. One that will not be heard loses its files, so none is fetched."""
    with store.read() as tx:
        new = [
            each
            for each in messages
            if each.kind == "button" or not idempotency.earlier_reply(tx, _key(account, each.key))
        ]
    requests = []
    for message in sends.merged(new):
        request = request_of(settings, account, message, now)
        if message.files and not (is_allowed(settings, account, message.sender) and _is_for_the_bot(store, request)):
            request = request._replace(message=replace(message, files=()))
        requests.append(request)
    return requests


def _is_for_the_bot(store: Store, request: Request) -> bool:
    message = request.message
    if not message.in_group or message.mentions_bot or message.kind == "button":
        return True
    with store.read() as tx:  # not every service says whose message a reply answers
        return turns.replied_to(tx, request) is not None


def _prepare(store: Store, request: Request) -> commands.Act:
    message = request.message
    if message.kind == "other":
        return commands.saying(ONLY_TEXT)
    if command := commands.prepare(store, request):
        return command
    if message.kind == "button":
        return commands.saying(say("That button is not one of mine."))
    if not (message.text or message.quoted or message.files):
        return commands.saying(commands.HELP)
    request.settings.policy.check_automation()
    return lambda tx: turns.queue(tx, request)


def _carry_out(tx: Tx, act: commands.Act) -> Words | None:
    """Run the act, and turn its failure into an answer. The message would otherwise come again and block the rest."""
    try:
        with savepoint(tx):
            return act(tx)
    except Exception as error:
        return _explained(error)


def _explained(error: Exception) -> Words:
    if isinstance(error, StoreError) or is_store_fault(error):
        raise error
    if isinstance(error, RemediableError):
        return error.worded_for("chat")
    if isinstance(error, UserError):
        return sentences(*error.words)
    return say("That failed, and nothing was done. This is a bug in openclaw: {repr}", repr=one_line(repr(error), 300))
