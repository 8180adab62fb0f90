import os

import pytest

from openclaw_cli.config.files import parse_toml, read_text, write_private
from openclaw_cli.core.errors import UserError


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bom_and_any_line_end(tmp_path, end):
    (file := tmp_path / "a").write_bytes(f"\ufeffa = '早'{end}{end}b = 2{end}".encode())
    assert parse_toml(read_text(file), "a") == {"a": "早", "b": 2}


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"one\ncaf\xe9", "line 2, is not UTF-8"), (b"x" * 1025, "limit of 1 KiB"), (None, "Cannot read")],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, data, words):
    if data:
        (tmp_path / "a").write_bytes(data)
    with pytest.raises(UserError, match=words):
        read_text(tmp_path / "a", 1024)


@pytest.mark.parametrize(("text", "words"), [("\nevery = 30m", "line 2"), ("a = " + "[" * 100_000, "nested")])
def test_bad_toml(text, words):
    with pytest.raises(UserError, match=words):
        parse_toml(text, "config.toml")


def test_a_private_write_goes_through_a_link_and_fails_whole(tmp_path):
    (link := tmp_path / "link").symlink_to(real := tmp_path / "dotfiles" / "config.toml")
    write_private(link, "é")
    with pytest.raises(UnicodeError):
        write_private(link, "\udcff")
    assert (read_text(real), real.stat().st_mode & 0o777, os.listdir(real.parent)) == ("é", 0o600, [real.name])
    assert link.is_symlink()


@pytest.mark.parametrize(("text", "remedy"), [('a = "grep \\d"', "single quotes"), ("[cron\n", "A heading")])
def test_the_remedy_fits_the_syntax_error(text, remedy):
    with pytest.raises(UserError, match=remedy):
        parse_toml(text, "x.toml")


@pytest.mark.parametrize("part", ["a", '"a"', "'a'", " a ", '"\\""', '""'])
@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}", 'x = """\n#\'"""\n{} = 1'])
def test_a_key_of_thousands_of_parts_never_reaches_the_parser(part, form, monkeypatch):
    monkeypatch.delattr("tomllib.loads")
    with pytest.raises(UserError, match="nested too deeply"):
        parse_toml(form.format(".".join([part] * 20_000)), "jobs.toml")


def test_short_keys_cannot_add_up_to_a_deep_table():
    with pytest.raises(UserError, match="nested too deeply"):
        parse_toml("x = " + "{ a.a.a.a.a.a.a.a.a.a = " * 50 + "1" + " }" * 50, "jobs.toml")


@pytest.mark.parametrize("form", ['x = "{}"', "x = '{}'", 'x = """\n"\n{}"""', "x = '''\n{}'''", "x = 1 # {}"])
def test_dots_in_text_are_not_parts_of_a_key(form):
    assert list(parse_toml(form.format("a." * 500), "jobs.toml")) == ["x"]
