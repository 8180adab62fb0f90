from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from openclaw_cli.cli.support.tables import Column, SpooledRows, Styled, table, table_lines

COLUMNS = [Column("Id"), Column("Name", flexible=True), Column("Runs", right=True)]
NAMES = st.lists(st.sampled_from(["a", " ", "日报", "🙂", "👨‍👩‍👧", "e\u0301", "\n", "\x1b[31m"]), max_size=60).map(
    "".join
)


@given(st.lists(NAMES, max_size=4), st.integers(30, 100))
def test_a_table_fits_and_aligns_by_cutting_only_its_flexible_column(names, width):
    rows = [["0123456789", [Styled(name, "red"), Styled(name)], "7"] for name in names]
    lines = ["".join(piece.text for piece in line) for line in table_lines(COLUMNS, rows, width)]
    assert len({cell_len(line) for line in lines}) == 1
    assert cell_len(lines[0]) <= width
    assert all(line.startswith("0123456789  ") and line.endswith(" 7") for line in lines[1:])


def test_piped_it_is_plain_and_whole(capsys):
    table(COLUMNS, [["1", Styled("长" * 200, "red"), "7"]])
    assert capsys.readouterr().out.splitlines()[1] == f"1   {'长' * 200}     7"


def test_rows_that_wait_in_a_file_give_the_same_table(capsys):
    rows = [
        [str(number), [Styled("日\n报\u2028", "red"), Styled("x" * (number // 100))], "7"] for number in range(2_500)
    ]
    table(COLUMNS, rows)
    held = capsys.readouterr().out
    table(COLUMNS, spooled := SpooledRows(rows))
    assert (capsys.readouterr().out, len(spooled)) == (held, 2_500)


def test_an_empty_table_says_what_to_do(capsys):
    table(COLUMNS, [], empty="Add one.")
    assert capsys.readouterr().out == "Add one.\n"
