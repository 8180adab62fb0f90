"""The tables name their entries in strings, which no type checker follows."""

from typing import get_args

import pytest

from openclaw_cli.core.origins import OriginKind
from openclaw_cli.ledger.lifecycle import origin_handlers
from openclaw_cli.runner.execute import STAGES
from openclaw_cli.runtime.features import PAYLOADS, Process, duties_of
from openclaw_cli.runtime.runtime import Duty


def test_every_origin_has_a_handler():
    assert set(origin_handlers()) == set(get_args(OriginKind))


@pytest.mark.parametrize("process", get_args(Process))
def test_every_duty_can_be_loaded(process):
    duties = duties_of(process)
    assert duties and all(issubclass(each, Duty) for each in duties)


def test_every_stage_and_payload_can_be_loaded():
    entries = [each.stage for each in STAGES] + [
        entry for each in PAYLOADS.values() for entry in (each.carry_out, each.check) if entry
    ]
    assert all(callable(entry.get()) for entry in entries)
