"""Read an address, a path or a mail folder for a run. The work is done in a child, so this loads nothing heavy."""

import asyncio
import os
from pathlib import Path

import msgspec

from openclaw_cli.config.secrets import require
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.masking import hide, known
from openclaw_cli.core.sources import form_of
from openclaw_cli.core.targets import is_loopback
from openclaw_cli.core.text import one_line, sanitize, well_formed
from openclaw_cli.host.process.child import run_process
from openclaw_cli.host.process.helper import helper_command
from openclaw_cli.runner.reader.documents import Document, NotModified, Source
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.wire import Address, Answer, Failure, Local, Mailbox, Question
from openclaw_cli.runner.run import Run

SECONDS = 60
MAX_URL_CHARS = 8_000
_MAX_ANSWER_BYTES = 48 * 1024**2
_CHILD = helper_command("openclaw_cli.runner.reader.child")


async def read(run: Run, source: Source, now: int) -> Document | NotModified:
    """Read one source, with times in the run's zone. Any failure is a `UserError`, often an `Unreadable`.

    Only an address with validators can be `NotModified`. Mail gives what came after its validators, which may be
    nothing. No right stands for mail, so the caller decides who may name it.
    """
    settings, target = run.settings, source.target.strip()
    place: Address | Local | Mailbox
    match form_of(target):
        case "address":
            place = Address(target, run.spec.rights, source.named_by_owner)
        case "mail":
            place = mailbox(settings, target)
        case "path" | "command":  # a command is its caller's to run
            place = await asyncio.to_thread(_locate, run, target, source.named_by_owner)
    zone = settings.zone_for(run.spec.tz)
    question = Question(
        place, zone, known(), source.max_chars, now=now, select=source.select, validators=source.validators
    )
    answer = await ask(run, question)
    assert isinstance(answer, Document | NotModified)
    return answer


async def ask(run: Run, question: Question) -> Answer:
    """Put a question to a new reader process. A `Failure` is raised."""
    if isinstance(question.place, Address) and len(question.place.url) > MAX_URL_CHARS:
        raise UserError(f"The URL is over the limit of {MAX_URL_CHARS:,} characters.")
    asked = msgspec.json.encode(question).decode()
    done = await run_process(
        run.owner, _CHILD, cwd=None, env=os.environ, max_bytes=_MAX_ANSWER_BYTES, input=asked, timeout=SECONDS
    )
    if done.expired:
        raise Unreadable(f"It could not be read within {SECONDS} seconds.", transient=True)
    if done.exit_code:
        last = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.exit_code}"
        raise Unreadable(f"It could not be read: {one_line(last)}.")
    answer: Answer = msgspec.json.decode(done.stdout, type=Answer)
    if not isinstance(answer, Failure):
        return answer
    cause = sanitize(answer.cause)
    if answer.grant:
        raise Refused(cause, answer.remedy, lift=run.settings.how_to_grant(run.spec, "allow_hosts", answer.grant))
    raise Unreadable(cause, answer.remedy, transient=answer.transient, page=answer.page, lack=answer.lack)


def mailbox(settings: Settings, target: str) -> Mailbox:
    """The folder that `mail:FOLDER` names, or an error that says what `channels.email` lacks."""
    email = settings.config.channels.email
    written = {"imapHost": email.imap_host, "user": email.user, "password": email.password} if email else {}
    missing = [key for key, value in written.items() if not value] if email else ["imapHost", "user", "password"]
    if missing or not email:
        remedy = f"For example: openclaw config set channels.email.{missing[0]} VALUE"
        raise UserError(f"Reading mail needs {', '.join(missing)} in channels.email.", remedy)
    host, user, password = (require(value or "", f"channels.email.{key}") for key, value in written.items())
    security = email.security or ("starttls" if email.imap_port == 143 else "tls")
    if security == "none" and not is_loopback(host):
        raise UserError(
            f"channels.email.security is none, which would send the password to {host} in the clear.",
            "Set it to tls or starttls.",
        )
    port = email.imap_port or (993 if security == "tls" else 143)
    return Mailbox(target.partition(":")[2].strip() or "INBOX", host, port, security, user, password)


def _locate(run: Run, written: str, named_by_owner: bool) -> Local:
    """Resolve a path, check that it may be read, and learn its secrets.

    The owner may name what --allow-read could grant.
    """
    from openclaw_cli.host.project_secrets import in_file
    from openclaw_cli.host.sandbox.readable import resolve_readable

    if "\0" in written or not written:
        raise UserError(f"{written!r} is not a path.", "Give a file, a folder or an http(s) address.")
    paths, workdir = run.settings.paths, Path(os.path.realpath(run.workdir))
    path = workdir / os.path.expanduser(written)
    real = Path(os.path.realpath(path))
    if named_by_owner:
        # A run's own folder is trusted, since a worktree lies among ours.
        is_inside = real.is_relative_to(workdir) and workdir.is_relative_to(os.path.realpath(paths.worktrees))
        real = resolve_readable(paths, Path(os.path.abspath(path)), workdir, trusted=is_inside)
    else:
        run.bounds().check(real, writing=False)
    hide(in_file(real))
    return Local(os.fsencode(real), well_formed(written), str(paths.state))
