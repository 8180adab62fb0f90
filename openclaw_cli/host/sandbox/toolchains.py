"""Find the programs that a project's commands need, wherever they are installed, so that the sandbox can show them."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.paths import Paths
from openclaw_cli.config.secrets import holds_secret
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.guarded_files import leads_through, within
from openclaw_cli.host.sandbox.installs import install_paths
from openclaw_cli.host.sandbox.readable import PROGRAMS, resolve_readable

# `make test` names no tool, so the project's own files count too.
_OF_FILE = {
    "uv.lock": "uv", "poetry.lock": "poetry", "pyproject.toml": "python3", "requirements.txt": "python3",
    "package.json": "npm", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "Cargo.toml": "cargo",
    "go.mod": "go",
}  # fmt: skip
_ALSO_STARTS = {
    **dict.fromkeys(("uv", "uvx", "poetry", "pdm", "hatch", "tox", "nox"), ("python3",)),
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "corepack"), ("node",)),
    "cargo": ("rustc",),
}
# A version manager's shim needs the manager's own home folder, so the manager is asked for the real program.
_MANAGERS = ("pyenv", "rbenv", "nodenv", "asdf", "mise", "volta")
_ASK_SECONDS = 10
_REGISTRY_VARIABLES = (
    r"(?i:(PIP|UV|NPM_CONFIG|PNPM_CONFIG|YARN|COREPACK|CARGO)_(\w+_)?(INDEX|INDEX_URL|REGISTRY|REGISTRY_SERVER|MIRROR"
    r"|TIMEOUT|TRUSTED_HOST|NATIVE_TLS|SYSTEM_CERTS))|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|FLAGS|TOOLCHAIN)"
)
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    "CARGO_HTTP_CAINFO",
)


class Toolchain(NamedTuple):
    readable: list[Path]
    variables: dict[str, str]


def programs_in(*lines: str | None) -> set[str]:
    """The words of these shell lines that could name a program. A path counts only where a command starts."""
    found: set[str] = set()
    for command in re.split(r"""[;&|()`\n]""", "\n".join(filter(None, lines))):
        words = [word.strip("'\"") for word in command.split() if not re.match(r"\w+=", word)]
        found.update(word for word in words if re.fullmatch(r"\w[\w.+-]*", word))
        found.update(word for word in words[:1] if word.startswith(("/", "~/")))
    return found


def find_toolchain(
    paths: Paths, named: Iterable[str], project: Path, checkout: Path, writable: list[Path]
) -> Toolchain:
    """What the sandbox needs for the `named` programs, and for those that the project's files call for.

    No file in `checkout`, in `writable` or among our own is followed, since a model may have chosen where it leads.
    """
    untrusted = [each.resolve() for each in (paths.state, checkout, *writable)]

    def is_untrusted(file: Path) -> bool:
        try:
            real = Path(os.path.realpath(file))
            return any(within(real, folder) or leads_through(file, folder) for folder in untrusted)
        except OSError:  # a folder on the PATH may be another user's
            return True

    names = _with_companions(named, (project, checkout))
    pythons = _pythons_of_uv() if "uv" in names else []
    search = [*(each for each in os.get_exec_path() if os.path.isabs(each) and not is_untrusted(Path(each))), *pythons]
    path = os.pathsep.join(dict.fromkeys([*_behind_shims(names, search, project, is_untrusted), *search]))
    programs = [shutil.which(os.path.expanduser(name), path=path) for name in sorted(names)]
    programs += [f"{folder}/python3" for folder in pythons]
    found = [each for program in filter(None, programs) for each in _installed(Path(program), path, is_untrusted)]
    variables = {"PATH": path, **_registry_variables(), **(_rustup() if "rustc" in names else {})}
    found += (Path(variables[name]) for name in (*_CERTIFICATE_VARIABLES, "RUSTUP_HOME") if name in variables)
    return Toolchain(_grantable(paths, (each for each in found if not is_untrusted(each))), variables)


def _with_companions(named: Iterable[str], folders: tuple[Path, ...]) -> set[str]:
    names = {*named, *(tool for file, tool in _OF_FILE.items() for folder in folders if (folder / file).exists())}
    return names | {other for name in names for other in _ALSO_STARTS.get(name, ())}


def _rustup() -> dict[str, str]:
    folder = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    return {"RUSTUP_HOME": str(folder)} if os.path.isdir(folder) else {}


def _pythons_of_uv() -> list[str]:
    """The bin folders of the interpreters that the user's uv has downloaded."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    folder = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path(data, "uv/python"))
    return sorted({str(each.resolve()) for each in folder.glob("*/bin")}, reverse=True)


def _behind_shims(
    names: set[str], search: list[str], project: Path, is_untrusted: Callable[[Path], bool]
) -> Iterator[str]:
    """The folders of the programs that a version manager chooses for this project."""
    path = os.pathsep.join(search)
    for name in sorted(names):
        shim = Path(shutil.which(name, path=path) or "/").parent
        manager = shim.parent.name.removeprefix(".")
        if manager not in _MANAGERS or shim.name != ("bin" if manager == "volta" else "shims"):
            continue
        program = shutil.which(manager, path=f"{shim.parent}/bin{os.pathsep}{path}")
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            asked = subprocess.run(
                [program or manager, "which", name], cwd=project, env={**os.environ, "PATH": path},
                stdin=subprocess.DEVNULL, capture_output=True, timeout=_ASK_SECONDS, check=True,
            )  # fmt: skip
            real = Path(os.fsdecode(asked.stdout).strip())
            if shim.parent.resolve() in real.parent.resolve().parents and not is_untrusted(real):
                yield str(real.parent)


def _installed(program: Path, search_path: str, is_untrusted: Callable[[Path], bool]) -> Iterator[Path]:
    """The parts of a program's installation. ~/bin and ~/.local/bin also hold the user's own scripts."""
    shared = (Path.home(), Path.home() / ".local")
    for path in install_paths(program, search_path, is_untrusted):
        prefix = path.parent
        if path.name != "bin":
            yield path
        elif (prefix / "pkg/tool").is_dir() or (prefix / "lib/modules").is_file():  # Go's and Java's are all their own
            yield prefix
        elif prefix not in shared:
            yield from filter(
                Path.exists, (path, prefix / "include", prefix / "ssl/cacert.pem", prefix / "ssl/cert.pem")
            )


def _registry_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if (re.fullmatch(_REGISTRY_VARIABLES, name) or name in _CERTIFICATE_VARIABLES)
        and not (holds_secret(name, value) or re.search(r"://[^/\s]*@", value))
    }


def _grantable(paths: Paths, found: Iterable[Path]) -> list[Path]:
    """Each path that is out of sight and may be shown, under its own name and its real one."""
    granted: set[Path] = set()
    for path in found:
        with contextlib.suppress(UserError):
            if path.is_absolute() and os.path.exists(path):
                granted |= {path, resolve_readable(paths, path)}
    return sorted(each for each in granted if not any(map(each.is_relative_to, (*PROGRAMS, "/etc"))))
