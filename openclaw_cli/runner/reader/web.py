"""Read a web address: download it, unless it has not changed, and convert it."""

import contextlib
import re
from http.client import responses

from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.core.memory import Validators
from openclaw_cli.core.rights import Rights, host_name
from openclaw_cli.core.text import printable
from openclaw_cli.host.threads import give_each_call_a_thread
from openclaw_cli.runner.reader.convert import Content, forwards_to, to_document
from openclaw_cli.runner.reader.documents import Document, NotModified, digest
from openclaw_cli.runner.reader.download import Download, download, host_and_port
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.wire import Address, Bytes, Question

_ERROR_PAGE_CHARS = 500


async def read_address(address: Address, question: Question) -> Document | NotModified | Bytes:
    give_each_call_a_thread()  # or a lookup that hangs would keep the process from ending
    url = re.sub(r"(?i)^webcals?://", "https://", address.url)
    rights = _with_its_host(address.rights, url) if address.named_by_owner else address.rights

    def scope(url: str) -> str:
        return digest(url, question.select, question.zone, question.chars)

    def conditions(url: str) -> dict[str, str]:
        last = question.validators
        if not last or last.scope != scope(url):
            return {}
        headers = {"If-None-Match": last.etag, "If-Modified-Since": last.last_modified}
        return {name: value for name, value in headers.items() if value}

    # A selector needs the page itself, and not the Markdown that some servers offer.
    accept = {"Accept": "text/html, */*;q=0.8"} if question.select or address.as_bytes else {}
    got = await download(
        url, rights, headers=lambda url: accept | conditions(url), onward=lambda got: forwards_to(_content(got))
    )
    if got.status == 304 and conditions(got.url):
        return NotModified()
    if got.status >= 300:
        raise _error_of(got, question)
    if address.as_bytes:
        return Bytes(got.media_type, got.body)
    document = to_document(_content(got), question.zone, question.select, question.now)
    # A calendar's next hours change while its file does not.
    can_ask_again = (got.etag or got.last_modified) and document.kind != "calendar"
    validators = Validators(scope(got.url), got.etag, got.last_modified) if can_ask_again else None
    return replace(document, url=got.url, validators=validators)


def _with_its_host(rights: Rights, url: str) -> Rights:
    """The rights to read an address that the owner named: its own host and port, and the public web."""
    host, port = host_and_port(url)
    granted = host_name(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    return replace(rights, allow_web=True, allow_hosts=(*rights.allow_hosts, granted))


def _content(got: Download) -> Content:
    return Content(got.body, got.media_type, got.charset, got.url)


def _error_of(got: Download, question: Question) -> Unreadable:
    status = f"{got.status} {responses.get(got.status, '')}".rstrip()
    page = ""
    with contextlib.suppress(UserError):
        page = mask(printable(to_document(_content(got), question.zone).text), question.secrets)
    transient = got.status in (408, 425, 429) or got.status >= 500
    return Unreadable(f"{got.url.split('/')[2]} answered {status}.", transient=transient, page=page[:_ERROR_PAGE_CHARS])
