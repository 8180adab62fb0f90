"""Schemas as MCP servers write them, and what each provider is shown."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.transcript import ToolDefinition
from openclaw_cli.runner.agent.tools.table import tools_for
from openclaw_cli.runner.providers.catalog import Model
from openclaw_cli.runner.providers.tool_schemas import fitted_tools
from tests.runner.providers.conversation import TOOLS
from tests.support.runs import make_run

MODELS = ("openai/gpt-6", "anthropic/claude-opus-5-5", "google/gemini-3-pro", "moonshot/kimi-k3", "ark/doubao")
each_model = pytest.mark.parametrize("name", MODELS)
TEXT = {"type": "string"}


def fitted(name, schema):
    service, model_id = name.split("/")
    model = Model(service, model_id, "openai-completions", "", "", {}, None, 1, None, None, service=service)
    before = copy.deepcopy(schema)
    [tool] = fitted_tools(model, [ToolDefinition("tool", "", schema)])
    assert schema == before
    return tool.parameters


def argument(name, schema, **top):
    return fitted(name, {"type": "object", "properties": {"a": schema}, **top})["properties"]["a"]


@each_model
def test_our_own_tools_are_sent_as_they_are(paths, owner, name):
    for tool in tools_for(make_run(paths, owner, AgentTurn("Go."), trigger="user", allow_web=True).spec):
        assert json.dumps(fitted(name, tool.definition.parameters)) == json.dumps(tool.definition.parameters)


@pytest.mark.parametrize("api", ["openai-completions", "openai-responses", "anthropic-messages", "ollama"])
def test_every_format_sends_the_fitted_schema(call, server, monkeypatch, api):
    monkeypatch.setitem(TOOLS[0].parameters, "properties", {"tags": {"type": "array"}})
    server.routes["model"] = lambda request: request.reply(401)
    with pytest.raises(Exception, match="HTTP 401"):
        call("local/m", api=api)
    assert b'"tags":{"type":"array","items":{}}' in server.seen[0].raw


@each_model
def test_alternatives_at_the_top_become_one_object(name):
    by_text = {"properties": {"name": TEXT, "text": TEXT}, "required": ["name", "text"]}
    by_url = {"properties": {"name": TEXT, "url": TEXT}, "required": ["name", "url"]}
    schema = fitted(name, {"oneOf": [by_text, {"$ref": "#/$defs/url"}], "$defs": {"url": by_url}})
    assert schema == {"type": "object", "properties": {"name": TEXT, "text": TEXT, "url": TEXT}, "required": ["name"]}


@each_model
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ({"enum": ["a", "b"]}, {"enum": ["a", "b"], "type": "string"}),
        ({"type": "string", "required": True}, TEXT),
        ({"type": "array", "items": [TEXT]}, {"type": "array", "items": {"anyOf": [TEXT]}}),
        ({"type": "object", "properties": {"format": TEXT}}, {"type": "object", "properties": {"format": TEXT}}),
    ],
)
def test_what_is_mended_for_all(name, written, shown):
    assert argument(name, written) == shown


@pytest.mark.parametrize("name", ["google/gemini-3-pro", "moonshot/kimi-k3"])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ({"type": "array"}, {"type": "array", "items": TEXT}),
        ({"type": "unknown"}, TEXT),
        ({"type": ["string", "null"]}, {"anyOf": [TEXT, {"type": "null"}]}),
        ({"anyOf": [{"type": ["string", "null"]}]}, {"anyOf": [TEXT, {"type": "null"}]}),
        ({"type": "string", "oneOf": [{"const": "a"}]}, {"anyOf": [{"type": "string", "enum": ["a"]}]}),
        ({"allOf": [{"$ref": "#/$defs/id"}], "description": "Own"}, {"type": "string", "description": "Own"}),
        ({"$ref": "#/$defs/tree"}, {"type": "object", "properties": {"child": {"type": "object"}}}),
    ],
)
def test_gemini_and_kimi_get_plain_types_and_no_references(name, written, shown):
    tree = {"type": "object", "properties": {"child": {"$ref": "#/$defs/tree"}}}
    assert argument(name, written, **{"$defs": {"id": TEXT | {"description": "An id"}, "tree": tree}}) == shown


def test_others_keep_a_reference_unless_it_leads_nowhere():
    assert argument("openai/m", {"$ref": "#/$defs/id"}, **{"$defs": {"id": TEXT}}) == {"$ref": "#/$defs/id"}
    assert argument("openai/m", {"$ref": "#/$defs/gone", "description": "Own"}) == {"description": "Own"}


def test_only_the_definitions_in_use_are_sent():
    used = {"a/b": {"type": "array", "items": {"$ref": "#/$defs/id"}}, "id": TEXT}
    schema = {"properties": {"a": {"$ref": "#/$defs/a~1b"}}, "$defs": used | {"other": TEXT}}
    assert fitted("openai/m", schema)["$defs"] == used


def test_a_limit_that_is_refused_moves_into_the_description():
    written = {"type": "string", "minLength": 3, "description": "A name"}
    assert argument("ark/doubao", written) == {"type": "string", "description": "A name (minLength: 3)"}
    assert argument("google/gemini-3-pro", {"enum": [1, 2]}) == {"type": "integer", "description": "(enum: [1, 2])"}
    assert argument("openai/m", written) == written


def test_references_that_multiply_stay_small():
    pairs = {f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "abcd"}} for n in range(40)}
    assert len(json.dumps(argument("google/gemini-3-pro", {"$ref": "#/$defs/d0"}, **{"$defs": pairs}))) < 100_000


KEYWORDS = st.sampled_from(
    ["type", "properties", "items", "anyOf", "oneOf", "allOf", "$ref", "$defs", "enum", "const", "required", "a"]
)
WORDS = st.sampled_from(["string", "array", "object", "null", "a", "#", "#/$defs/a", "#/properties/a", "#/allOf/0"])
ANY_JSON = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
    max_leaves=20,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(KEYWORDS, ANY_JSON, max_size=4))
def test_any_schema_becomes_an_object(schema):
    for name in MODELS:
        for each in (schema, {"properties": {"a": schema}, "$defs": {"a": schema}}):
            shown = fitted(name, each)
            assert shown["type"] == "object" and isinstance(shown["properties"], dict)
            assert not shown.keys() & {"anyOf", "oneOf", "allOf", "$ref", "enum"}
