"""Each job's daily budget of tokens and cost. A day is the host's calendar day."""

from msgspec.structs import replace

from openclaw_cli.core.jobs import Job
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.runs import Budget, RunSpec
from openclaw_cli.core.text import short_id
from openclaw_cli.core.times import local_day
from openclaw_cli.ledger.tables import usage
from openclaw_cli.store.database import Tx


def exhausted(tx: Tx, job: Job, now: int) -> Words | None:
    if not (job.daily_tokens or job.daily_cost_usd):
        return None
    tokens, cost = usage.of_day(tx, local_day(now), job.id)
    if job.daily_tokens and tokens >= job.daily_tokens:
        return say(
            "Today's budget of {daily_tokens:,} tokens is spent ({tokens:,} used). Raise it with: "
            "openclaw cron edit {id} --daily-tokens N",
            daily_tokens=job.daily_tokens,
            tokens=tokens,
            id=short_id(job.id),
        )
    if job.daily_cost_usd and cost >= job.daily_cost_usd:
        return say(
            "Today's budget of ${daily_cost_usd} is spent (${cost} used). Raise it with: openclaw cron "
            "edit {id} --daily-cost USD",
            daily_cost_usd=f"{job.daily_cost_usd:g}",
            cost=f"{cost:.4f}",
            id=short_id(job.id),
        )
    return None


def with_what_is_left(tx: Tx, job: Job, spec: RunSpec, now: int) -> RunSpec:
    if not (job.daily_tokens or job.daily_cost_usd):
        return spec
    tokens, cost = usage.of_day(tx, local_day(now), job.id)
    left = Budget(
        job.daily_tokens - tokens if job.daily_tokens else None,
        job.daily_cost_usd - cost if job.daily_cost_usd else None,
    )
    return replace(spec, budget=left)
