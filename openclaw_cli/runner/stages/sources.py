"""The stage that reads a run's sources, and skips the run if it waits for a change and there is none."""

import asyncio

from msgspec.structs import replace

from openclaw_cli.core.exact_text import from_text
from openclaw_cli.core.jobs import Relay, Reminder
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import joined
from openclaw_cli.runner.run import Run, Work
from openclaw_cli.runner.sources.gather import NotRead, gather
from openclaw_cli.runner.sources.room import room_for


async def with_sources(run: Run, work: Work) -> Outcome:
    """Give the payload its sources as further input. What was seen travels in the outcome, and only with a success."""
    spec, reading = run.spec, run.spec.stages.reading
    if not reading or spec.input.resumes:  # a flow that goes on has its input already
        return await work(run)
    before, for_a_person = spec.input.seen or {}, isinstance(spec.payload, Relay | Reminder)
    try:
        room = await asyncio.to_thread(room_for, run)
        gathered = await gather(run, reading, before, room, for_a_person=for_a_person)
    except NotRead as error:
        return error.outcome
    seen = None if gathered.seen == before else gathered.seen
    if not (gathered.changed or reading.input_is_news):
        return Outcome("skipped", reason="unchanged", seen=seen)
    data = f"{gathered.text}\n" if for_a_person else joined(spec.input.data, from_text(f"{gathered.text}\n"))
    outcome = await work(replace(run, spec=replace(spec, input=replace(spec.input, data=data, seen=seen))))
    if isinstance(spec.payload, Reminder):
        outcome = replace(outcome, summary=f"{outcome.summary}\n\n{gathered.text}")
    warnings = (*gathered.warnings, *outcome.warnings)
    return replace(outcome, warnings=warnings, seen=seen if outcome.status == "succeeded" else None)
