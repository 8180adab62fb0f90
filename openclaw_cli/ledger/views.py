"""A task as OpenClaw prints it."""

from typing import Any

from openclaw_cli.core.record import present
from openclaw_cli.core.targets import DELIVERY_WORDS
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import one_line, short_id


def task_json(task: Task) -> dict[str, Any]:
    return present(
        taskId=task.id,
        runtime=task.runtime,
        sourceId=task.job_id or task.flow_id or task.run_id,
        requesterSessionKey=task.requester_key or "",
        ownerKey=task.requester_key or "",
        scopeKind="session" if task.requester_key else "system",
        childSessionKey=task.session_key,
        agentId=task.agent_id,
        runId=task.run_id,
        label=task.label,
        task=task.label,
        status=task.status,
        deliveryStatus=DELIVERY_WORDS[task.delivery or "not_requested"][1],
        notifyPolicy=task.notify,
        createdAt=task.created_at,
        startedAt=task.started_at,
        endedAt=task.ended_at,
        lastEventAt=task.ended_at or task.started_at or task.created_at,
        cleanupAfter=task.cleanup_after,
        error=task.error,
        terminalSummary=None if task.is_active else task.summary or task.error or task.status,
        warnings=[each.as_json() for each in task.warnings] or None,
        exitCode=task.exit_code,
        scheduledAtMs=task.slot,
        attempt=task.attempt,
        project=task.project or None,
        parentTaskId=task.parent_id,
        parentFlowId=task.flow_id,
        stepId=task.step_id,
        locks=task.locks.split() or None,
        worker=task.worker or None,
    )


def task_name(task: Task) -> str:
    return f"{short_id(task.id)} ({one_line(task.label, 60)})"
