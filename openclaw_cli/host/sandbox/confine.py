"""Confine one command: bubblewrap on Linux, sandbox-exec on macOS."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.host.git.command import Git, config_environment
from openclaw_cli.host.guarded_files import leads_through, open_in_workspace, remove_tree
from openclaw_cli.host.process.locks import owner_is_alive
from openclaw_cli.host.process.owner import Owner
from openclaw_cli.host.sandbox import environment as sandbox_environment
from openclaw_cli.host.sandbox import linux, macos
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.git import Mount, StandIn
from openclaw_cli.host.sandbox.model_folders import remember_writable
from openclaw_cli.host.sandbox.nested_repositories import NestedRepositories
from openclaw_cli.host.sandbox.project_homes import cache_variables

_MACOS = sys.platform == "darwin"
_IGNORE_LIST = ".config/git/ignore"
_OR_OPT_OUT = "Or list the command in tools.exec.allow, or use --sandbox none (for a heartbeat, rights.sandbox)."
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor restricts user namespaces here. Load Ubuntu's profile for bubblewrap: `sudo apt install "
    "apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
)
# Not the whole PATH, which may have a folder that a model can write.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"


class Confined(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    warnings: list[str]  # filled in once the command has ended
    home: Path  # its home folder, as seen from outside
    descriptors: list[int]  # to pass to the child


def _program() -> str | None:
    return shutil.which("sandbox-exec" if _MACOS else "bwrap", path=_SYSTEM_PATH)


def sandbox_problem(or_else: str = _OR_OPT_OUT) -> UserError | None:
    """Why no command can be sandboxed here and what to do about it, found by trying one."""
    if not (program := _program()):
        missing = "sandbox-exec is missing." if _MACOS else "Install bubblewrap (apt install bubblewrap)."
        return UserError("No sandbox is available.", f"{missing} {or_else}".rstrip())
    if _MACOS:
        options, remedy = ["-p", macos.system_profile(network=False)], "Run openclaw outside other sandboxes."
    else:
        options = linux.system_arguments(network=False)
        remedy = "Let bwrap create user namespaces (see sysctl or the container's settings)."
        with contextlib.suppress(OSError):
            remedy = _APPARMOR_REMEDY if _APPARMOR_SWITCH.read_bytes().strip() == b"1" else remedy
    try:
        tried = subprocess.run(
            [program, *options, "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True, env={}, timeout=30
        )
        if not tried.returncode:
            return None
        cause = one_line(tried.stderr.decode(errors="replace")) or f"exit code {tried.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror or "" if isinstance(error, OSError) else "it did not answer"
    return UserError(f"The sandbox does not start ({cause}).", f"{remedy} {or_else}".rstrip())


@contextlib.asynccontextmanager
async def confine(
    bounds: Bounds, owner: Owner, argv: Sequence[str], secrets: Sequence[str], *, own_home: bool = False
) -> AsyncIterator[Confined]:
    """How to start `argv` within the bounds. It must have ended before the block is left.

    With `own_home` it gets a new home folder even in a worktree, and shares only the caches of the lasting one.
    """
    scratch = await asyncio.to_thread(make_scratch, bounds, owner)
    home = bounds.world.home if bounds.world.home and not own_home else scratch / "home"
    stand_in = nested = None
    opened: list[int] = []
    warnings: list[str] = []
    try:
        if bounds.checkout and bounds.writable and not _MACOS:
            stand_in = await asyncio.to_thread(
                StandIn, bounds.checkout, scratch, discards_settings=bounds.discards_git_settings
            )
        if bounds.writable or bounds.further:
            nested = await asyncio.to_thread(NestedRepositories, bounds)
        loop = asyncio.get_running_loop()
        wrapping = loop.run_in_executor(None, _wrap, bounds, scratch, home, stand_in, argv, secrets, opened)
        try:
            wrapped = await asyncio.shield(wrapping)
        finally:
            await asyncio.wait([wrapping])  # after a cancel too, since it writes in the folder that is removed below
        yield Confined(*wrapped, warnings, home, opened)
    finally:
        for descriptor in opened:
            os.close(descriptor)
        warnings += await asyncio.to_thread(_finish, scratch, stand_in, nested)


def make_scratch(bounds: Bounds, owner: Owner) -> Path:
    """Make a folder for commands' scratch space, after clearing what dead owners left there.

    It is in the state folder, where no other run's model can reach it.
    """
    folder = bounds.paths.state.resolve() / "scratch"
    folder.mkdir(mode=0o700, exist_ok=True)
    for left in folder.iterdir():
        if not owner_is_alive(bounds.paths, left.name.partition(".")[0]):
            with contextlib.suppress(OSError):
                remove_tree(left)
    return Path(tempfile.mkdtemp(dir=folder, prefix=f"{owner.id}."))


def _finish(scratch: Path, stand_in: StandIn | None, nested: NestedRepositories | None) -> list[str]:
    try:
        disarmed = nested.disarm() if nested else []
        return disarmed + (stand_in.carry_back() if stand_in else [])
    finally:
        remove_tree(scratch)


def _wrap(
    bounds: Bounds,
    scratch: Path,
    home: Path,
    stand_in: StandIn | None,
    argv: Sequence[str],
    secrets: Sequence[str],
    opened: list[int],
) -> tuple[list[str], dict[str, str]]:
    if not (program := _program()):
        raise sandbox_problem() or UserError("No sandbox is available.")
    remember_writable(bounds.paths, [*([bounds.root] if bounds.writable else []), *bounds.kept.values()])
    new_home = scratch / "home"
    (new_home / _IGNORE_LIST).parent.mkdir(parents=True)
    repository = bounds.checkout.git if bounds.checkout else None
    # Without the user's global ignore list, `git add -A` would commit what they always leave out.
    if repository and (ignored := _global_ignore_file(repository)).is_file():
        _copy_ignore_file(bounds, ignored, new_home / _IGNORE_LIST)
    seen_as = str(new_home) if _MACOS else linux.HOME
    env = sandbox_environment.confined(secrets, network=bounds.network)
    env |= _git_environment(repository, f"{seen_as}/{_IGNORE_LIST}")
    env["HOME"] = seen_as if home == new_home else str(home)
    env |= bounds.world.variables
    if bounds.world.home and home == new_home:
        env |= cache_variables(bounds.world.home)
    if _MACOS:
        return [program, "-p", macos.profile(bounds, scratch), *argv], env | {"TMPDIR": seen_as}
    mounts = [Mount("--bind", new_home, Path(linux.HOME)), *(stand_in.mounts if stand_in else ())]
    if Path("/tmp") in bounds.readable.values():  # which covers the sandbox's own
        env["TMPDIR"] = seen_as
    return [program, *linux.arguments(program, bounds, scratch, mounts, opened), "--", *argv], env


def _global_ignore_file(repository: Git) -> Path:
    # Never from the repository's own config, which an earlier run may have written.
    named = [each.value for each in repository.settings if each.key == "core.excludesfile" and each.scope == "global"]
    usual = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    return Path(os.path.expanduser(named[-1] if named else usual))


def _copy_ignore_file(bounds: Bounds, ignored: Path, copy: Path) -> None:
    """Copy the user's global ignore list into the sandbox's home.

    In a dotfiles repository that list is a working file, which a model can replace with a link.
    """
    if not leads_through(ignored, bounds.root):
        shutil.copyfile(ignored, copy)
        return
    try:
        with open_in_workspace(bounds.paths, bounds.root, ignored) as file, copy.open("wb") as written:
            shutil.copyfileobj(file, written)
    except UserError as error:
        raise UserError(f"Git's ignore list {ignored} cannot be used: {error.cause}", error.remedy) from None


def _git_environment(repository: Git | None, ignore_list: str) -> dict[str, str]:
    """Return the git settings that a commit needs in the sandbox, which hides the user's config and signing key."""
    settings = {"user.name": "OpenClaw", "user.email": "openclaw@localhost"}
    for key in (*settings, "core.autocrlf"):
        if repository and (value := repository.setting(key)):
            settings[key] = value
    if repository and not any(
        each.key == "core.excludesfile" and each.scope == "local" for each in repository.settings
    ):
        settings["core.excludesFile"] = ignore_list
    off = ("commit.gpgSign", "tag.gpgSign", "maintenance.auto", "core.fsmonitor", "core.splitIndex", "rerere.enabled")
    # With optional locks off, `git status` leaves the index alone.
    return config_environment(settings | dict.fromkeys(off, "false") | {"gc.auto": "0"}) | {"GIT_OPTIONAL_LOCKS": "0"}
