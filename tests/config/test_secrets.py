import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.config.secrets import StreamRedactor, expand, find_secrets, masked, redact, require
from openclaw_cli.core.errors import UserError


def test_an_unset_variable_fails_only_where_it_is_used(monkeypatch):
    monkeypatch.setenv("HERE", "x")
    expanded = expand({"a": ["${HERE}/$HERE", 1], "b": "${NOT_HERE}"})
    assert expanded == {"a": ["x/$HERE", 1], "b": "${NOT_HERE}"}
    with pytest.raises(UserError, match=r"b refers to \$NOT_HERE"):
        require(expanded["b"], "b")


def test_secrets_come_from_the_config_and_the_environment(monkeypatch):
    monkeypatch.setenv("ANY_API_KEY", "sk-short-and-long")
    provider = {"apiKey": "sk-short", "baseUrl": "https://example.org", "headers": {"X-Token": "none"}}
    slack = {"webhookUrl": "https://example.org/services/0123456789abcdefXYZ"}
    secrets = find_secrets({"models": {"providers": {"p": provider}}, "channels": {"slack": slack}})
    text = "sk-short-and-long sk-short none https://example.org POST /services/0123456789abcdefXYZ"
    assert redact(text, secrets) == "*** *** none https://example.org POST /services/***"


STREAMED = ["sk-short-and-long", "BEGIN\n钥匙\nEND", "sk-short", "abc123ab"]


@given(st.lists(st.sampled_from([*STREAMED, "sk-", "ab", "BEGIN\n", " ", "-and"])), st.lists(st.integers(0, 80)))
def test_a_stream_is_redacted_alike_wherever_it_is_cut(parts, cuts):
    text, redactor, cuts = "".join(parts), StreamRedactor(STREAMED), sorted(cuts)
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert "".join(map(redactor.feed, pieces)) + redactor.feed("", final=True) == redact(text, STREAMED)


def test_a_stream_holds_back_only_what_could_become_a_secret():
    redactor = StreamRedactor(STREAMED)
    assert [redactor.feed(piece) for piece in ("50%", " sk-sh", "op")] == ["50%", " ", "sk-shop"]


def test_the_placeholder_key_of_a_local_server_is_no_secret():
    assert find_secrets({"models": {"providers": {"ollama": {"apiKey": "ollama"}}}}) == []


def test_a_printed_config_shows_references_and_hides_values():
    written = {"hooks": {"token": "abc", "githubSecret": "${SECRET}", "path": "/in"}, "apiKey": "sk-${REST}"}
    assert masked(written) == {"hooks": {"token": "***", "githubSecret": "${SECRET}", "path": "/in"}, "apiKey": "***"}
