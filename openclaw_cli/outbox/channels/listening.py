"""What a service implements in order to listen: one `Listener`, named by its entry in table.py.

A listener only translates. Who is heard, what a repeat does and what is answered are decided in features/chat/.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from openclaw_cli.core.record import Record
from openclaw_cli.outbox.channels.interface import Receipt, Route

if TYPE_CHECKING:
    from openclaw_cli.host.process.owner import Owner


class SentFile(Record, frozen=True):
    """A file that came with a message."""

    name: str
    source: str  # what its listener fetches it by
    size: int = 0  # if the service says
    path: str = ""  # once it is saved, from the folder that the turn works in
    problem: str = ""  # why it was not


class Incoming(Record, frozen=True):
    """A person's message or button press. Bots' messages and notices of joining are left out."""

    key: str  # the same on every redelivery, and never used for another message of this account
    sender: str  # the service's id for the person, as `allowFrom` lists it
    chat: str  # where the answer goes, written as a target's recipient
    kind: Literal["text", "button", "other"] = "text"  # `other` has no words or file, as a voice message
    text: str = ""  # plain and without the bot's mention; of a button, its `value`
    thread: str | None = None  # as a target's thread
    in_group: bool = False
    mentions_bot: bool = False  # it names the bot, or the service says that it replies to the bot
    reply_to: str | None = None  # the message that it replies to, by the id that a `Receipt` gives
    quoted: str = ""  # that message's text, if the service sends it along
    sender_name: str = ""
    sent_at: int | None = None
    files: tuple[SentFile, ...] = ()
    has_unread_media: bool = False  # a picture or a recording, which the model is not given
    is_edit: bool = False
    is_forward: bool = False  # its words are someone else's, and so are in `quoted`
    album: str = ""  # shared by the messages of one
    other_keys: tuple[str, ...] = ()  # of the messages that were sent with it, and are now part of it


class Receiver(Protocol):
    """The gateway, as a listener sees it."""

    owner: "Owner"  # for a listener that runs its SDK in a child process

    async def store(self, messages: Sequence[Incoming]) -> list[str | None]:
        """Commit the messages. Acknowledge them to the service only when this has returned, and not if it raises.

        For each it gives a short line to flash at whoever pressed a button, or None. Answers go through the outbox.
        """

    async def connected(self, bot: str = "") -> None:
        """Report that messages can arrive, which clears the account's condition. `bot` is its name. Safe to repeat."""

    async def troubled(self, problem: "ListenProblem") -> None:
        """Report a problem and go on listening. It stands until `connected`."""


class ListenProblem(Exception):
    """Raised to end `listen`, which is called again after a growing pause. Meanwhile it shows as `listen_failing`.

    `fix` is a command. A `transient` problem, such as a lost connection, is a condition only once it has lasted.
    """

    def __init__(self, cause: str, fix: str = "", *, transient: bool = False, wait_ms: int = 0) -> None:
        super().__init__(cause)
        self.cause, self.fix, self.transient = cause, fix, transient
        self.wait_ms = wait_ms  # the least pause

    @classmethod
    def of(cls, receipt: Receipt) -> "ListenProblem":
        """Make the problem from the receipt of a request that failed."""
        return cls(f"{receipt.error}", transient=receipt.status != "failed", wait_ms=receipt.retry_after_ms or 0)


class Listener(ABC):
    """One account's connection. Its module is imported on a thread, and only while `listen` is set."""

    def __init__(self, route: Route, receiver: Receiver) -> None:
        self.route = route
        self.receiver = receiver
        channel, account = route.target.channel, route.target.account
        self.place = f"channels.{channel}.accounts.{account}" if account else f"channels.{channel}"  # in the config

    @abstractmethod
    async def listen(self) -> None:
        """Hand over what arrives until cancelled, or raise `ListenProblem`. It runs on the event loop."""

    @abstractmethod
    async def fetch(self, file: SentFile, most: int) -> bytes:
        """Up to `most` bytes of a file. Raises `Undelivered` or `ListenProblem`."""
