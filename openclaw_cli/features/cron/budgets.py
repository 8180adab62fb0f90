"""Each job's daily budget of tokens and cost. A day is the host's calendar day."""

from msgspec.structs import replace

from openclaw_cli.core.jobs import Job
from openclaw_cli.core.runs import Budget, RunSpec
from openclaw_cli.core.text import short_id
from openclaw_cli.core.times import local_day
from openclaw_cli.ledger.tables import usage
from openclaw_cli.store.database import Tx


def exhausted(tx: Tx, job: Job, now: int) -> str | None:
    if not (job.daily_tokens or job.daily_cost_usd):
        return None
    tokens, cost = usage.of_day(tx, local_day(now), job.id)
    mend = f"Raise it with: openclaw cron edit {short_id(job.id)}"
    if job.daily_tokens and tokens >= job.daily_tokens:
        return f"Today's budget of {job.daily_tokens:,} tokens is spent ({tokens:,} used). {mend} --daily-tokens N"
    if job.daily_cost_usd and cost >= job.daily_cost_usd:
        return f"Today's budget of ${job.daily_cost_usd:g} is spent (${cost:.4f} used). {mend} --daily-cost USD"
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
