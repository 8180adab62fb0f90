"""Choose inbox items by id or by filter, and decide on, pin or archive them together."""

import os
from collections.abc import Callable
from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.triage.decisions import decide
from openclaw_cli.ledger import run_ids
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.tables.inbox import Item
from openclaw_cli.store.database import Tx


class Choice(NamedTuple):
    references: list[str] | None
    job: str | None
    project: str | None
    kind: str | None
    everything: bool

    def as_filter(self, tx: Tx, *, archived_too: bool = False) -> inbox.Filter:
        job_id = None if self.job is None else jobs.find_id(tx, self.job, removed_too=True)
        if self.project is None:
            return inbox.Filter(archived_too, job_id, self.kind)
        folder = os.path.realpath(os.path.expanduser(self.project))
        spellings = [each for each in inbox.projects(tx) if os.path.realpath(each) == folder]
        return inbox.Filter(archived_too, job_id, self.kind, spellings)

    def items(self, tx: Tx, applies: Callable[[Item], bool] = lambda _: True, *, to_decide: bool = False) -> list[Item]:
        """The chosen items. Named ones are taken as they are.

        A filter passes over those that the command does not apply to.
        """
        filtered = self.everything or any(each is not None for each in (self.job, self.project, self.kind))
        if bool(self.references) == filtered:
            raise UserError(
                "Name items by id, or choose them with --job, --project, --kind or --all, but not both ways.",
                "See them with: openclaw inbox list",
            )
        if self.references:
            named = (run_ids.item(tx, each, to_decide=to_decide) for each in self.references)
            return list({item.id: item for item in named}.values())
        return list(filter(applies, inbox.each(tx, self.as_filter(tx))))


def mark_read(tx: Tx, items: list[Item]) -> None:
    for item in items:
        inbox.update(tx, item.id, read=True)


def archive(tx: Tx, choice: Choice, now: int) -> tuple[list[Item], set[str]]:
    """Archive the chosen items. Returns them, and those of their worktrees that no open item is about."""
    items = choice.items(tx, lambda item: not (item.pinned or item.awaits_decision))
    for item in items:
        if item.awaits_decision:
            name = short_id(item.id)
            raise UserError(
                f"Item {name} waits for a decision.", f"Use: openclaw inbox approve {name}, or reject {name}"
            )
        inbox.update(tx, item.id, read=True, pinned=False, archived_at=item.archived_at or now)
    return items, {item.worktree for item in items if item.worktree} - inbox.open_worktrees(tx)


def pin(tx: Tx, choice: Choice, pinned: bool = True) -> list[Item]:
    """Pin or unpin the chosen items. A pin brings one back from the archive, unless it is a decided approval."""
    items = choice.items(tx, lambda item: item.pinned != pinned)
    for item in items:
        inbox.update(tx, item.id, pinned=pinned, archived_at=None if pinned and not item.decision else item.archived_at)
    return items


def decide_all(tx: Tx, settings: Settings, choice: Choice, approved: bool, now: int) -> tuple[list[Item], list[str]]:
    """Decide on the chosen items. Returns them, and the ids of the deliveries that drafts became."""
    items = choice.items(tx, lambda item: item.awaits_decision, to_decide=True)
    sent = [decide(tx, settings, item, approved=approved, now=now) for item in items]
    return items, list(filter(None, sent))
