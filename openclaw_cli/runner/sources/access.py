"""Read one source, if the run may."""

from msgspec.structs import replace

from openclaw_cli.config.secrets import in_sources, referred_to
from openclaw_cli.core import lazy
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.exit_codes import command_failed
from openclaw_cli.core.masking import hide
from openclaw_cli.core.memory import Validators
from openclaw_cli.core.runs import Reading
from openclaw_cli.core.sources import command_of, form_of
from openclaw_cli.core.text import sanitize
from openclaw_cli.core.variables import filled, names_in
from openclaw_cli.host.clock import now_ms
from openclaw_cli.runner.command import ask_command, conclude, how_stage_failed
from openclaw_cli.runner.reader.documents import MAX_BYTES, Document, NotModified, Source
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.read import read
from openclaw_cli.runner.run import Run


async def read_source(
    run: Run, reading: Reading, spec: str, validators: Validators | None, mail_chars: int
) -> Document | NotModified:
    """Raises a `UserError` if it cannot be read. Any but mail is read whole, so that no change goes unseen."""
    if line := command_of(spec):
        return await _output_of(run, line, sandboxed=reading.within_rights)
    is_mail = form_of(spec) == "mail"
    if is_mail and reading.within_rights and (run.spec.trigger != "heartbeat" or run.spec.audience.has_others):
        raise Refused("Mail is only for its owner to read.", lift="Give the source to a job with --source.")
    if form_of(spec) == "address" and not reading.within_rights:
        hide(referred_to(names_in(spec), run.owner.environment))
        spec = filled(spec, run.owner.environment, "Its address")
        hide(in_sources([spec]))
    chars = mail_chars if is_mail else MAX_BYTES
    source = Source(spec, reading.select, validators, named_by_owner=not reading.within_rights, max_chars=chars)
    return await read(run, source, now_ms())


async def _output_of(run: Run, line: str, *, sandboxed: bool) -> Document:
    """A command's output. It is asked a question, so exit code 1 with nothing on stderr is an answer."""
    run = replace(run, spec=run.spec.with_data(None))
    if sandboxed:
        await lazy.load("openclaw_cli.runner.stages.check")
        from openclaw_cli.runner.confined_command import require_sandbox
        from openclaw_cli.runner.stages.check import run_in_sandbox

        await require_sandbox(run, "This command")
        command, result = await run_in_sandbox(run, line)
    else:
        command, result = await ask_command(run, line)
    if result.expired or command_failed(result.exit_code, result.stderr):
        failed = conclude(result, command, sanitize)
        raise Unreadable(failed.error or "", transient=failed.transient, lack=failed.lack)
    if result.failed_stages:
        raise UserError(f"In the command, {how_stage_failed(result)}")
    cut = f"The output was over its limit, so {result.stdout_dropped:,} bytes of its middle were left out."
    return Document("text", sanitize(result.stdout), cut=cut if result.stdout_dropped else "")
