"""The web_fetch tool."""

import os
import sys

import msgspec

from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.text import clip, one_line
from openclaw_cli.host.process.child import run_process
from openclaw_cli.runner.agent.tools.web.wire import Answer, Question
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runner.run import Run

PAGE_CHARS = 19_000  # with its frame, within what a tool may return
MAX_URL_CHARS = 8_000
SECONDS = 60
_READER = (sys.executable, "-P", "-m", "openclaw_cli.runner.agent.tools.web.reader")


async def fetch(run: Run, url: str, max_chars: int | None, offset: int) -> str:
    if len(url) > MAX_URL_CHARS:
        raise UserError(f"The URL is over the limit of {MAX_URL_CHARS:,} characters.")
    chars = min(max_chars, PAGE_CHARS) if max_chars and max_chars > 0 else PAGE_CHARS
    offset, settings = min(max(offset, 0), sys.maxsize), run.settings
    question = Question(url, run.spec.rights, settings.zone_for(run.spec.tz), offset, chars, settings.secrets)
    answer = await _ask(run, question)
    if answer.grant:
        raise Refused(answer.cause, answer.remedy, lift=settings.how_to_grant(run.spec, "allow_hosts", answer.grant))
    if answer.cause:
        raise UserError(answer.cause, user_prompt(answer.remedy, answer.text))
    end = offset + len(answer.text)
    if answer.total_chars and not answer.text:
        raise UserError(f"The text has only {answer.total_chars:,} characters.", "Leave out offset to read its start.")
    summary = "Fetched."
    if end < answer.total_chars:
        summary = f"Fetched characters {offset} to {end} of {answer.total_chars}. For more, use offset {end}."
    # A small model that is shown the URL it asked for tends to fetch it again.
    moved = "" if answer.url == url else f"URL: {clip(settings.redact(answer.url), 500)}\n"
    return user_prompt(summary, moved + (answer.text or "(empty)"))


async def _ask(run: Run, question: Question) -> Answer:
    asked = msgspec.json.encode(question).decode()
    done = await run_process(
        run.owner, _READER, cwd=None, env=os.environ, max_bytes=1024**2, input=asked, timeout=SECONDS
    )
    if done.expired:
        raise UserError(f"The page could not be read within {SECONDS} seconds.")
    if done.exit_code:
        last = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.exit_code}"
        raise UserError(f"The page could not be read: {one_line(run.settings.redact(last))}.")
    return msgspec.json.decode(done.stdout, type=Answer)
