"""Jobs that follow other jobs, which are called their leaders."""

from collections.abc import Iterable

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AfterSchedule, Job
from openclaw_cli.core.text import one_line, short_id
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store.database import Tx


def leader_ids(job: Job) -> tuple[str, ...]:
    return job.schedule.job_ids if isinstance(job.schedule, AfterSchedule) else ()


def following(job: Job, job_ids: Iterable[str]) -> Job:
    assert isinstance(job.schedule, AfterSchedule)
    return replace(job, schedule=job.schedule.with_jobs(job_ids))


def leader_name(tx: Tx, job_id: str) -> str:
    if name := jobs.name_of(tx, job_id):
        return name
    gone = jobs.definition(tx, job_id)
    return f"{gone.name if gone else short_id(job_id)} (removed)"


def refuse_cycle(tx: Tx, job: Job) -> None:
    depths_of(tx, [job])


def depths_of(tx: Tx, planned: list[Job]) -> dict[str, int]:
    """How far down its chain each job is, if these were stored. Raises if they would make a cycle.

    Jobs that are saved in order of depth make no cycle on the way, even when a chain is turned round.
    """
    from graphlib import CycleError, TopologicalSorter

    leaders = {job.id: leader_ids(job) for job in planned}
    unread = [leader for each in leaders.values() for leader in each]
    while unread:
        job_id = unread.pop()
        if job_id not in leaders:
            leaders[job_id] = jobs.leaders_of(tx, job_id)
            unread += leaders[job_id]
    depths: dict[str, int] = {}
    try:
        for job_id in TopologicalSorter(leaders).static_order():
            depths[job_id] = max((depths[leader] + 1 for leader in leaders[job_id]), default=0)
    except CycleError as error:
        names = {job.id: job.name for job in planned}
        circle = " after ".join(one_line(names.get(each) or leader_name(tx, each), 40) for each in error.args[1][::-1])
        raise UserError(
            f"That would be a cycle: {one_line(circle, 400)}.", "Give one of them another trigger."
        ) from None
    return depths


def link(tx: Tx, job: Job) -> None:
    """Refuse a cycle, and mark the job's leaders as followed.

    Call it in the transaction that saves `job`, so that two edits at once cannot make a cycle between them.
    """
    followed = leader_ids(job)
    if followed and (job.id in followed or jobs.followers(tx, job.id)):
        refuse_cycle(tx, job)
    for leader_id in followed:
        leader = jobs.get(tx, leader_id)
        if leader and not leader.state.followed:
            jobs.save_state(tx, leader.job, replace(leader.state, followed=True))
