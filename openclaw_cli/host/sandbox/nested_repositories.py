"""Keep a command from leaving a repository whose config or hooks would run its code at the owner's `git status`.

The run's own checkout is guarded by mounts. Any other in the working directory is compared before and after.
"""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.host.git.command import git, read_pointer
from openclaw_cli.host.guarded_files import open_parent, open_regular
from openclaw_cli.host.sandbox.bounds import Bounds

# What init, clone and everyday work write. None of it names a program or another config file.
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    r"|eol|worktree|quotepath|sparsecheckout|sparsecheckoutcone)|user\.(name|email)|init\.defaultbranch"
    r"|extensions\.(objectformat|refstorage|worktreeconfig|partialclone|relativeworktrees)|index\.sparse"
    r"|pull\.(rebase|ff)|push\.(default|autosetupremote)|commit\.gpgsign|lfs\.repositoryformatversion"
    r"|remote\..+\.(url|pushurl|fetch|tagopt|mirror|promisor|partialclonefilter)|branch\..+\.(remote|merge|rebase)"
    r"|submodule\.(.+\.)?(url|active)"
)
_CONFIG_BYTES = 1024 * 1024


class NestedRepositories:
    """Make it before the command starts, and call `disarm` when it has ended."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._skipped = {*map(str, bounds.private)}
        entries = list(self._entries())
        self._leads = {entry: _git_folders(entry) for entry in entries}
        folders = self._writable_folders(entries)
        self._configs = {file: _content(file) for folder in folders for file in _config_files(folder)}
        self._hooks = {hook: _version(hook) for folder in folders for hook in _hooks(folder)}

    def disarm(self) -> list[str]:
        """Undo what could run a program, and return a warning for each thing undone."""
        entries = list(self._entries())
        folders = self._writable_folders(entries)
        checks: list[tuple[Callable[[Path], str | None], Path]]
        checks = [(self._check_config, file) for folder in folders for file in _config_files(folder)]
        checks += [(self._check_hook, hook) for folder in folders for hook in _hooks(folder)]
        checks += [(self._check_entry, entry) for entry in entries]
        warnings = []
        for check, path in checks:
            try:
                said = check(path)
            except (OSError, UserError) as error:
                said = f"could not be made safe, so do not run git there: {error}"
            if said:
                warnings.append(f"{one_line(os.path.relpath(path, self._bounds.workdir))} {said}")
        return warnings

    def _entries(self) -> Iterator[Path]:
        """Each .git in the working directory, but for the checkout's own."""
        own = self._bounds.checkout.root if self._bounds.checkout else None
        waiting = [*map(str, (self._bounds.root, *self._bounds.further))]
        while waiting:
            for each in _listed(waiting.pop()):
                if each.name.lower() == ".git":
                    if Path(each.path).parent != own:
                        yield Path(each.path)
                elif each.is_dir(follow_symlinks=False) and each.path not in self._skipped:
                    waiting.append(each.path)

    def _writable_folders(self, entries: list[Path]) -> list[Path]:
        folders = dict.fromkeys(folder for entry in entries for folder in _git_folders(entry))
        return [folder for folder in folders if self._is_writable(folder)]

    def _is_writable(self, folder: Path) -> bool:
        workdir, checkout = self._bounds.root, self._bounds.checkout
        is_ours = any(folder.is_relative_to(each) for each in self._bounds.private if workdir in each.parents)
        is_checkouts = checkout is not None and folder in (checkout.common_dir, checkout.git.git_dir)
        return any(map(folder.is_relative_to, (workdir, *self._bounds.further))) and not is_ours and not is_checkouts

    def _check_entry(self, entry: Path) -> str | None:
        """The file tools stay out of a folder only if it is in a .git, so a new repository must keep its own there."""
        folders = _git_folders(entry)
        if folders == self._leads.get(entry) or (folders and all(".git" in folder.parts for folder in folders)):
            return None
        return f"was renamed to {_set_aside(entry)}, since it keeps git's files outside a .git folder."

    def _check_hook(self, hook: Path) -> str | None:
        if _version(hook) == self._hooks.get(hook):
            return None
        return f"was renamed to {_set_aside(hook)}, since git would run it outside the sandbox."

    def _check_config(self, file: Path) -> str | None:
        before, after = self._configs.get(file, b""), _content(file)
        if after == before:
            return None
        settings = _settings(after)
        if settings is None:
            return f"was renamed to {_set_aside(file)}, since it could not be checked."
        earlier = set(_settings(before) or ())
        unsafe = {each for each in settings if each not in earlier and not _HARMLESS.fullmatch(each[0])}
        if not unsafe:
            return None
        _replace(file, before if earlier and before else _written([each for each in settings if each not in unsafe]))
        keys = one_line(", ".join(sorted({key for key, _ in unsafe})), 200)
        return f"did not keep {keys}, since a setting can name a program. Give it to one command with git -c."


def _listed(folder: str | Path) -> list[os.DirEntry[str]]:
    """A folder's entries. One that git can enter and we cannot list is first made readable to its owner."""
    with contextlib.suppress(OSError):
        try:
            return list(os.scandir(folder))
        except PermissionError:
            mode = os.lstat(folder).st_mode
            if stat.S_ISDIR(mode) and mode & stat.S_IXUSR:
                os.chmod(folder, stat.S_IMODE(mode) | stat.S_IRUSR)
                return list(os.scandir(folder))
    return []


def _git_folders(entry: Path) -> list[Path]:
    """The folders from which git takes the config and hooks of this .git. Empty if that cannot be told."""
    try:
        own = read_pointer(entry) or Path(os.path.realpath(entry))
        return [own, *filter(None, [read_pointer(own / "commondir")])]
    except (OSError, UserError):
        return []


def _config_files(folder: Path) -> list[Path]:
    return [file for file in (folder / "config", folder / "config.worktree") if os.path.lexists(file)]


def _hooks(folder: Path) -> list[Path]:
    """The hooks, or the link that stands for their folder. A name with a dot, such as a sample's, is never run."""
    hooks = folder / "hooks"
    return [hooks] if os.path.islink(hooks) else [Path(each.path) for each in _listed(hooks) if "." not in each.name]


def _version(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(FileNotFoundError):
        status = path.lstat()
        return status.st_ino, status.st_ctime_ns
    return None


def _content(file: Path) -> bytes | None:
    """None for a link, and for a file that is unreadable or too large."""
    try:
        with open_parent(file) as folder, open_regular(file.name, folder) as opened:
            content = opened.read(_CONFIG_BYTES + 1)
    except (OSError, UserError):
        return None
    return content if len(content) <= _CONFIG_BYTES else None


def _settings(content: bytes | None) -> list[tuple[str, str]] | None:
    """The keys and values, as git itself reads them. None if it cannot."""
    if not content:
        return None if content is None else []
    try:
        listed = git(Path("/"), "config", "--file", "-", "--no-includes", "--list", "--null", input=content)
    except UserError:
        return None
    parts = (each.partition("\n") for each in listed.split("\0") if each)
    return [(key, value if has_value else "true") for key, has_value, value in parts]


def _written(settings: list[tuple[str, str]]) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        lines += [f"[{section} {quoted(subsection)}]" if subsection else f"[{section}]", f"\t{name} = {quoted(value)}"]
    return os.fsencode("".join(f"{line}\n" for line in lines))


@contextlib.contextmanager
def _changing(path: Path) -> Iterator[int]:
    """The folder that holds this path, open, and writable even if the command made it read-only."""
    with open_parent(path) as parent:
        folder = os.open(".", os.O_RDONLY, dir_fd=parent)
    try:
        mode = stat.S_IMODE(os.fstat(folder).st_mode)
        if not mode & stat.S_IWUSR:
            os.fchmod(folder, mode | stat.S_IWUSR)
        yield folder
    finally:
        os.close(folder)


def _replace(file: Path, content: bytes) -> None:
    with _changing(file) as folder:
        os.unlink(file.name, dir_fd=folder)
        with open(os.open(file.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "wb") as written:
            written.write(content)


def _set_aside(path: Path) -> str:
    name = f"{path.name}.off-{os.urandom(3).hex()}"
    with _changing(path) as folder:
        os.rename(path.name, name, src_dir_fd=folder, dst_dir_fd=folder)
    return name
