"""The beginning and the end of every turn in the store, whether it is a task's, a patrol or a person's."""

from collections.abc import Collection

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.notices import models_that_answered
from openclaw_cli.core.runs import Outcome, RunSpec, Usage
from openclaw_cli.core.text import one_line
from openclaw_cli.core.times import local_day
from openclaw_cli.ledger import budgets
from openclaw_cli.ledger.tables import sessions, usage
from openclaw_cli.ledger.tables.sessions import Lease, Session
from openclaw_cli.runtime.plugins import Payer, first_answer, plugins
from openclaw_cli.store.database import Tx


def begin(tx: Tx, spec: RunSpec, owner: str | None, now: int, lease_key: str | None = None) -> bool:
    """Take the session's lease and mark it as running. False if another turn has the lease.

    A run on a worker has no `owner` here and takes no lease.
    """
    key = spec.session_key
    if not key:
        return True
    if owner:
        if sessions.lease_on(tx, lease_key or key):
            return False
        sessions.take_lease(tx, Lease(lease_key or key, spec.agent_id, spec.id, owner, spec.trigger))
    # A patrol gets a session only once it has something to keep. The turn that reports its subagent needs one now.
    if isinstance(spec.payload, AgentTurn) and (spec.trigger != "heartbeat" or spec.depth):
        session = open_session(tx, spec, now)
        if spec.trigger != "heartbeat":
            prompt = session.last_prompt if spec.depth else spec.payload.message
            sessions.update(tx, key, updated_at=now, last_status="running", last_prompt=prompt)
            _keep_place(tx, key, spec)
    return True


def _keep_place(tx: Tx, key: str, spec: RunSpec) -> None:
    """Record where the session works. A follow-up leaves that as it was, so rights given to one turn do not last."""
    if not spec.place.worktree:
        if spec.trigger == "cron":
            sessions.set_place(tx, key, None)
    elif key != session_keys.main_key(spec.agent_id) and (
        spec.trigger != "user" or spec.place.worktree_owner == spec.id
    ):
        sessions.set_place(tx, key, spec)


def end(tx: Tx, spec: RunSpec, outcome: Outcome, now: int) -> None:
    """Release the lease and count the usage. The heartbeat leaves its session's age and totals as they were."""
    sessions.release(tx, spec.id)
    for provider, model in sorted(models_that_answered(outcome)):
        for plugin in plugins():
            plugin.model_answered(tx, spec, provider, model, now)
    # A run on a worker was not counted call by call.
    if outcome.usage and not outcome.usage_counted and (outcome.usage.total_tokens or outcome.attempts):
        calls = sum(each.outcome == "ok" for each in outcome.attempts)
        charge(tx, spec, outcome.usage, outcome.cost_usd or 0, now, runs=1, calls=calls)
    counts = isinstance(spec.payload, AgentTurn) and spec.trigger != "heartbeat"
    session = sessions.get(tx, spec.session_key or "") if counts else None
    if session:
        used = outcome.usage or Usage()
        sessions.update(
            tx,
            session.key,
            updated_at=now,
            last_status=outcome.status,
            input_tokens=session.input_tokens + used.input_tokens,
            output_tokens=session.output_tokens + used.output_tokens,
            provider=outcome.provider or session.provider,
            model=outcome.model or session.model,
        )


def charge(tx: Tx, spec: RunSpec, used: Usage, cost_usd: float, now: int, *, runs: int, calls: int) -> None:
    """Count model calls for whoever pays for the run: its job, else its agent."""
    own = f"{'heartbeat' if spec.trigger == 'heartbeat' else 'agent'}:{spec.agent_id}"
    payer = first_answer(lambda plugin: plugin.charge(tx, spec, used, cost_usd, now)) or Payer(own, own)
    usage.add(tx, local_day(now), payer.id, payer.name, used, cost_usd, runs)
    usage.add_calls(tx, budgets.run_of(tx, spec), calls, now)


def over_budget(
    tx: Tx, settings: Settings, spec: RunSpec, now: int, *, is_free: bool, under_way: Collection[str] = ()
) -> Outcome | None:
    """How the turn ends if its job's budget, or the one that all share, allows no further model call."""
    if problem := first_answer(lambda plugin: plugin.over_budget(tx, spec, now)):
        return Outcome("failed", error=f"Stopped. {problem}", reason="budget")
    return budgets.refusal(tx, settings, spec, now, is_free=is_free, under_way=under_way)


def open_session(tx: Tx, spec: RunSpec, now: int) -> Session:
    """The turn's session, which is made if this is its first turn."""
    key = spec.session_key
    assert key
    session = sessions.get(tx, key)
    if not session:
        isolated, listed = session_keys.is_isolated(key), session_keys.listed_key(key)
        label = f"{spec.trigger.capitalize()}: {one_line(spec.label, 80)}" if isolated else key.split(":", 2)[2]
        session_id = key.rpartition(":")[2] if isolated else new_id()
        session = Session(key, session_id, spec.agent_id, listed, isolated, spec.trigger, label, now, now)
        sessions.insert(tx, session)
    return session
