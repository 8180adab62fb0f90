"""A model's request about jobs: who asks, and which job is meant."""

from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import ManageJobs
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import Command, Job
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.features.cron.model_limits import (
    BY_HAND,
    TEXT_PAYLOADS,
    belongs_to_agent,
    check_within,
    followers,
    is_private,
)
from openclaw_cli.features.cron.tables import jobs as stored_jobs
from openclaw_cli.features.cron.tables.jobs import Stored
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import SHORTEST_PREFIX


class FromClient(ManageJobs, frozen=True):
    """A request over MCP. Unlike the `cron` tool's, it may be for a command."""

    command: str | None = None
    allow_commands: bool = False  # the operator's word, never the client's


class Request(NamedTuple):
    """One call of the `cron` tool or of an MCP tool. `spec` is the run that makes it."""

    tx: Tx
    settings: Settings
    spec: RunSpec
    asked: ManageJobs
    now: int

    @property
    def is_from_client(self) -> bool:
        """Whether it comes from an MCP client, which the owner has started on this machine."""
        return isinstance(self.asked, FromClient)

    @property
    def is_from_person(self) -> bool:
        """Whether a person reads the answer, in a chat, at a terminal or in an MCP client."""
        return self.spec.is_attended or self.is_from_client

    @property
    def is_from_owner(self) -> bool:
        """Whether it comes from the owner's own turn, and not from a group's."""
        return self.spec.is_attended and not self.spec.audience.group

    @property
    def command(self) -> str | None:
        return self.asked.command if isinstance(self.asked, FromClient) else None

    @property
    def allows_commands(self) -> bool:
        return isinstance(self.asked, FromClient) and self.asked.allow_commands

    @property
    def tz(self) -> str | None:
        return self.settings.zone_for(self.spec.tz)

    def may_see(self, job: Job) -> bool:
        tx, settings, spec = self.tx, self.settings, self.spec
        return belongs_to_agent(settings, spec, job) and not is_private(tx, settings, spec, job)

    def may_stop(self, job: Job) -> bool:
        """Whether this run may pause or remove the job. That needs none of the job's rights."""
        is_allowed_command = self.allows_commands and isinstance(job.payload, Command)
        return self.spec.is_attended or isinstance(job.payload, TEXT_PAYLOADS) or is_allowed_command

    def check_may_start(self, job: Job) -> None:
        """Refuse a job that may do more than this run, or that sets off such a job."""
        check_within(self.settings, self.spec, job, commands=self.allows_commands)
        for follower in followers(self.tx, job):
            check_within(self.settings, self.spec, follower, commands=self.allows_commands, leader=job)

    def job(self) -> Stored:
        """Find the job that is meant. Raises if this run may not see it."""
        if self.spec.job_id:
            return self._own_job(self.spec.job_id)
        stored = stored_jobs.find(self.tx, self._reference)
        self._check_visible(stored.job)
        return stored

    def job_even_if_removed(self) -> Job:
        """Like `job`, for what is still asked of a one-shot that has removed itself."""
        if self.spec.job_id:
            return self._own_job(self.spec.job_id).job
        job = stored_jobs.find_even_if_removed(self.tx, self._reference)
        self._check_visible(job)
        return job

    @property
    def _reference(self) -> str:
        return self.asked.job_id or self.asked.name or ""

    def _check_visible(self, job: Job) -> None:
        if not belongs_to_agent(self.settings, self.spec, job):
            raise Refused("That job belongs to another agent.", lift=BY_HAND)
        if is_private(self.tx, self.settings, self.spec, job):
            raise Refused("That job does not deliver to this group.", lift="Ask in a direct chat.")

    def _own_job(self, job_id: str) -> Stored:
        """The job of this run. Raises if the request names another."""
        own, named = stored_jobs.get(self.tx, job_id), self._reference
        if not own:
            raise UserError("This run's job has been removed.")
        if named and named not in (own.job.name, own.job.id[: max(len(named), SHORTEST_PREFIX)]):
            raise Refused("A scheduled run may touch only its own job.", f"That is {own.job.id}.", lift=BY_HAND)
        return own
