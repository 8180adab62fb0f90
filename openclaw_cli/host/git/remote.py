"""Programs that reach a project's remote. They run in the user's checkout, with the user's keys and without hooks."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.host.git.command import NO_PROGRAMS, TIMEOUT_SECONDS, check_git, config_environment, git
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.process.owner import Owner

_MAX_BYTES = 8 * 1024 * 1024
# These would turn git to another repository.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GH_REPO")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "NO_COLOR": "1", "GLAB_CHECK_UPDATE": "false"}


def remote_branch(root: Path, ref: str) -> tuple[str, str] | None:
    """The remote and its branch, for a name such as origin/main."""
    return _split(ref, names(root))


def _split(ref: str, remotes: list[str]) -> tuple[str, str] | None:
    name = ref.removeprefix("refs/").removeprefix("remotes/")
    for remote in sorted(remotes, key=len, reverse=True):
        if name.startswith(f"{remote}/"):
            return remote, name.removeprefix(f"{remote}/")
    return None


def environment(inherited: Mapping[str, str]) -> dict[str, str]:
    env = {name: value for name, value in inherited.items() if name not in _LOCAL}
    env |= _UNATTENDED | config_environment(NO_PROGRAMS)
    env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(env)))
    return env


async def reach(
    owner: Owner, root: Path, argv: Sequence[str], input: str | None = None, variables: Mapping[str, str] | None = None
) -> str:
    """Run git or a forge's program, and return what it printed."""
    await asyncio.to_thread(check_git)
    env = {**environment(owner.environment), **(variables or {})}
    done = await run_process(owner, argv, cwd=root, env=env, max_bytes=_MAX_BYTES, input=input, timeout=TIMEOUT_SECONDS)
    if done.expired or done.exit_code:
        said = f"it took over {TIMEOUT_SECONDS} seconds" if done.expired else one_line(done.stderr or done.stdout, 1000)
        raise UserError(f"{argv[0]} {argv[1]} failed: {said}")
    return done.stdout.strip()


async def fetch(owner: Owner, root: Path, remote: str, branch: str, *, as_pushed: bool = False) -> None:
    """Fetch one branch, with `as_pushed` from where pushes go. Only its remote-tracking branch moves."""
    place = await asyncio.to_thread(_push_place, root, remote) if as_pushed else remote
    source = "refs/heads/*" if branch == "HEAD" else f"refs/heads/{branch}"
    target = source.replace("refs/heads/", f"refs/remotes/{remote}/", 1)
    alone = ("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
    await reach(owner, root, ["git", "fetch", "--quiet", *alone, "--", place, f"+{source}:{target}"])


def names(root: Path) -> list[str]:
    return git(root, "remote").splitlines()


def destination(root: Path, base: str | None, branch: str) -> tuple[str, str | None]:
    """The remote to push to, and the branch to propose merging into if that is not its default one."""
    known = names(root)
    if not (found := _split(base or "", known)):
        if "origin" not in known and len(known) != 1:
            raise UserError(
                f"{root} has no remote named origin to push {branch} to.",
                "Add one, or name the remote in --base, as in upstream/main.",
            )
        name = "origin" if "origin" in known else known[0]
        is_there = base and git(root, "for-each-ref", f"refs/remotes/{name}/{base}")
        found = name, base if base and is_there else "HEAD"
    name, into = found
    default = git(root, "for-each-ref", "--format=%(symref)", f"refs/remotes/{name}/HEAD")
    if branch == into or default == f"refs/remotes/{name}/{branch}":
        raise UserError(f"{branch} is what pull requests are merged into.", "Give the job another --branch.")
    return name, None if into == "HEAD" else into


def _push_url(root: Path, remote: str) -> str:
    urls = git(root, "remote", "get-url", "--push", "--all", "--", remote).splitlines()
    if len(urls) != 1:
        raise UserError(f"The remote {remote} pushes to {len(urls)} places.", "Use a remote with one, in --base.")
    return urls[0]


def push_url(root: Path, remote: str) -> str:
    """Return the URL that the remote pushes to, without any credentials in it."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", _push_url(root, remote))


def _push_place(root: Path, remote: str) -> str:
    url = _push_url(root, remote)
    return remote if url == git(root, "remote", "get-url", "--", remote) else url


def home_url(root: Path, base: str | None) -> str | None:
    """The address of the remote that `base` is on, else of origin."""
    known = names(root)
    name = (_split(base or "", known) or ("origin", ""))[0]
    return git(root, "remote", "get-url", "--", name) if name in known else None


async def pushed_tip(owner: Owner, root: Path, remote: str, ref: str) -> str | None:
    """Where the ref stands at the place that pushes go to."""
    place = await asyncio.to_thread(_push_place, root, remote)
    listed = await reach(owner, root, ["git", "ls-remote", "--", place, ref])
    return next((row.split()[0] for row in listed.splitlines() if row.endswith(f"\t{ref}")), None)
