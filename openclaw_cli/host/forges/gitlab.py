"""GitLab, through `glab api`."""

from urllib.parse import quote, urlencode

import msgspec

from openclaw_cli.core.chores import Push
from openclaw_cli.host.forges.client import Client, PullRequest
from openclaw_cli.host.process.owner import Owner


class _MergeRequest(msgspec.Struct):
    web_url: str
    state: str
    source_project_id: int | None
    target_project_id: int
    sha: str | None = None


class _Project(msgspec.Struct):
    default_branch: str


class GitLab(Client):
    program, homepage = "glab", "https://gitlab.com/gitlab-org/cli"

    def is_signed_in(self) -> bool:
        return bool(self.host) and self._printed("auth", "status", f"--hostname={self.host}") is not None

    def how_to_sign_in(self) -> str:
        return f"glab auth login --hostname {self.host}"

    async def pull_requests(self, owner: Owner, branch: str) -> list[PullRequest]:
        asked = self._api(f"/merge_requests?{urlencode({'source_branch': branch, 'state': 'all'})}")
        listed = await self._json(owner, asked, list[_MergeRequest])
        own = (each for each in listed if each.source_project_id == each.target_project_id)
        return [PullRequest(each.web_url, each.state not in ("merged", "closed"), each.sha or "") for each in own]

    async def open(self, owner: Owner, push: Push) -> str:
        into = push.into or (await self._json(owner, self._api(""), _Project)).default_branch
        body = {"source_branch": push.branch, "target_branch": into, "title": push.title, "description": push.body}
        asked = [*self._api("/merge_requests"), "--method=POST", "--header=Content-Type: application/json", "--input=-"]
        return (await self._json(owner, asked, _MergeRequest, msgspec.json.encode(body).decode())).web_url

    def _api(self, below_project: str) -> list[str]:
        return ["api", f"projects/{quote(self.path, safe='')}{below_project}", f"--hostname={self.host}"]
