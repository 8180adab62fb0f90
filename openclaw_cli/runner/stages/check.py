"""--verify. A check runs code that a model may have written, so it has the rights of the model's own commands."""

import asyncio
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from openclaw_cli.core.chores import VERIFY_ATTEMPTS, Check
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command
from openclaw_cli.core.runs import COMMAND_TIMEOUT_SECONDS, OUTPUT_MAX_BYTES, Outcome
from openclaw_cli.core.text import cut_middle, joined, one_line, plural, printable
from openclaw_cli.host.git import worktrees
from openclaw_cli.host.process.child import ProcessResult, run_process
from openclaw_cli.host.sandbox import confine as sandbox
from openclaw_cli.host.sandbox import environment
from openclaw_cli.runner.agent.tools.home import link_into_home
from openclaw_cli.runner.command import conclude, own_variables, shell_command
from openclaw_cli.runner.run import Run, Work, uninterrupted

if TYPE_CHECKING:
    from openclaw_cli.runner.agent.state import Converse, TurnState

_FOR_THE_MODEL_CHARS = 12_000
_NOT_FOUND = 127
_HIDDEN = (
    "The sandbox hides most programs outside the project and the system: install it with --setup, or see --allow-read."
)


async def require_sandbox(run: Run, flag: str) -> None:
    if run.spec.rights.sandbox == "none":
        return
    if problem := await asyncio.to_thread(sandbox.sandbox_problem):
        cause, _, remedy = problem.partition("\n")
        raise UserError(f"{flag} runs in the sandbox, so nothing ran. {cause}", remedy)


async def run_in_sandbox(run: Run, line: str) -> tuple[Command, ProcessResult]:
    """Run a shell line with the model's rights. Files that it adds to a worktree, such as caches, are left out."""
    command, secrets = shell_command(run, line), run.settings.own_secrets
    own, masked = own_variables(run, command)
    path = run.settings.paths.worktrees / run.spec.place.worktree if run.spec.place.worktree else None
    before = await asyncio.to_thread(worktrees.changed_files, path) if path else set()
    argv, env = ["/bin/sh", "-c", line], environment.unconfined(secrets)
    descriptors: list[int] = []
    async with contextlib.AsyncExitStack() as stack:
        bounds = await asyncio.to_thread(run.bounds)
        if bounds.confined:
            confined = await stack.enter_async_context(sandbox.confine(bounds, run.owner, argv, secrets))
            await asyncio.to_thread(link_into_home, confined.home, map(Path, run.spec.rights.allow_read))
            argv, env, descriptors = confined.argv, confined.env, confined.descriptors
        result = await run_process(
            run.owner, argv, cwd=run.workdir, env={**run.variables, **env, **own},
            max_bytes=OUTPUT_MAX_BYTES, timeout=command.timeout_seconds or COMMAND_TIMEOUT_SECONDS,
            on_output=run.host.log, pass_fds=descriptors, secrets=masked,
        )  # fmt: skip
    if path and (await uninterrupted(lambda: worktrees.leave_out_additions(path, before)))[1]:
        raise asyncio.CancelledError
    return command, result


async def _check(run: Run, runs: int) -> tuple[Check, Outcome]:
    line = run.spec.stages.verify or ""
    run.host.log(f"Checking: {line}\n")
    command, result = await run_in_sandbox(run, line)
    ended = conclude(result, command, printable, "It")
    return Check(line, ended.status == "succeeded", runs), ended


def _unverified(check: Check, ended: Outcome) -> str:
    times = f" {plural(check.runs, 'time')}" if check.runs > 1 else ""
    said = f"The check `{one_line(check.command)}` failed{times}. {ended.error}"
    if ended.exit_code == _NOT_FOUND:
        return f"{said}\n{_HIDDEN}"
    last_line = one_line(ended.summary.rpartition("\n")[2])
    return said if last_line in said else f"{said} Its last line: {last_line}"


async def verified_command(run: Run, work: Work) -> Outcome:
    """The stage that runs the check after a command that succeeded."""
    await require_sandbox(run, "--verify")
    outcome = await work(run)
    if outcome.status != "succeeded":
        return outcome
    check, ended = await _check(run, 1)
    if check.passed:
        return replace(outcome, check=check)
    error = _unverified(check, ended)
    return replace(outcome, status="failed", error=error, reason="unverified", exit_code=ended.exit_code, check=check)


async def verified_turn(state: "TurnState", converse: "Converse", *, outside: bool) -> str:
    """Converse until the check passes. All of it is one turn, with one time limit and one budget."""
    from openclaw_cli.runner.agent.state import Stop
    from openclaw_cli.runner.agent.verdict import declares_failure

    await require_sandbox(state.run, "--verify")
    task, spec, runs = state.turn.message, state.run.spec, 0
    attempts = VERIFY_ATTEMPTS if spec.stages.verify_attempts is None else spec.stages.verify_attempts
    while True:
        reply = await converse(state)
        if declares_failure(reply):  # no check can make that a success, and the model's reason is the one to tell
            return reply
        # An outside agent ends here, so nothing changes the files between the check and the commit.
        await state.cleanup.aclose()
        state.pending = "The --verify command was still running."
        runs += 1
        state.check, ended = await _check(state.run, runs)
        state.pending = ""
        if state.check.passed:
            return reply
        state.log(f"The reply before that check: {reply}")
        if runs > attempts:
            raise Stop("unverified", _unverified(state.check, ended))
        message = (
            f"The work is not done: the check `{state.check.command}` failed, and its output follows. "
            "Mend the cause without weakening the check. Then reply with a report of the whole job."
        )
        data = cut_middle(joined(ended.summary, ended.error), _FOR_THE_MODEL_CHARS)
        if outside:  # it may be unable to resume its thread
            message, data = f"The job was: {task}\n\n{message}", joined(spec.input.data, data)
        state.ask_next(message, data)
