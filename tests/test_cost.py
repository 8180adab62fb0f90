"""The rows of the benchmark `cost` count bytes and calls, so they hold on every machine."""

import pytest

from benchmarks import cost


@pytest.mark.parametrize("row", cost.ROWS, ids=lambda row: row.figure.__name__)
def test_each_row_meets_its_aim(row):
    with cost.fresh_home() as home:
        assert row.figure(home) <= row.most
