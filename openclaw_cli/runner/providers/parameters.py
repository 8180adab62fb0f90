"""After a refusal, ask again without a part of the request that the call can do without.

No provider's wording is known here. A part whose keys the refusal quotes is left out first. A part stays out if
leaving it out changed the answer.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.exchange import Request, own_reasoning
from openclaw_cli.runner.providers.failures import CallError
from openclaw_cli.runner.providers.wires import Wire

_THINKING, _MAX_TOKENS, _REASONING = "--thinking", "maxTokens", "reasoning"
# Nearly every request has these, and a refusal for another cause should not cost a second call.
_ONLY_IF_NAMED = (_MAX_TOKENS, "stream_options")


class _Option(msgspec.Struct, frozen=True):
    name: str
    value: object = None  # what the user set, since another value may be accepted


# What each model has refused in this process.
_refused: dict[tuple[str, ...], set[_Option]] = {}


class Parameters:
    """The bodies of one call: the first, and one after each refusal."""

    def __init__(self, wire: Wire, model: Model, request: Request) -> None:
        self._wire, self._model, self._request = wire, model, request
        options = [_Option(_THINKING, request.thinking)] if request.thinking else []
        options += [_Option(_MAX_TOKENS, model.max_tokens)] if model.max_tokens else []
        options += map(_Option, wire.extras)
        if any(own_reasoning(model, message) for message in request.messages):
            options.append(_Option(_REASONING))
        self._memory = _refused.setdefault((model.base_url, model.api, model.id), set())
        self._known = [option for option in options if option in self._memory]
        self._untried = [option for option in options if option not in self._memory]
        self._left_out = list(self._known)
        self._put_back: list[_Option] = []
        self._last_refusal = ""
        self._tried_all = False

    def body(self) -> dict[str, Any]:
        return self._body_without(self._left_out)

    def leave_one_out(self, failure: CallError) -> bool:
        """Leave the likeliest cause of a refusal out of the next body. Return whether that body is worth sending."""
        if failure.outcome != "bad_request" or failure.status not in (400, 422) or self._tried_all:
            return False
        refusal = re.sub(r"\S*\d\S*", "", str(failure))  # without request ids and times
        if refusal == self._last_refusal:
            self._put_back.append(self._left_out.pop())
        self._last_refusal = refusal
        if suspects := self._suspects(failure):
            self._left_out.append(max(suspects, key=suspects.__getitem__))
            self._untried.remove(self._left_out[-1])
            return True
        # A server that refuses two parts in the same words hides each behind the other.
        self._tried_all = True
        self._left_out += self._put_back
        return bool(self._put_back) and len(self._left_out) - len(self._known) > 1

    def _suspects(self, failure: CallError) -> dict[_Option, int]:
        """The untried options that may have caused the refusal, each with how many of its keys the refusal quotes."""
        said, sent = f"{failure} {failure.parameter}".lower(), set(_leaves(self.body()))
        suspects: dict[_Option, int] = {}
        for option in self._untried:
            changed = sent - set(_leaves(self._body_without([*self._left_out, option])))
            # Keys as short as "type" or "id" are in every message.
            keys = {key for path, _ in changed for key in path if len(key) > 4 and key not in ("messages", "input")}
            named = sum(key in said for key in keys)
            if changed and (named or option.name not in _ONLY_IF_NAMED):
                suspects[option] = named
        return suspects

    def accepted(self) -> list[RunWarning]:
        """Remember what had to be left out, and return warnings about it.

        A setting of the user's is warned of each time, and a parameter of our own once.
        """
        # Reasoning is refused for what is in one conversation, which says nothing about the next.
        self._memory.update(option for option in self._left_out if option.name != _REASONING)
        told = (option for option in self._left_out if option.value or option not in self._known)
        return [RunWarning("parameter_refused", self._describe(option)) for option in told]

    def _describe(self, option: _Option) -> str:
        if option.name == _REASONING:
            return f"{self._model.name} refused its own earlier reasoning, so it was asked again without it."
        if option.value:
            return f"{self._model.name} refused {option.name} {option.value}, so its own default was used."
        return f"{self._model.name} refused the parameter {option.name}, so it was left out."

    def _body_without(self, options: list[_Option]) -> dict[str, Any]:
        model, request, names = self._model, self._request, {option.name for option in options}
        if _THINKING in names:
            request = replace(request, thinking=None)
        if _MAX_TOKENS in names:
            model = replace(model, max_tokens=None)
        if _REASONING in names:
            request = replace(request, messages=[replace(message, reasoning=()) for message in request.messages])
        body = self._wire.body(model, request)
        for path in names.intersection(self._wire.extras):
            outer, _, inner = path.partition(".")
            holder = body.get(outer, {}) if inner else []
            for each in holder if isinstance(holder, list) else [holder]:
                each.pop(inner, None)
            if not (inner and body.get(outer)):
                body.pop(outer, None)
        return body


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, (*path, key))
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, path)
    else:
        yield path, value
