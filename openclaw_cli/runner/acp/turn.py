"""A turn that an outside coding agent takes, over the Agent Client Protocol."""

import asyncio

from openclaw_cli.core import lazy
from openclaw_cli.core.answers import without_calls, without_thoughts
from openclaw_cli.core.errors import missing_extra
from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import joined, well_formed
from openclaw_cli.core.transcript import Message
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.acp.launch import launch
from openclaw_cli.runner.acp.permissions import Permissions
from openclaw_cli.runner.agent.instructions import clock, instructions_for, project_brief, with_notes
from openclaw_cli.runner.agent.skills.turn import take_skills
from openclaw_cli.runner.agent.state import Stop, TurnState
from openclaw_cli.runner.agent.trust import Trust
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runner.providers.catalog import ACP_PREFIX, find_acp_agent


async def converse_over_acp(state: TurnState, name: str) -> str:
    run, asked = state.run, state.turn
    state.provider, state.model = "acp", name
    agent = find_acp_agent(run.settings, name)
    await state.check_budgets()
    skills = await take_skills(state, outside=True)
    for flag, given in (("--thinking", asked.thinking), ("--fallbacks", asked.fallbacks)):
        if given:
            state.note(f"{flag} has no effect on acp/{name}, which chooses its own models.")
    try:
        # Importing the SDK takes seconds, during which other runs must go on.
        await lazy.load("acp")
    except ImportError:
        raise missing_extra(f"The model acp/{name}", "acp") from None
    from openclaw_cli.runner.acp.client import Conversation

    prompt = mask(with_notes(user_prompt(asked.message, run.spec.input.data), run))
    state.read_outside_text = True  # it has the network
    await state.cleanup.enter_async_context(Trust(state).watching())
    started = await state.cleanup.enter_async_context(launch(state, name, agent))
    permissions = Permissions(started.bounds, asked.tools_allow)
    conversation = Conversation(state, name, started, permissions)
    said = [Message("user", prompt, after_outside_text=True)]
    state.cleanup.push_async_callback(run.host.record, said)
    state.cleanup.push_async_callback(conversation.close)
    diagnostics: list[str] = []
    brief = await asyncio.to_thread(project_brief, run, light=bool(asked.light_context), note=diagnostics.append)
    for line in diagnostics:
        state.note(line)
    prompt = joined(joined(brief, skills), f"(Current time: {clock(run, now_ms())})\n\n{prompt}")
    if run.spec.trigger != "user":
        prompt = f"{instructions_for(run.spec)}\n\n{prompt}"
    written = without_thoughts(well_formed(await conversation.ask(prompt)))
    reply = without_calls(written)
    if written and not reply:
        raise Stop("malformed", f"acp/{name} wrote a tool call as text and gave no answer. Check its model.")
    said.append(Message("assistant", mask(reply), model=ACP_PREFIX + name))
    return reply
