"""Jobs that follow other jobs. A job follows one at most, so a cycle is found by walking up from it."""

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AfterSchedule, Job
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store.database import Tx


def leader_id(job: Job) -> str | None:
    return job.schedule.job_id if isinstance(job.schedule, AfterSchedule) else None


def following(job: Job, job_id: str) -> Job:
    assert isinstance(job.schedule, AfterSchedule)
    return replace(job, schedule=replace(job.schedule, job_id=job_id))


def leader_name(tx: Tx, job_id: str) -> str:
    if name := jobs.name_of(tx, job_id):
        return name
    gone = jobs.definition(tx, job_id)
    return f"{gone.name if gone else short_id(job_id)} (removed)"


def refuse_cycle(tx: Tx, job: Job) -> None:
    _walk_up(tx, job, {}, {})


def _walk_up(tx: Tx, job: Job, planned: dict[str, Job], depths: dict[str, int]) -> None:
    """Note how far down its chain each job above is. `planned` are jobs as they are about to be stored."""
    path, at = {job.id: job.name}, leader_id(job)
    while at is not None and at not in depths:
        if at in path:
            circle = " after ".join(one_line(name, 40) for name in (*path.values(), path[at]))
            raise UserError(f"That would be a cycle: {one_line(circle, 400)}.", "Give one of them another trigger.")
        path[at] = planned[at].name if at in planned else jobs.name_of(tx, at) or at
        at = leader_id(planned[at]) if at in planned else jobs.leader_of(tx, at)
    for depth, job_id in enumerate(reversed(path), depths.get(at or "", -1) + 1):
        depths[job_id] = depth


def depths_of(tx: Tx, planned: list[Job]) -> dict[str, int]:
    """How far down its chain each job is. Raises if the jobs would make a cycle.

    Jobs that are saved in order of depth make no cycle on the way, even when a chain is turned round.
    """
    by_id, depths = {job.id: job for job in planned}, dict[str, int]()
    for job in planned:
        _walk_up(tx, job, by_id, depths)
    return depths


def link(tx: Tx, job: Job) -> None:
    """Refuse a cycle, and mark the job's leader as followed.

    Call it in the transaction that saves `job`, so that two edits at once cannot make a cycle between them.
    """
    followed = leader_id(job)
    if followed is None:
        return
    if followed == job.id or jobs.followers(tx, job.id):
        refuse_cycle(tx, job)
    leader = jobs.get(tx, followed)
    if leader and not leader.state.followed:
        jobs.save_state(tx, leader.job, replace(leader.state, followed=True))
