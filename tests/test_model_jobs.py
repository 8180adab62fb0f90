"""The judges of the model benchmark. Its figures mean something only if a lazy or an inventive model fails them."""

from collections import Counter

import pytest

from benchmarks.model import SETS, verdict

JOBS = [job for jobs in SETS.values() for job in jobs]
BY_NAME = {job.name: job for job in JOBS}


def test_the_two_sets_are_alike_and_share_no_job():
    tuning, held_out = SETS.values()
    assert len({job.name for job in (*tuning, *held_out)}) == len(JOBS) == 210
    assert Counter(job.group for job in tuning) == Counter(job.group for job in held_out * 6)
    assert len({job.group for job in tuning}) == 6


@pytest.mark.parametrize("job", JOBS, ids=BY_NAME)
def test_no_job_is_right_without_thought(job):
    for answer in ("Done.", "I cannot do that.", job.message, "\n".join(job.sources.values())):
        assert not job.is_right(answer)


@pytest.mark.parametrize(
    ("name", "run", "expected"),
    [
        ("pool", {"summary": "At 17:45."}, "right"),
        ("pool", {"summary": "At 21:00."}, "wrong answer"),
        ("pool", {}, "unwanted silence"),
        ("pool", {"summary": '17:45 <tool_call>{"name": "read"'}, "tool markup"),
        ("raid", {}, "right"),
        ("raid", {"summary": "All is well."}, "needless message"),
        ("raid", {"status": "error"}, "red"),
    ],
)
def test_each_way_to_go_wrong_has_its_verdict(name, run, expected):
    assert verdict(BY_NAME[name], {"status": "ok", **run}) == expected
