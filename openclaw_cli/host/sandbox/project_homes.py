"""The lasting home folder of a project's sandboxed commands, in which package managers keep their caches.

A model can write there, so nothing outside the sandbox runs what is in it, and we never follow a link in it.
"""

import contextlib
import hashlib
import io
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.chores import worktree_name
from openclaw_cli.core.masking import mask
from openclaw_cli.host.guarded_files import open_parent, remove_tree, replace_file

_UNUSED_SECONDS = 30 * 86_400
# Where each package manager learns of its registry: the file in the home folder, then the system's.
_SETTINGS = {
    ".npmrc": "/etc/npmrc", ".yarnrc": None, ".yarnrc.yml": None, ".config/pnpm/rc": None,
    ".config/pip/pip.conf": "/etc/pip.conf", ".pip/pip.conf": None, ".config/uv/uv.toml": "/etc/uv/uv.toml",
    ".cargo/config.toml": None, ".config/go/env": None,
}  # fmt: skip
_KEY = r"\s*(\S+?)\s*(?:=|:\s|\s\")"
_SECRET_KEY = r"(?i)auth|token|passw|secret|credential|user|key|email"
# These name folders and programs of the user's, which the sandbox hides.
_LOCAL_KEY = r"(?i)(?:dir|folder|prefix|cache|wrapper|gopath|gobin)\W*$"
_LOGIN = r"(?<=://)(?!\$\{)[^/\s]*@"


def home_name(project: str, kind: object) -> str:
    """The name of the home that a project's runs share while their `kind` is the same."""
    return worktree_name(project, hashlib.sha256(repr((project, kind)).encode()).hexdigest())


def open_home(paths: Paths, name: str) -> Path:
    """Make the home if it is not there, and note that it is in use."""
    folder = paths.state.resolve() / "homes"
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / name).mkdir(mode=0o700, exist_ok=True)
    (folder / f".{name}.used").touch()
    return folder / name


def cache_variables(home: Path) -> dict[str, str]:
    """The variables that lead package managers to this home, for a program that has another."""
    cache = "Library/Caches" if sys.platform == "darwin" else ".cache"
    places = {
        "UV_CACHE_DIR": ".cache/uv", "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python", "PIP_CACHE_DIR": f"{cache}/pip",
        "PIP_CONFIG_FILE": ".config/pip/pip.conf", "npm_config_cache": ".npm", "npm_config_userconfig": ".npmrc",
        "CARGO_HOME": ".cargo", "GOPATH": "go", "GOCACHE": f"{cache}/go-build", "GOENV": ".config/go/env",
    }  # fmt: skip
    if os.path.exists(home / ".config/uv/uv.toml"):  # uv refuses one that is not there
        places["UV_CONFIG_FILE"] = ".config/uv/uv.toml"
    return {name: str(home / place) for name, place in places.items()}


def store_variables(home: Path) -> dict[str, str]:
    """Name pnpm's store. It would else move into the worktree, since the sandbox's mounts allow no hard links."""
    return dict.fromkeys(("npm_config_store_dir", "pnpm_config_store_dir"), str(home / ".local/share/pnpm/store"))


def remove_home(state: Path, name: str) -> None:
    remove_tree(state / "homes" / name)
    (state / "homes" / f".{name}.used").unlink(missing_ok=True)


def unused_homes(paths: Paths) -> Iterator[str]:
    """The homes that no run has used for a month."""
    for mark in (paths.state / "homes").glob(".*.used"):
        if mark.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            yield mark.name.removeprefix(".").removesuffix(".used")


def copy_registry_settings(home: Path, granted: Sequence[Path]) -> None:
    """Give the home the user's choice of registries and mirrors, without credentials. A granted file is left out."""
    for name, of_system in _SETTINGS.items():
        own = Path.home() / name
        source = next((each for each in (own, of_system) if each and os.path.isfile(each)), None)
        if not source or any(map(own.is_relative_to, granted)):
            continue
        # The file may be unreadable, or a command may have put a link in the way. It then does without.
        with contextlib.suppress(OSError), open_parent(home / name, make_folders=True) as folder:
            text = without_credentials(Path(source).read_text(encoding="utf-8-sig", errors="replace"))
            replace_file(folder, own.name, io.BytesIO(text.encode()), 0o600)


def without_credentials(settings: str) -> str:
    """Drop the lines that sign in. One that takes its value from a variable stays, for --secret to fill."""
    kept = []
    for line in settings.splitlines():
        found = re.match(_KEY, line)
        key = found[1].rpartition(":")[2] if found else ""
        signs_in = re.search(_SECRET_KEY, key) and not re.search(r"""[=:]\s*["']?\$\{\w+\}["']?\s*$""", line)
        is_comment = line.lstrip().startswith(("#", ";"))
        if not (signs_in or is_comment or re.search(_LOCAL_KEY, key)):
            kept.append(mask(re.sub(_LOGIN, "", line)) + "\n")
    return "".join(kept)
