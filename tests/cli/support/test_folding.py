import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from openclaw_cli.cli.support.outline import outline
from openclaw_cli.cli.support.output import Styled, folded
from openclaw_cli.cli.support.words import cause_first


def fold(text, width=40, hang=None):
    return "".join(each.text for each in folded(text, width, hang))


@given(st.lists(st.sampled_from(["a", "word", "每天早上发送简报。", "see:", "openclaw", "'a b'", "or"]), max_size=40))
def test_every_line_fits_and_no_text_is_lost(words):
    text = fold(" ".join(words), hang=4)
    assert max(map(cell_len, text.split("\n"))) <= 40
    assert "".join(text.replace("\\", "").split()) == "".join(words).replace(" ", "")


def test_a_command_moves_to_the_next_line_whole():
    assert (
        fold("It has failed twice. See: openclaw cron why 日报") == "It has failed twice. See:\nopenclaw cron why 日报"
    )
    assert fold(" " * 20 + "Run: openclaw cron why backup-photos").endswith("Run:\n  openclaw cron why backup-photos")


def test_no_prose_follows_a_command_on_its_line():
    lines = fold("Run: openclaw config set a.b 1, or openclaw setup. Until then it waits.").split("\n")
    assert lines == ["Run: openclaw config set a.b 1", "or openclaw setup", "Until then it waits."]


def test_a_command_wider_than_the_terminal_can_be_pasted():
    command = """openclaw cron edit 1234 --message "Plan my day. Be brief" --allow-read '/a b' --allow-web"""
    pasted = fold(f"Mend it with: {command}").partition("\n")[2]
    assert "\\\n" in pasted and shlex.split(pasted.replace("\\\n", "")) == shlex.split(command)


def test_a_path_stays_whole_and_styles_keep_their_text():
    path = "/家/" + "x" * 50
    first, second = folded([Styled("Error:", "red"), Styled(f" cannot read {path} now")], 40)
    assert (first.text, first.style, second.text) == ("Error:", "red", f" cannot read\n{path}\nnow")


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("The command exited with code 2: 磁盘已满", "磁盘已满 (exit 2)"),
        ("The command exited with code 1.", "exit 1"),
        ("Step build ended as failed: The command exited with code 2: no rule", "no rule (exit 2)"),
        ("No model is set.", "No model is set."),
    ],
)
def test_a_list_shows_the_cause_first(error, shown):
    assert cause_first(error) == shown


def test_every_help_fits_80_columns():
    for node in outline():
        node.context.terminal_width = 80
        assert [line for line in node.context.get_help().splitlines() if cell_len(line) > 80] == [], node.path


def test_the_short_help_has_the_usual_options_and_names_the_long_one(cli):
    short, whole = cli.ok("cron", "add", "-h").out, cli.ok("cron", "add", "--help").out
    assert short.count("\n  --") == 15 and "openclaw cron add --help" in short
    assert "--failure-alert-after" in whole and "usual options" not in whole
