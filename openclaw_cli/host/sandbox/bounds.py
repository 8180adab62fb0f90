"""What one run's tools may see and change. The sandboxes and the file tools all work from this."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.rights import FLAGS, Right, Rights
from openclaw_cli.host.git.command import Git, read_pointer, repository_root
from openclaw_cli.host.guarded_files import leads_through, own_paths, private_paths, within
from openclaw_cli.host.sandbox.readable import PROGRAMS, resolve_readable, resolve_writable

Kind = Literal["file", "folder"]

_BY_COMMAND = "Do that part yourself, or in a --command job."


class Checkout(NamedTuple):
    root: Path
    git: Git
    common_dir: Path  # differs from git.git_dir in a linked worktree
    is_ours: bool  # a worktree made for runs, from which the user's refs and objects are read-only


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class World(NamedTuple):
    """What a run's set-up, its model's commands and its check share."""

    variables: Mapping[str, str]
    home: Path | None = None  # a lasting one, for a run in a worktree; resolved
    store: Mapping[str, str] = {}  # the variables that an unconfined command needs too, to use what was set up


class Bounds:
    def __init__(
        self,
        paths: Paths,
        workdir: Path,
        rights: Rights,
        folders: Sequence[Path] = (),
        how_to_grant: Callable[[Right, str], str] = lambda right, value: f"To allow it: {FLAGS[right]} {value}",
        world: World | None = None,
    ) -> None:
        """`folders` are readable beside those that the rights name."""
        self._how_to_grant = how_to_grant
        # They come resolved, so a link on the way to one was put there since, perhaps by another run's model.
        # Only a further name for one of the others, as an interpreter has, may be a link.
        self.folders = folders = [each for each in folders if _real(each) in folders]
        self.paths = paths
        self.workdir = _real(workdir)
        self.confined = rights.sandbox != "none"
        self.writable = rights.sandbox != "read-only"
        self.network = rights.allow_network
        self.private = private_paths(paths)
        self._withheld: list[Path] = []
        if self.confined:
            self._refuse_unsafe(own_paths(paths))
        self.checkout = self._find_checkout() if self.confined else None
        self.visible = self.checkout.root if self.checkout else self.workdir
        # All that is writable. A worktree of ours is so as a whole, since a monorepo's tools write at its top.
        self.root = self.visible if self.checkout and self.checkout.is_ours else self.workdir
        self.world = world or World({})
        self.discards_git_settings = False  # a command may then change git's config and hooks, to no effect
        self.frozen = self._find_frozen(self.checkout) if self.checkout else {}
        # Each path as it was granted, and where it leads.
        self.readable = self._find_readable(rights, folders) if self.confined else {}
        # Those inside a folder of ours that is otherwise hidden, such as a workspace.
        self.opened = [real for real in self.readable.values() if any(within(real, own) for own in self.private)]
        self.kept: dict[Path, Path] = {}  # an outside agent's own state, which is writable in either mode
        self.further: list[Path] = []  # the folders of --allow-write, resolved
        if self.confined and rights.allow_write:
            self._allow_writing([*map(Path, rights.allow_write)])

    def _allow_writing(self, folders: list[Path]) -> None:
        repository = [self.checkout.common_dir] if self.checkout else []
        for path in folders:
            try:
                real = resolve_writable(self.paths, path, self.root, [*folders], repository)
            except UserError as error:
                raise Refused(error.cause, lift=error.remedy) from None
            real.mkdir(parents=True, exist_ok=True)
            self.kept[path] = real
            self.readable[path] = real
            self.further.append(real)

    def withhold(self, paths: Sequence[Path]) -> None:
        """Hide these files of the owner's, as our own are hidden."""
        self._withheld = [real for real in map(_real, paths) if real.exists()]
        self.private = [*self.private, *self._withheld]
        if self.checkout and self.checkout.common_dir in self._withheld:
            # Commands then have no git. A worktree's pointer stays as it is, for the owner's git.
            entry = self.checkout.root / ".git"
            self.frozen |= {entry: "file"} if entry.is_file() else {}
            self.checkout = None

    def show(self, paths: Sequence[Path]) -> None:
        """Make these readable too, each under the name given, which may be a link."""
        self.readable |= {path: resolve_readable(self.paths, path, self.root) for path in paths}
        self.opened = [real for real in self.readable.values() if any(within(real, own) for own in self.private)]

    def keep(self, state: Sequence[Path]) -> None:
        """Make these writable too. One that does not exist is made as a folder."""
        for path in state:
            real = resolve_readable(self.paths, path, self.root)
            guarded = (_real(Path.home()), self.workdir, *self.private, *map(Path, PROGRAMS))
            guarded += (self.checkout.common_dir,) if self.checkout else ()
            is_ours = any(within(real, folder) for folder in self.private)
            if is_ours or any(within(each, real) for each in guarded):
                raise UserError(f"{path} cannot be an agent's state: it would undo the sandbox.", "Give another path.")
            # An agent can put a link into its state, and so choose where a path below it leads on the next run.
            if not any(leads_through(path, _real(other)) for other in state if other != path):
                if not real.exists():
                    real.mkdir(mode=0o700, parents=True)
                self.kept[path] = real

    def _find_readable(self, rights: Rights, folders: Sequence[Path]) -> dict[Path, Path]:
        found = {}
        for path in (*map(Path, rights.allow_read), *folders):
            try:
                found[path] = resolve_readable(self.paths, path, self.root, trusted=path in folders)
            except UserError as error:
                raise Refused(error.cause, lift=error.remedy) from None
        return {path: real for path, real in found.items() if real in folders or path not in folders}

    def _is_granted(self, target: Path) -> bool:
        is_ours = any(within(target, folder) for folder in self.private)
        return any(map(target.is_relative_to, self.opened if is_ours else self.readable.values()))

    def _refuse_unsafe(self, ours: tuple[Path, ...]) -> None:
        remedy = "Give the job a narrower --project or workspace."
        if self.workdir in (Path("/"), *map(_real, (*ours, self.paths.worktrees))):
            raise Refused(f"The model's tools cannot be confined to {self.workdir}.", remedy, lift=remedy)
        # A link cannot be held in place, and a model that replaced this one would choose our config.
        for step in {step for path in ours for step in (path, *path.parents)} if self.writable else ():
            folder = _real(step.parent)
            if step.is_symlink() and folder.is_relative_to(self.workdir) and not self._is_private(folder):
                raise Refused(
                    f"The link {step} leads to openclaw's own files, and a model could move it.", remedy, lift=remedy
                )

    def _is_private(self, path: Path) -> bool:
        """Whether the path is among openclaw's own files, which a model may not see.

        The default workspace and the worktrees lie inside the state folder, and stay in sight.
        """
        return any(within(path, folder) and not self.workdir.is_relative_to(folder) for folder in self.private)

    def _find_checkout(self) -> Checkout | None:
        root = repository_root(self.workdir)
        if not root:
            return None
        # A subfolder's run reads its whole checkout, but not a home or state folder that happens to be one.
        enclosing = (_real(Path.home()), *(folder for folder in self.private if self.workdir.is_relative_to(folder)))
        if root != self.workdir and any(folder.is_relative_to(root) for folder in enclosing):
            return None
        entry = root / ".git"
        git_dir = entry if entry.is_dir() else read_pointer(entry)
        if entry.is_symlink() or not git_dir or not git_dir.is_dir():
            return None
        repository = Git(git_dir, root)
        if git_dir == entry:
            return Checkout(root, repository, git_dir, is_ours=False)
        # An earlier run may have written this pointer. It counts only if a folder out of its reach points back.
        if git_dir.is_relative_to(root):
            return None
        if git_dir.parent.name == "worktrees" and read_pointer(git_dir / "gitdir") == entry:
            return Checkout(root, repository, git_dir.parent.parent, root.is_relative_to(_real(self.paths.worktrees)))
        if (tree := repository.setting("core.worktree")) and _real(git_dir / tree) == root:  # a submodule
            return Checkout(root, repository, git_dir, is_ours=False)
        return None

    def _find_frozen(self, checkout: Checkout) -> dict[Path, Kind]:
        """Hooks and config that the repository looks for among its working files, whether they are there or not."""
        hooks = checkout.common_dir / "hooks"
        found: dict[Path, Kind] = {_real(hooks): "folder"}
        found |= dict.fromkeys(map(_real, hooks.iterdir() if hooks.is_dir() else ()), "file")
        for setting in checkout.git.settings:
            found[_real(checkout.root / setting.file)] = "file"
            if setting.key == "core.hookspath" and not checkout.is_ours:
                found[_real(checkout.root / os.path.expanduser(setting.value))] = "folder"
            elif setting.key.startswith("include") and setting.key.endswith(".path"):
                found[_real(Path(setting.file).parent / os.path.expanduser(setting.value))] = "file"
        inside = (path for path in sorted(found) if self.root in path.parents and not self._is_private(path))
        return {path: found[path] for path in inside if not path.is_relative_to(checkout.common_dir)}

    def pinned(self) -> set[Path]:
        """The folders on the way to something guarded. Renaming one would carry it out from under its guard."""
        guarded = (*self.private, *self.frozen)
        on_the_way = {self.workdir, *(folder for path in (*guarded, self.workdir) for folder in path.parents)}
        return {folder for folder in on_the_way if self.root in folder.parents}

    def check(self, target: Path, *, writing: bool) -> None:
        """Raise if a file tool may not use this path. The caller has resolved its links."""
        # The model reads these refusals, and a small one builds wrong absolute paths from any that it is shown.
        shown = os.path.relpath(target, self.workdir)
        if held := next((each for each in self._withheld if within(target, each)), None):
            lift = self._how_to_grant("allow_read", str(held))
            raise Refused(f"{held.name} is private, and others than its owner read this run's result.", lift=lift)
        if self.confined and (writing or not self._is_granted(target)):
            if not any(map(target.is_relative_to, (self.root, *self.further) if writing else (self.visible,))):
                lift = self._lift(target, writing)
                raise Refused("That path is outside the working directory.", "Give a relative path in it.", lift=lift)
            if self._is_private(target):
                raise Refused(f"{shown} is among openclaw's own files, which tools cannot reach.", lift=_BY_COMMAND)
        if writing and any(part.casefold() == ".git" for part in target.parts):
            raise Refused(
                f"{shown} is inside .git, where file tools cannot write.", "Use git through exec.", lift=_BY_COMMAND
            )
        if writing and any(within(target, path) for path in self.frozen):
            raise Refused(
                f"{shown} is one of the repository's hooks or config files, which cannot be changed.", lift=_BY_COMMAND
            )

    def _lift(self, target: Path, writing: bool) -> str:
        if writing:
            try:
                folder = resolve_writable(self.paths, target.parent, self.root)
            except UserError:
                return f"To write {target}, work in its folder (--project), or do without the sandbox (--sandbox none)."
            return self._how_to_grant("allow_write", str(folder))
        try:
            return self._how_to_grant("allow_read", str(resolve_readable(self.paths, target)))
        except UserError as error:
            return f"{error.cause} {_BY_COMMAND}"

    def model_may_supply(self, program: Path) -> bool:
        """Whether a model could have put this file or folder there, or a link on the way to it."""
        if not program.is_absolute():
            return True
        writable = (self.root, *self.further, _real(self.paths.state))
        return any(within(_real(program), folder) or leads_through(program, folder) for folder in writable)
