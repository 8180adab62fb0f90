"""A flow as its file declares it."""

from typing import Literal

from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.record import Record
from openclaw_cli.core.rights import Grants
from openclaw_cli.core.runs import Reading

When = Literal["success", "failure", "always"]


class Step(Grants, frozen=True):
    id: str
    payload: Command | AgentTurn
    needs: tuple[str, ...] = ()
    retries: int = 0
    locks: tuple[str, ...] = ()
    approval: bool = False
    agent_id: str | None = None
    queue: str | None = None
    when: When = "success"
    verify: str | None = None
    verify_attempts: int | None = None
    reading: Reading | None = None
    written_sources: tuple[str, ...] = ()  # in a project, these take the place of the reading's, as the cwd does
    written_cwd: str | None = None  # in a project, this takes the place of the command's, which starts at the file
    after_model: bool = False  # a message step may run before it or beside it

    @property
    def is_final(self) -> bool:
        """Whether this is a failure or clean-up step, which runs once the ordinary steps have stopped."""
        return self.when != "success"


class FlowDefinition(Record, frozen=True):
    name: str
    steps: tuple[Step, ...]  # each after the steps that it needs, and the final ones last
    project: str | None = None
    in_place: bool = False  # the project is outside git, so it can have no worktree
    base: str | None = None
    setup: str | None = None

    def awaited(self) -> dict[str, tuple[str, ...]]:
        """The needs that each step waits for by name. A final step waits for all the ordinary ones anyway."""
        final = {step.id for step in self.steps if step.is_final}
        return {step.id: tuple(need for need in step.needs if (need in final) == step.is_final) for step in self.steps}
