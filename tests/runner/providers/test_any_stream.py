"""Whatever a server streams, in any wire format, a call ends in a message or a `CallError`."""

import contextlib
import json
import re
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect

from openclaw_cli.core.transcript import Message
from openclaw_cli.runner.providers.exchange import Draft
from openclaw_cli.runner.providers.failures import CallError
from openclaw_cli.runner.providers.wires import WIRES
from tests.test_parsers import no_crash_or_hang

NUMBERS = [0, 1, 2, -1, 429, 2**63, 10**30]
TEXTS = ["", " ", "早", "\0", "{", '{"a": 1}', "<think>", "</think>", "```", "<tool_call>", "[DONE]"]


def events_of(module):
    """Built from the reader's own types and words, so that they get past its decoding and a new field is covered."""
    words = sorted(set(re.findall(r'"([a-z_.]+)"', Path(module.__file__).read_text(encoding="utf-8"))))

    def anything(random, depth=0):
        if depth > 2 or random.random() < 0.6:
            return random.choice(random.choice([NUMBERS, TEXTS, words, [None, True, 1.5, "\ud83d"]]))
        values = [anything(random, depth + 1) for _ in range(random.randrange(4))]
        keys = [*words, "message", "code", "type", "text"]
        return values if random.random() < 0.3 else {random.choice(keys): value for value in values}

    def value(random, kind):
        match kind:
            case inspect.StructType():
                present = [each for each in kind.fields if random.random() < (0.05 if each.name == "error" else 0.7)]
                return {each.encode_name: value(random, each.type) for each in present}
            case inspect.UnionType():
                return value(random, random.choice([*kind.types, kind.types[0]]))
            case inspect.ListType():
                return [value(random, kind.item_type) for _ in range(random.randrange(3))]
            case inspect.DictType():
                return {random.choice(words): anything(random) for _ in range(random.randrange(5))}
            case inspect.StrType():
                return random.choice(random.choice([words, words, TEXTS]))
            case inspect.IntType():
                return random.choice(NUMBERS)
            case inspect.BoolType():
                return random.random() < 0.2
            case inspect.NoneType():
                return None
        return anything(random)

    shapes = [
        inspect.type_info(shape)
        for name, shape in vars(module).items()
        if re.search(rf"type={name}\b", Path(module.__file__).read_text(encoding="utf-8"))
        and isinstance(shape, type)
        and issubclass(shape, msgspec.Struct)
    ]

    def event(random):
        text = json.dumps(value(random, random.choice(shapes)) if random.random() < 0.95 else anything(random))
        return text if random.random() < 0.95 else random.choice([text[: len(text) // 2], "[" * 5_000, *TEXTS])

    return event


@pytest.mark.parametrize("api", WIRES)
def test_any_stream(api):
    wire, with_content = WIRES[api], []
    event = events_of(sys.modules[wire.read.__module__])

    @settings(max_examples=300)
    @given(st.randoms(use_true_random=True), st.sampled_from([wire.read, wire.read, wire.read_whole]))
    def feed(random, read):
        draft = Draft()
        with no_crash_or_hang(CallError):
            for _ in range(random.randrange(1, 15)):
                with contextlib.suppress(msgspec.DecodeError, RecursionError, CallError):  # as `Call` reports them
                    read(draft, event(random))
            with_content.append(draft.content_chars > 0)
            message = draft.message("a/model")
            assert msgspec.json.decode(msgspec.json.encode(message), type=Message).text == message.text
            if usage := draft.usage:  # it is added up and stored
                counts = [count for count in msgspec.structs.astuple(usage) if isinstance(count, int)]
                assert all(0 <= count < 2**53 for count in counts), usage

    feed()
    assert sum(with_content) > 10
