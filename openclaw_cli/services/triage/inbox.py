"""Triage: deciding on drafts and approvals, and putting items away."""

import os
from collections.abc import Callable
from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.domain.remedies import ListApprovals, RemediableError
from openclaw_cli.domain.text import short_id
from openclaw_cli.errors import UserError
from openclaw_cli.services import run_ids
from openclaw_cli.store import deliveries, inbox, jobs
from openclaw_cli.store.database import Tx
from openclaw_cli.store.inbox import Item


class Choice(NamedTuple):
    references: list[str] | None
    job: str | None
    project: str | None
    kind: str | None
    everything: bool

    def matching(self, tx: Tx, *, archived_too: bool = False) -> list[Item]:
        job_id = None if self.job is None else jobs.find_id(tx, self.job, removed_too=True)
        found = inbox.listed(tx, archived_too=archived_too, job_id=job_id, kind=self.kind)
        if self.project is None:
            return found
        folder = os.path.realpath(os.path.expanduser(self.project))
        return [item for item in found if item.project and os.path.realpath(item.project) == folder]

    def items(self, tx: Tx, applies: Callable[[Item], bool] = lambda _: True, *, to_decide: bool = False) -> list[Item]:
        """Named items are taken as they are. A filter passes over those that the command does not apply to."""
        filtered = self.everything or any(each is not None for each in (self.job, self.project, self.kind))
        if bool(self.references) == filtered:
            raise UserError(
                "Name items by id, or choose them with --job, --project, --kind or --all, but not both ways.",
                "See them with: openclaw inbox list",
            )
        if self.references:
            named = (run_ids.item(tx, each, to_decide=to_decide) for each in self.references)
            return list({item.id: item for item in named}.values())
        return list(filter(applies, self.matching(tx)))


def mark_read(tx: Tx, items: list[Item]) -> None:
    for item in items:
        inbox.update(tx, item.id, read=True)


def archive(tx: Tx, choice: Choice, now: int) -> tuple[list[Item], set[str]]:
    """Returns the items, and those of their worktrees that no open item is about."""
    for item in (items := choice.items(tx, lambda item: not (item.pinned or item.awaits_decision))):
        if item.awaits_decision:
            name = short_id(item.id)
            raise UserError(
                f"Item {name} waits for a decision.", f"Use: openclaw inbox approve {name}, or reject {name}"
            )
        inbox.update(tx, item.id, read=True, pinned=False, archived_at=item.archived_at or now)
    return items, {item.worktree for item in items if item.worktree} - inbox.open_worktrees(tx)


def pin(tx: Tx, choice: Choice, pinned: bool = True) -> list[Item]:
    """A pin brings an item back from the archive, unless it is an approval that has been decided."""
    for item in (items := choice.items(tx, lambda item: item.pinned != pinned)):
        inbox.update(tx, item.id, pinned=pinned, archived_at=None if pinned and not item.decision else item.archived_at)
    return items


def decide_all(tx: Tx, settings: Settings, choice: Choice, approved: bool, now: int) -> tuple[list[Item], list[str]]:
    """Returns the items, and the ids of the deliveries that they became."""
    items = choice.items(tx, lambda item: item.awaits_decision, to_decide=True)
    return items, [sent for item in items if (sent := decide(tx, settings, item, approved=approved, now=now))]


def decide(tx: Tx, settings: Settings, item: Item, *, approved: bool, now: int) -> str | None:
    """An approved draft is the text that was shown, its Markdown rendered. Returns the id of that delivery."""
    from openclaw_cli.services import approvals
    from openclaw_cli.services.delivery import outbox
    from openclaw_cli.services.jobs import proposals
    from openclaw_cli.services.tasks import control

    if not item.awaits_decision:
        state = f"already {item.decision}" if item.decision else f"a{'n' * (item.kind == 'alert')} {item.kind}"
        raise RemediableError(
            f"Item {short_id(item.id)} is {state}, and waits for no decision.",
            "See those that do with:",
            ListApprovals(),
        )
    inbox.update(tx, item.id, decision="approved" if approved else "rejected", read=True, archived_at=now)
    if item.flow_id and item.step_id:
        control.decide_step(tx, settings, item.flow_id, item.step_id, approved=approved, now=now)
    elif approved and item.proposal:
        proposals.accept(tx, settings, item, now)
    elif approved and item.call:
        approvals.release(tx, settings, item, now)
    elif approved and (target := item.draft_to):
        message = outbox.Message(
            "message", "Message", item.text, item.agent_id, item.job_id, item.task_id, markdown_chars=len(item.text)
        )
        if problem := outbox.post(tx, settings, message, [target], now).error:
            raise UserError(problem, "The draft still waits.")
        return deliveries.listed(tx, None, None, 1)[0].id
    return None
