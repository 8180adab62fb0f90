"""Notice that a job's model begins every run with the same reads, and say how to make them its sources."""

import shlex
from itertools import takewhile

from openclaw_cli.core.conditions import Diagnosis
from openclaw_cli.core.jobs import AgentTurn, Job
from openclaw_cli.core.memory import Opening
from openclaw_cli.core.remedies import openclaw
from openclaw_cli.core.text import dollars, plural, short_id
from openclaw_cli.features.sources.tables import habits
from openclaw_cli.features.sources.tables.habits import Habit
from openclaw_cli.store.database import Tx

LEAST_RUNS = 3


def note_run(tx: Tx, job_id: str, opening: Opening | None) -> None:
    """Narrow the job's habit to what this successful run shares with it, or begin a new one."""
    if not opening:
        habits.forget(tx, job_id)
        return
    last = habits.get(tx, job_id)
    usual = set(last.opening.reads)
    shared = tuple(takewhile(lambda call: usual.issuperset(call.reads), opening.calls))
    if not shared:
        habits.put(tx, job_id, Habit(1, opening))
        return
    later = {*last.opening.later_tools, *opening.later_tools}
    common = Opening(shared)
    for read in {*usual, *opening.reads}.difference(common.reads):
        later.add("web_fetch" if read.startswith(("http://", "https://")) else "read")
    habits.put(tx, job_id, Habit(last.runs + 1, Opening(shared, tuple(sorted(later)))))


def advice_for(tx: Tx, job: Job) -> Diagnosis | None:
    """The command that makes the job's usual reads its sources, and what that would save."""
    if job.sources or not isinstance(job.payload, AgentTurn):
        return None
    habit = habits.get(tx, job.id)
    if habit.runs < LEAST_RUNS:
        return None
    calls, later = habit.opening.calls, habit.opening.later_tools
    flags = [word for read in habit.opening.reads for word in ("--source", read)]
    if set(later) <= {"cron"}:
        flags += ["--tools", ",".join(later)]
    elif job.payload.tools_allow is None:
        flags += ["--tools", "*"]  # it goes on to use others
    cost = sum(call.cost_usd for call in calls)
    saved = "Its last {runs} runs began with the same reads. As sources they would save {calls} and {amount} a run."
    tokens = "about {tokens:,} tokens ({cost})" if cost else "about {tokens:,} tokens"
    amount = tokens.format(tokens=sum(call.tokens for call in calls), cost=dollars(cost))
    text = saved.format(runs=habit.runs, calls=plural(len(calls), "model call"), amount=amount)
    command = openclaw(f"cron edit {short_id(job.id)} {shlex.join(flags)}")
    return Diagnosis("cost", "info", text, command, "With --on-change, no model is called until they change. Run:")
