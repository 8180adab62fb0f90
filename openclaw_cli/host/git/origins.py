"""The record beside each worktree. It holds all that we rely on, since all that is inside is the model's."""

from pathlib import Path

import msgspec

from openclaw_cli.config.files import write_private
from openclaw_cli.core.record import Record
from openclaw_cli.host.git.changes import Leftovers


class Offer(Record, frozen=True):
    """The branch that a worktree's commit goes to, and how that branch stood on the remote when the run began."""

    branch: str = ""
    tip: str = ""  # of its open pull request, which the worktree builds on
    replaces: str = ""  # the tip of its merged or closed one
    includes: str = ""  # a commit that was not pushed, and whose changes are among the worktree's


class Origin(Record, frozen=True):
    repository: str  # the top of the user's checkout
    git_dir: str  # the worktree's own, inside the repository's; the repository's itself until git has named it
    base: str
    ready: bool = False  # false while it is being made or removed, and so after a death in either
    setup: str | None = None  # the command that it was made with
    awaits_setup: bool = False  # no model has been in it, and it is made anew rather than used
    setup_paths: tuple[str, ...] = ()  # what an environment that 0.2.0 set up needs to read outside it
    set_up_at_ns: int = 0  # an older file is the set-up's, which can make it again
    leftovers: Leftovers = msgspec.field(default_factory=dict)
    job: str = ""
    change: str = ""  # the fingerprint of what that job's run left
    is_repeat: bool = False  # an earlier worktree had that change, so this one holds no work until it changes again
    is_pushed: bool = False  # likewise, since the remote has that change
    is_superseded: bool = False  # likewise, since it was committed and a later run's commit has taken its place
    home: str = ""  # the name of its commands' home folder
    programs: tuple[str, ...] = ()  # those that its set-up and its checks name
    dependencies: str = ""  # a digest of the files that list them, when it was last set up
    offer: Offer = Offer()
    series: str = ""
    commit: str = ""  # the last that was made of its changes


def origin_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.json")


def read_origin(path: Path) -> Origin | None:
    try:
        return msgspec.json.decode(origin_file(path).read_bytes(), type=Origin)
    except (OSError, ValueError):
        return None


def write_origin(path: Path, origin: Origin) -> None:
    write_private(origin_file(path), msgspec.json.encode(origin).decode())
