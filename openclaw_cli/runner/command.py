"""A job's own command. Unlike a model's commands it is the operator's, so it runs outside the sandbox.

The exception is a flow's step in a worktree that a model may have changed.
"""

import os
import re
import shlex
import signal
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.secrets import in_variables, referred_to
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import exact_text, lazy, zones
from openclaw_cli.core.durations import SECOND, format_duration
from openclaw_cli.core.jobs import COMMAND_TIMEOUT_SECONDS, OUTPUT_MAX_BYTES, AgentTurn, Command
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.masking import hide, known
from openclaw_cli.core.runs import Outcome
from openclaw_cli.core.text import joined, one_line, sanitize
from openclaw_cli.core.variables import filled, names_in
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.host.process.child import ProcessResult, run_process
from openclaw_cli.runner.exact_output import PASSED_ON_BYTES, ExactOutput
from openclaw_cli.runner.large_output import joined_off_the_loop, off_the_loop, summary_pieces
from openclaw_cli.runner.pipeline_watch import PipelineWatch
from openclaw_cli.runner.run import Run

# Above all that the default limit lets through, a gate's output included.
_LARGE_BYTES = 4 * OUTPUT_MAX_BYTES
# Tools start these on demand and leave them idle, so no work is lost with them.
_IDLE_HELPERS = ("gpg-agent", "dirmngr", "keyboxd", "scdaemon", "ssh-agent", "git-credential-", "dbus-")
_CONFINED = (
    "It ran in the sandbox, since a model works in this worktree. "
    'Its step may need allowNetwork, allowRead, allowWrite, secrets or sandbox = "none".'
)


def state_variable(settings: Settings) -> dict[str, str]:
    """The variable by which a child's own `openclaw` finds this store.

    It is left out with the default folders, where it would hide the config.
    """
    state = str(settings.paths.state)
    return {"OPENCLAW_STATE_DIR": state} if os.path.dirname(settings.paths.config) == state else {}


async def run_command(run: Run, command: Command) -> Outcome:
    exact = _exact_output(run, command)
    result = await start_command(run, command, command_folder(run, command), exact=exact)
    is_step = run.spec.trigger == "flow"
    outcome = await _summarized(run, command, result, exact)
    if outcome.status == "succeeded":
        outcome = replace(outcome, stdout=await _passed_on(run, exact, is_large=bool(result.large)))
    if (
        run.spec.trigger == "cron"
        and not (command.cwd or run.spec.place.project)
        and _misses_relative_path(outcome.error)
    ):
        where = f"It ran in {run.workdir}. Choose another folder with --command-cwd."
        outcome = replace(outcome, error=f"{(outcome.error or '').rstrip('.')}. {where}")
    if outcome.status == "failed" and _is_confined(run):
        outcome = replace(outcome, error=f"{outcome.error}\n{_CONFINED}")
    setting = "outputMaxBytes in the step" if is_step else "--output-max-bytes"
    warnings = cut_warnings(result, "The output", f"Raise {setting}, or write to a file.")
    if exact and not (exact.is_whole or warnings):  # it fits only because its secrets are masked
        warnings = (RunWarning("output_cut", f"The output was over its limit. Raise {setting}, or write to a file."),)
    warnings += pipe_warnings(result, "the command")
    warnings += background_warnings(result, "keepBackground in the step" if is_step else "--keep-background")
    return replace(outcome, warnings=(*warnings, *outcome.warnings))


async def _summarized(run: Run, command: Command, result: ProcessResult, exact: ExactOutput | None) -> Outcome:
    """The outcome with its summary. A large one is made piece by piece, and stored so where the host can."""
    is_step = run.spec.trigger == "flow"
    is_passed_on = is_step and exact and exact.is_whole and not (result.exit_code or result.expired)
    if not result.large or is_passed_on:  # then the ends are summary enough
        return _concluded(run, replace(result, stdout=sanitize(result.stdout), stderr=sanitize(result.stderr)), command)
    store = None if is_step else run.host.result_store()
    if store:
        summary = await store(off_the_loop(summary_pieces(*result.large, sanitize)))
        return replace(conclude(result, command, sanitize), summary=summary, stdout=None)
    out, err = [await joined_off_the_loop(map(sanitize, pipe.drain())) for pipe in result.large]
    return _concluded(run, replace(result, stdout=out, stderr=err), command)


def _concluded(run: Run, cleaned: ProcessResult, command: Command) -> Outcome:
    """The outcome of a result that has been sanitized. On a worker, it is made to fit the report."""
    if not run.spec.place.queue:
        return conclude(cleaned, command, str)
    from openclaw_cli.runner.temporal.wire import OUTPUT_CUT, fitted_streams

    out, err = fitted_streams(cleaned.stdout, cleaned.stderr)
    outcome = conclude(replace(cleaned, stdout=out, stderr=err), command, str)
    return outcome if (out, err) == (cleaned.stdout, cleaned.stderr) else replace(outcome, warnings=(OUTPUT_CUT,))


def _exact_output(run: Run, command: Command) -> ExactOutput | None:
    limit = command.output_max_bytes or OUTPUT_MAX_BYTES
    if run.spec.trigger == "flow":
        return ExactOutput(limit)
    return ExactOutput(max(limit, PASSED_ON_BYTES)) if run.spec.followed or run.spec.stages.verify else None


async def _passed_on(run: Run, exact: ExactOutput | None, *, is_large: bool) -> str | None:
    """What a later job or step gets, or None if it cannot be had whole."""
    if not (exact and exact.is_whole):
        return None
    goes_to_the_store = is_large and run.spec.trigger == "flow" and not run.spec.stages.verify  # a check reads it whole
    store = run.host.result_store() if goes_to_the_store else None
    if store:
        return await store(off_the_loop(exact.pieces()))
    return await exact.text()


def _misses_relative_path(error: str | None) -> bool:
    """Whether the error is about a missing relative path. People expect a job to run where they added it."""
    return error is not None and "No such file or directory" in error and not re.search(r"""[\s'"‘]/""", error)


def cut_warnings(result: ProcessResult, subject: str, remedy: str) -> tuple[RunWarning, ...]:
    """A warning if stdout was cut. A long stderr gets none, since it is no result."""
    message = f"{subject} was over its limit, so {result.stdout_dropped:,} bytes of its middle were left out. {remedy}"
    return (RunWarning("output_cut", message),) if result.stdout_dropped else ()


def pipe_warnings(result: ProcessResult, subject: str) -> tuple[RunWarning, ...]:
    """A warning if a stage before a `|` failed, which the exit code does not show."""
    if not result.failed_stages:
        return ()
    remedy = "If that is expected, write it as `{ … || true; } |`."
    return (RunWarning("pipe_failed", f"In {subject}, {how_stage_failed(result)} {remedy}"),)


def how_stage_failed(result: ProcessResult) -> str:
    stage = result.failed_stages[0]
    ending = how_it_ended(stage.exit_code, sanitize(result.stderr)).rstrip(".")
    return f"{sanitize(stage.program) or 'a part'} before a | {ending}."


def background_warnings(result: ProcessResult, setting: str) -> tuple[RunWarning, ...]:
    """A warning if work that the command left running was ended with it."""
    names = dict.fromkeys(name for name in result.left_running if not name.startswith(_IDLE_HELPERS))
    if not names:
        return ()
    message = (
        f"What the command left running was ended with it ({one_line(', '.join(names), 80)}). "
        f"End the command with `wait`, or let that work go on with {setting}."
    )
    return (RunWarning("background_ended", message),)


def shell_command(run: Run, line: str) -> Command:
    """The command for a gate, a set-up or a check, with the payload's time limit, variables and background."""
    payload = run.spec.payload
    seconds = payload.timeout_seconds if isinstance(payload, AgentTurn | Command) else None
    own = payload if isinstance(payload, Command) else Command(())
    return Command(
        ("sh", "-lc", line),
        timeout_seconds=seconds,
        env=own.env,
        fill_env=own.fill_env,
        keep_background=own.keep_background,
    )


async def ask_command(run: Run, line: str, exact: ExactOutput | None = None) -> tuple[Command, ProcessResult]:
    """Run the shell line of a gate or a source, in the folder of the job's own command if it has one."""
    payload, command, folder = run.spec.payload, shell_command(run, line), run.workdir
    if isinstance(payload, Command) and not run.spec.place.project:
        folder = command_folder(run, payload)
    return command, await start_command(run, command, folder, exact=exact)


def own_variables(run: Run, command: Command) -> tuple[dict[str, str], list[str]]:
    """The command's variables, filled in on the machine that runs it, and all that is to be masked in its output."""
    env, environment = command.env or {}, run.owner.environment
    if command.fill_env:
        hide(referred_to(names_in(*env.values()), environment))
        env = {name: filled(value, environment, f"env.{name}") for name, value in env.items()}
        hide(in_variables(env))
    return env, known()


def command_folder(run: Run, command: Command) -> Path:
    if not command.cwd:
        return run.workdir
    folder = Path(command.cwd).expanduser()
    if run.spec.place.worktree and run.spec.place.project and folder.is_absolute():
        # A folder of the checkout means the same folder of the worktree.
        project = Path(run.spec.place.project).expanduser().resolve()
        if folder.resolve().is_relative_to(project):
            folder = folder.resolve().relative_to(project)
    return run.workdir / folder


def _is_confined(run: Run) -> bool:
    return run.spec.place.after_model and run.spec.rights.sandbox != "none"


async def start_command(
    run: Run,
    command: Command,
    folder: Path,
    *,
    inherited: Mapping[str, str] | None = None,
    exact: ExactOutput | None = None,
) -> ProcessResult:
    spec, (own, secrets) = run.spec, own_variables(run, command)
    if _is_confined(run):
        await lazy.load("openclaw_cli.runner.confined_command")
        from openclaw_cli.runner.confined_command import require_sandbox, start_confined

        await require_sandbox(run, "After a model's step, a command")
        return await start_confined(run, command, folder, (own, secrets), exact=exact, large_from=_LARGE_BYTES)
    env = {
        **(run.owner.environment if inherited is None else inherited),
        **state_variable(run.settings),
        **(run.world.store if run.world else {}),
        **zones.variables_for(run.settings.zone_for(spec.tz), run.owner.environment),
        **own,
        "OPENCLAW_JOB_ID": spec.job_id or "",
        "OPENCLAW_TASK_ID": spec.id,
        "OPENCLAW_SCHEDULED_AT": spec.scheduled_at or "",
        "OPENCLAW_HOOK_CHAIN": spec.hook_chain,
    }
    argv, watch = _with_pipelines_watched(command.argv, run.settings)
    result = await run_process(
        run.owner,
        _with_path_first(argv, env.get("PATH")),
        cwd=folder,
        env=env,
        max_bytes=command.output_max_bytes or OUTPUT_MAX_BYTES,
        input=exact_text.to_bytes(joined(command.input, spec.input.data)),
        on_stdout=exact.add if exact else None,
        timeout=command.timeout_seconds or COMMAND_TIMEOUT_SECONDS,
        quiet_timeout=command.no_output_timeout_seconds,
        large_from=_LARGE_BYTES,
        on_output=run.host.log,
        secrets=secrets,
        keep_background=bool(command.keep_background),
        not_before=run.not_before,
    )
    return replace(result, failed_stages=await watch.failures(result.stderr)) if watch else result


def _with_pipelines_watched(argv: tuple[str, ...], settings: Settings) -> tuple[tuple[str, ...], PipelineWatch | None]:
    match argv:
        case (("sh" | "/bin/sh" | "bash" | "/bin/bash") as shell, ("-c" | "-lc") as option, line, *rest) if "|" in line:
            watch = PipelineWatch(line, settings.paths.owners.absolute())
            return (shell, option, watch.line, *rest), watch
    return argv, None


def _with_path_first(argv: tuple[str, ...], path: str | None) -> tuple[str, ...]:
    """Keep the job's PATH first in a login shell, whose profile may replace it. What the profile adds stays."""
    match argv:
        case ("sh", "-lc", line, *rest) if path:
            own = shlex.quote(path)
            # On the same line, so that the shell's line numbers stay true.
            return ("sh", "-lc", f'[ "$PATH" = {own} ] || export PATH={own}"${{PATH:+:$PATH}}"; {line}', *rest)
    return argv


def conclude(
    result: ProcessResult, command: Command, clean: Callable[[str], str], subject: str = "The command"
) -> Outcome:
    stdout, err = clean(result.stdout).rstrip("\n"), clean(result.stderr).strip()
    out = stdout.strip()
    summary = f"stdout:\n{out}\n\nstderr:\n{err}" if out and err else out or err
    passed_on = None if stdout == summary else stdout
    if result.expired:
        error = f"{subject} {_overrun(result, command)}"
        return Outcome("timed_out", summary, error, reason="timeout", transient=True, stdout=passed_on)
    if result.exit_code == 0:
        return Outcome("succeeded", summary, exit_code=0, stdout=passed_on)
    return Outcome(
        "failed",
        summary,
        f"{subject} {how_it_ended(result.exit_code, err)}",
        lack=lack_in(err),
        transient=result.exit_code == os.EX_TEMPFAIL,
        exit_code=result.exit_code if result.exit_code > 0 else 128 - result.exit_code,
        stdout=passed_on,
    )


def how_it_ended(code: int, stderr: str) -> str:
    ending = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"
    last_line = one_line(stderr.strip().rpartition("\n")[2])
    return f"{ending}: {last_line}" if last_line else f"{ending}."


def _overrun(result: ProcessResult, command: Command) -> str:
    if result.expired == "no-output":
        limit = format_duration((command.no_output_timeout_seconds or 0) * SECOND)
        return f"timed out after {limit} without output. Allow more with --no-output-timeout-seconds."
    limit = format_duration((command.timeout_seconds or COMMAND_TIMEOUT_SECONDS) * SECOND)
    return f"timed out after {limit}. Allow more with --timeout-seconds."
