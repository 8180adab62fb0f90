"""The payload that hands a job's text to the heartbeat."""

from collections.abc import Callable

from msgspec.structs import replace

from openclaw_cli.core.exact_text import readable
from openclaw_cli.core.jobs import SystemEvent
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.heartbeat import events, patrol
from openclaw_cli.features.heartbeat.patroller import take_turn
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runtime.runtime import Runtime
from openclaw_cli.store.database import Tx


async def raise_event(runtime: Runtime, spec: RunSpec, log: Callable[[str], None]) -> Outcome:
    """Run the heartbeat's turn now if the run holds a session (--wake now), else store the event for the next one."""
    assert isinstance(spec.payload, SystemEvent)
    text = spec.payload.text
    data = readable(spec.input.data or "").strip() or None
    if spec.session_key:
        asked = runtime.read(lambda tx: patrol.for_job(tx, runtime.settings, spec, text, data, now_ms()))
        outcome, _ = await take_turn(runtime, asked, log)
        if outcome.reason == "no-model":
            return Outcome("succeeded", text, diagnostics=("No model is set, so the text went to the inbox.",))
        return replace(outcome, summary=text)

    def store_event(tx: Tx) -> None:
        tx.hook_chain = spec.hook_chain
        job = jobs.definition(tx, spec.job_id)
        session = job.session_key if job else None
        events.add(tx, spec.agent_id, session, user_prompt(text, data), wake=False, now=now_ms())

    await runtime.write(store_event)
    return Outcome("succeeded", text)
