"""A job's part in its own runs, and in the steps and subagents that work for them."""

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action, ManageJobs
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.targets import DELIVERY_WORDS, DeliveryStatus, Target
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.text import short_id
from openclaw_cli.features.cron import budgets, finish, lateness, make_up, notes
from openclaw_cli.features.cron.tables import history, jobs, tallies
from openclaw_cli.outbox.targets import job_targets
from openclaw_cli.runtime.plugins import Payer, Plugin
from openclaw_cli.store.database import Tx


class _Cron(Plugin):
    origins = dict.fromkeys(("slot", "manual", "event"), finish.record_run)

    def prepare(self, tx: Tx, settings: Settings, task: Task, spec: RunSpec, now: int) -> RunSpec | Outcome:
        if spec.input.flaw:
            return Outcome("failed", error=spec.input.flaw, reason="setup")
        spec = lateness.marked(settings, task, spec, now)
        calls_a_model = isinstance(spec.payload, AgentTurn) or spec.session_key
        job = jobs.definition(tx, spec.job_id) if calls_a_model else None
        if not job:
            return spec
        if problem := budgets.exhausted(tx, job, now):
            return Outcome("skipped", error=str(problem), reason="budget")
        return notes.with_recall(tx, job, task, budgets.with_what_is_left(tx, job, spec, now))

    def started(self, tx: Tx, task: Task, now: int) -> None:
        job = jobs.definition(tx, task.job_id) if task.attempt == 1 else None
        if job:
            finish.ping(tx, job, None, now)

    def ending(self, tx: Tx, task: Task, outcome: Outcome, now: int) -> Outcome:
        return notes.keep(tx, task, outcome, now)

    def model_answered(self, tx: Tx, spec: RunSpec, provider: str, model: str, now: int) -> None:
        make_up.model_answered(tx, provider, model, spec.job_id, now)

    def check_retry(self, tx: Tx, task: Task) -> None:
        if task.job_id and not jobs.definition(tx, task.job_id):
            raise UserError(f"The job of task {short_id(task.id)} is gone.", "Add it again with: openclaw cron add")

    def targets(self, tx: Tx, settings: Settings, spec: RunSpec) -> tuple[Target, ...] | None:
        job = jobs.definition(tx, spec.job_id)
        return tuple(job_targets(tx, settings, job)) if job else None

    def charge(self, tx: Tx, spec: RunSpec, used: Usage, cost_usd: float, now: int) -> Payer | None:
        job = jobs.definition(tx, spec.job_id)
        if not job:
            return None
        tallies.charge(tx, job.id, used.total_tokens, cost_usd, now)
        return Payer(job.id, job.name)

    def over_budget(self, tx: Tx, spec: RunSpec, now: int) -> str | None:
        job = jobs.definition(tx, spec.job_id)
        problem = budgets.exhausted(tx, job, now) if job else None
        return str(problem) if problem else None

    def act(self, tx: Tx, settings: Settings, spec: RunSpec, action: Action, now: int) -> str | None:
        if not isinstance(action, ManageJobs):
            return None
        from openclaw_cli.features.cron import by_model

        return by_model.manage(tx, settings, spec, action, now)

    def scripts(self, tx: Tx, settings: Settings) -> list[str]:
        from openclaw_cli.features.cron.job_scripts import run_by

        return [path for each in jobs.listed(tx)[0] for path in run_by(each.job, settings)]

    def result_keeper(self, tx: Tx, task: Task) -> str | None:
        return task.job_id

    def delivered(self, tx: Tx, job_id: str, task_id: str, status: DeliveryStatus, error: str | None) -> None:
        word, _ = DELIVERY_WORDS[status]
        history.set_delivery(tx, job_id, task_id, word, error)
        stored = jobs.get(tx, job_id)
        if stored and stored.state.last_task_id == task_id:
            jobs.save_state(tx, stored.job, replace(stored.state, last_delivery_status=word, last_delivery_error=error))


PLUGIN = _Cron()
