"""What lies beside an openclaw.json and counts without being named in it: workspaces, skills, hooks and variables."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openclaw_cli.config.environment import read_dotenv
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.secrets import expand, references
from openclaw_cli.core.variables import REFERENCE
from openclaw_cli.features.importing.loose_json import table_at


def find_workspaces(data: dict[str, Any], folder: Path) -> Iterator[str]:
    """Points each agent in `data` at the folder that it has worked in, and yields warnings."""
    defaults, listed = table_at(data, "agents", "defaults"), table_at(data, "agents").get("list")
    agents = table_at(data, "agents", "entries") | {
        each["id"]: each
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict) and isinstance(each.get("id"), str)
    }
    yield from _set_workspace(defaults, folder, [folder / "workspace"])
    if defaults:
        table_at(data, "agents", make=True)["defaults"] = defaults
    for agent_id, entry in agents.items():
        if isinstance(entry, dict):
            # Only in a roster of several does an agent work in a subfolder of the shared workspace.
            shared = [expanded(str(defaults["workspace"])) / agent_id] if "workspace" in defaults else []
            yield from _set_workspace(entry, folder, [*shared[: len(agents) - 1], folder / f"workspace-{agent_id}"])


def _set_workspace(agent: dict[str, Any], folder: Path, usual: list[Path]) -> Iterator[str]:
    """Set an agent's workspace to the folder that it names, else to the first of `usual` that exists."""
    written = agent.get("workspace")
    if isinstance(written, str) and written.strip():
        if "${" in written:
            return
        # A config that comes from a container or another machine has that one's home folder.
        usual = [folder / expanded(written), *(folder / each for each in re.findall(r"/\.openclaw/(.+)", written))]
    if found := next(filter(os.path.isdir, usual), None):
        agent["workspace"] = str(found)
    elif isinstance(written, str) and written.strip():
        yield f"The workspace {written} is not on this machine. Copy it there, or the agent starts with no memory."


def find_skills(data: dict[str, Any], folder: Path) -> None:
    """Add OpenClaw's own skill folders to skills.load.extraDirs. They go first, as OpenClaw searches them first."""
    if found := [str(each) for each in (expanded("~/.agents/skills"), folder / "skills") if os.path.isdir(each)]:
        load = table_at(data, "skills", "load", make=True)
        listed = load["extraDirs"] if isinstance(load.get("extraDirs"), list) else []
        load["extraDirs"] = [*found, *(each for each in listed if each not in found)]


def take_variables(data: dict[str, Any], folder: Path, left_out: list[str]) -> tuple[dict[str, str], list[str]]:
    """Remove `env` from `data`, and return its variables with those of .env, and warnings.

    As in OpenClaw, .env wins.
    """
    variables, warnings = read_dotenv(folder / ".env")
    block = table_at(data, "env")
    for prefix, table in (("env", block), ("env.vars", table_at(block, "vars"))):
        for name, value in table.items():
            if type(value) in (str, int):
                # As in the rest of the config, a value may refer to another variable. gateway.env has no such thing.
                text = re.sub(REFERENCE, lambda found: variables.get(found[1]) or expand(found[0]), str(value))
                if references(text):
                    left_out.append(f"{prefix}.{name}")
                else:
                    variables.setdefault(name, text)
            elif (prefix, name) != ("env", "vars"):
                left_out.append(f"{prefix}.{name}")
    if block:
        del data["env"]
    return variables, warnings


def warn_of_hooks_and_sign_ins(data: dict[str, Any], folder: Path) -> Iterator[str]:
    files = (*folder.glob("hooks/*/HOOK.md"), *folder.glob("workspace/hooks/*/HOOK.md"))
    if hooks := sorted(each.parent.name for each in files):
        yield (
            f"These lifecycle hooks are JavaScript, which only OpenClaw can load: {', '.join(hooks)}. "
            "A hook here is any executable. See: openclaw hooks --help"
        )
    if table_at(data, "auth", "profiles") or any(folder.glob("agents/*/agent/auth-profiles.json")):
        yield (
            "The keys and sign-ins in OpenClaw's auth profiles are not carried over. "
            "See which models lack a key with: openclaw doctor"
        )
