"""Which forge a remote is on, and whether it can be used from this machine."""

import re
import shutil
from pathlib import Path

from openclaw_cli.core.chores import Forge
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.forges.client import Client
from openclaw_cli.host.forges.gitea import Gitea
from openclaw_cli.host.forges.github import GitHub
from openclaw_cli.host.forges.gitlab import GitLab
from openclaw_cli.host.git.identity import host_and_path

_CLIENTS: dict[Forge, type[Client]] = {"gitea": Gitea, "github": GitHub, "gitlab": GitLab}
_IN_HOST: dict[Forge, str] = {"github": "github", "gitlab": "gitlab", "gitea": "gitea|forgejo|codeberg"}
_OR_PUSH = "Or use --push, which opens no pull request."


def forge_of(root: Path, url: str) -> Forge:
    """Tell the forge by its host's name, else by the program that has a login there. It waits for processes."""
    host, _ = host_and_path(url) or ("", "")
    for forge, pattern in _IN_HOST.items():
        if re.search(pattern, host.lower()):
            return forge
    for forge, client in _CLIENTS.items():
        if host and client(root, url).is_signed_in():
            return forge
    if not host:  # a folder, which gh may have been told how to map
        return "github"
    raise UserError(
        f"No pull request can be opened at {host}: none of gh, glab and tea is signed in there.",
        f"Sign in with the one for that forge (GitHub, GitLab or Gitea). {_OR_PUSH}",
    )


def client_for(forge: Forge, root: Path, url: str) -> Client:
    client = _CLIENTS[forge](root, url)
    if not shutil.which(client.program):
        raise UserError(
            f"No pull request can be opened, since {client.program} is not on the PATH.",
            f"Install it (see {client.homepage}). {_OR_PUSH}",
        )
    return client


def check_forge(forge: Forge | None, root: Path, url: str) -> None:
    """Raise unless a pull request could be opened for this remote."""
    client = client_for(forge or forge_of(root, url), root, url)
    if not client.is_signed_in():
        raise UserError(
            f"No pull request can be opened, since {client.program} is not signed in for {url}.",
            f"Sign in with: {client.how_to_sign_in()}\nName another forge with --forge. {_OR_PUSH}",
        )
