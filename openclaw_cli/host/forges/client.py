"""What a chore asks of a forge, through that forge's own command-line program."""

import abc
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

import msgspec

from openclaw_cli.core.chores import Push
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git import remote
from openclaw_cli.host.git.identity import host_and_path
from openclaw_cli.host.process.owner import Owner

T = TypeVar("T")
_ASK_SECONDS = 20


class PullRequest(NamedTuple):
    url: str
    is_open: bool
    head: str  # its last commit


class Client(abc.ABC):
    program: ClassVar[str]
    homepage: ClassVar[str]

    def __init__(self, root: Path, url: str) -> None:
        """`root` is the user's checkout, and `url` the remote's address without credentials."""
        self.root, self.url = root, url
        self.host, self.path = host_and_path(url) or ("", "")

    @abc.abstractmethod
    def is_signed_in(self) -> bool:
        """Whether the program has a login for this host. It waits for a process."""

    @abc.abstractmethod
    def how_to_sign_in(self) -> str: ...

    @abc.abstractmethod
    async def pull_requests(self, owner: Owner, branch: str) -> list[PullRequest]:
        """The pull requests from this branch, newest first. A fork's branch of the same name does not count."""

    @abc.abstractmethod
    async def open(self, owner: Owner, push: Push) -> str:
        """Open a pull request, and return its address."""

    def _printed(self, *arguments: str) -> bytes | None:
        """What the program prints, or None if it fails."""
        try:
            done = subprocess.run(
                [self.program, *arguments], cwd="/", env=remote.environment(os.environ), stdin=subprocess.DEVNULL,
                capture_output=True, timeout=_ASK_SECONDS, check=True,
            )  # fmt: skip
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout

    async def _json(self, owner: Owner, arguments: Sequence[str], kind: type[T], input: str | None = None) -> T:
        said = await remote.reach(owner, self.root, [self.program, *arguments], input)
        try:
            return msgspec.json.decode(said, type=kind)
        except msgspec.DecodeError as error:
            raise UserError(
                f"{self.program} {arguments[0]} printed something unexpected ({error}): {said[:300]}"
            ) from None
