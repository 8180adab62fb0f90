"""The submodules of a worktree. Each is a shallow repository in its git folder, which no model can write."""

import asyncio
import contextlib
import os
import posixpath
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from openclaw_cli.core.errors import UserError
from openclaw_cli.host.git import remote
from openclaw_cli.host.git.command import Git, fields, git, read_pointer
from openclaw_cli.host.process.owner import Owner

GITLINK = "160000"


def links_in(repository: Git) -> dict[str, str]:
    """The commit that the index names for each submodule, by its path."""
    rows = (row.partition("\t") for row in fields(repository("ls-files", "-z", "--stage")))
    return {name: entry.split()[1] for entry, _, name in rows if entry.startswith(GITLINK)}


def open_submodule(parent: Git, name: str) -> Git | None:
    """A submodule that we have filled. None for any other, and for one whose folder has become a link."""
    git_dir, tree = parent.git_dir / "modules" / name, parent.tree / name
    is_ours = (git_dir / "HEAD").is_file() and tree.is_dir() and tree.resolve() == tree
    return Git(git_dir, tree) if is_ours else None


def head_of(repository: Git) -> str | None:
    with contextlib.suppress(UserError):
        return repository("rev-parse", "--verify", "HEAD")
    return None


async def fill(
    owner: Owner, parent: Git, users: Path, declared_at: str, url: str | None, *, is_nested: bool = False
) -> AsyncIterator[str]:
    """Bring each submodule to its commit, and yield a sentence for each that could not be had.

    `users` is the same folder in the user's checkout, whose copies are tried first. The other addresses come from the
    commit `declared_at`, which no model has written. `url` is the parent's own, from which relative ones start.
    """
    declared = await asyncio.to_thread(lambda: dict(_declared(parent, declared_at)))
    for name, commit in (await asyncio.to_thread(links_in, parent)).items() if declared else ():
        if name not in declared:
            continue
        section, written = declared[name]
        address = _absolute(written, url)
        if is_nested:  # or `git submodule update --init --recursive` would try to, and fail in the sandbox
            await asyncio.to_thread(parent, "config", "--", f"{section}.url", address)
        try:
            module = await _check_out(owner, parent, name, commit, users / name, address)
        except UserError as error:
            yield f"The submodule {name} could not be checked out: {error.cause}"
            continue
        async for problem in fill(owner, module, users / name, commit, address, is_nested=True):
            yield problem


def _declared(parent: Git, commit: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each submodule's path, with its section of .gitmodules and its address. Those never updated are left out."""
    try:
        listed = fields(parent("config", "--blob", f"{commit}:.gitmodules", "--no-includes", "--list", "-z"))
    except UserError:
        return
    settings = dict(each.partition("\n")[::2] for each in listed)
    for key, path in settings.items():
        section = key.removesuffix(".path")
        update = parent.setting(f"{section}.update") or settings.get(f"{section}.update")
        if section != key and update != "none":
            yield path.rstrip("/"), (section, parent.setting(f"{section}.url") or settings.get(f"{section}.url", ""))


def _absolute(address: str, parent_url: str | None) -> str:
    if not (parent_url and address.startswith(("./", "../"))):
        return address
    start, separator = parent_url.rstrip("/"), "/"
    *ups, rest = posixpath.normpath(address).split("../")
    for _ in ups:
        cut = max(start.rfind("/"), start.rfind(":"))
        start, separator = start[:cut], start[cut : cut + 1]
    return f"{start}{separator}{rest}"


async def _check_out(owner: Owner, parent: Git, name: str, commit: str, users: Path, address: str) -> Git:
    module = await asyncio.to_thread(_initialized, parent, name, commit)
    before = await asyncio.to_thread(head_of, module)
    if before == commit:
        return module
    fetch = ["git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
    bare = {"GIT_DIR": str(module.git_dir)}
    own = await asyncio.to_thread(lambda: read_pointer(users / ".git") or users / ".git")
    try:
        await remote.reach(owner, module.git_dir, [*fetch, "--depth=1", "--", str(own), commit], variables=bare)
    except UserError:
        # As in git's own submodule commands, this keeps the address from naming a local folder or a program.
        careful = bare | {"GIT_PROTOCOL_FROM_USER": "0"}
        await remote.reach(owner, module.git_dir, [*fetch, "--depth=1", "--", address, commit], variables=careful)
    await asyncio.to_thread(module, "read-tree", "-m", "-u", *filter(None, (before, commit)))
    await asyncio.to_thread(module, "update-ref", "--no-deref", "HEAD", commit)
    return module


def _initialized(parent: Git, name: str, commit: str) -> Git:
    if module := open_submodule(parent, name):
        return module
    git_dir, tree = parent.git_dir / "modules" / name, parent.tree / name
    if tree.resolve() != tree or not tree.is_dir() or os.listdir(tree):
        raise UserError("something else is in its place.")
    object_format = "sha1" if len(commit) == 40 else "sha256"
    git(parent.git_dir, "init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", git_dir)
    git(git_dir, "config", "--file", "config", "core.bare", "false")
    with (tree / ".git").open("xb") as pointer:
        pointer.write(os.fsencode(f"gitdir: {git_dir}\n"))
    return Git(git_dir, tree)
