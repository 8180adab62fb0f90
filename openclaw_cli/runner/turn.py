"""A turn as a payload: our own agent or an outside one, with the stages that run inside its time limit."""

from functools import partial

from msgspec.structs import replace

from openclaw_cli.config.mcp import servers_named
from openclaw_cli.core import lazy
from openclaw_cli.core.attachments import named_files
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.mcp import refuse_elsewhere
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host import http
from openclaw_cli.runner.agent.state import Converse, TurnState
from openclaw_cli.runner.providers.catalog import ACP_PREFIX, model_chain
from openclaw_cli.runner.run import Run, uninterrupted


async def run_turn(run: Run, payload: AgentTurn) -> Outcome:
    """Run the turn, and copy the files that it attaches while its worktree is still there."""
    work = await _conversation(run, payload)
    outcome = replace(await TurnState(run).conclude(work), markdown=not payload.output_schema)
    # A subagent's reply goes to another turn, which can attach the same files.
    is_final_reply = outcome.status == "succeeded" and run.spec.trigger != "subagent"
    named = named_files(outcome.summary) if is_final_reply else ()
    if not named:
        return outcome
    await lazy.load("openclaw_cli.runner.attaching")
    from openclaw_cli.runner.attaching import copy_files

    files, _ = await uninterrupted(partial(copy_files, run, named))
    return replace(outcome, files=files)


async def _conversation(run: Run, payload: AgentTurn) -> Converse:
    spec = run.spec
    names = model_chain(run.settings, spec.agent_id, payload.model, payload.fallbacks)
    outside_agent = names[0] if names and names[0].startswith(ACP_PREFIX) else None
    refuse_elsewhere(servers_named(spec.rights.mcp, payload.tools_allow), spec.place.queue, outside_agent)
    work: Converse
    if outside_agent:
        await lazy.load("openclaw_cli.runner.acp.turn")
        from openclaw_cli.runner.acp.turn import converse_over_acp

        await run.host.begin_acting()  # it has tools of its own
        work = partial(converse_over_acp, name=outside_agent.removeprefix(ACP_PREFIX))
    else:
        await lazy.load("openclaw_cli.runner.agent.turn")
        if names:
            await http.prepare()
        from openclaw_cli.runner.agent.turn import converse

        work = converse
    if spec.stages.verify or spec.stages.branch or payload.must_reply:
        work = partial(_with_subagents, converse=work)
    if spec.stages.verify or payload.output_schema:
        await lazy.load("openclaw_cli.runner.stages.answer")
        from openclaw_cli.runner.stages.answer import checked_turn

        work = partial(checked_turn, converse=work, outside=bool(outside_agent))
    return work


async def _with_subagents(state: TurnState, converse: Converse) -> str:
    """Go on until the turn has read the result of every subagent, so that a check and a commit cover their work."""
    reply = await converse(state)
    while True:
        await state.cleanup.aclose()
        with state.clock_stopped():  # each subagent has a time limit of its own
            results = await state.run.host.subagent_results()
        if not results:
            return reply
        state.log(f"The reply before its subagents ended: {reply}")
        state.warnings += results.warnings
        state.ask_next(
            "The subagents that you started have ended. Now give your reply for the whole job.", results.data or ""
        )
        reply = await converse(state)
