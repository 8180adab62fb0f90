"""The `cron` tool. A job's turn keeps notes and paces itself; any other turn manages jobs."""

from typing import Any

from msgspec.structs import replace

from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.durations import format_duration, parse_duration
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.memory import Carryover, Recall, check_notes, describe_pacing, within
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.text import sanitize
from openclaw_cli.core.times import as_delay
from openclaw_cli.runner.agent.answering import wants_notes
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.cron_dialect import in_our_shape
from openclaw_cli.runner.agent.tools.toolbox import Tool, Toolbox, on_host

_ANY_JOB = (
    "Manage scheduled jobs. add needs schedule, and message or remind. get, update, run and remove need jobId. "
    "For a job that reads known pages, feeds or files, prefer sources: it costs far less."
)
_JOB_FIELDS: dict[str, Any] = {
    "jobId": "",
    "name": "",
    "schedule": "Cron expression, 'every 1h', a local time such as 17:00 or 2030-01-02T17:00, or a delay such as 20m",
    "tz": "Only if not the user's zone",
    "message": "The prompt to run",
    "remind": "Or text to send as it is",
    "sources": {"type": "array", "items": {"type": "string"}, "description": "URLs or paths, read for each run"},
    "sourceSelect": "CSS, to keep a part of a page",
    "onChange": {"type": "boolean", "description": "Run only when a source has changed"},
    "alwaysReply": {"type": "boolean", "description": "For a message: silence is a failure"},
    "enabled": {"type": "boolean"},
}
# Only a turn that a person waits for is shown these.
_MORE = (
    " So do runs (past results and errors), pause, resume, skip (the next run only), and snooze and done (for a "
    'reminder that was sent). To pause or resume every job, use jobId "all". update with schedule moves a job.'
)
_MORE_FIELDS: dict[str, Any] = {
    "schedule": f"{_JOB_FIELDS['schedule']}. Or a rule such as FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9;BYMINUTE=0",
    "until": "For pause and snooze: a local time, or a delay",
    "nag": "Repeat a reminder this often until it is done, such as 15m, or off",
    "to": "A reminder's recipient if not the user: an allowed sender's id",
    "workdays": "Skip this country's days off, as CN, with a daily schedule; or none",
    "expectEvery": "Alert if it has not succeeded for this long, or off",
    "urgent": {"type": "boolean", "description": "Its alerts ignore quiet hours"},
}
_PAGING: dict[str, Any] = {"offset": {"type": "integer"}}  # an answer that has more says so
_OPENCLAWS_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("systemEvent", "channel", "text", "notApplied"), ""),
    "deliver": {"type": "boolean"},
    "mode": {"type": "string", "enum": ["now", "next-heartbeat"]},
}
_PUTTING_OFF = ("pause", "resume", "skip", "snooze", "done")
_CHANGES = ("add", "update", "run")
_ON_STORE = ("list", "get", "remove")


def cron_tool(spec: RunSpec) -> Tool:
    if spec.trigger != "cron":
        return _for_any_job(spec)
    actions, told, fields = [], [], {}
    if not (spec.place.queue or spec.only_answers):
        actions, told, fields = [*_ON_STORE], ["Look at this job, or remove it once its goal is met."], {"jobId": ""}
    if spec.input.recall and spec.input.recall.is_own_turn:
        actions.append("note")
        told.append("note replaces the notes that its next run is shown with text.")
        fields["text"] = ""
        if spec.input.recall.pacing:
            actions.append("next_check")
            told.append(f"next_check sets its next run, {describe_pacing(spec.input.recall.pacing)}.")
            fields["in"] = "A delay, such as 30m"
    withheld = tuple(each for each in (*_ON_STORE, *_CHANGES, *_PUTTING_OFF) if each not in actions)
    unlisted = _actions([*actions, "runs"]) | _PAGING if "get" in actions else {}
    return Tool(
        "cron", " ".join(told), _actions(actions), _handle, optional=fields, offered=bool(actions), on_worker=True,
        withheld=withheld, unlisted=unlisted, described=not spec.only_answers or wants_notes(spec),
    )  # fmt: skip


def _for_any_job(spec: RunSpec) -> Tool:
    """The tool of a turn that is no job's. It takes more than it describes, since each request pays for that."""
    usual = [*_ON_STORE, *_CHANGES]
    for_a_person = [*usual, "runs", *_PUTTING_OFF]
    return Tool(
        "cron",
        _ANY_JOB.replace("jobId.", f"jobId.{_MORE}") if spec.is_attended else _ANY_JOB,
        _actions(for_a_person if spec.is_attended else usual),
        _handle,
        optional=_JOB_FIELDS | _MORE_FIELDS if spec.is_attended else _JOB_FIELDS,
        unlisted=_actions([*for_a_person, "status", "wake"]) | _MORE_FIELDS | _PAGING | _OPENCLAWS_FIELDS,
        adapt=in_our_shape,
    )


def _actions(names: list[str]) -> dict[str, Any]:
    return {"action": {"type": "string", "enum": names}}


async def _handle(box: Toolbox, given: dict[str, Any]) -> str:
    if given["action"] not in ("note", "next_check"):
        return await _manage(box, given)
    state, recall = box.state, box.run.spec.input.recall
    assert recall
    needed = "text" if given["action"] == "note" else "in"
    if needed not in given:
        raise UserError(f"{given['action']} needs the argument {needed}.")
    # Models often give both arguments in one call.
    said = [_note(state, recall, given["text"])] if given.get("text") or needed == "text" else []
    if given.get("in") or needed == "in":
        said.append(_next_check(state, recall, given["in"]))
    return " ".join(said)


async def _manage(box: Toolbox, given: dict[str, Any]) -> str:
    said = await on_host(ManageJobs)(box, given | {"afterOutsideText": box.state.read_outside_text})
    box.state.read_outside_text |= given["action"] == "runs"  # a result may hold a page's words
    if left_out := given.get("notApplied"):
        return f"{said}\nNot applied, since only the user can set them: {left_out}."
    return said


def _note(state: TurnState, recall: Recall, written: str) -> str:
    state.warnings = [each for each in state.warnings if each.code != "notes_not_saved"]
    text = sanitize(written)
    try:
        check_notes(text)
    except UserError as error:
        state.warn("notes_not_saved", f"{error.cause} They were not saved, so the next run may repeat this one.")
        raise
    state.carryover = replace(state.carryover or Carryover(recall.revision), notes=text)
    return "Noted. The notes are saved when this run succeeds."


def _next_check(state: TurnState, recall: Recall, written: str) -> str:
    assert recall.pacing
    asked = parse_duration(as_delay(written) or written)
    state.carryover = replace(state.carryover or Carryover(recall.revision), next_check_ms=asked)
    delay = format_duration(within(recall.pacing, asked))
    if recall.is_manual:
        said = f"next_check ({delay}) has no effect, since this run was started by hand."
        state.note(said)
        return said
    return f"The next run is {delay} after this one succeeds."
