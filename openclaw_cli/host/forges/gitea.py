"""Gitea and Forgejo, through `tea api`."""

import asyncio
from urllib.parse import urlsplit

import msgspec

from openclaw_cli.config.drafts import draft_folder
from openclaw_cli.core.chores import Push
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.forges.client import Client, PullRequest
from openclaw_cli.host.process.owner import Owner

# Gitea cannot list by branch, and each entry describes its repository twice.
_PAGE = 30
_MOST_PAGES = 30


class _Login(msgspec.Struct):
    name: str
    url: str
    ssh_host: str = ""


class _Branch(msgspec.Struct):
    label: str
    sha: str
    repo_id: int


class _Pull(msgspec.Struct):
    html_url: str
    state: str
    head: _Branch
    base: _Branch


class _Repository(msgspec.Struct):
    default_branch: str


class Gitea(Client):
    program, homepage = "tea", "https://gitea.com/gitea/tea"

    def is_signed_in(self) -> bool:
        return bool(self._login()) and b"<endpoint>" in (self._printed("api", "--help") or b"")

    def how_to_sign_in(self) -> str:
        return "tea login add (it takes tea 0.12 or later)"

    async def pull_requests(self, owner: Owner, branch: str) -> list[PullRequest]:
        login = await self._login_flag()
        for state in ("open", "closed"):
            for page in range(1, _MOST_PAGES + 1):
                query = f"state={state}&sort=recentupdate&limit={_PAGE}&page={page}"
                listed = await self._json(owner, ["api", login, f"{self._repository()}/pulls?{query}"], list[_Pull])
                own = [each for each in listed if (each.head.label, each.head.repo_id) == (branch, each.base.repo_id)]
                if own:
                    return [PullRequest(each.html_url, state == "open", each.head.sha) for each in own]
                if not listed:
                    break
        return []

    async def open(self, owner: Owner, push: Push) -> str:
        api = ["api", await self._login_flag()]
        into = push.into or (await self._json(owner, [*api, self._repository()], _Repository)).default_branch
        values = {"head": push.branch, "base": into, "title": push.title, "body": push.body}
        with draft_folder() as folder:  # tea splits a field on its command line at each comma
            for key, value in values.items():
                await asyncio.to_thread((folder / key).write_bytes, value.encode())
            asked = [*api, "--method=POST", *(f"--Field={key}=@{folder / key}" for key in values)]
            return (await self._json(owner, [*asked, f"{self._repository()}/pulls"], _Pull)).html_url

    def _repository(self) -> str:
        """The repository's place in the API. A server may live below a path of its own, which the login has."""
        return "/".join(("repos", *self.path.split("/")[-2:]))

    async def _login_flag(self) -> str:
        if not (name := await asyncio.to_thread(self._login)):
            raise UserError(f"tea has no login for {self.host}. Add one with: tea login add")
        return f"--login={name}"

    def _login(self) -> str | None:
        try:
            logins = msgspec.json.decode(self._printed("logins", "list", "--output=json") or b"[]", type=list[_Login])
        except msgspec.DecodeError:
            return None
        for login in logins:
            if self.url.startswith(("http://", "https://")):
                is_its = urlsplit(self.url).netloc == urlsplit(login.url).netloc
            else:
                is_its = self.host in (urlsplit(login.url).hostname, login.ssh_host.partition(":")[0])
            if is_its and self.host:
                return login.name
        return None
