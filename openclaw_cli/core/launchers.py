"""Which entries of tools.exec.allow would let a model start any program, and so are not applied."""

import os
import re
import shlex
from collections.abc import Sequence

from openclaw_cli.core.errors import UserError

# Safe only with the script named, by its whole path.
_INTERPRETERS = (
    *("sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "pwsh", "python", "pypy", "node", "nodejs", "perl"),
    *("ruby", "php", "lua", "tclsh", "expect", "osascript"),
)
# These run what an argument names, or what a file in the working directory says.
_LAUNCHERS = (
    *("env", "sudo", "doas", "su", "xargs", "find", "fd", "rg", "nice", "nohup", "timeout", "time", "watch", "setsid"),
    *("flock", "stdbuf", "script", "strace", "parallel", "busybox", "chroot", "unshare", "nsenter", "systemd-run"),
    *("at", "crontab", "tmux", "screen", "open", "xdg-open", "awk", "gawk", "mawk", "sed", "sort", "tar", "zip"),
    *("rsync", "ssh", "scp", "sftp", "vi", "vim", "nvim", "emacs", "less", "man", "gdb", "sqlite", "psql", "mysql"),
    *("git", "hg", "svn", "make", "cmake", "ninja", "just", "task", "npm", "npx", "pnpm", "yarn", "bun", "bunx"),
    *("deno", "pip", "pipx", "uv", "uvx", "poetry", "tox", "pytest", "cargo", "go", "java", "mvn", "gradle", "gcc"),
    *("cc", "clang", "gem", "bundle", "rake", "composer", "dotnet", "rscript", "terraform", "ansible-playbook"),
)
# Safe only with another subcommand named.
_CONTAINERS = ("run", "exec", "create", "build", "buildx", "compose", "container", "cp")
_SUBCOMMANDS = {
    "gh": ("alias", "config", "extension", "ext", "codespace", "cs"),
    "glab": ("alias", "config"),
    "docker": _CONTAINERS,
    "podman": _CONTAINERS,
    "systemctl": ("link", "enable", "edit", "set-environment"),
    "openclaw": ("cron", "tasks", "config", "agent", "hooks", "import", "gateway", "mcp"),
}


def prefix_of(entry: str) -> list[str]:
    try:
        return shlex.split(entry)
    except ValueError as error:
        raise UserError(f"tools.exec.allow has {entry!r}: {error}.", "Correct it in the config.") from None


def is_interpreter(program: str) -> bool:
    return _name(program) in _INTERPRETERS


def objection(entry: str) -> str | None:
    """Why this entry is not applied, and what to do instead. None if it is applied."""
    program, *rest = prefix_of(entry) or [""]
    name = _name(program)
    if name in _INTERPRETERS and not (rest and rest[0].startswith("/")):
        remedy = f"List it with its script's whole path, as in `{program} /opt/report`."
    elif name in _LAUNCHERS:
        remedy = (
            "Give the job --allow-network, list a script of your own that fixes the arguments, or use --sandbox none."
        )
    elif name in _SUBCOMMANDS and _leaves_open(rest, _SUBCOMMANDS[name]):
        remedy = "List it with a subcommand that starts nothing, or use --sandbox none."
    else:
        return None
    return f"`{entry}` in tools.exec.allow can start other programs, so it stays in the sandbox. {remedy}"


def applied(allow: Sequence[str]) -> tuple[str, ...]:
    return tuple(entry for entry in allow if not objection(entry))


def _leaves_open(words: Sequence[str], launching: Sequence[str]) -> bool:
    subcommand = next((word for word in words if not word.startswith("-")), None)
    return subcommand is None or subcommand in launching


def _name(program: str) -> str:
    """The program's name with no folder and no version, so that /usr/bin/python3.12 is python."""
    return re.sub(r"[-\d.]+$", "", os.path.basename(program).lower())
