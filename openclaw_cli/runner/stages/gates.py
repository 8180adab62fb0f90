"""The shell commands that decide whether a run goes ahead: --until, then --when."""

from msgspec.structs import replace

from openclaw_cli.core import lazy
from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.jobs import OUTPUT_MAX_BYTES, Command, FlowFile
from openclaw_cli.core.masking import mask
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import cut_middle, joined, sanitize
from openclaw_cli.host.process.child import ProcessResult
from openclaw_cli.runner.command import (
    ask_command,
    conclude,
    how_stage_failed,
    pipe_warnings,
)
from openclaw_cli.runner.exact_output import PASSED_ON_BYTES, ExactOutput
from openclaw_cli.runner.run import Run, Work

# From here on a shell's exit code means that the command could not be started, or was killed.
_BROKEN = 126
_STDERR_CHARS = 2_000
_SILENT_NO = "To pass quietly, it must exit 1 with nothing on stderr."


async def behind_gates(run: Run, work: Work) -> Outcome:
    """The stage that does the work only if the gates allow it, with what --when printed as further input."""
    gated = await pass_gates(run)
    if gated.status != "succeeded":
        return gated
    if gated.summary.strip():
        run = replace(run, spec=run.spec.with_data(joined(run.spec.input.data, gated.summary)))
    outcome = await work(run)
    diagnostics = (*gated.diagnostics, *outcome.diagnostics)
    return replace(outcome, warnings=(*gated.warnings, *outcome.warnings), diagnostics=diagnostics)


async def pass_gates(run: Run) -> Outcome:
    """Ask the gates. The outcome is a success if the run may go ahead, and its summary is what --when printed."""
    if run.spec.stages.until:
        answer = await _ask_until(run, run.spec.stages.until)
        if answer.status != "succeeded":
            return answer
    if not run.spec.stages.when or run.spec.input.gate == "passed":
        return Outcome("succeeded")
    # A worker reports the output to its gateway in one message.
    limit = OUTPUT_MAX_BYTES if run.spec.place.queue else PASSED_ON_BYTES
    printed = ExactOutput(limit)
    gate, result = await ask_command(run, run.spec.stages.when, printed)
    is_false_no = bool(result.exit_code and result.failed_stages)
    if result.expired or is_false_no or command_failed(result.exit_code, result.stderr):
        return _broken(run, "--when", gate, result)
    if result.exit_code and not run.spec.input.gate:
        return Outcome("skipped", reason="when")
    if not (result.exit_code or printed.is_whole):
        error = f"--when printed over {limit:,} bytes, so nothing ran. Print less, or write to a file."
        return Outcome("failed", error=error, reason="gate")
    output = "" if result.exit_code else await printed.text()
    if not isinstance(run.spec.payload, Command | FlowFile):  # only a command needs a secret as it is
        output = mask(output)
    await run.host.keep_gate(output)
    warnings = pipe_warnings(result, "--when")
    said = cut_middle(sanitize(result.stderr).strip(), _STDERR_CHARS)
    return Outcome("succeeded", output, warnings=warnings, diagnostics=(f"--when wrote: {said}",) if said else ())


async def _ask_until(run: Run, line: str) -> Outcome:
    if not run.spec.place.worktree or run.spec.place.worktree_owner:
        return _judge_until(run, *await ask_command(run, line))
    # The job's work piles up in its lasting worktree. A model has been there, so the command runs in the sandbox.
    await lazy.load("openclaw_cli.runner.stages.check", "openclaw_cli.runner.stages.worktree")
    from openclaw_cli.runner.confined_command import require_sandbox
    from openclaw_cli.runner.stages.check import run_in_sandbox
    from openclaw_cli.runner.stages.worktree import in_worktree

    async def ask(inside: Run) -> Outcome:
        return _judge_until(inside, *await run_in_sandbox(inside, line))

    await require_sandbox(run, "In a lasting worktree --until")
    return await in_worktree(run, ask, is_gate=True)


def _judge_until(run: Run, gate: Command, result: ProcessResult) -> Outcome:
    # Any ordinary failure is "not yet": ls and grep exit 2 for a missing file, curl 7 for a closed port.
    is_false_yes = bool(result.failed_stages) and not result.exit_code
    if result.expired or is_false_yes or not 0 <= result.exit_code < _BROKEN:
        return _broken(run, "--until", gate, result)
    if result.exit_code == 0:
        return Outcome("skipped", "The --until command exited 0, so the job is complete.", reason="until")
    return Outcome("succeeded")


def _broken(run: Run, flag: str, gate: Command, result: ProcessResult) -> Outcome:
    outcome = conclude(result, gate, sanitize, f"The {flag} command")
    if result.failed_stages and not result.expired:
        outcome = replace(outcome, status="failed", error=f"In the {flag} command, {how_stage_failed(result)}")
    elif result.exit_code == 1:
        outcome = replace(outcome, error=f"{outcome.error}\n{_SILENT_NO}")
    return replace(outcome, reason=outcome.reason or "gate", stdout=None)
