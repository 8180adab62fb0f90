"""The web_fetch tool."""

import sys

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import known
from openclaw_cli.core.text import clip, one_line, plural
from openclaw_cli.runner.agent.tools import files
from openclaw_cli.runner.agent.tools.toolbox import Toolbox
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.read import ask
from openclaw_cli.runner.reader.wire import Address, Answer, Bytes, Part, Question
from openclaw_cli.runner.run import Run

PAGE_CHARS = 19_000  # with its frame, within what a tool may return


async def fetch(run: Run, url: str, max_chars: int | None, offset: int) -> str:
    chars = min(max_chars, PAGE_CHARS) if max_chars and max_chars > 0 else PAGE_CHARS
    offset = min(max(offset, 0), sys.maxsize)
    part = await _ask(run, Address(url, run.spec.rights), chars, offset)
    assert isinstance(part, Part)
    end = offset + len(part.text)
    if part.total_chars and not part.text:
        raise UserError(f"The text has only {part.total_chars:,} characters.", "Leave out offset to read its start.")
    summary = "Fetched."
    if end < part.total_chars:
        summary = f"Fetched characters {offset} to {end} of {part.total_chars}. For more, use offset {end}."
    # A small model that is shown the URL it asked for tends to fetch it again.
    moved = "" if part.url == url else f"URL: {clip(part.url, 500)}\n"
    return user_prompt(f"{summary} {part.cut}".strip(), moved + (part.text or "(empty)"))


async def save(box: Toolbox, url: str, path: str) -> str:
    """Save what a URL serves, byte for byte, where the write tool could write."""
    await box.in_thread(files.check_writable, path)
    got = await _ask(box.run, Address(url, box.run.spec.rights, as_bytes=True), 0, 0)
    assert isinstance(got, Bytes)
    await box.in_thread(files.write, path, got.body, box.overwrites)
    kind = one_line(got.media_type, 80) or "no stated type"
    return f"Saved {plural(len(got.body), 'byte')} ({kind}) to {path}."


async def _ask(run: Run, address: Address, chars: int, offset: int) -> Answer:
    settings = run.settings
    try:
        return await ask(run, Question(address, settings.zone_for(run.spec.tz), known(), chars, offset))
    except Unreadable as error:
        raise UserError(error.cause, user_prompt(error.remedy, error.page)) from None
