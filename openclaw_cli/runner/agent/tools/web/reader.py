"""The process that downloads and converts one URL: a `Question` on stdin, an `Answer` on stdout.

It is a process so that a page which takes too long can be stopped, and so that the gateway never holds one.
"""

import asyncio
import contextlib
import gc
import resource
import sys
from http.client import responses

import msgspec

from openclaw_cli.config.secrets import redact
from openclaw_cli.core.errors import UserError
from openclaw_cli.host.threads import give_each_call_a_thread
from openclaw_cli.runner.agent.tools.web.addresses import NotGranted
from openclaw_cli.runner.agent.tools.web.convert import to_text
from openclaw_cli.runner.agent.tools.web.download import download
from openclaw_cli.runner.agent.tools.web.wire import Answer, Question

_MAX_MEMORY_BYTES = 1024**3
_ERROR_PAGE_CHARS = 500
_MAX_FRAMES = 3_000  # three for each level of a page


async def _answer(question: Question) -> Answer:
    give_each_call_a_thread()  # or a lookup that hangs would keep the process from ending
    try:
        got = await download(question.url, question.rights)
        if got.status >= 300:
            status = f"{got.status} {responses.get(got.status, '')}".rstrip()
            text = ""
            with contextlib.suppress(UserError):
                text = redact(to_text(got, question.zone), question.secrets)
            return Answer(got.url, text[:_ERROR_PAGE_CHARS], cause=f"{got.url.split('/')[2]} answered {status}.")
        text = redact(to_text(got, question.zone), question.secrets)
    except UserError as error:
        return Answer(
            cause=error.cause, remedy=error.remedy, grant=error.grant if isinstance(error, NotGranted) else ""
        )
    except MemoryError:
        return Answer(cause="The page needs more than 1 GiB of memory to be read.")
    # Small models make up an offset. One past the end of a text that comes in one part can only mean the whole.
    start = 0 if len(text) <= min(question.offset, question.chars) else question.offset
    return Answer(got.url, text[start : start + question.chars], len(text))


if __name__ == "__main__":
    gc.freeze()  # or Python would search all of its modules for garbage as it exits, while the run waits
    sys.setrecursionlimit(_MAX_FRAMES)
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit, and a lower one may be in force
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Question)
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_answer(asked))))
