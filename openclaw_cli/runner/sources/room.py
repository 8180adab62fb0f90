"""How much of its sources a payload can take."""

from openclaw_cli.core.jobs import OUTPUT_MAX_BYTES, AgentTurn
from openclaw_cli.runner.run import Run

_LEAST_BYTES = 2_000
_CHECK_BYTES = 32 * 1024  # a patrol has several checks, and a session too
_FRAME_TOKENS = 500  # besides the examples
_FRAME_WITH_TOOLS_TOKENS = 2_500


def room_for(run: Run) -> int:
    """In bytes: 256 KiB, or less if a turn's first model has a smaller window. It reads the disk."""
    spec, turn = run.spec, run.spec.payload
    if not isinstance(turn, AgentTurn):
        return OUTPUT_MAX_BYTES
    most = _CHECK_BYTES if spec.trigger == "heartbeat" else OUTPUT_MAX_BYTES
    from openclaw_cli.runner.agent.answering import example_turns
    from openclaw_cli.runner.agent.context import BYTES_PER_TOKEN, reply_tokens
    from openclaw_cli.runner.providers.catalog import Model, find_models, model_chain

    names = model_chain(run.settings, spec.agent_id, turn.model, turn.fallbacks)
    model = next(iter(find_models(run.settings, names[:1]).values()), None)
    if not isinstance(model, Model):  # an outside agent, or a fault that the turn reports
        return most
    frame = _FRAME_TOKENS if spec.only_answers else _FRAME_WITH_TOOLS_TOKENS
    tokens = model.context_window - reply_tokens(model.context_window, model.max_tokens) - frame
    notes = spec.input.recall.notes if spec.input.recall else ""
    others = (turn.message, spec.input.data or "", notes, *(each.text for each in example_turns(spec, None)))
    left = tokens * BYTES_PER_TOKEN - sum(len(text.encode()) for text in others)
    return max(min(left, most), _LEAST_BYTES)
