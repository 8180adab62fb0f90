"""A few jobs among which every two features that can go together do."""

import itertools
import random
from typing import NamedTuple

CHOICES = {
    "trigger": ("slot", "manual", "after", "watch", "stream", "on-exit"),
    "payload": ("command", "message", "flow", "remind"),
    "place": ("home", "local", "worktree", "lasting"),
    "when": (False, True),
    "until": (False, True),
    "setup": (False, True),
    "verify": (False, True),
    "branch": (False, True),
    "subagents": ("none", "one", "two", "failing"),
    "ending": ("ok", "retried", "failed"),
    "delivery": ("inbox", "chat", "webhook", "none"),
}
_TRIES = 200  # random jobs, of which the one with the most new pairs is taken


class Case(NamedTuple):
    trigger: str
    payload: str
    place: str
    when: bool
    until: bool
    setup: bool
    verify: bool
    branch: bool
    subagents: str
    ending: str
    delivery: str

    @property
    def in_worktree(self):
        return self.place in ("worktree", "lasting")

    @property
    def is_possible(self):
        if (self.setup or self.branch) and not self.in_worktree:
            return False
        if self.subagents != "none" and (self.payload not in ("message", "flow") or self.ending == "failed"):
            return False
        if self.place == "lasting" and self.payload != "message":
            return False
        if self.payload == "flow":
            return not (self.verify or self.branch)
        if self.payload == "remind":
            return (self.place, self.ending, self.verify) == ("home", "ok", False)
        return True

    @property
    def pairs(self):
        return set(itertools.combinations(zip(self._fields, self, strict=True), 2))


def covering(seed):
    chance = random.Random(seed)
    possible = [case for values in itertools.product(*CHOICES.values()) if (case := Case(*values)).is_possible]
    chance.shuffle(possible)
    example_of = {pair: case for case in possible for pair in case.pairs}  # of the pairs that no case has yet
    cases = []
    while example_of:
        candidates = [example_of[min(example_of, key=str)], *chance.sample(possible, _TRIES)]
        cases.append(best := max(candidates, key=lambda case: len(case.pairs & example_of.keys())))
        for pair in best.pairs:
            example_of.pop(pair, None)
    return cases
