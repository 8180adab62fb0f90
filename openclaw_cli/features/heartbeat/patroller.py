"""The heartbeat's loop."""

import asyncio
from collections.abc import Callable, Collection

from openclaw_cli.core import lazy
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.runs import Outcome
from openclaw_cli.features.heartbeat import due as heartbeat
from openclaw_cli.features.heartbeat import patrol
from openclaw_cli.features.heartbeat.patrol import Patrol
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import PatrolEntry, PatrolTrigger
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.run_host import PatrolHost
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import Topic, Tx


class Patroller(Duty):
    topic = "patrol"
    winds_up = "runs"

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._began = now_ms()
        self._owes = False

    def wakes_on(self, topics: Collection[Topic]) -> bool:
        """Wake also at the end of any work while a patrol is owed, as its agent may then be idle."""
        return self.topic in topics or (self._owes and "dispatch" in topics)

    async def step(self) -> int | None:
        runtime = self.runtime
        if runtime.draining:
            return None
        if runtime.read(lambda tx: heartbeat.uncounted(tx, runtime.settings, now_ms())):
            await runtime.write(lambda tx: heartbeat.start_counting(tx, runtime.settings, now_ms()))
        now = now_ms() if runtime.lasting else self._began
        due, next_at = runtime.read(lambda tx: heartbeat.due(tx, runtime.settings, now))
        self._owes = runtime.read(patrols.any_owed)
        for agent_id in due.keys() - self.work.keys():
            self.start(agent_id, self._patrol(agent_id, due[agent_id]))
        return next_at if runtime.lasting else None

    async def _patrol(self, agent_id: str, reason: PatrolTrigger) -> None:
        entry = await run_patrol(self.runtime, agent_id, reason)
        self.runtime.failed_runs += entry.status == "failed"


async def run_patrol(runtime: Runtime, agent_id: str, reason: PatrolTrigger, hook_chain: str = "") -> PatrolEntry:
    settings = runtime.settings
    agent, owner, run_id = settings.agent(agent_id), runtime.owner.id, runtime.root or new_id()
    checklist = await asyncio.to_thread(patrol.checklist_or_error, settings, agent)

    def begin(tx: Tx) -> Patrol | PatrolEntry:
        tx.hook_chain = hook_chain
        return patrol.begin(tx, settings, agent, checklist, owner, run_id, reason, now_ms())

    begun = await runtime.write(begin)
    return begun if isinstance(begun, PatrolEntry) else (await take_turn(runtime, begun))[1]


async def take_turn(
    runtime: Runtime, asked: Patrol, task_log: Callable[[str], None] | None = None
) -> tuple[Outcome, PatrolEntry]:
    host = PatrolHost(runtime, asked.spec, task_log, routine=not asked.events)
    lookout = None
    if any(check.reading for check in asked.checks):
        await lazy.load("openclaw_cli.features.heartbeat.looking")
        from openclaw_cli.features.heartbeat.looking import Lookout

        lookout = Lookout(runtime, asked)

    def conclude(tx: Tx, ended: Outcome, now: int) -> PatrolEntry:
        return patrol.conclude(tx, runtime.settings, lookout.asked if lookout else asked, ended, host.turn, now)

    return await host.run(conclude, lookout.read_and_judge if lookout else None)
