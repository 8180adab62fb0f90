"""Stand-ins for gates, commands, the model and the chats. The product judges what they give as it would real ones."""

from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.jobs import AgentTurn, Command, Reminder
from openclaw_cli.core.runs import Attempt, Outcome, Usage
from openclaw_cli.core.times import local_day
from openclaw_cli.features.flows.definition import FlowDefinition, Step
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.ledger import budgets, turns
from openclaw_cli.outbox.channels.interface import Receipt
from openclaw_cli.runner.agent.verdict import ToolTally, judge
from openclaw_cli.runner.command import conclude
from tests.simulation.causes import DAY, HOUR, MINUTE, SECOND, Broken
from tests.simulation.faults import MACHINE
from tests.simulation.setting import DEFAULT, PROVIDER, WEBHOOK

TIME_LIMIT = 10 * MINUTE
_ANSWERED = (Attempt(PROVIDER, "model", "ok", 1),)
# How long each may last, and what a model call then gets.
_OUTAGES = {
    "no network": (8 * HOUR, "network", "No connection."),
    "provider down": (8 * HOUR, "server_error", "HTTP 503: Service unavailable."),
    "refused key": (4 * DAY, "auth", "HTTP 401: Invalid API key."),
}


class Work:
    def __init__(self, world):
        self.world, self.chance, self.books, self.faults = world, world.chance, world.books, world.faults
        self._slots, self._flow_inputs = {}, {}  # by run
        self._ailing = {}  # the cause, if any, by run
        self._budgets = {}  # the cause, by whose budget it is and the day
        self.next_cost = None
        self._urgent = set()  # the short ids of such messages
        self.retried = set()  # the messages that their owner has had sent again

    def started(self, task, spec):
        self.world.say(f"task {task.id[:8]} ({task.label}) starts, slot {task.slot}, attempt {task.attempt}")
        plan = self.world.plans[spec.job_id]
        if task.slot is not None and self.world.wall < plan.paused_until:
            raise Broken(f"Run in its pause: {plan.name}.")
        plan.passed.add(task.slot)
        self._slots[spec.id] = self._slots.setdefault(task.root, task.slot)

    async def ask_gate(self, run, line, printed=None):
        """It reports each piece of news once, as a gate that keeps a cursor does."""
        plan, gate = self.world.plans[run.spec.job_id], Command(("sh", "-lc", line))
        self.world.counts["gates"] += 1
        if cause := self.faults.suffered("broken gate", plan.name, 0.2):
            self.books.hit(plan, cause)
            return gate, ProcessResult(127, "", "sh: news: not found")
        if self.chance.random() < 0.3:
            if not run.spec.input.gate:  # the owner's own rule says that there is nothing to do
                self.books.slot_done(plan, self._slots[run.spec.id])
                self.books.handled(run.spec.input.data)
                plan.hit_at = 0
                if all(cause.kind == "broken gate" for cause in plan.troubles):
                    self.books.worked(plan)
            return gate, ProcessResult(1, "", "")
        self.books.owe("input", plan, news := self.world.word("news"))
        printed.add(news.encode())
        return gate, ProcessResult(0, news, "")

    def flow_of(self, spec, data):
        plan = self.world.plans[spec.job_id]
        self.world.counts["flows"] += 1
        steps = (
            Step("gather", Command(("true",)), retries=self.chance.randint(0, 1)),
            Step("publish", AgentTurn("Publish."), ("gather",), approval=plan.approval),
        )
        return FlowDefinition(plan.name, steps), spec.with_data(data or None)

    def run(self, task, spec, data):
        """How long it takes, and a function that ends it and gives its outcome. A patrol has no task."""
        plan, said = self.world.plans[spec.job_id], self.world.word("result")
        self.world.counts["runs" if task else "patrols"] += 1
        if not task and self.world.wall < plan.paused_until:
            raise Broken(f"Run in its pause: {plan.name}.")
        if not task:
            self.books.owe("slot", plan, self.world.wall)
            self._slots[None] = self.world.wall
        took, cause, outcome = self._attempt(plan, spec, said)
        self._ailing[spec.id] = cause
        self.faults.upset_gateway(0.15 if task else 0.03, 2 * took)

        def end():
            was_said = said in outcome.summary and outcome.status == "succeeded"
            if not cause:
                self._done(plan, task, data, said if was_said else None)
                return outcome
            symptom = None if cause.word is not None else (task and task.step_id, outcome.reason)
            if symptom and outcome.warnings:
                cause.symptoms.add("its warning ends")
            slot = task and self._slots[task.root]
            self.books.hit(plan, cause, symptom, is_retry=bool(task) and task.attempt > 1, slot=slot)
            if was_said:  # it answered without doing the work, which its reader must be told
                cause.did_harm = True
                plan.succeeded_at = self.world.wall
                self.books.owe("result", plan, f"{said}\n\nWarning: ", plan.destination)
                self.books.handled(task and self._flow_inputs.get(task.root, data))
                if not (plan.every and plan.enabled):
                    self.books.release(plan, "slot")
            return outcome

        return took, end

    def cancelled(self, task, job_id):
        """A run that hangs, or that slept, may be replaced before its time is up."""
        if task.replaced:
            self.books.replaced(self.world.plans[job_id], task.slot)
        cause = self._ailing.get(task.id)
        if task.replaced and cause and cause.kind == "hanging work":
            self.books.hit(self.world.plans[job_id], cause, "its runs are replaced")

    def _attempt(self, plan, spec, said):
        """How long it takes, the cause that keeps it from doing its work, and what the product makes of it."""
        if isinstance(spec.payload, Reminder):
            return SECOND, None, Outcome("succeeded", f"{said} {spec.payload.remind}")
        is_turn = isinstance(spec.payload, AgentTurn)
        if is_turn and (refused := self._unanswered(plan, spec)):
            return SECOND, *refused
        if cause := self.faults.suffered("hanging work", plan.name, 0.15):
            error, calls = "It timed out after 10m.", _ANSWERED if is_turn else ()
            return TIME_LIMIT, cause, Outcome("timed_out", error=error, reason="timeout", attempts=calls)
        took = self.chance.choice((SECOND, SECOND, 8 * SECOND, 2 * MINUTE))
        return took, *(self._turn if is_turn else self._command)(plan, spec, said)

    def _done(self, plan, task, data, said):
        root = task and task.root
        if task and task.step_id:
            self.books.step_done(root, task.step_id)
        if task and task.step_id == "gather":
            self._flow_inputs[root] = data
            if plan.approval:
                self.world.owner.is_asked(plan, self.world.id_of(plan), task, data, self._slots[root])
            return
        plan.succeeded_at = self.world.wall
        self.books.worked(plan)
        self.books.slot_done(plan, self._slots.get(root))
        self.books.handled(self._flow_inputs.get(root, data))
        if said:
            self.books.owe("result", plan, said, plan.destination)

    def _command(self, plan, spec, said):
        if cause := self.faults.suffered("full disk", MACHINE, 0.05 if self.world.setting.crowd else 0.15, 3 * DAY):
            return cause, conclude(ProcessResult(1, "", "cp: No space left on device"), spec.payload, str)
        cause = self.faults.suffered("failing work", plan.name, 0.2)
        printed = self.chance.choice((said, said, ""))
        result = ProcessResult(3, "", "It broke.") if cause else ProcessResult(0, printed, "")
        return cause, conclude(result, spec.payload, str)

    def _unanswered(self, plan, spec):
        """The cause and the outcome, if a budget or an outage keeps the turn from its model."""
        world = self.world
        if refusal := world.read(turns.over_budget, world.settings, spec, world.wall, is_free=False):
            world.counts["turns over budget"] += 1
            return self._budget(plan if refusal.is_failure else None), refusal
        for fault, (longest, reason, error) in _OUTAGES.items():
            if cause := self.faults.suffered(fault, MACHINE, 0.05 if world.setting.crowd else 0.15, longest):
                calls = (Attempt(PROVIDER, "model", reason, 1),)
                return cause, Outcome(
                    "failed",
                    error=error,
                    reason=reason,
                    transient=reason != "auth",
                    attempts=calls,
                    provider=PROVIDER,
                    model="model",
                )
        return None

    def _budget(self, plan):
        """The cause that is today's spending, of one job or of all."""
        key = plan, local_day(self.world.wall)
        if key not in self._budgets:
            self._budgets[key] = self.faults.cause("spent budget", DAY, word="budget", did_harm=True)
        return self._budgets[key]

    def own_budget_spent(self, plan):
        return self._budgets.get((plan, local_day(self.world.wall))) if plan.daily_cost else None

    def _spend(self, plan, spec):
        world, cost, self.next_cost = self.world, self.next_cost or 0.01, None
        if self.faults.strikes("costly turn", 0.15):
            cost = self.chance.choice((3, 9, 12))
        if cost > 1:
            world.counts["costly turn"] += 1
            world.say(f"FAULT a turn of {plan.name} costs ${cost}")
            self._budget(None).symptoms.add("runs low" if cost < 10 else None)
            self._budget(None).victims.add("heartbeat")
            if plan.daily_cost:
                self._budget(plan).victims.add(plan.name)
        world.write(turns.charge, spec, Usage(10, 5), cost, world.wall, runs=1, calls=1)
        world.write(budgets.after_spending, world.settings, world.wall)

    def _turn(self, plan, spec, said):
        self._spend(plan, spec)
        tools, replies = ToolTally(), (said, said, "NO_REPLY", "")
        if plan.kind == "patrol":
            replies = (said, *["HEARTBEAT_OK"] * (8 * HOUR * 4 // plan.every))
        reply = self.chance.choice(replies)
        if cause := self.faults.suffered("refused tool", plan.name, 0.2, 5 * DAY):
            tools.refused("read", "It is outside the folder.")
        elif cause := self.faults.suffered("failing work", plan.name, 0.2):
            tools.failed("exec", "Not found.")
            reply = self.chance.choice((reply, "FAILED: the program is gone."))
        else:
            # A plain success, a grep that finds nothing, and a mistake that the model mends.
            for code, stderr in self.chance.choice(([(0, "")], [(1, "")], [(2, "Usage"), (0, "")])):
                tools.failed("exec", stderr) if command_failed(code, stderr) else tools.succeeded()
        outcome = Outcome("succeeded", reply, usage=Usage(10, 5), usage_counted=True, attempts=_ANSWERED)
        return cause, judge(outcome, tools, spec, None)

    def send(self, message):
        """How long the service takes, and a function that gives its answer."""
        world, faults, place = self.world, self.faults, str(message.to)
        world.counts["sends"] += 1
        if "urgent" in world.setting.options and self._is_urgent(message):
            self._urgent.add(message.id[:8])
        if cause := faults.suffered("no network", MACHINE, 0):
            # Tries that reach nothing come every 20 s, so to keep a seed cheap only an outage's last ones are such.
            is_last = faults.left("no network", MACHINE) < 12 * MINUTE
            receipt = Receipt("retry", error="No connection.", unreached=is_last)
            if place != DEFAULT:
                cause.symptoms |= {(place, "is out of reach"), (place, "is back")}
        elif cause := faults.suffered("dead destination", place, 0.1, 2 * DAY if self.chance.random() < 0.03 else HOUR):
            receipt = Receipt("retry", error="Connection refused.")
        elif cause := faults.suffered("refusing destination", place, 0.1):
            receipt = Receipt("failed", error="The chat was not found.")
        else:
            return self._deliver(message, place)
        self.books.held_up(message.text, cause)
        return SECOND, lambda: receipt

    def _is_urgent(self, message):
        """Whether it is about an urgent job, or about a message that was."""
        return self.books.is_urgent(message.text) or any(each in message.text for each in self._urgent)

    def _deliver(self, message, place):
        world, took = self.world, SECOND
        if cause := self.faults.suffered("slow destination", place, 0.15):
            took = self.faults.slow_send(place, cause)
        self.faults.upset_gateway(0.05, took)
        # A patrol's finding is a result, though it is sent as an alert. Several may be one message.
        is_alert = message.kind != "result" and not all(
            part.startswith(("<result-", "Warning: ")) for part in message.text.split("\n\n")
        )
        is_chat = place != WEBHOOK
        may_wait = is_chat and message.kind != "result" and "waits for approval" not in message.text
        if may_wait and not world.setting.since_quiet(message.created_at) and not self._is_urgent(message):
            raise Broken(f"Sent in quiet hours: {message.text!r}")

        def answer():
            world.hears(place, message.text)
            self.books.arrived(
                place, message.text, is_chat=is_chat, is_alert=is_alert, was_asked_for=message.id in self.retried
            )
            return Receipt("delivered")

        return took, answer
