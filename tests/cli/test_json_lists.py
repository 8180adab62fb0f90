"""A long list is printed as a short one is."""

import tracemalloc

import pytest

from openclaw_cli.cli.support.json_lists import spooled
from openclaw_cli.cli.support.output import json_text
from openclaw_cli.core.masking import hide


@pytest.mark.parametrize("count", [0, 1, 3, 7])
def test_the_text_is_the_same_however_many_batches_it_takes(count):
    hide(["hunter-two"])
    items = [{"n": [n], "text": "茶\n]\u202e hunter-two" + "x" * 100_000} for n in range(count)]
    with spooled({"head": {"a": None}, "items": iter(items), "total": count}) as spool:
        text = spool.read()
    assert text == json_text({"head": {"a": None}, "items": items, "total": count}) + "\n"
    assert "hunter-two" not in text and "\u202e" not in text


def test_memory_does_not_grow_with_the_list():
    tracemalloc.start()
    try:
        spooled({"items": ("x" * 100_000 for _ in range(300))}).close()
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
