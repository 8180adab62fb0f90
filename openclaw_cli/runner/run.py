"""A run under way: what it may reach, and how an exception becomes its outcome."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action
from openclaw_cli.core.errors import Refused, StoreError, UserError
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.masking import hide
from openclaw_cli.core.runs import CANCELLED, Input, Outcome, RunSpec, Usage
from openclaw_cli.core.text import printable
from openclaw_cli.core.transcript import Message, Recap
from openclaw_cli.host.process.owner import Owner

if TYPE_CHECKING:
    from openclaw_cli.host.sandbox.bounds import Bounds, World

T = TypeVar("T")
# Stores a large result as it comes, and returns the short text that stands for it.
ResultStore = Callable[[AsyncIterator[str]], Awaitable[str]]


class RunHost(Protocol):
    """All that a run may reach outside itself. The gateway backs it with the store; a worker has less."""

    def log(self, text: str) -> None:
        """Add to what `tasks logs` shows. The host caps it and masks secrets."""

    def result_store(self) -> ResultStore | None:
        """Where to store a large result, or None if it has to be handed on whole."""

    def spend(self, usage: Usage, cost_usd: float) -> None:
        """Count one model call now, so that other turns see it and a kill does not lose it."""

    async def over_budget(self, *, is_free: bool) -> Outcome | None:
        """How the turn ends, if it and other runs have spent a budget between them. Else its next call may be made."""

    async def transcript(self) -> list[Message]:
        """The session so far."""

    async def record(self, messages: Sequence[Message]) -> None:
        """Add to the session."""

    async def rewrite(self, messages: Sequence[Message]) -> None:
        """Replace the session's transcript with a shorter one."""

    async def recap(self) -> Recap | None:
        """The notes that earlier patrols had made of the session."""

    async def keep_recap(self, recap: Recap) -> None: ...

    async def thread(self) -> tuple[str, float] | None:
        """The outside agent's own id for this session, if it has one yet, and the cost that it has reported so far."""

    async def keep_thread(self, thread: str, cost_usd: float) -> None: ...

    async def keep_gate(self, output: str) -> None:
        """Save the output of --when on the task, before the payload starts. A gate may report a change only once."""

    async def begin_acting(self) -> None:
        """Record that the turn is about to use a tool. Until then, a crash leaves nothing half done."""

    async def subagent_results(self) -> Input | None:
        """Wait until this turn's subagents have ended, and take their results from the turns queued to read them."""

    async def job_scripts(self) -> list[str]:
        """The absolute paths of the scripts and flow files that jobs run as the owner. Some may not exist."""

    async def carry_out(self, spec: RunSpec) -> Outcome:
        """Do the work of a payload that lives in the store: a flow or a system event."""

    async def act(self, action: Action) -> str:
        """Carry out a tool call that changes state and say what happened. A refusal is a `UserError`."""


class Run(msgspec.Struct, frozen=True):
    spec: RunSpec
    settings: Settings
    host: RunHost
    owner: Owner
    workdir: Path  # the worktree, else the project, else the agent's workspace
    folders: tuple[Path, ...] = ()  # readable beside those of --allow-read
    variables: Mapping[str, str] = {}  # for the model's commands
    world: "World | None" = None
    not_before: float = 0  # when a bare command may start, on the monotonic clock

    def granting(self, folders: Sequence[Path] = (), variables: Mapping[str, str] | None = None) -> "Run":
        """A copy of the run with more read-only folders and masked variables. Call it before the turn begins."""
        if variables:
            hide(variables.values())
        return replace(self, folders=(*self.folders, *folders), variables={**self.variables, **(variables or {})})

    def bounds(self) -> "Bounds":
        """Work out what the run's tools may read and write. It reads the disk, so call it on a thread."""
        from openclaw_cli.host.sandbox.bounds import Bounds
        from openclaw_cli.host.sandbox.model_folders import refuse_models_link
        from openclaw_cli.runner.private_files import withheld, withheld_in_git

        lift = partial(self.settings.how_to_grant, self.spec)
        bounds = Bounds(self.settings.paths, self.workdir, self.spec.rights, self.folders, lift, self.world)
        try:
            if bounds.confined:
                refuse_models_link(self.settings.paths, self.workdir, bounds.workdir)
            if bounds.confined and self.spec.place.worktree and self.spec.place.project:
                project = Path(self.spec.place.project).expanduser()
                refuse_models_link(self.settings.paths, project, project.resolve())
        except UserError as error:
            raise Refused(error.cause, lift=f"Change the job's --project, or the workspace. {error.remedy}") from None
        bounds.withhold(withheld(self.settings, self.spec) + withheld_in_git(self.settings, self.spec, self.workdir))
        return bounds


Work = Callable[[Run], Awaitable[Outcome]]


class Stage(Protocol):
    """A step that wraps a run's work. It may change the run, end it early, or act on its outcome."""

    async def __call__(self, run: Run, work: Work) -> Outcome: ...


def absorb_cancel() -> None:
    """Tell asyncio that the `CancelledError` just caught goes no further."""
    if task := asyncio.current_task():
        task.uncancel()


async def wait_until_done(work: "asyncio.Future[Any]", on_cancel: Callable[[], object] = lambda: None) -> bool:
    """Wait even if this task is cancelled meanwhile, and say whether it was."""
    cancelled = False
    while not work.done():
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            absorb_cancel()
            on_cancel()
            cancelled = True
    return cancelled


async def uninterrupted(work: Callable[[], T]) -> tuple[T, bool]:
    """Run `work` on a thread to its end. Returns its result, and whether this task was cancelled meanwhile.

    A thread cannot be stopped, and git must not be left at work.
    """
    thread = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = await wait_until_done(thread)
    return thread.result(), cancelled


async def finish_before_cancel(work: Callable[[], object]) -> None:
    """Run `work` on a thread to its end. A cancel that comes meanwhile is raised then."""
    _, cancelled = await uninterrupted(work)
    if cancelled:
        raise asyncio.CancelledError


def _raised_at(error: BaseException) -> str:
    """The error's type and the statement that raised it, which tell one kind from another whatever their words."""
    from traceback import walk_tb

    places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in walk_tb(error.__traceback__)]
    return " ".join([type(error).__name__, *places[-1:]])


def outcome_of(error: BaseException, host: RunHost) -> Outcome:
    if isinstance(error, asyncio.CancelledError):
        absorb_cancel()
        return CANCELLED
    if isinstance(error, StoreError):
        return Outcome("failed", error=str(error), reason="store", transient=True)
    if isinstance(error, UserError):
        return Outcome("failed", error=str(error), reason="setup", fault=_raised_at(error), lack=error.lack)
    if isinstance(error, OSError):
        text = f"The run could not be set up: {error}. Check the disk, the permissions and the limit on open files."
        lack = lack_in(error.strerror or "")
        return Outcome("failed", error=text, reason="setup", fault=f"errno {error.errno}", lack=lack)
    import traceback

    host.log(printable("".join(traceback.format_exception(error))))
    text = f"Internal error: {type(error).__name__}: {error}. The task's log has the details."
    return Outcome("failed", error=text, reason="internal", fault=_raised_at(error))
