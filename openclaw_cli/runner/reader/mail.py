"""The new mail of an IMAP folder. The folder is opened read-only, so nothing is marked as read."""

import base64
import contextlib
import imaplib
import re
import ssl
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from openclaw_cli import __version__
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.lacks import lack_in
from openclaw_cli.core.mail import OWN_HEADER, account_mark
from openclaw_cli.core.memory import Validators
from openclaw_cli.core.text import one_line, plural
from openclaw_cli.core.times import to_ms
from openclaw_cli.host import http
from openclaw_cli.runner.reader.documents import Document, Item, digest
from openclaw_cli.runner.reader.errors import Unreadable
from openclaw_cli.runner.reader.letters import letter_text
from openclaw_cli.runner.reader.wire import Mailbox, Question

MAX_MAILS = 50
MAX_MAIL_BYTES = 256 * 1024  # of each mail's start, where its text is
_SECONDS = 20
_HEADING_CHARS = 300


def read_mail(box: Mailbox, question: Question) -> Document:
    """The mail that came after the question's validators, oldest first. What is over a limit is left for the next read.

    Without validators, or after the server has renumbered the folder, it is the latest unread mail.
    """
    scope = digest(box.host, box.user, box.folder)
    with _connected(box) as server:
        validity = _open(server, box.folder)
        last = question.validators
        after = last.last_uid if last and (last.scope, last.uid_validity) == (scope, validity) else None
        if after is None:
            mark = max(_search(server, "UID", "*"), default=0)
            waiting = [uid for uid in reversed(_search(server, "UNSEEN", "UNDELETED")) if uid <= mark]
        else:
            # A range that ends in * holds the last mail, even if that is below its start.
            waiting = [uid for uid in _search(server, "UID", f"{after + 1}:*", "UNDELETED") if uid > after]
        texts = _fetch_within_limits(server, waiting, question, box.user)
    left = len(waiting) - len(texts)
    if after is None:
        cut = f"{plural(left, 'older unread mail')} left out."
    else:
        mark, cut = max(texts, default=after), f"{plural(left, 'more new mail')} left for the next read."
    items = tuple(Item(f"{validity}:{uid}", text) for uid, text in sorted(texts.items()) if text)
    heading = f"New mail in {box.folder}: {len(items)}" if items else f"No new mail in {box.folder}."
    text = "\n\n".join([heading, *(item.text for item in items)])
    return Document("mail", text, items, Validators(scope, uid_validity=validity, last_uid=mark), cut if left else "")


@contextlib.contextmanager
def _connected(box: Mailbox) -> Iterator[imaplib.IMAP4]:
    where = f"{box.host}, port {box.port}"
    remedy = "Check imapHost, imapPort and security in channels.email."
    try:
        if box.security == "tls":
            server: imaplib.IMAP4 = imaplib.IMAP4_SSL(box.host, box.port, ssl_context=http.trusted(), timeout=_SECONDS)
        else:
            server = imaplib.IMAP4(box.host, box.port, timeout=_SECONDS)
        try:
            if box.security == "starttls":
                server.starttls(http.trusted())
            _log_in(server, box)
            yield server
            with contextlib.suppress(OSError, imaplib.IMAP4.error):
                server.logout()
        finally:
            with contextlib.suppress(OSError):
                server.shutdown()
    except (ssl.SSLCertVerificationError, UnicodeError) as error:
        raise Unreadable(f"Cannot read mail from {where}: {_said(error)}.", remedy) from None
    except (OSError, imaplib.IMAP4.error) as error:
        cause = f"Cannot read mail from {where}: {_said(error)}."
        raise Unreadable(cause, remedy, transient=True, lack=lack_in(str(error))) from None


def _log_in(server: imaplib.IMAP4, box: Mailbox) -> None:
    try:
        if "AUTH=PLAIN" in server.capabilities:  # LOGIN takes only ASCII
            server.authenticate("PLAIN", lambda _: f"\0{box.user}\0{box.password}".encode())
        elif (box.user + box.password).isascii() and (box.user + box.password).isprintable():
            server.login(box.user, box.password)
        else:
            raise imaplib.IMAP4.error("it takes only ASCII names and passwords")
    except imaplib.IMAP4.abort:
        raise
    except imaplib.IMAP4.error as error:
        remedy = "Check user and password in channels.email. Many services want an app password."
        cause = f"{box.host} refused the log-in: {_said(error)}."
        raise Unreadable(cause, remedy, transient="[UNAVAILABLE]" in str(error)) from None
    if "ID" in server.capabilities:  # NetEase opens no folder for a client that has not named itself
        server.xatom("ID", f'("name" "openclaw-cli" "version" "{__version__}")')


def _open(server: imaplib.IMAP4, folder: str) -> int:
    """Open a folder read-only, and return its UIDVALIDITY."""
    status, said = server.select(_quoted(folder), readonly=True)
    if status != "OK":
        listed = (re.sub(rb'^\(.*?\) \S+ "?|"$', b"", line) for line in server.list()[1] if isinstance(line, bytes))
        names = one_line(", ".join(_folder_name(name.decode(errors="replace")) for name in listed), 500)
        raise UserError(f"Cannot open the mail folder {one_line(folder)}: {_said(said[0])}.", f"There are: {names}.")
    return int(server.response("UIDVALIDITY")[1][0] or 0)


def _quoted(folder: str) -> str:
    """A folder's name as IMAP spells it, which is in a form of UTF-7."""

    def encoded(found: re.Match[str]) -> str:
        return f"&{base64.b64encode(found[0].encode('utf-16-be'), b'+,').decode().rstrip('=')}-"

    name = re.sub(r"[^ -~]+", encoded, folder.replace("&", "&-"))
    return '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'


def _folder_name(spelt: str) -> str:
    def decoded(found: re.Match[str]) -> str:
        return f"+{found[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if found[1] else "&"

    return re.sub(r"&([A-Za-z0-9+,]*)-", decoded, spelt)


def _ask(server: imaplib.IMAP4, command: str, *arguments: str) -> list[Any]:
    status, lines = server.uid(command, *arguments)
    if status != "OK":
        raise imaplib.IMAP4.error(lines[0])
    return list(lines)


def _search(server: imaplib.IMAP4, *criteria: str) -> list[int]:
    return sorted(int(uid) for line in _ask(server, "SEARCH", *criteria) if line for uid in line.split())


def _fetch_within_limits(server: imaplib.IMAP4, uids: list[int], question: Question, user: str) -> dict[int, str]:
    """The texts of as many of these mails as fit, and of one at least. One that is gone, or is ours, is empty."""
    texts: dict[int, str] = {}
    room = question.chars - _HEADING_CHARS
    for uid in uids[:MAX_MAILS]:
        text = _fetch(server, uid, question, user)
        room -= len(text) + 2
        if room < 0 and texts:
            break
        texts[uid] = text
    return texts


def _fetch(server: imaplib.IMAP4, uid: int, question: Question, user: str) -> str:
    lines = _ask(server, "FETCH", str(uid), f"(INTERNALDATE BODY.PEEK[]<0.{MAX_MAIL_BYTES}>)")
    raw = next((line[1] for line in lines if isinstance(line, tuple)), None)
    if raw is None:
        return ""
    # A job that mails its result to the folder that it reads would otherwise find news there for ever.
    if f"{OWN_HEADER}: {account_mark(user)}".encode() in raw.partition(b"\r\n\r\n")[0].splitlines():
        return ""
    fields = b" ".join(line[0] if isinstance(line, tuple) else line for line in lines if line)
    found = re.search(rb'INTERNALDATE "([^"]+)"', fields)
    arrived = to_ms(parsedate_to_datetime(found[1].decode().replace("-0000", "+0000"))) if found else question.now
    return letter_text(raw, arrived or 0, question.zone, question.secrets, whole=len(raw) < MAX_MAIL_BYTES)


def _said(error: object) -> str:
    """The words of an error or of a server's answer, which the library often leaves as bytes."""
    words = error.args[0] if isinstance(error, imaplib.IMAP4.error) and error.args else error
    text = (
        words.decode(errors="replace") if isinstance(words, bytes) else getattr(words, "strerror", None) or str(words)
    )
    return one_line(text).rstrip(".")
