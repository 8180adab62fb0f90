"""Say in a late run's text when it was due, so that neither a person nor a model takes it to be about now."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.jobs import AgentTurn, Reminder, SystemEvent
from openclaw_cli.core.phrases import say, translated
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.times import minute_time
from openclaw_cli.features.cron.slots import GRACE_MS


def marked(settings: Settings, task: Task, spec: RunSpec, now: int) -> RunSpec:
    """The spec with its slot's time after its text, if it starts more than a few minutes late."""
    if task.slot is None or now - task.slot <= GRACE_MS:
        return spec
    due = minute_time(task.slot, settings.zone_for(spec.tz))
    is_late = translated(say("This reminder is late. It was due at {time}.", time=due), settings.language)
    match spec.payload:
        case Reminder(text):
            return replace(spec, payload=Reminder(f"{text}\n\n{is_late}"))
        case SystemEvent(text) as event:
            return replace(spec, payload=replace(event, text=f"{text}\n\n{is_late}"))
        case AgentTurn() as turn:
            told = f"(This run was due at {due} and is late. If that matters to its reader, say so.)"
            return replace(spec, payload=replace(turn, message=f"{turn.message}\n\n{told}"))
        case _:
            return spec
