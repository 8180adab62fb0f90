import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.config.secrets import expand, in_arguments, in_config, in_line, in_variables, masked, require
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import StreamMask, hide, mask, mask_json, spellings, unmasked
from openclaw_cli.core.text import clip, cut_middle, one_line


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
    secrets = in_config({"models": {"providers": {"p": provider}}, "channels": {"slack": slack}})
    text = "sk-short-and-long sk-short none https://example.org POST /services/0123456789abcdefXYZ"
    assert mask(text, spellings(secrets)) == "*** *** none https://example.org POST /services/***"


STREAMED = ["sk-short-and-long", "BEGIN\n钥匙\nEND", "sk-short", "abc123ab"]


@given(st.lists(st.sampled_from([*STREAMED, "sk-", "ab", "BEGIN\n", " ", "-and"])), st.lists(st.integers(0, 80)))
def test_a_stream_is_redacted_alike_wherever_it_is_cut(parts, cuts):
    text, stream, cuts = "".join(parts).encode(), StreamMask(STREAMED), sorted(cuts)
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert b"".join(map(stream.feed, pieces)) + stream.feed(b"", final=True) == mask(text.decode(), STREAMED).encode()


def test_a_stream_holds_back_only_what_could_become_a_secret():
    stream = StreamMask(STREAMED)
    assert [stream.feed(piece.encode()).decode() for piece in ("50%", " sk-sh", "op")] == ["50%", " ", "sk-shop"]


def test_the_placeholder_key_of_a_local_server_is_no_secret():
    assert in_config({"models": {"providers": {"ollama": {"apiKey": "ollama"}}}}) == []


def test_a_printed_config_shows_references_and_hides_values():
    written = {"hooks": {"token": "abc", "githubSecret": "${SECRET}", "path": "/in"}, "apiKey": "sk-${REST}"}
    assert masked(written) == {"hooks": {"token": "***", "githubSecret": "${SECRET}", "path": "/in"}, "apiKey": "***"}


@pytest.mark.parametrize(
    "line",
    [
        "GITHUB_TOKEN=Made9up77x", "PGPASSWORD=Made9up77x", "MYSQL_PWD=Made9up77x", "smtp_pass=Made9up77x",
        "SECRET_KEY_BASE=Made9up77x", "STRIPE_KEY=Made9up77x", "API_TOKEN_2=Made9up77x", "clientSecret=Made9up77x",
        "DATABASE_URL=postgres://shop:Made9up77x@db/shop", "X=https://host/a?page=2&access_token=Made9up77x",
        "DB=Server=db;Password=Made9up77x;Pooling=true", "Authorization=Bearer Made9up77x",
    ],
)  # fmt: skip
def test_a_variable_is_secret_by_its_name_or_by_a_credential_in_it(line):
    assert set(in_variables(dict([line.split("=", 1)]))) == {"Made9up77x"}


def test_ordinary_variables_are_left_alone():
    lines = (
        "PWD=/srv/Shop2 OLDPWD=/srv/Shop2x SSH_KEY=~/.ssh/id_ed25519 TLS_PRIVATE_KEY=/etc/ssl/Site2.key DB_PASS=abc "
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/Gcp1/a.json TOKEN_FILE=token2024.dat SORT_KEY=created_at MAX_TOKEN=100000 "
        "POSTGRES_PASSWORD=postgres ADMIN_PASSWORD=changeme DB_USER=shop_app DB_PASSWORD=shop_app BYPASS=everything "
        "SSH_AUTH_SOCK=/tmp/ssh-X1/agent.77 REPO=ssh://git@host/a.git AWS_KEY_ID=ABCDEF123456 MAPPING=https://h/a1b2c3 "
        "PUBLIC_KEY=abcdef1234567 TOKENIZERS_PARALLELISM=false A_TOKEN=${OTHER} XAUTHORITY=/run/user/1000/Xauth1"
    )
    assert list(in_variables(dict(line.split("=", 1) for line in lines.split()))) == []


@pytest.mark.parametrize(
    "line",
    [
        "PGPASSWORD=Made9up77x pg_dump shop", "export API_TOKEN='Made9up77x' && sync", "tool --password Made9up77x",
        'tool --api-key="Made9up77x"', "curl -H 'Authorization: Bearer Made9up77x' h", "curl -su ada:Made9up77x h",
        'curl -H "X-Api-Key: Made9up77x" h', "mysqldump -u root -pMade9up77x shop", "sshpass -p Made9up77x ssh h",
        "git pull https://ada:Made9up77x@h/a.git", """curl -d '{"password": "Made9up77x"}' h""",
        "docker run --env=DB_PASSWORD=Made9up77x shop",
    ],
)  # fmt: skip
def test_a_credential_is_found_in_a_command_line(line):
    assert set(in_line(line)) == set(in_arguments(shlex.split(line))) == {"Made9up77x"}


@pytest.mark.parametrize(
    "line",
    [
        'curl -H "Authorization: Bearer $API_TOKEN" h', "TOKEN=$(pass show shop) sync", "mkdir -p backups2024",
        "sort --key 2,2nr", "ssh -i ~/.ssh/key -p 220022 h", "restic --password-file /etc/restic/pw backup",
        "docker run -u nobody:nogroup x", "curl https://h/releases/Release-2024-01-01.tar.gz", "mysql -p shop_2024",
        "docker login --password-stdin registry2.example", 'PASSWORD="$(cat file)" x', "gpg --recv-key someone",
    ],
)  # fmt: skip
def test_an_ordinary_command_line_has_no_secret(line):
    assert list(in_line(line)) == []


def test_a_secret_is_masked_as_json_and_addresses_spell_it_and_numbers_stay():
    hide(['p@ss"word/1', "17000000"])
    assert mask('p@ss\\"word/1 p%40ss%22word%2F1') == "*** ***"
    assert mask_json('{"at": 1700000012, "say": "p@ss\\"word/1 17000000"}') == '{"at": 1700000012, "say": "*** ***"}'


@pytest.mark.parametrize("cut", [clip, one_line, cut_middle])
def test_a_cut_leaves_no_half_of_a_secret(cut):
    hide(["QQQQZZZZQQQQ"])
    assert not any("Q" in mask(cut("a long QQQQZZZZQQQQ sentence", limit)) for limit in range(1, 30))


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("n=2\na=***\r\n  b=***\nb=***\n***\n", "n=2\na=secret-1\r\n  b=secret-2\nb=secret-3\nBEGIN\nkey\nEND\n"),
        ("n=1\n", "n=1\n"),
        ("a=***\nb=***\n***\n", None),
        ("renamed=***\n", None),
    ],
)
def test_a_mask_never_takes_the_place_of_a_secret(new, kept):
    hide(["secret-1", "secret-2", "secret-3", "BEGIN\nkey\nEND"])
    assert unmasked(new, "n=1\na=secret-1\nb=secret-2\nb=secret-3\nBEGIN\nkey\nEND\n") == kept
