"""GitHub, through gh. It never calls `gh pr edit`, which GitHub refuses from Debian's and Ubuntu's gh."""

import asyncio

from openclaw_cli.core.chores import Push
from openclaw_cli.core.record import Record
from openclaw_cli.host.forges.client import Client, PullRequest
from openclaw_cli.host.git import remote
from openclaw_cli.host.git.identity import host_and_path
from openclaw_cli.host.process.owner import Owner


class _Listed(Record, frozen=True):
    url: str
    is_cross_repository: bool
    state: str = "OPEN"
    head_ref_oid: str = ""


def name_for_gh(url: str) -> str | None:
    """A remote's URL as HOST/OWNER/REPO. None if the host has no dot, since gh cannot reach an alias of ssh's."""
    host, path = host_and_path(url) or ("", "")
    return f"{host}/{path}" if "." in host and path.count("/") == 1 else None


class GitHub(Client):
    program, homepage = "gh", "https://cli.github.com"

    def is_signed_in(self) -> bool:
        # The first needs no network. A host such as github.com-work is an alias of ssh's, which gh looks up itself.
        host = [f"--hostname={self.host}"] if "." in self.host and "github.com" not in self.host else []
        return any(self._printed("auth", verb, *host) is not None for verb in ("token", "status"))

    def how_to_sign_in(self) -> str:
        return "gh auth login"

    async def pull_requests(self, owner: Owner, branch: str) -> list[PullRequest]:
        asked = ["pr", "list", f"--head={branch}", "--state=all", "--json=url,isCrossRepository,state,headRefOid"]
        listed = await self._json(owner, [*asked, *await self._repository()], list[_Listed])
        own = (each for each in listed if not each.is_cross_repository)
        return [PullRequest(each.url, each.state == "OPEN", each.head_ref_oid) for each in own]

    async def open(self, owner: Owner, push: Push) -> str:
        into = [f"--base={push.into}"] if push.into else []
        argv = ["gh", "pr", "create", f"--head={push.branch}", *into, f"--title={push.title}", "--body-file=-"]
        return await remote.reach(owner, self.root, [*argv, *await self._repository()], push.body)

    async def _repository(self) -> list[str]:
        """With one remote gh finds the repository, and knows ssh's aliases. With several it may prefer another."""
        named = name_for_gh(self.url)
        return [f"--repo={named}"] if named and len(await asyncio.to_thread(remote.names, self.root)) > 1 else []
