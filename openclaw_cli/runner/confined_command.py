"""One of the operator's commands, run in the sandbox because it meets files that a model can write."""

import asyncio
import contextlib
from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.core import exact_text, zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import COMMAND_TIMEOUT_SECONDS, OUTPUT_MAX_BYTES, Command
from openclaw_cli.core.text import joined
from openclaw_cli.host.process.child import ProcessResult, run_process
from openclaw_cli.host.sandbox.confine import confine, sandbox_problem
from openclaw_cli.runner.agent.tools.home import link_into_home
from openclaw_cli.runner.exact_output import ExactOutput
from openclaw_cli.runner.pipeline_watch import PipelineWatch
from openclaw_cli.runner.run import Run

_WITHOUT = 'Or do without it: --sandbox none, or sandbox = "none" in a flow\'s step.'


async def require_sandbox(run: Run, what: str) -> None:
    if run.spec.rights.sandbox == "none":
        return
    if problem := await asyncio.to_thread(sandbox_problem, _WITHOUT):
        raise UserError(f"{what} runs in the sandbox, so nothing ran. {problem.cause}", problem.remedy, lack="sandbox")


async def start_confined(
    run: Run,
    command: Command,
    folder: Path,
    variables: tuple[dict[str, str], list[str]],
    *,
    exact: ExactOutput | None = None,
    large_from: int | None = None,
    is_setup: bool = False,
) -> ProcessResult:
    """Run the command with the run's rights. `variables` are its own, and all that is to be masked in its output."""
    spec, (own, masked), argv = run.spec, variables, command.argv
    bounds = await asyncio.to_thread(run.bounds)
    bounds.discards_git_settings = is_setup
    ids = {"OPENCLAW_JOB_ID": spec.job_id or "", "OPENCLAW_TASK_ID": spec.id}
    zone = zones.variables_for(run.settings.zone_for(spec.tz), run.owner.environment)
    is_shell = len(argv) > 2 and argv[:2] == ("sh", "-lc")
    async with contextlib.AsyncExitStack() as stack:
        watch = PipelineWatch(argv[2] if is_shell else "", run.settings.paths.owners.absolute(), is_confined=True)
        stack.callback(watch.close)
        if is_shell:  # and no login shell, since a profile in the sandbox would be the model's
            argv = ("/bin/sh", "-c", watch.line, *argv[3:])
        if folder != run.workdir:
            argv = ("/bin/sh", "-c", 'cd -- "$0" && exec "$@"', str(folder), *argv)
        confined = await stack.enter_async_context(confine(bounds, run.owner, argv, run.settings.own_secrets))
        granted = map(Path, (*spec.rights.allow_read, *spec.rights.allow_write))
        await asyncio.to_thread(link_into_home, confined.home, granted)
        result = await run_process(
            run.owner,
            confined.argv,
            cwd=run.workdir,
            env={**run.variables, **confined.env, **zone, **own, **ids},
            max_bytes=command.output_max_bytes or OUTPUT_MAX_BYTES,
            input=exact_text.to_bytes(joined(command.input, spec.input.data)),
            on_stdout=exact.add if exact else None,
            timeout=command.timeout_seconds or COMMAND_TIMEOUT_SECONDS,
            quiet_timeout=command.no_output_timeout_seconds,
            large_from=large_from,
            on_output=run.host.log,
            secrets=masked,
            pass_fds=[*confined.descriptors, *watch.descriptors],
        )
        return replace(result, failed_stages=await watch.failures(result.stderr))
