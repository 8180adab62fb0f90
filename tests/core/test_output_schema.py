import json

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.output_schema import as_stored, json_in, mistakes_in

PRICE = {"type": "object", "required": ["price"], "properties": {"price": {"type": "number", "default": 1}}}


def stored(schema):
    return as_stored(json.dumps(schema))


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"price": 12}, "not a schema"),
        ([PRICE], "not a schema"),
        ({"type": "text"}, "not valid"),
        ({"type": "object", "required": "price"}, "not valid"),
        ({"type": "object", "properties": ["price"]}, "not valid"),
        ({"type": "string", "pattern": "("}, "not valid"),
        ({"$ref": "#/$defs/none"}, "not valid"),
        ({"properties": {"a": {"prefixItems": [PRICE]}}}, "prefixItems is newer"),
        ({"type": "object", "description": "x" * 70_000}, "64 KiB"),
    ],
)
def test_a_schema_that_would_not_be_checked_is_refused(schema, said):
    with pytest.raises(UserError, match=said):
        stored(schema)


def test_nothing_is_fetched_or_read_for_a_reference(server, tmp_path):
    (file := tmp_path / "other.json").write_text(json.dumps(PRICE))
    for address in (f"{server.url}/schema", file.as_uri(), "other.json"):
        with pytest.raises(UserError, match="outside it"):
            stored({"$ref": address})
    assert not server.seen


def test_a_schema_as_pydantic_writes_it_is_followed():
    items = {"type": "array", "items": {"$ref": "#/$defs/Price"}}
    draft = "https://json-schema.org/draft/2020-12/schema"
    schema = stored({"$schema": draft, "$defs": {"Price": PRICE}, "properties": {"prefixItems": items}})
    assert mistakes_in('{"prefixItems": [{"price": 1.5}]}', schema) == []
    assert mistakes_in('{"prefixItems": [{"price": "1"}]}', schema) == ["prefixItems[0].price must be number."]


@pytest.mark.parametrize("name", ['a"b', "a'b", "{x}", "a\\", "a\nb", "价格"])
def test_any_name_may_be_a_property(name):
    schema = stored({"type": "object", "required": [name], "properties": {name: {"enum": [name]}}})
    assert mistakes_in(json.dumps({name: name}), schema) == []
    assert mistakes_in(json.dumps({name: 1}), schema) and mistakes_in("{}", schema)


@pytest.mark.parametrize("reply", ["{}", '{"price": NaN}', '{"price": true}', "", "NO_REPLY", "[" * 100_000])
def test_what_does_not_fit_is_a_mistake(reply):
    assert mistakes_in(reply, stored(PRICE))


def test_one_block_of_code_is_the_json():
    assert json_in('Here:\n```json\r\n{"a": "```"}\r\n```\nDone.') == '{"a": "```"}'
    assert mistakes_in(json_in("```\n1\n```\n```\n2\n```"), stored({"type": "number"}))
