"""The judge: what is owed, and what the owner has been told. It imports nothing of the product's.

Its times are true ones, which no step of the machine's clock moves. It learns what happened from the made-up world, and
what was said from the text that reached a chat. A title, which Telegram does not show, and the inbox tell nobody.
"""

import re
from dataclasses import dataclass, field

from tests.simulation.causes import DAY, FLAPPING, HOUR, MINUTE, Broken, Cause, check_noise
from tests.simulation.setting import DISK, PROVIDER

# How long a gateway may run undisturbed before a debt must be paid or told. A slot's allows for retries that each run
# into their time limit. A result's allows for the patience that a chat which cannot be reached is shown.
GRACE = {"slot": 150 * MINUTE, "input": 150 * MINUTE, "result": 20 * MINUTE, "approval": 15 * MINUTE}
GRACE["success"] = 45 * MINUTE  # a run that is under way is given half an hour
HARMLESS_DELAY = 10 * MINUTE
_PATROLS_LOST = 3  # a patrol is not tried again, so two may meet two outages that were over at once
_LATE = 30 * MINUTE
MOST_NAMES = 12  # a message may count the jobs beyond these
_GOOD_NEWS = re.compile(r"has recovered|works again|n time again|no longer overdue|^Cleared: |^Recovered: ")
_MORE = re.compile(r" and (\d+) more(?:$|\. )")


@dataclass(eq=False)
class Plan:
    """A job as its owner asked for it. Its slots are `first + n * every`, or only `first`."""

    name: str
    kind: str  # command, turn, flow, reminder or patrol
    destination: str
    alerts_to: str
    first: int = 0
    every: int | None = None
    approval: bool = False
    enabled: bool = True
    replaces: bool = False
    daily_cost: float | None = None
    urgent: bool = False
    expect_every: int | None = None
    # On the machine's clock
    saved_at: int = 0
    succeeded_at: int = 0  # or was turned on
    paused_until: int = 0
    hit_at: int = 0
    # In true time
    decided_at: int = 0  # a step that was just approved has yet to run
    passed: set = field(default_factory=set)  # slots that a clock which goes back does not bring again
    troubles: set = field(default_factory=set)  # the causes that have hit it since it last worked
    known: set = field(default_factory=set)  # the kinds of cause that its owner takes it to suffer from
    well_since: int | None = None
    staleness: object = None  # the cause, while a success is overdue
    told_at: int = 0

    @property
    def is_frequent(self):
        return self.every is not None and self.every < DAY

    @property
    def stale_at(self):
        if self.enabled and self.expect_every:
            return max(self.succeeded_at, self.paused_until) + self.expect_every + 1
        return None

    def slot_after(self, wall):
        if not self.enabled or self.kind == "patrol" or (self.every is None and wall >= self.first):
            return None
        return self.first if wall < self.first else wall + self.every - (wall - self.first) % self.every


@dataclass(eq=False)
class Debt:
    kind: str
    plan: Plan
    what: int | str  # a slot's time, or the words that mark an input, a result or an approval
    since: int
    awake_since: int
    to: str | None = None
    causes: set = field(default_factory=set)
    is_told: bool = False
    is_lost: bool = False  # the product has given it up, and the inbox has its text
    is_open: bool = True

    @property
    def is_warning(self):
        return self.kind == "result" and self.what.endswith("Warning: ")

    @property
    def only_missed(self):
        return bool(self.causes) and all(cause.is_absence for cause in self.causes)


class Books:
    def __init__(self, clock, plans, on_debt):
        self._clock, self._plans, self._on_debt = clock, plans, on_debt
        self.debts, self.causes = [], []
        self.alerts = []  # (time, text, names) of each message to a chat that was no result
        self.awaiting = {}  # the runs that wait for a decision, each with its plan
        self._lost_alerts = []  # (title, text) of those that only the inbox has
        self._loss_told_at = 0  # when the product last set out to tell of a lost message
        self._steps_done = set()

    # What happened

    def owe(self, kind, plan, what, to=None, absence=None):
        self.debts.append(debt := Debt(kind, plan, what, self._clock.now, self._clock.awake, to))
        if absence:
            debt.causes.add(absence)
            absence.victims.add(plan.name)
        self._on_debt(debt)
        return debt

    def _of(self, plan, *kinds):
        return [debt for debt in self.debts if debt.plan is plan and debt.kind in kinds]

    def hit(self, plan, cause, symptom=None, *, is_retry=False, slot=None):
        """The cause has kept a run, of that slot if any, from doing its work."""
        self._forget_old_troubles(plan)
        if plan.well_since is not None:
            cause.comes_and_goes(self._clock.now)
        plan.well_since, plan.hit_at = None, self._clock.wall
        plan.troubles.add(cause)
        cause.victims.add(plan.name)
        cause.suffering.add(plan.name)
        if symptom in cause.symptoms and symptom != cause.last_symptom:
            cause.comes_and_goes(self._clock.now)
        cause.symptoms.add(symptom)
        cause.last_symptom = symptom
        owed = self._of(plan, "slot", "input")
        cause.did_harm |= not owed  # the run has outlived an edit of its job
        for debt in owed:
            debt.causes.add(cause)
        waits = [self._clock.now - debt.since for debt in owed] + [self._clock.wall - slot if slot else 0]
        if cause.word is None and is_retry and max(waits) > _LATE:
            cause.symptoms.add("a run is late")

    def _forget_old_troubles(self, plan):
        """What the owner knew of a job holds no longer once it has been well for a while."""
        if plan.well_since is not None and self._clock.now - plan.well_since > FLAPPING:
            plan.known.clear()
            plan.well_since = None

    def held_up(self, text, cause):
        """The cause has kept a message from its destination."""
        for debt in self.debts:
            if debt.kind == "result" and debt.what in text:
                debt.causes.add(cause)
                cause.victims.add(debt.plan.name)

    def _close(self, debts, *, is_paid=True):
        for debt in debts:
            debt.is_open = False
            if not is_paid or self._clock.awake - debt.awake_since >= HARMLESS_DELAY:
                for cause in debt.causes:
                    cause.did_harm |= not cause.is_absence
        if debts:
            self.debts = [debt for debt in self.debts if debt.is_open]

    def worked(self, plan):
        for cause in plan.troubles:
            cause.suffering.discard(plan.name)
            cause.until = max(cause.until, self._clock.now)
        if plan.troubles:
            plan.well_since = self._clock.now
        plan.troubles.clear()

    def slot_done(self, plan, slot):
        """A run has done its own slot's work, and that of the present one. Only a frequent job's does earlier ones'."""
        owed, wall = self._of(plan, "slot"), self._clock.wall
        self._close([debt for debt in owed if debt.what == slot])
        self._close([debt for debt in owed if isinstance(debt.what, str)], is_paid=slot is None)
        present = [debt for debt in owed if debt.is_open and (not plan.every or wall < debt.what + plan.every)]
        self._lose([] if plan.is_frequent else present)
        self._close(present, is_paid=False)
        unmissed = [debt for debt in owed if debt.is_open and not debt.only_missed]
        told = [debt for debt in unmissed if debt.is_told or (plan.kind == "patrol" and self._is_known(debt))]
        self._lose([] if plan.is_frequent else told)
        self._close(told, is_paid=False)
        earlier = [debt for debt in owed if debt.is_open]
        if plan.kind == "patrol" and len(earlier) < _PATROLS_LOST:
            self._close(earlier, is_paid=False)
        elif plan.is_frequent:
            if len(earlier) * plan.every >= DAY - 2 * HOUR:  # a day is shorter when the clocks go forward
                self._lose(earlier)
            if len(earlier) * plan.every < DAY:
                self._close(earlier, is_paid=False)

    def _lose(self, debts):
        for debt in debts:
            for cause in debt.causes:
                cause.did_harm = True

    def release(self, plan, *kinds):
        """The owner no longer wants the work."""
        for cause in plan.troubles:  # if it was the only victim, the next is news again
            cause.symptoms.add(f"{plan.name} was edited")
        self._lose(owed := self._of(plan, *kinds))
        self._close(owed)

    def replaced(self, plan, slot):
        """A daily run that an absence left unfinished until its next slot is a loss of that absence."""
        for debt in self._of(plan, "slot"):
            if debt.what == slot and not plan.is_frequent:
                debt.causes |= {each for each in self.causes if each.is_absence and each.began >= debt.since}

    def went_stale(self, plan, cause):
        """A success is overdue. Whatever the owner has heard of the job since the last one explains that."""
        plan.staleness = cause
        cause.victims.add(plan.name)
        cause.suffering.add(plan.name)
        debt = self.owe("success", plan, "that was expected")
        debt.is_told = self._clock.now - plan.told_at <= plan.expect_every

    def is_still_stale(self, plan):
        """That is a cause of its own, unless another has lately kept the job from succeeding."""
        plan.staleness.did_harm |= not 0 <= self._clock.wall - plan.hit_at < plan.expect_every - HOUR

    def is_fresh(self, plan):
        plan.staleness.suffering.clear()
        plan.staleness.until, plan.staleness = self._clock.now, None
        self._close(self._of(plan, "success"))

    def decided(self, plan, slot, *, approved):
        """The slots that came while a step waited were passed over for its owner's own delay."""
        self._lose([debt for debt in self._of(plan, "slot") if debt.what != slot and debt.only_missed])
        self._close([debt for debt in self._of(plan, "approval", "slot") if debt.what != slot or not approved])

    def take_back(self, absence):
        """The clock has gone back behind slots that no gateway has seen, so they will come again."""
        unseen = [debt for debt in self.debts if absence in debt.causes and debt.what > self._clock.wall]
        for debt in unseen:
            debt.plan.passed.discard(debt.what)
        self._close(unseen)

    def handled(self, data):
        self._close([debt for debt in self.debts if debt.kind == "input" and debt.what in (data or "")])

    def step_done(self, run, step):
        if (run, step) in self._steps_done:
            raise Broken(f"The step {step} of {run} was done twice.")
        self._steps_done.add((run, step))

    # What was said

    def filed(self, title, text):
        """The inbox has an alert. That keeps what was lost, and tells nobody."""
        if title.startswith("Not recorded") or "Internal error" in text:
            raise Broken(f"The product met a bug of its own: {title}: {text}")
        word, _, rest = title.partition(": ")
        kind = {"Not done": "input", "Undelivered": "result"}.get(word)
        for debt in self.debts:
            if debt.kind == kind and debt.what in text:
                debt.is_lost, debt.is_told = True, debt.is_told and kind == "input"
        if word == "Undelivered":
            lost = text.partition("\n\n")[2]
            self._loss_told_at = self._clock.now if "openclaw deliveries " in lost else self._loss_told_at
            if not lost.startswith("<result-") or "\n\n" in lost:
                self._lost_alerts.append((rest[:30], lost))

    def arrived(self, place, text, *, is_chat, is_alert, was_asked_for):
        paid = [debt for debt in self.debts if debt.to == place and debt.kind == "result" and debt.what in text]
        self._close(paid)
        if not is_chat:
            return
        for debt in paid:
            if debt.is_warning:  # under a job's result, it says that the job's work was not done
                self._tell_of(debt.plan)
        if is_alert and not was_asked_for:
            self.alerts.append((self._clock.now, text, self._names_in(text)))
        if is_alert:
            self._read(text)

    def is_urgent(self, text):
        """Whether the message is about an urgent job."""
        urgent = {plan.name for plan in self._plans.values() if plan.urgent}
        return any(plan.name in urgent for line in text.splitlines() for plan in self._named(line))

    def _names_in(self, text):
        words = re.findall(r"[\w-]+", text.lower().replace("patrols", "heartbeat"))
        return {plan.name for plan in self._plans.values()}.intersection(words)

    def _read(self, text):
        """Take in an alert. One that says which alert was lost leads its reader to that one, in the inbox."""
        bad_news = []
        if "openclaw deliveries " in text:
            self._loss_told_at = self._clock.now
        for line in text.splitlines():
            if _GOOD_NEWS.search(line):
                continue
            bad_news.append(line)
            for plan in self._named(line):
                self._tell_of(plan)
        said = "\n".join(bad_news)
        self._close([debt for debt in self.debts if debt.kind == "approval" and debt.what in said])
        for cause in self.causes:
            if cause.word and cause.word in said:
                cause.told_at = self._clock.now
        found = [each for each in self._lost_alerts if each[0] in said]
        self._lost_alerts = [each for each in self._lost_alerts if each not in found]
        for _, lost in found:
            self._read(lost)

    def _named(self, line):
        """The jobs that a line names. A full list also stands for as many others of the same cause as it counts."""
        names, more = self._names_in(line), _MORE.search(line)
        if more and len(names) >= MOST_NAMES:
            for cause in [each for each in (*self.causes, *self._outages()) if each.word and names <= each.victims]:
                others = cause.suffering - names or cause.victims - names
                others -= {"heartbeat"} if cause.word == "budget" else set()  # its first alert has named the patrols
                # The world does not know which jobs a step of the clock has put off.
                names = names | others if len(others) <= int(more[1]) or cause.is_absence else names
        return [plan for plan in self._plans.values() if plan.name in names]

    def _outages(self):
        """The faults of a provider or a disk that overlap, as the one cause that their owner takes them for."""
        for word in (PROVIDER, DISK):
            lately = [each for each in self.causes if each.word == word and each.is_recent(self._clock.now)]
            victims = set().union(*(each.victims for each in lately))
            suffering = set().union(*(each.suffering for each in lately))
            yield Cause("outages", 0, 0, word, victims=victims, suffering=suffering)

    def _tell_of(self, plan):
        self._forget_old_troubles(plan)
        plan.told_at = self._clock.now
        lasting = (cause for cause in self.causes if plan.name in cause.victims and cause.until > self._clock.now)
        plan.known |= {cause.kind for cause in (*plan.troubles, *lasting)}
        for debt in self._of(plan, "slot", "input", "result", "success"):
            debt.is_told = True

    # The verdict

    def audit(self, debt, *, is_held):
        """Raises unless the owner knows of this unpaid debt, or may yet be told in time.

        `is_held` says that the job has a run that has not ended.
        """
        plan = debt.plan
        if debt.kind == "slot" and self._can_wait(debt):
            return
        if debt.kind == "input" and not (debt.is_lost or is_held or (plan.replaces and plan.troubles)):
            raise Broken(f"Neither done nor kept: the input {debt.what} of {plan.name}.")
        if debt.kind == "slot" and not is_held:
            self._lose([debt])
        if self._is_known(debt):
            if debt.kind in ("slot", "success") or debt.is_lost:
                self._close([debt], is_paid=False)
        elif not self._awaits_daily_message(debt):
            causes = ", ".join(sorted(cause.kind for cause in debt.causes)) or "no cause"
            raise Broken(f"Neither done nor told: the {debt.kind} {debt.what} of {plan.name} ({causes}).")

    def _can_wait(self, debt):
        """Whether it is less than a day's work, which a frequent job that was away, or a patrol, does next time."""
        plan = debt.plan
        if any(each.is_warning and not each.is_lost for each in self._of(plan, "result")):
            return True
        if debt.is_told or not plan.is_frequent:
            return False
        untold = sum(not each.is_told for each in self._of(plan, "slot"))
        if plan.kind == "patrol":
            is_little = untold < _PATROLS_LOST or untold * plan.every < DAY
            return is_little and all(cause.word is not None for cause in debt.causes)
        return debt.only_missed and untold * plan.every < DAY

    def _is_known(self, debt):
        plan, kinds = debt.plan, {cause.kind for cause in debt.causes if not cause.is_absence}
        if debt.is_told:
            return True
        if debt.kind == "result":  # it is enough to know that a destination's messages wait, until one is lost
            return not debt.is_lost and any(cause.word == debt.to and cause.told_at for cause in self.causes)
        if debt.kind in ("approval", "success"):
            return False
        if plan in self.awaiting.values():
            return True
        if not debt.causes:  # passed over, as by a job that backs off
            return bool(plan.known)
        return bool(kinds & plan.known)

    def _awaits_daily_message(self, debt):
        """Whether it is part of something that was told within the day, so that the next word of it is not due."""
        causes = debt.causes | debt.plan.troubles
        told = [cause.told_at for cause in causes if cause.told_at] + [debt.plan.told_at] * bool(debt.plan.known)
        if debt.is_lost or self._lost_alerts:
            told.append(self._loss_told_at)
        now = self._clock.now - self._clock.set_back_by  # the product's days are those of its clock
        return bool(told) and now < max(told) + DAY + HOUR and now - debt.since < 7 * DAY

    def close(self):
        self._lose(self.debts)
        check_noise(self.causes, self.alerts, self._clock.now)
