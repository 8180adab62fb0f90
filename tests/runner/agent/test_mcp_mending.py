"""What servers really send, mended until the SDK takes it."""

import json

import mcp_types as types
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp_types.methods import validate_server_result

from openclaw_cli.runner.agent.mcp.mending import Mender, call_result
from openclaw_cli.runner.agent.mcp.results import as_text

SOUND = {"name": "sound", "inputSchema": {"type": "object"}}
NO_ARGUMENTS = {"type": "object", "properties": {}}
words = st.sampled_from(
    [
        *("name", "inputSchema", "type", "object", "properties", "required", "$schema", "annotations", "text"),
        *("image", "data", "resource", "uri", "resource_link", "description", "outputSchema"),
    ]
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 1) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=10,
)


def listed(*tools):
    mender = Mender()
    page = mender.page({"tools": [*tools, SOUND]})
    validate_server_result("tools/list", "2025-06-18", page)
    return {tool.name: tool for tool in types.ListToolsResult.model_validate(page).tools}, mender.left_out


def read(result):
    mended = call_result(result)
    validate_server_result("tools/call", "2024-11-05", mended)
    return as_text(types.CallToolResult.model_validate(mended), None)[0]


def texts(*values):
    return [{"type": "text", "text": each} for each in values]


@pytest.mark.parametrize(
    "schema",
    [None, {}, [], '{"type": "object"}', {"type": ["object", "null"]}, {"properties": [], "required": None}],
)
def test_a_loose_schema_is_mended(schema):
    tools, left_out = listed({"name": "odd", "inputSchema": schema, "description": 7, "annotations": []})
    assert tools["odd"].input_schema == NO_ARGUMENTS and not left_out


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"type": "array"}, "named arguments"),
        ("text", "no JSON Schema"),
        (json.loads('{"not": ' * 300 + "{}" + "}" * 300), "levels deep"),
        ({"description": "x" * 300_000}, "characters"),
    ],
    ids=["list", "text", "deep", "large"],
)
def test_a_tool_that_cannot_be_mended_is_left_out(schema, reason):
    tools, left_out = listed({"name": "odd", "inputSchema": schema})
    assert list(tools) == ["sound"] and reason in left_out["odd"]


def test_only_a_plain_true_makes_a_tool_read_only():
    tools, _ = listed({"name": "odd", "annotations": {"readOnlyHint": "false"}})
    assert tools["odd"].annotations.read_only_hint is False


@given(junk, junk)
def test_no_tool_stops_another(tool, schema):
    tools, left_out = listed(tool, {"name": "odd", "inputSchema": schema})
    assert "sound" in tools and ("odd" in tools) != ("odd" in left_out)


@pytest.mark.parametrize(
    ("content", "data", "shown"),
    [
        (texts("Found 1."), {"events": ["兽医"]}, 'Found 1.\n{"events": ["兽医"]}'),
        (texts("Found 1."), {"count": 1}, 'Found 1.\n{"count": 1}'),
        (None, {"events": []}, '{"events": []}'),
        ([], [1, 2], '{"result": [1, 2]}'),
        (texts('{ "a": 1, "b": 2 }'), {"b": 2, "a": 1}, '{ "a": 1, "b": 2 }'),
        (texts("plain"), {"result": "plain"}, "plain"),
        (texts('{"a": 1}', '{"a": 2}'), {"result": [{"a": 1}, {"a": 2}]}, '{"a": 1}\n{"a": 2}'),
        (texts("x" * 201), {"body": "x" * 201, "id": 5}, "x" * 201 + '\n{"body": "[as above]", "id": 5}'),
        ([{"type": "json", "json": 5}, "bare"], None, '{"type": "json", "json": 5}\nbare'),
        ([{"type": "text", "text": "Hi", "annotations": {"priority": 9}}], None, "Hi"),
    ],
)
def test_structured_data_reaches_the_model_once(content, data, shown):
    assert read({"content": content, "structuredContent": data}) == shown


@given(junk, junk, junk)
def test_any_result_can_be_read(content, data, is_error):
    assert "kept" in read({"content": [*texts("kept"), content], "structuredContent": data, "isError": is_error})
