"""Keep watch for each job that waits for a command's end, a stream's lines or changed files."""

from openclaw_cli.core import lazy
from openclaw_cli.core.jobs import Command, OnExitSchedule, StreamSchedule, WatchSchedule, shell
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.cron import events
from openclaw_cli.features.cron.job_rules import MAX_TIMEOUT_SECONDS
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger.run_host import StoreHost
from openclaw_cli.runner.execute import execute
from openclaw_cli.runtime.runtime import Duty

_OUTPUT_BYTES = 8 * 1024


class Watcher(Duty):
    """Keeps one watch running for each such job.

    A command that a stopping gateway ends has not exited by itself, so the next gateway starts it again.
    """

    topic = "schedule"

    async def step(self) -> None:
        runtime = self.runtime
        on = runtime.settings.config.cron.enabled and not runtime.draining
        wanted = {_key(each): each for each in runtime.read(jobs.watching) if on}
        for key in self.work.keys() - wanted.keys():
            if not self.work[key].cancelling():
                self.work[key].cancel()
        # A changed job's old program has to end first, since it may hold a port or a lock.
        busy = {key.partition(" ")[0] for key in self.work}
        for key, stored in wanted.items():
            if stored.job.id not in busy:
                self.start(key, self._watch(stored))

    async def _watch(self, stored: Stored) -> None:
        schedule = stored.job.schedule
        match schedule:
            case OnExitSchedule():
                await self._await_exit(stored, schedule)
            case StreamSchedule():
                await lazy.load("openclaw_cli.features.triggers.streams")
                from openclaw_cli.features.triggers.streams import Stream

                await Stream(self.runtime, stored, schedule).supervise()
            case WatchSchedule():
                await lazy.load("openclaw_cli.features.triggers.file_watch")
                from openclaw_cli.features.triggers.file_watch import FileWatch

                await FileWatch(self.runtime, stored, schedule).keep()
            case _:
                raise AssertionError(f"There is nothing to watch for {schedule}")

    async def _await_exit(self, stored: Stored, schedule: OnExitSchedule) -> None:
        runtime, job = self.runtime, stored.job
        command = Command(
            shell(schedule.command), schedule.cwd, timeout_seconds=MAX_TIMEOUT_SECONDS, output_max_bytes=_OUTPUT_BYTES
        )
        spec = RunSpec("", job.name, "cron", job.agent_id or runtime.settings.default_agent_id, command, job.id)
        runtime.say("job.watching", f"Watching the command of {job.name}", jobId=job.id)
        host = StoreHost(runtime, spec)
        host.close_log()
        outcome = await execute(spec, runtime.settings, host, runtime.owner)
        if outcome.status != "cancelled":
            ended = outcome.error if outcome.exit_code is None else f"exit code {outcome.exit_code}"
            how = f"The watched command has ended: {ended}\n{outcome.summary}".rstrip()
            await runtime.write_with_retry(lambda tx: events.note_exit(tx, runtime.settings, stored, how, now_ms()))


def _key(stored: Stored) -> str:
    return f"{stored.job.id} {stored.state.armed_at_ms} {stored.job.schedule}"
