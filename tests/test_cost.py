"""The rows of the benchmark `cost` count bytes and calls, so they hold on every machine."""

import pytest

from benchmarks import cost

ROWS = [
    pytest.param(row, id=row.figure.__name__, marks=[pytest.mark.mail_and_calendar] * row.needs_dovecot)
    for row in cost.ROWS
]


@pytest.mark.parametrize("row", ROWS)
def test_each_row_meets_its_aim(row):
    with cost.fresh_home(sample=2) as home:
        assert row.figure(home) <= row.most
