"""What a turn is granted or asked for, and will not be able to reach."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from openclaw_cli.config.secrets import granted_value
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.rights import Rights
from openclaw_cli.core.targets import mask_url
from openclaw_cli.core.text import one_line

_MOST_CHECKED = 50
_MOST_NAMED = 3
_URL = r"(?i:https?)://[!#-&(-;=?-_a-z~]+"
# Quoted, or a word that does not continue another, as the slashes in "and/or" and "host:/srv" do.
_PATH = r"""["'`“](~?/[^"'`”\n]{1,500})["'`”]|(?<![A-Za-z0-9_:/.~<*)}\]-])(~?/[^\s"'`<>()\[\]*,;，。；：、）]{1,500})"""
# A reminder passes its link or path on to a person.
_REMINDER = r"(?i)\s*(?:please\s+|请)?(?:remind\b|reminder\b|提醒)"
_SEEN_ANYWAY = ("/dev", "/proc", "/etc/hosts", "/etc/os-release", "/opt/homebrew")
_OF_ANY_SERVICE = ("HOME", "USER", "LOGNAME", "SHELL")
_LOCAL_NAME = r"[^.]*|.*\.(?:local|localhost|lan|internal|home\.arpa)"


def project_warnings(settings: Settings, projects: Sequence[str], rights: Rights) -> Iterator[str]:
    """Warn of each project in which the sandbox will refuse to work, since a model may have made a link to it."""
    if not projects or rights.sandbox == "none":
        return
    from openclaw_cli.host.sandbox.model_folders import refuse_models_link

    for project in projects:
        path = Path(project).expanduser()
        try:
            refuse_models_link(settings.paths, path, path.resolve())
        except UserError as error:
            yield f"The model's tools will be refused. {error}"


def grant_warnings(settings: Settings, rights: Rights) -> Iterator[str]:
    """Warn of missing paths and secrets, for a turn on this machine. Raises for a path that can never be granted."""
    if rights.allow_read or rights.allow_write:
        yield from _path_warnings(settings, rights)
    if rights.secrets:
        yield from _secret_warnings(settings, rights)


def _path_warnings(settings: Settings, rights: Rights) -> Iterator[str]:
    from openclaw_cli.host.sandbox.readable import resolve_readable, resolve_writable

    for path in rights.allow_read:
        if not os.path.exists(resolve_readable(settings.paths, Path(path))):
            yield f"{path} is to be readable, but does not exist yet."
    for path in rights.allow_write:
        resolve_writable(settings.paths, Path(path), None, [*map(Path, rights.allow_write)])


def _secret_warnings(settings: Settings, rights: Rights) -> Iterator[str]:
    from openclaw_cli.config.environment import read_environment
    from openclaw_cli.host.service_units import service_for

    service, in_file = service_for(settings.paths), read_environment(settings.paths)
    is_service = service.file.exists()
    for name in rights.secrets:
        if is_service and name not in in_file | service.environment:
            file = settings.paths.variables
            yield f"The service is not given the secret {name}, so runs will fail. Add it to {file} and restart it."
            continue
        try:
            granted_value(name, {**os.environ, **(in_file | service.environment if is_service else {})}, "the gateway")
        except UserError as error:
            yield f"{error} Runs will fail until then."


def service_warnings(settings: Settings, names: Sequence[str]) -> Iterator[str]:
    """Warn of variables that this shell has, and the gateway's service would not."""
    names = [name for name in names if os.environ.get(name) and name not in _OF_ANY_SERVICE]
    if not names:
        return
    from openclaw_cli.config.environment import read_environment
    from openclaw_cli.host.service_units import service_for

    service = service_for(settings.paths)
    if service.file.exists():
        given, file = read_environment(settings.paths) | service.environment, settings.paths.variables
        yield from (f"The service is not given {n}. Add it to {file} and restart it." for n in names if n not in given)


def tool_warnings(settings: Settings, turn: AgentTurn, rights: Rights, queue: str | None) -> Iterator[str]:
    """Warn of tools that --tools names and the turn will not get, since that flag only narrows."""
    named = turn.tools_allow or ()
    may_write = rights.sandbox != "read-only"
    needs = {
        "write": (may_write, "--sandbox workspace-write"),
        "edit": (may_write, "--sandbox workspace-write"),
        "web_fetch": (rights.web or bool(rights.allow_hosts), "--allow-web"),
        "web_search": (rights.web, "--allow-web"),
    }
    lacking = {name: flag for name, (held, flag) in needs.items() if name in named and not held}
    for flag in dict.fromkeys(lacking.values()):
        names = " and ".join(name for name in lacking if lacking[name] == flag)
        yield f"--tools names {names}, which the model will not get. To allow that, add {flag}."
    if "web_search" in named and not (queue or settings.config.tools.web.search.provider):
        yield "--tools names web_search, but no search service is set up. Set tools.web.search.provider."


def outside_agent_warnings(settings: Settings, agent_id: str | None, turn: AgentTurn, rights: Rights) -> Iterator[str]:
    """Warn if an outside agent cannot be confined here. Raises for what the managed policy forbids."""
    from openclaw_cli.runner.providers.catalog import ACP_PREFIX, model_chain

    model = next(iter(model_chain(settings, agent_id, turn.model, ())), "")
    name = model.removeprefix(ACP_PREFIX)
    agent = settings.config.acp.agents.get(name) if name != model else None
    if agent:
        from openclaw_cli.host.sandbox.outside_agents import check_agent, require_confinement

        check_agent(settings.policy, name, agent, rights)
        try:
            require_confinement(name, rights)
        except UserError as error:  # the gateway may have a sandbox where this command has none
            yield f"{error.cause} {error.remedy}"


def prompt_warnings(
    settings: Settings, rights: Rights, message: str, homes: Sequence[Path] | None, gate: str = ""
) -> Iterator[str]:
    """Warn of URLs and paths in a prompt that the model cannot reach.

    `homes` are the folders that the turn runs in, or None if they are a worker's. Nothing is said where the gate, an
    MCP server or a program in tools.exec.allow may be what reaches it.
    """
    if "/" not in message:
        return
    programs = {os.path.basename(each.split()[0]) for each in settings.config.tools.exec.allow if each.strip()}
    words = set(re.findall(r"[A-Za-z0-9_-]+", message))
    if rights.sandbox == "none" or rights.mcp or programs & words or re.match(_REMINDER, message):
        return
    urls = _first(each.rstrip(".,;:!?)]*_") for each in re.findall(_URL, message))
    url_warnings = filter(None, (_url_warning(rights, programs, url) for url in urls if url not in gate))
    yield from _first(url_warnings)[:_MOST_NAMED]
    if homes is not None:
        for path in [each for each in paths_out_of_sight(rights, message, homes) if each not in gate][:_MOST_NAMED]:
            yield f"The prompt names {path}, which the model cannot reach. To let it read there, add --allow-read."


def paths_out_of_sight(rights: Rights, message: str, homes: Sequence[Path]) -> list[str]:
    """The paths in a message that the sandbox hides, as the message writes them."""
    named = _first(quoted or bare.rstrip(".:!?") for quoted, bare in re.findall(_PATH, re.sub(_URL, "", message)))
    return [each for each in named if _is_out_of_sight(rights, homes, each)]


def _first(found: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(found))[:_MOST_CHECKED]


def _url_warning(rights: Rights, programs: set[str], url: str) -> str | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    by_program = programs & {"curl", "wget"} or ("gh" in programs and host.endswith("github.com"))
    if not host or rights.allow_network or rights.grants_host(host, port) or by_program:
        return None
    is_private = bool(re.fullmatch(_LOCAL_NAME, host))
    with contextlib.suppress(ValueError):
        is_private = not ipaddress.ip_address(host).is_global
    if rights.web and not is_private:
        return None
    flag = f"--allow-host {host}" if is_private else "--allow-web"
    shown = one_line(mask_url(url), 100)
    return f"The prompt names {shown}, which the model cannot reach. To let it fetch that, add {flag}."


def _is_out_of_sight(rights: Rights, homes: Sequence[Path], written: str) -> bool:
    path = Path(os.path.expanduser(written))
    if "\0" in written or str(path) in ("/", "//", "/tmp"):
        return False
    # /status and /api/users are no files. A file that is yet to be made has its folder.
    if not (written.startswith("~") or os.path.exists(path) or (len(path.parts) > 3 and os.path.isdir(path.parent))):
        return False
    from openclaw_cli.host.sandbox.readable import PROGRAMS

    seen = [*map(str, homes), *rights.allow_read, *rights.allow_write, *PROGRAMS, *_SEEN_ANYWAY]
    real = Path(os.path.realpath(path))
    if any(path.is_relative_to(each) or real.is_relative_to(os.path.realpath(each)) for each in seen):
        return False
    from openclaw_cli.host.git.command import repository_root

    return not any(root and real.is_relative_to(root) for root in map(repository_root, homes))
