"""The oracle: what is owed, and what the owner has been told. It imports nothing of the product's.

Its times are true ones, which no step of the machine's clock moves. It learns what happened from the made-up world, and
what was said from the inbox and the chats, as a person would.
"""

from dataclasses import dataclass, field

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000

# How long a gateway may run undisturbed before a debt must be paid or told. A slot's allows for retries that each run
# into their time limit. A result's allows for the patience that a chat which cannot be reached is shown.
GRACE = {
    "slot": 150 * MINUTE,
    "input": 150 * MINUTE,
    "result": 20 * MINUTE,
    "approval": 15 * MINUTE,
    "alert": 15 * MINUTE,
}
_WAITING = ("Late", "Not started", "Stuck")
_PROVIDER_DOWN = "Not answering: made-up"  # it says that nothing which needs a model can run
_NOT_WORKING = ("Failing", "Warning", "Not done", "Not run", "Overdue", "Clock set back", *_WAITING)


class Broken(AssertionError):
    """The invariant does not hold."""


@dataclass(eq=False)
class Plan:
    """A job as its owner asked for it. Its slots are `first + n * every`, or only `first`."""

    name: str
    kind: str  # command, turn or flow
    destination: str
    alerts_to: str
    first: int = 0
    every: int | None = None
    skips_missed: bool = False
    approval: bool = False
    enabled: bool = True
    replaces: bool = False
    decided_at: int = 0  # a step that was just approved has yet to run
    passed: set = field(default_factory=set)  # slots that a clock which goes back does not bring again

    def slot_after(self, wall):
        if not self.enabled or (self.every is None and wall >= self.first):
            return None
        return self.first if wall < self.first else wall + self.every - (wall - self.first) % self.every


@dataclass(eq=False)
class Debt:
    kind: str
    plan: Plan | None
    what: str  # a slot's time, an alert's title, or the word that marks an input or a result
    since: int
    to: str | None = None

    @property
    def is_warning(self):
        return self.kind == "result" and self.what.endswith("Warning: ")


class Books:
    def __init__(self, calm, on_debt):
        self.calm = calm
        self.debts = []
        self._on_debt = on_debt
        self._alerts = []  # (time, title, text)
        self._standing = set()  # the titles of alerts that have not been taken back
        self._steps_done = set()
        self.awaiting = {}  # the runs that wait for a decision, each with its plan

    def owe(self, kind, plan, what, now, to=None):
        self.debts.append(debt := Debt(kind, plan, what, now, to))
        self._on_debt(debt)

    def _settle(self, paid):
        # A result that has a warning under it says that its slot's work was not done.
        warned = {debt.plan for debt in self.debts if debt.is_warning and paid(debt)}
        self.debts = [debt for debt in self.debts if not (paid(debt) or (debt.kind == "slot" and debt.plan in warned))]

    def release(self, plan, *kinds):
        """The work was done, or the owner no longer wants it."""
        self._settle(lambda debt: debt.plan is plan and debt.kind in kinds)

    def handled(self, data):
        self._settle(lambda debt: debt.kind == "input" and debt.what in (data or ""))

    def step_done(self, run, step):
        if (run, step) in self._steps_done:
            raise Broken(f"The step {step} of {run} was done twice.")
        self._steps_done.add((run, step))

    def arrived(self, destination, title, text):
        """A summary of alerts has their titles in its text."""
        said = f"{title}\n{text}"
        self._settle(lambda debt: debt.kind == "result" and debt.to == destination and debt.what in said)
        self._settle(lambda debt: debt.kind in ("alert", "approval") and debt.what in said)

    def alerted(self, title, text, plan, default, now):
        """An alert is in the inbox. Most are owed to a chat too."""
        # A run that waits behind an approval is late through its owner's own delay, and is rightly told.
        if self.calm and not (plan and plan.approval and title.endswith(f"Not started: {plan.name}")):
            raise Broken(f"An alert with no fault: {title}: {text}")
        if title.startswith("Not recorded") or "Internal error" in text:
            raise Broken(f"The product met a bug of its own: {title}: {text}")
        word, _, rest = title.partition(": ")
        if word in ("Cleared", "Recovered"):
            over = rest if word == "Cleared" else f"Failing: {rest}"
            self._standing.discard(over)
            self._settle(lambda debt: debt.kind == "alert" and debt.what == over)  # if unsent, it is withdrawn
            if rest.startswith("Clock set back"):  # it foretold the slots that the job has slept through by now
                self._alerts.append((now + MINUTE, rest, text))
            return
        self._alerts.append((now, title, text))
        if word not in ("Not done", "Not run", "Undelivered"):  # these report one event, and nothing takes them back
            self._standing.add(title)
        if word in ("Not done", "Undelivered"):
            self._settle(lambda debt: debt.kind == ("input" if word == "Not done" else "result") and debt.what in text)
        elif title != f"Messages wait for {default}":
            is_shared = title.startswith(("Messages wait", _PROVIDER_DOWN))
            self.owe("alert", None, title, now, plan.alerts_to if plan and not is_shared else default)

    def audit(self, debt, is_unwell):
        """Raises unless the owner knows of this unpaid debt. What they know to be waiting stays on the books."""
        name = debt.plan and debt.plan.name
        waits = debt.plan in self.awaiting.values() or any(f"{word}: {name}" in self._standing for word in _WAITING)
        waits = waits or bool(debt.plan and debt.plan.kind == "turn" and _PROVIDER_DOWN in self._standing)
        if debt.kind == "slot":
            waits = waits or any(each.is_warning and each.plan is debt.plan for each in self.debts)
            titles = self._standing | {title for at, title, _ in self._alerts if at >= debt.since}
            known, stays = waits or any(f"{word}: {name}" in titles for word in _NOT_WORKING), False
        elif debt.kind == "input":
            # A replaced run passes its input on, so that stays owed for as long as the job is known to fail.
            known = stays = waits or (debt.plan.replaces and f"Failing: {name}" in self._standing)
        elif debt.kind == "result":
            known = stays = f"Messages wait for {debt.to}" in self._standing
        else:  # it is in the inbox, which is all that can be done while its chat is out of order
            known, stays = is_unwell(debt.to, debt.since), False
        if not known:
            raise Broken(f"Neither done nor told: the {debt.kind} {debt.what} of {name or 'the gateway'}.")
        if not stays:
            self.debts.remove(debt)
