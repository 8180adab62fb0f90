"""Runs that a crash or a stopping gateway cut off before they had done anything. They are simply run again."""

from openclaw_cli.core.jobs import AgentTurn, Job, Reminder, SystemEvent
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron.slots import ONE_SHOT_RETRIES


def is_owed_again(job: Job, task: Task, outcome: Outcome) -> bool:
    """Whether the run is a reminder, or a one-shot's turn, of which a repeat would do nothing twice."""
    if outcome.reason not in ("lost", "shutdown") or task.slot is None or task.attempt > ONE_SHOT_RETRIES:
        return False
    if task.has_acted or task.lane == "remote" or job.when or job.setup or job.verify:
        return False
    is_turn = isinstance(job.payload, AgentTurn | SystemEvent) and bool(task.session_key)
    return isinstance(job.payload, Reminder) or (is_turn and job.is_one_shot)
