"""--verify. A check runs code that a model may have written, so it has the rights of the model's own commands."""

import asyncio
import contextlib
import os
import shlex
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.core import exact_text
from openclaw_cli.core.chores import Check
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import COMMAND_TIMEOUT_SECONDS, OUTPUT_MAX_BYTES, Command
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import one_line, plural, printable
from openclaw_cli.host.git import worktrees
from openclaw_cli.host.process.child import ProcessResult, run_process
from openclaw_cli.host.sandbox import environment
from openclaw_cli.host.sandbox.readable import resolve_readable
from openclaw_cli.runner.command import conclude, own_variables, shell_command
from openclaw_cli.runner.confined_command import require_sandbox, start_confined
from openclaw_cli.runner.run import Run, Work, finish_before_cancel
from openclaw_cli.runner.stages.setup import renew_setup

_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".php", ".jq", ".awk")
NOT_FOUND = 127
_HIDDEN = "Is it on the gateway's PATH? The sandbox hides programs that a script starts: see --allow-read."


async def run_in_sandbox(run: Run, line: str, stdin: str = "") -> tuple[Command, ProcessResult]:
    """Run a shell line with the model's rights. Files that it adds to a worktree, such as caches, are left out."""
    command = shell_command(run, line)
    own, masked = own_variables(run, command)
    path = run.settings.paths.worktrees / run.spec.place.worktree if run.spec.place.worktree else None
    before = await asyncio.to_thread(worktrees.changed_files, path) if path else set()
    if run.spec.rights.sandbox == "none":
        env = {**run.variables, **environment.unconfined(run.settings.own_secrets), **own}
        result = await run_process(
            run.owner, ["/bin/sh", "-c", line], cwd=run.workdir, env=env, max_bytes=OUTPUT_MAX_BYTES,
            timeout=command.timeout_seconds or COMMAND_TIMEOUT_SECONDS, input=exact_text.to_bytes(stdin),
            on_output=run.host.log, secrets=masked,
        )  # fmt: skip
    else:
        result = await start_confined(replace(run, spec=run.spec.with_data(stdin)), command, run.workdir, (own, masked))
    if path:
        await finish_before_cancel(lambda: worktrees.leave_out_additions(path, before))
    return command, result


def _scripts_of(run: Run, line: str) -> list[str]:
    """The scripts outside the run's folder that a check names by their whole paths. It may read them, the model not."""
    try:
        words = shlex.split(line)
    except ValueError:
        return []  # the shell will say what is wrong
    named = (os.path.expanduser(word) for place, word in enumerate(words) if not place or word.endswith(_SCRIPTS))
    found = []
    for path in (each for each in named if os.path.isabs(each) and os.path.isfile(each)):
        with contextlib.suppress(UserError):
            # A link may be a model's, and lead anywhere.
            if not (os.path.islink(path) or Path(path).is_relative_to(run.workdir)):
                resolve_readable(run.settings.paths, Path(path))
                found.append(path)
    return found


async def run_check(run: Run, result: str, runs: int) -> tuple[Check, Outcome]:
    """Run the check with the result on its stdin. `runs` counts this time too."""
    line = run.spec.stages.verify or ""
    renewed = await renew_setup(run)
    if renewed.status != "succeeded":
        return Check(line, False, runs), renewed
    run.host.log(f"Checking: {line}\n")
    readable = (*run.spec.rights.allow_read, *await asyncio.to_thread(_scripts_of, run, line))
    spec = replace(run.spec, grants=replace(run.spec.grants, allow_read=tuple(dict.fromkeys(readable))))
    command, ran = await run_in_sandbox(replace(run, spec=spec), line, result)
    ended = conclude(ran, command, printable, "It")
    return Check(line, ended.status == "succeeded", runs), replace(ended, warnings=renewed.warnings)


def why_unverified(check: Check, ended: Outcome) -> str:
    times = f" {plural(check.runs, 'time')}" if check.runs > 1 else ""
    said = f"The check `{one_line(check.command)}` failed{times}. {ended.error}"
    if ended.exit_code == NOT_FOUND:
        return f"{said}\n{_HIDDEN}"
    last_line = one_line(ended.summary.rpartition("\n")[2])
    return said if last_line in said else f"{said} Its last line: {last_line}"


async def verified_command(run: Run, work: Work) -> Outcome:
    """The stage that runs the check after a command that succeeded."""
    await require_sandbox(run, "--verify")
    outcome = await work(run)
    if outcome.status != "succeeded":
        return outcome
    check, ended = await run_check(run, exact_text.passed_on(outcome), 1)
    if not (run.spec.followed or run.spec.trigger == "flow"):
        outcome = replace(outcome, stdout=None)  # it was kept only for the check
    if check.passed:
        return replace(outcome, check=check)
    error = why_unverified(check, ended)
    return replace(outcome, status="failed", error=error, reason="unverified", exit_code=ended.exit_code, check=check)
