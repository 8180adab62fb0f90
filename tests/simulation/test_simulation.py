"""A short run of the simulation. For a long one: python -m tests.simulation --seeds 10000"""

from collections import Counter

import pytest

from openclaw_cli.features.health import announce
from tests.simulation.books import Broken
from tests.simulation.run import simulator
from tests.simulation.world import GATEWAY_FAULTS, PLACE_FAULTS, RUN_FAULTS

SEEDS = range(40)


def test_everything_owed_is_done_or_told():
    with simulator() as simulate:
        counts = sum(map(simulate, SEEDS), Counter())
    met = (*RUN_FAULTS, *PLACE_FAULTS, *GATEWAY_FAULTS, "calm seeds", "approvals", "gates", "debts that had to be told")
    assert [each for each in met if not counts[each]] == []


def test_a_seed_tells_the_same_story_each_time():
    first, second = [], []
    with simulator() as simulate:
        simulate(1, first.append)
        simulate(1, second.append)
    assert first == second != []


def test_a_product_that_tells_nobody_is_caught_and_the_seed_is_named(monkeypatch):
    monkeypatch.setattr(announce, "conditions", lambda *_, probes: [])
    with simulator() as simulate, pytest.raises(Broken, match=r"Replay it with: python -m tests.simulation --seed \d"):
        list(map(simulate, SEEDS))
