"""An inbox item as JSON."""

from typing import Any

from openclaw_cli.core.record import present
from openclaw_cli.outbox.tables.inbox import Item


def item_json(item: Item) -> dict[str, Any]:
    return present(
        id=item.id,
        kind=item.kind,
        title=item.title,
        text=item.text,
        read=bool(item.read),
        pinned=bool(item.pinned),
        archived=item.archived_at is not None,
        createdAt=item.created_at,
        agentId=item.agent_id,
        jobId=item.job_id,
        taskId=item.task_id,
        project=item.project,
        worktree=item.worktree,
        changes=item.changes,
        changesState=item.changes_state,
        to=item.draft_to and str(item.draft_to),
        flowId=item.flow_id,
        stepId=item.step_id,
        decision=item.decision,
    )
