"""The one turn loop. Triggers differ only in their instructions, context and tool rights."""

import asyncio

from openclaw_cli.config.settings import SET_A_MODEL
from openclaw_cli.core import lazy
from openclaw_cli.core.text import joined, one_line, plural
from openclaw_cli.core.transcript import Message
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.agent.answering import example_turns, gives_verdict, question_after, read_verdict
from openclaw_cli.runner.agent.chain import Chain
from openclaw_cli.runner.agent.context import current_time, unanswered
from openclaw_cli.runner.agent.instructions import clock, system_prompt, with_notes
from openclaw_cli.runner.agent.opening import OpeningWatch
from openclaw_cli.runner.agent.promises import only_promises
from openclaw_cli.runner.agent.session import Session
from openclaw_cli.runner.agent.skills.turn import take_skills
from openclaw_cli.runner.agent.state import Stop, TurnState
from openclaw_cli.runner.agent.tools.table import tools_for
from openclaw_cli.runner.agent.tools.toolbox import Toolbox
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runner.agent.verdict import declares_failure
from openclaw_cli.runner.providers.catalog import find_models, model_chain
from openclaw_cli.runner.providers.exchange import Request
from openclaw_cli.runner.run import Run

# After one of these tools, work does go on once the turn has ended.
_WORK_LATER = {"sessions_spawn", "cron"}
_DO_IT_NOW = (
    "Nothing runs after your reply. Do the work now, and reply with its result. If that was the result, repeat it."
)


async def converse(state: TurnState) -> str:
    run, asked = state.run, state.turn
    defaults = run.settings.config.agents.defaults
    if not (names := model_chain(run.settings, run.spec.agent_id, asked.model, asked.fallbacks)):
        raise Stop("no-model", f"No model is set. {SET_A_MODEL}", status="skipped")
    skills = "" if run.spec.only_answers else await take_skills(state)
    models = await asyncio.to_thread(find_models, run.settings, names)
    chain, session = Chain(models, state), Session(state)
    state.cleanup.push_async_callback(session.close, next(iter(chain.usable), None))
    tools = tools_for(run.spec)
    if run.spec.rights.mcp and not run.spec.only_answers:
        await lazy.load("openclaw_cli.runner.agent.tools.mcp")
        from openclaw_cli.runner.agent.tools.mcp import with_mcp_tools

        tools = await with_mcp_tools(state, tools)
    toolbox = Toolbox(state, tools)
    diagnostics: list[str] = []
    system = await asyncio.to_thread(system_prompt, run, light=bool(asked.light_context), note=diagnostics.append)
    for line in diagnostics:
        state.note(line)
    system = joined(system, skills)
    thinking = asked.thinking or defaults.thinking_default
    examples = await asyncio.to_thread(example_turns, run.spec, run.spec.input.data)
    await session.open(Request(system, examples, toolbox.definitions, thinking, is_exact=run.spec.only_answers))
    session.add(await _prompt(run, asked.message))
    reply = await _final_reply(state, chain, session, toolbox)
    return _what_is_told(state, reply) if gives_verdict(run.spec) else reply


async def _prompt(run: Run, message: str) -> Message:
    data, reading, now = run.spec.input.data, run.spec.stages.reading, clock(run, now_ms())
    if not (reading and run.spec.only_answers):
        return Message("user", with_notes(user_prompt(message, data), run), clock=now)
    is_watch = gives_verdict(run.spec)
    question = await asyncio.to_thread(
        question_after, data, message, is_watch=is_watch, shows_changes=reading.on_change
    )
    # A small model answers what it read last, so here the time comes first.
    return Message("user", f"{current_time(now)}\n\n{with_notes(question, run)}")


def _what_is_told(state: TurnState, reply: str) -> str:
    """A watch's finding, or nothing if the model holds it to be no news. The history then shows what it was."""
    finding, is_told = read_verdict(reply)
    if is_told or declares_failure(finding):
        return finding or reply  # a bare "yes" must not pass for silence
    state.note(f"The model saw no news in this: {one_line(finding, 300)}")
    return "NO_REPLY"


async def _final_reply(state: TurnState, chain: Chain, session: Session, toolbox: Toolbox) -> str:
    """Call the model and its tools until it answers. A mere promise to do the work is sent back once."""
    most = state.run.settings.config.agents.defaults.max_steps
    used: set[str] = set()
    opening = OpeningWatch(state)
    was_reminded = False
    for step in range(1, most + 1):
        message = await chain.answer(session)
        if message.tool_calls:
            used |= {call.name for call in message.tool_calls}
            opening.note(message, await _use_tools(state, session, toolbox, message))
            continue
        if only_promises(message.text) and not used & _WORK_LATER:
            if not was_reminded and step < most:
                was_reminded = True
                state.log(message.text)
                session.add(message, Message("user", _DO_IT_NOW))
                continue
            state.warn("promise_only", "The model only said that it would do the work, and nothing more will follow.")
        # Providers refuse a transcript that holds an empty message.
        session.add(message if message.text.strip() else Message("assistant", "(Nothing to add.)", model=message.model))
        return message.text
    steps = plural(most, "model call")
    raise Stop("max-steps", f"No final reply after {steps}. Narrow the task, or raise agents.defaults.maxSteps.")


async def _use_tools(state: TurnState, session: Session, toolbox: Toolbox, message: Message) -> list[Message]:
    results: list[Message] = []
    try:
        await state.run.host.begin_acting()
        if message.text.strip():
            state.log(message.text)
        for call in message.tool_calls:
            name = one_line(call.name, 60)
            state.log(f"> {name} {one_line(call.arguments, 300)}")
            state.pending = f"The tool {name} was still running."
            result = await toolbox.call(call)
            state.pending = ""
            state.log(f"  {'error: ' if result.is_error else ''}{one_line(result.text, 300)}")
            results.append(result)
        return results
    finally:
        # Calls are stored only together with their results, so even a kill leaves a valid transcript.
        session.add(message, *results, *map(unanswered, message.tool_calls[len(results) :]))
