"""One small call that shows whether a model answers and can use a tool."""

import asyncio

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Usage
from openclaw_cli.core.transcript import Message, ToolDefinition
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.host import http
from openclaw_cli.runner.providers.call import Call
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Request, arguments_of
from openclaw_cli.runner.providers.failures import CallError

_TOOL = ToolDefinition(
    "get_weather",
    "Get the current weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string", "description": "The city"}}, "required": ["city"]},
)


class Probe(Record, frozen=True):
    ok: bool
    model: str
    outcome: str  # an attempt's, or no_tool_call
    duration_ms: int
    error: str | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    warnings: tuple[RunWarning, ...] = ()


async def probe(settings: Settings, model: Model, seconds: float) -> Probe:
    question = Message("user", "What is the weather in Paris now? Use the tool.")
    thinking = settings.config.agents.defaults.thinking_default
    call = Call(model, Request("Answer by calling the tool that fits.", [question], [_TOOL], thinking))
    outcome, error = "ok", None
    try:
        async with http.client(), asyncio.timeout(seconds):
            reply = await call.reply(lambda: None)
        if not any(each.name == _TOOL.name and arguments_of(each) for each in reply.tool_calls):
            said = " ".join([reply.text, *(f"{each.name}({each.arguments})" for each in reply.tool_calls)])
            outcome, error = "no_tool_call", f"It answered without a usable call of the tool: {said}"
    except TimeoutError:
        outcome, error = "stalled", f"It had not finished after {seconds:g}s. {call.describe_silence()}"
    except CallError as failure:
        outcome, error = failure.outcome, str(failure)
    usage = call.draft.usage
    return Probe(
        ok=error is None,
        model=model.name,
        outcome=outcome,
        duration_ms=call.duration_ms,
        error=error and call.quote(error),
        usage=usage,
        cost_usd=model.price(usage) if usage else None,
        warnings=tuple(call.draft.warnings),
    )
