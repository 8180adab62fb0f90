"""Where the interpreters of a project's environment are installed, so that the sandbox can show them."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.host.sandbox.readable import PROGRAMS

_DEPTH = 3  # .venv, .tox/py312 and services/api/.venv
_PARTS = ("lib", "lib64", "include")


def interpreter_paths(tree: Path) -> list[Path]:
    """List what the tree's Python and Node environments need to read outside the tree.

    Call it only on a tree that no model has touched, since a link in the tree chooses what becomes readable.
    """
    tree, found = tree.resolve(), set[Path]()
    for depth in range(1, _DEPTH + 1):
        for marker in tree.glob("*/" * depth + "pyvenv.cfg"):
            found.update(_python(marker))
        if any(tree.glob("*/" * (depth - 1) + "node_modules")) and (node := shutil.which("node")):
            found.update(_installation(Path(node), "lib/node_modules", ("bin", *_PARTS)))
    in_sight = (tree, *map(Path, PROGRAMS))
    return sorted(path for path in found if path.is_absolute() and not any(map(path.is_relative_to, in_sight)))


def _python(marker: Path) -> Iterator[Path]:
    names = [marker.with_name("bin") / "python"]
    while names[-1].is_symlink() and names[-1].exists():
        names.append(Path(os.path.normpath(names[-1].parent / os.readlink(names[-1]))))
        if names[-1] in names[:-1]:
            break
    # An environment made with --copies has no link, and finds its standard library by this line.
    for line in marker.read_text(errors="replace").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "home":
            names += Path(value.strip()).glob("python3")
    for name in names:
        yield from _installation(name, "lib/*/os.py", _PARTS)


def _installation(program: Path, landmark: str, parts: tuple[str, ...]) -> Iterator[Path]:
    """List the parts of a program's installation, but not its whole prefix, which may be the home folder."""
    real = program.resolve()
    prefix = real.parent.parent
    if any(prefix.glob(landmark)):
        yield from (program, real)
        # uv names an installation through a link to its folder.
        for name in {prefix, program.parent.parent}:
            yield from (name / part for part in parts if name.resolve() == prefix and (name / part).is_dir())
