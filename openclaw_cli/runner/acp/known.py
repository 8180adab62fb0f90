"""The outside agents whose files we know. Paths are relative to the home folder."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Known(NamedTuple):
    """The files and settings of one agent.

    Only what is listed is in sight, so a place for hooks that a new release adds cannot be written either.
    """

    settings: tuple[str, ...] = ()  # these can start programs, so no change to them is kept
    login: tuple[str, ...] = ()  # writable, since a token that is refreshed replaces the old one
    sessions: tuple[str, ...] = ()  # writable folders
    moved_by: Mapping[str, str] = {}  # for each variable that moves a folder, that folder
    # These three turn off its own sandbox, which cannot start inside ours, and its reviews of commands.
    env: Mapping[str, str] = {}
    session_meta: Mapping[str, Any] = {}
    mode: str | None = None


def _under(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


KNOWN = {
    "claude": Known(
        (".claude.json", *_under(".claude", "settings.json CLAUDE.md agents commands hooks plugins rules skills")),
        (".claude/.credentials.json",),
        (".claude/projects/{project}",),
        {"CLAUDE_CONFIG_DIR": ".claude"},
        session_meta={"claudeCode": {"options": {"sandbox": {"enabled": False}}}},
        mode="default",  # in which it asks us, so that --tools applies
    ),
    "codex": Known(
        _under(".codex", "config.toml AGENTS.md hooks.json prompts rules skills"),
        (".codex/auth.json",),
        (".codex/sessions",),
        {"CODEX_HOME": ".codex"},
        env={"INITIAL_AGENT_MODE": "agent-full-access"},
    ),
    "opencode": Known(
        _under(".config/opencode", "opencode.json opencode.jsonc config.json AGENTS.md package.json node_modules")
        + _under(".config/opencode", "agent agents command commands plugin plugins skill skills tool tools"),
        (),
        (".local/share/opencode",),  # its database lies beside its login
        {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"},
    ),
    "qwen": Known(
        _under(".qwen", "settings.json .env QWEN.md agents commands extensions skills"),
        (".qwen/oauth_creds.json",),
        (".qwen/projects/{project}",),
    ),
}
_RUNNERS = ("npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "node", "env")
_LONGEST_PROJECT = 200  # Claude shortens a longer name with a hash of its own


def recognise(command: tuple[str, ...]) -> str | None:
    """Which known agent a command starts, judged by its program's name or, after npx or node, its package's."""
    starts_another = os.path.basename(command[0]) in _RUNNERS
    for word in command if starts_another else command[:1]:
        name = word.rpartition("node_modules/")[2] if "node_modules/" in word else os.path.basename(word)
        if found := re.search(rf"(?:^|/)({'|'.join(KNOWN)})\b", name):
            return found[1]
    return None


def for_project(entry: str, workdir: Path) -> str | None:
    """Fill in the project in a path of sessions, or return None if the project's name is too long.

    Only that project's folder is shared, since the others hold the user's own conversations and the agent's notes.
    """
    # JavaScript counts a character beyond U+FFFF as two.
    project = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", str(workdir))
    return None if "{" in entry and len(project) > _LONGEST_PROJECT else entry.format(project=project)


def located(entry: str, known: Known, env: Mapping[str, str]) -> Path:
    """Where the user keeps this entry."""
    for variable, folder in known.moved_by.items():
        if env.get(variable) and (entry.startswith(f"{folder}/") or entry == f"{folder}.json"):
            return Path(os.path.abspath(os.path.expanduser(env[variable])), entry.removeprefix(f"{folder}/"))
    return Path(env.get("HOME") or Path.home(), entry)
