"""Hold a turn's reply to --output-schema and --verify. The model is shown what is wrong, and tries again."""

import asyncio
from typing import NamedTuple

from openclaw_cli.core import lazy
from openclaw_cli.core.chores import VERIFY_ATTEMPTS
from openclaw_cli.core.masking import mask
from openclaw_cli.core.replies import is_silent, strip_tokens
from openclaw_cli.core.text import cut_middle, joined, one_line, sanitize
from openclaw_cli.runner.agent.state import Converse, Stop, TurnState
from openclaw_cli.runner.agent.verdict import declares_failure
from openclaw_cli.runner.confined_command import require_sandbox
from openclaw_cli.runner.stages.check import NOT_FOUND, run_check, why_unverified

_FOR_THE_MODEL_CHARS = 12_000
_AS_JSON = "Reply with only JSON that fits this JSON Schema, and not with the schema itself:"


class _Fault(NamedTuple):
    error: str  # for the owner, if no attempt is left
    request: str  # for the model
    evidence: str = ""  # given to the model as data


async def checked_turn(state: TurnState, converse: Converse, *, outside: bool) -> str:
    """Converse until the reply passes. All of it is one turn, with one time limit and one budget."""
    spec, schema = state.run.spec, state.turn.output_schema
    if spec.stages.verify:
        await require_sandbox(state.run, "--verify")
    if schema:
        await lazy.load("openclaw_cli.core.output_schema")
        state.ask_next(f"{state.turn.message}\n\n{_AS_JSON}\n{schema}", spec.input.data or "")
    task, replies = state.turn.message, 0
    attempts = VERIFY_ATTEMPTS if spec.stages.verify_attempts is None else spec.stages.verify_attempts
    while True:
        reply = await converse(state)
        replies += 1
        is_wrongly_silent = state.turn.always_reply and not schema and is_silent(reply)
        if declares_failure(reply) or is_wrongly_silent:  # no check can make that a success
            return reply
        # An outside agent ends here, so nothing changes the files between the check and the commit.
        await state.cleanup.aclose()
        result, fault = await _fitted(reply, schema, replies) if schema else (reply, None)
        if spec.stages.verify and not fault:
            fault = await _verified(state, result if schema else strip_tokens(result))
        if not fault:
            return result
        state.log(f"The reply that did not pass: {reply}")
        if replies > attempts:
            raise Stop("unverified", fault.error)
        if outside:  # it may be unable to resume its thread
            state.ask_next(f"The job was: {task}\n\n{fault.request}", joined(spec.input.data, fault.evidence))
        else:
            state.ask_next(fault.request, fault.evidence)


async def _fitted(reply: str, schema: str, replies: int) -> tuple[str, _Fault | None]:
    """The JSON in the reply, as it will be stored, and what is wrong with it."""
    from openclaw_cli.core.output_schema import json_in, mistakes_in

    result = json_in(sanitize(reply))
    mistakes = await asyncio.to_thread(mistakes_in, result, schema)
    if not mistakes:
        return result, None
    times = f" in {replies} tries" if replies > 1 else ""
    error = f"The reply did not fit the output schema{times}. {' '.join(mistakes)}\nIt was: {one_line(reply, 200)}"
    listed = "\n".join(mistakes)
    return result, _Fault(error, f"Your reply does not fit the schema:\n{listed}\nReply again, with only the JSON.")


async def _verified(state: TurnState, result: str) -> _Fault | None:
    state.pending = "The --verify command was still running."
    stdin = mask(result).strip()
    check, ended = await run_check(state.run, stdin and f"{stdin}\n", 1 + (state.check.runs if state.check else 0))
    state.check, state.pending = check, ""
    if check.passed:
        state.warnings += ended.warnings
        return None
    if ended.exit_code == NOT_FOUND and not state.run.spec.place.project:  # no other reply would mend that
        raise Stop("unverified", why_unverified(check, ended))
    if state.run.spec.place.project:
        then = "Mend the cause without weakening the check. Then give your reply for the whole job."
    else:
        then = "It reads your reply. Mend the cause without weakening the check, and give your whole reply again."
    request = f"The work is not done: the check `{check.command}` failed, and its output is given as data. {then}"
    evidence = cut_middle(joined(ended.summary, ended.error), _FOR_THE_MODEL_CHARS)
    return _Fault(why_unverified(check, ended), request, evidence)
