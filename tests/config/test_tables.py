import pytest

from openclaw_cli.config.schema import Config
from openclaw_cli.config.tables import convert
from openclaw_cli.core.errors import UserError


def nested(key, value):
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("cron.maxConcurentRuns", 1, ": unknown key. Did you mean maxConcurrentRuns?"),
        ("worktrees.zzz", 1, ": unknown key. The keys here are keep."),
        ("cron.enabled", "yes", ": expected true or false, got text."),
        ("gateway.port", 0, ": expected a whole number >= 1."),
        ("agents.defaults.model.primry", "a/b", ": unknown key. Did you mean primary?"),
        ("agents.defaults.heartbeat", {"every": "often"}, ": every: 'often' is not a duration"),
        ("agents.list", [{"id": "a"}, {"id": "b", "default": 1}], "[1].default: expected true or false"),
        ("models.providers", {"good": {}, "bad": {"api": "x"}}, ".bad.api: expected one of "),
        ("models.providers.p.headers", {"A": "a", "B": 1}, ".B: expected text"),
        ("models.providers.p.models", [{}], "[0].id: this key is required."),
        ("hooks", {"enabled": True}, ": enabled needs a token"),
    ],
)
def test_an_error_names_the_file_the_key_and_what_was_expected(key, value, words):
    with pytest.raises(UserError) as caught:
        convert(nested(key, value), Config, "config.toml")
    assert str(caught.value).startswith(f"config.toml: {key}{words}")
