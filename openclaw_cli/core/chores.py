"""What a run makes of its verified changes: a commit on a branch, and a push that has to be approved."""

import re
from typing import Literal

from openclaw_cli.core.record import Record
from openclaw_cli.core.text import one_line

Forge = Literal["github", "gitlab", "gitea"]

VERIFY_ATTEMPTS = 2
MAX_VERIFY_ATTEMPTS = 20

_NOT_IN_A_BRANCH = r"^[-/.]|[/.]$|\.\.|//|/\.|\.lock(/|$)|[\s\x00-\x1f\x7f-\x9f~^:?*\[\\{}]|^(HEAD|@)$|^refs/"


def worktree_name(project: str, mark: str) -> str:
    """The project's folder name and the start of `mark`, which tells its worktrees apart."""
    folder = re.sub(r"[^A-Za-z0-9]+", "-", project.rpartition("/")[2]).strip("-")
    return f"{folder[:24] or 'project'}-{mark[:8]}"


def branch_name(template: str, day: str) -> str:
    return template.replace("{date}", day)


def is_branch_template(template: str) -> bool:
    return 0 < len(template.encode()) <= 200 and not re.search(_NOT_IN_A_BRANCH, branch_name(template, "2026-01-01"))


class Push(Record, frozen=True, tag_field="kind", tag="push"):
    """The payload of the task that pushes one commit and opens its pull request. No job has it as its payload."""

    repository: str
    series: str  # the refs under which the job's own commits are recorded
    remote: str
    url: str  # without its credentials
    branch: str
    commit: str
    into: str | None  # unset: the repository's default branch
    title: str
    body: str
    change: str  # the fingerprint by which its worktree is known
    forge: Forge | None = "github"  # None: it opens no pull request
    # The tip of a merged or closed pull request's branch, which the push may replace. Empty if there is none.
    # Unset in a push that 0.2.0 stored, which may replace any commit of the job's own.
    replaces: str | None = None
    builds_on: str = ""  # the tip of the open pull request's branch that the commit continues


class Commit(Record, frozen=True):
    branch: str
    id: str
    is_new: bool  # false if an earlier run made the same change
    push: Push | None = None
    shown: str = ""  # all that the push would publish, for whoever approves it
    pull_request: str = ""  # where that stands, once the store has been asked


class Check(Record, frozen=True):
    command: str
    passed: bool
    runs: int = 1

    @property
    def shown(self) -> str:
        ending = "passed" if self.passed else "failed"
        return f"{one_line(self.command)} {ending}" + (f" on try {self.runs}" if self.runs > 1 else "")
