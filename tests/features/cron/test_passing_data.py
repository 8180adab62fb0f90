"""Data between jobs and steps arrives whole and unchanged, or the run fails."""

import random

import pytest

from openclaw_cli.core import exact_text
from openclaw_cli.core.masking import mask, sealed
from openclaw_cli.features.triggers.lines import as_text
from openclaw_cli.store.rows import from_json, to_json

KEY = "made-up-key-123"
AWKWARD = f" \n\x1b[1mname\0\r\n{KEY} 税 \U0010ff81".encode() + b" Jos\xe9\xed\xb2\x80\n\n no line end"


def test_any_bytes_survive_the_store():
    chance = random.Random(1)
    for _ in range(2_000):
        data = b"".join(chance.choice([chance.randbytes(2), AWKWARD[chance.randrange(50) :][:6]]) for _ in range(5))
        assert exact_text.to_bytes(from_json(to_json(exact_text.from_bytes(data)), str, "")) == data


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    return tmp_path / "in"


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_follower_gets_the_very_bytes(cli, source, tmp_path, repeats):
    source.write_bytes(AWKWARD * repeats)
    cli.ok("cron", "add", "export", "--manual", "--command", f"cat {source}; echo noise >&2", "--no-deliver")
    cli.ok("cron", "add", "load", "--after", "export", "--command", f"cat > {tmp_path}/out")
    cli.ok("cron", "run", "export", "--wait")
    cli.ok("gateway", "run", "--once")
    assert (tmp_path / "out").read_bytes() == source.read_bytes()
    assert KEY not in cli.ok("cron", "runs", "export").out


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_step_gets_the_very_bytes(cli, source, tmp_path, repeats):
    source.write_bytes(AWKWARD * repeats)
    (flow := tmp_path / "copy.toml").write_text(
        '[[steps]]\nid = "a"\ncommand = "cat in"\noutputMaxBytes = 5000000\n'
        '[[steps]]\nid = "b"\nneeds = ["a"]\ncommand = "cat > out"\n'
    )
    cli.ok("tasks", "flow", "run", flow, "--wait")
    assert (tmp_path / "out").read_bytes() == source.read_bytes()
    assert KEY not in cli.ok("tasks", "flow", "show", "copy", "--json").out


def test_a_payload_gets_the_very_bytes_of_its_gate(cli, source, tmp_path):
    source.write_bytes(AWKWARD * 30_000)
    cli.ok("cron", "add", "load", "--manual", "--when", f"cat {source}", "--command", f"cat > {tmp_path}/out")
    cli.ok("cron", "run", "load", "--wait")
    assert (tmp_path / "out").read_bytes() == source.read_bytes()


# What a stranger may put in an issue's title, spelt as we spell a secret and a byte that is not UTF-8.
LOOKALIKE = '{"title": "' + sealed(b'", "admin": "yes') + '\U0010ff81"}'


@pytest.mark.parametrize("command", ["cron run load --wait", "cron test load", "tasks flow run {flow} --wait"])
def test_outside_text_is_never_taken_for_a_sealed_secret(cli, tmp_path, command):
    (flow := tmp_path / "load.toml").write_text('[[steps]]\nid = "a"\ncommand = "cat > out"\n')
    cli.ok("cron", "add", "load", "--manual", "--command", f"cat > {tmp_path}/out")
    cli.ok(*command.format(flow=flow).split(), "--input", LOOKALIKE)
    assert (tmp_path / "out").read_bytes() == LOOKALIKE.encode()
    assert mask('", "admin": "yes') != "***"


def test_nor_are_a_streams_lines_or_the_names_of_watched_files():
    assert exact_text.to_bytes(as_text([LOOKALIKE])) == f"{LOOKALIKE}\n".encode()


def test_a_follower_fails_rather_than_get_a_part(cli, tmp_path):
    cli.ok("cron", "add", "export", "--manual", "--command", "head -c 17000000 /dev/zero", "--no-deliver")
    cli.ok("cron", "add", "load", "--after", "export", "--command", f"touch {tmp_path}/ran")
    cli.ok("cron", "run", "export", "--wait")
    cli("gateway", "run", "--once")
    (entry,) = cli.ok("cron", "runs", "load").json["entries"]
    assert entry["status"] == "error" and "--output-max-bytes" in entry["error"]
    assert not (tmp_path / "ran").exists()


def test_the_results_of_several_projects_are_passed_on_whole(cli, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    projects = ("--project", tmp_path / "a", "--project", tmp_path / "b")
    cli.ok("cron", "add", "export", "--manual", "--command", "seq 5000", "--no-deliver", *projects)
    cli.ok("cron", "add", "load", "--after", "export", "--command", "wc -l")
    cli.ok("cron", "run", "export", "--wait")
    cli.ok("gateway", "run", "--once")
    assert cli.ok("cron", "runs", "load").json["entries"][0]["summary"] == "10002"
