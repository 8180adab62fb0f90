"""The reader process: a `Question` on stdin, an `Answer` on stdout.

It is a process so that a page which takes too long can be stopped, and so that the gateway never holds one.
"""

import asyncio
import contextlib
import gc
import logging
import resource
import sys
import warnings

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.text import printable
from openclaw_cli.runner.reader.addresses import NotGranted
from openclaw_cli.runner.reader.documents import Document, Item, NotModified
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.wire import Address, Answer, Bytes, Failure, Local, Mailbox, Part, Question

_MAX_MEMORY_BYTES = 1024**3


def answer(question: Question) -> Answer:
    try:
        found = _read(question)
        return _fit(found, question) if isinstance(found, Document) else found
    except NotGranted as error:
        return Failure(error.cause, error.remedy, grant=error.grant)
    except Unreadable as error:
        return Failure(error.cause, error.remedy, error.page, error.transient, lack=error.lack)
    except UserError as error:
        return Failure(error.cause, error.remedy)
    except MemoryError:
        return Failure("It needs more than 1 GiB of memory to be read.")


def _read(question: Question) -> Document | NotModified | Bytes:
    match question.place:
        case Address() as address:
            from openclaw_cli.runner.reader.web import read_address

            return asyncio.run(read_address(address, question))
        case Local() as local:
            from openclaw_cli.runner.reader.local import read_path

            return read_path(local, question)
        case Mailbox() as mailbox:
            from openclaw_cli.runner.reader.mail import read_mail

            return read_mail(mailbox, question)


def _fit(document: Document, question: Question) -> Document | Part:
    """Make the text safe to show, and cut it to what was asked for."""

    def clean(text: str) -> str:
        return mask(printable(text), question.secrets)

    text, chars = clean(document.text), question.chars
    if question.offset is not None:
        # Small models make up an offset. One past the end of a text that comes in one part can only mean the whole.
        start = 0 if len(text) <= min(question.offset, chars) else question.offset
        return Part(document.url, text[start : start + chars], len(text), document.cut)
    cut = document.cut
    if len(text) > chars:
        cut = f"{cut} Only the first {chars:,} of {len(text):,} characters are given.".strip()
    items = tuple(Item(item.id, clean(item.text)) for item in document.items)
    return replace(document, text=text[:chars], items=items, cut=cut, url=clean(document.url))


if __name__ == "__main__":
    gc.freeze()  # or Python would search all of its modules for garbage as it exits, while the run waits
    warnings.simplefilter("ignore")
    logging.disable()  # pypdf logs each flaw that it repairs
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit, and a lower one may be in force
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Question)
    sys.stdout.buffer.write(msgspec.json.encode(answer(asked)))
