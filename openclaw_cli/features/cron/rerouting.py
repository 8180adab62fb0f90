"""An edit that moves a job's results or alerts to another channel leaves the old channel's address behind."""

from msgspec.structs import replace

from openclaw_cli.core.job_patch import AlertOptions, JobPatch
from openclaw_cli.core.jobs import Delivery, FailureAlert, Job

_ADDRESS = ("channel", "to", "account")


def without_old_address(job: Job, patch: JobPatch) -> JobPatch:
    """Extend the patch to clear what it does not give anew.

    A recipient of one service means something else on another: a Telegram id is also a public ntfy topic.
    """
    clear = set(patch.clear)
    if job.delivery and job.delivery.mode != "webhook" and _names_another_channel(patch, job.delivery):
        clear |= {name for name in (*_ADDRESS, "thread_id") if getattr(patch, name) is None}
    old, new = job.failure_alert, patch.failure_alert
    if isinstance(old, FailureAlert) and isinstance(new, AlertOptions) and _names_another_channel(new, old):
        clear |= {f"failure_alert.{name}" for name in _ADDRESS if getattr(new, name) is None}
    return replace(patch, clear=frozenset(clear))


def _names_another_channel(new: JobPatch | AlertOptions, old: Delivery | FailureAlert) -> bool:
    if not (new.channel or new.to):
        return False
    from openclaw_cli.outbox.channels.targets import channel_of

    before, after = channel_of(old.channel, old.to), channel_of(new.channel, str(new.to or ""))
    return bool(before and after and before != after)
