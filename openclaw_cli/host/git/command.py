"""Our own git calls. They run outside the sandbox on files that a model wrote, so git may start no other program.

Hooks, fsmonitor, filters and transports are turned off here. Callers keep to plumbing that does not enter nested
repositories, whose config is the model's: `status` and `add` would start git inside them.
"""

import copy
import functools
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.host.guarded_files import open_regular

# An older git ignores `config_environment`, and so would run the repository's hooks and filters.
LEAST_GIT = (2, 31)
TIMEOUT_SECONDS = 600
NO_PROGRAMS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}

_CONFIG_TIMEOUT_SECONDS = 20
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")


class Setting(NamedTuple):
    scope: str
    file: str
    key: str
    value: str


def config_environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Return variables that give git these settings, above every config file. Unlike `-c`, they take any key."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def check_git() -> str:
    """Return the version of the git on the PATH. Raises if there is none, or if it is too old to be run safely."""
    return _checked_version(os.environ.get("PATH"))


@functools.cache
def _checked_version(_search_path: str | None) -> str:
    """Ask git for its version. Only a success is cached, so a gateway notices an upgrade of git."""
    said = _run(Path("/"), ["version"], {}, b"", _CONFIG_TIMEOUT_SECONDS)
    version = said.removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LEAST_GIT:
        least = ".".join(map(str, LEAST_GIT))
        raise UserError(
            f"This is git {one_line(version, 60)}, and openclaw needs {least} or later to keep hooks from running.",
            "Install a newer git, first on the gateway's PATH.",
        )
    return version


def git(
    cwd: Path,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    input: bytes | int = b"",
    timeout: float = TIMEOUT_SECONDS,
) -> str:
    """Run git and return what it printed. `input` may be a descriptor.

    This is for calls that read no file of the working tree. Others go through `Git`.
    """
    check_git()
    return _run(cwd, arguments, env or {}, input, timeout)


def _run(cwd: Path, arguments: Sequence[str | Path], env: Mapping[str, str], input: bytes | int, timeout: float) -> str:
    return os.fsdecode(_output(cwd, arguments, env, input, timeout)).removesuffix("\n")


def _output(
    cwd: Path, arguments: Sequence[str | Path], env: Mapping[str, str], input: bytes | int, timeout: float
) -> bytes:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    # A relative folder on the PATH would be searched from inside the repository.
    inherited["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    fixed = {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", **config_environment(NO_PROGRAMS)}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env={**inherited, **fixed, **env},
            input=input if isinstance(input, bytes) else None,
            stdin=None if isinstance(input, bytes) else input,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"git {arguments[0]} took over {timeout} seconds in {cwd}.") from None
    except OSError as error:
        where = "" if error.filename == "git" else f" in {cwd}"
        raise UserError(f"Cannot run git{where}: {error.strerror}.", "Check that git is installed.") from None
    if done.returncode:
        raise UserError(f"git {arguments[0]} failed in {cwd}: {one_line(done.stderr.decode(errors='replace'), 2000)}")
    return done.stdout


def fields(output: str) -> list[str]:
    """The parts of what git prints with -z."""
    return output.split("\0")[:-1]


def as_fields(names: Iterable[str]) -> bytes:
    """Names as git reads them with -z."""
    return os.fsencode("".join(f"{name}\0" for name in names))


def _read_settings(tree: Path, env: Mapping[str, str]) -> list[Setting]:
    """List the config. That starts no hook, so a run that only works inside a repository can do with an older git."""
    listing = ("config", "--list", "-z", "--show-scope", "--show-origin")
    try:
        listed = fields(_run(tree, listing, env, b"", _CONFIG_TIMEOUT_SECONDS))
    except UserError:
        check_git()  # its age may be the cause
        raise
    return [
        Setting(scope, origin.removeprefix("file:"), *entry.partition("\n")[::2])
        for scope, origin, entry in zip(listed[::3], listed[1::3], listed[2::3], strict=True)
        if scope != "command"
    ]


class Git:
    """One working tree. Its git folder is named outright, so the `.git` in the tree is never consulted."""

    def __init__(self, git_dir: Path, tree: Path) -> None:
        self.git_dir = git_dir
        self.tree = tree
        self.env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(tree)}
        self.settings = _read_settings(tree, self.env)
        off = {**NO_PROGRAMS, "core.splitIndex": "false", "core.safecrlf": "false", "submodule.recurse": "false"}
        off["core.quotePath"] = "false"  # or a diff would spell a Chinese file name in octal
        # A .gitattributes file can call any filter that is defined, and a filter can be a script in the tree.
        for driver in {setting.key.rpartition(".")[0] for setting in self.settings}:
            if driver.startswith("filter."):
                off |= {f"{driver}.{key}": "" for key in ("clean", "smudge", "process", "required")}
            elif driver.startswith("hook."):
                off[f"{driver}.enabled"] = "false"
        self.env |= config_environment(off)

    def __call__(self, *arguments: str | Path, input: bytes | int = b"") -> str:
        return git(self.tree, *arguments, env=self.env, input=input)

    @property
    def common_dir(self) -> Path:
        """The git folder that all the repository's worktrees share."""
        return read_pointer(self.git_dir / "commondir") or self.git_dir

    def with_variables(self, **variables: str) -> "Git":
        """The same tree, with further variables for git, such as another index."""
        other = copy.copy(self)
        other.env = self.env | variables
        return other

    def blob(self, name: str) -> bytes:
        return _output(self.tree, ("cat-file", "blob", name), self.env, b"", TIMEOUT_SECONDS)

    def setting(self, key: str) -> str | None:
        return next((setting.value for setting in reversed(self.settings) if setting.key == key), None)


def open_checkout(root: Path) -> Git:
    return Git(Path(git(root, "rev-parse", "--absolute-git-dir")), root)


def make_commit(repository: Git, tree: str, parents: Sequence[str], message: str, date: str | None = None) -> str:
    """Make an unsigned commit in the user's name, without moving any branch."""
    who = {
        "NAME": repository.setting("user.name") or "OpenClaw",
        "EMAIL": repository.setting("user.email") or "openclaw@localhost",
        **({"DATE": date} if date else {}),
    }
    variables = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    signed = repository.with_variables(**variables)
    options = (word for parent in parents for word in ("-p", parent))
    return signed("commit-tree", "--no-gpg-sign", *options, tree, input=f"{message}\n".encode(errors="replace"))


def repository_root(folder: Path) -> Path | None:
    """The top of the checkout that holds this folder."""
    folder = Path(os.path.realpath(folder))
    for each in (folder, *folder.parents) if os.path.isdir(folder) else ():
        if os.path.isfile(each / ".git") or os.path.isfile(each / ".git" / "HEAD"):
            return each
    return None


def read_pointer(file: Path) -> Path | None:
    """Where a `.git` or `gitdir` file points."""
    if not os.path.isfile(file):
        return None
    with open_regular(os.path.realpath(file)) as opened:
        written = os.fsdecode(opened.read(4096)).removeprefix("gitdir: ").rstrip("\r\n")
    return None if "\0" in written else Path(os.path.realpath(file.parent / written))
