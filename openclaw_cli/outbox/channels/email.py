"""Mail, by SMTP. A message is one mail, with its files, and has the same Message-ID on every attempt."""

import asyncio
import base64
import contextlib
import mimetypes
import smtplib
import socket
import ssl
from collections.abc import Sequence
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from html import escape

from msgspec.structs import replace

from openclaw_cli.core.mail import OWN_HEADER, account_mark
from openclaw_cli.core.phrases import say
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.core.times import to_local
from openclaw_cli.host import http
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox.channels.base import BaseChannel, Undelivered
from openclaw_cli.outbox.channels.interface import MailServer, Part, Receipt, Route, Upload
from openclaw_cli.outbox.channels.markup import ZERO_WIDTH_SPACE

_SILENCE_SECONDS = 60
_TOO_LARGE = 552
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")  # every server takes 7 bits
_CHECK = "Check smtpHost, smtpPort and security in channels.email."
_STYLE = (
    "table{border-collapse:collapse}th,td{border:1px solid #ccc;padding:4px 8px}pre{white-space:pre-wrap}"
    "blockquote{margin-left:0;padding-left:1em;border-left:3px solid #ccc}"
)


class _TooLarge(Undelivered):
    pass


class Email(BaseChannel):
    gap_ms = 1000
    file_limit = 18_000_000  # just under 25 MB once it is encoded
    deadline_seconds = 300

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        assert route.mail
        self.server: MailServer = route.mail
        self.hidden.add(self.server.password)
        self._smtp: smtplib.SMTP | None = None
        self._left_out: str | None = None

    def compose(self, whole: Part, markdown_chars: int = 0, files: Sequence[Upload] = ()) -> list[Part]:
        """One part: the text, as HTML too if it has Markdown, with the files that are not too large."""
        notes = [self.left_out(file.name, why) for file in files if (why := self.file_problem(file))]
        text = "\n\n".join(filter(None, (whole.text, *notes)))
        (part,) = super().compose(replace(whole, text=text, buttons=()), markdown_chars)
        html = _html(text[:markdown_chars], text[markdown_chars:]) if markdown_chars else None
        return [replace(part, markup=html, files=tuple(file for file in files if not self.file_problem(file)))]

    async def send(self, part: Part) -> Receipt:
        self._left_out = None
        receipt = await super().send(part)
        return replace(receipt, error=receipt.error or self._left_out)

    async def deliver(self, part: Part) -> str:
        try:
            return await asyncio.to_thread(self._deliver, part)
        finally:
            # After a deadline or a stop, this ends the thread's wait.
            if connection := self._smtp and self._smtp.sock:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _deliver(self, part: Part) -> str:
        """Send the mail. Files that cannot be read, or that make it too large, give way to a line that says so."""
        contents, notes = [], []
        for file in part.files:
            try:
                contents.append((file.name, file.path.read_bytes()))
            except OSError as error:
                notes.append(self.left_out(file.name, say("it can no longer be read: {why}", why=error.strerror or "")))
        try:
            self._submit(self._letter(part, contents, notes))
        except _TooLarge:
            if not contents:
                raise
            notes += (self.left_out(name, say("the mail was too large for its server")) for name, _ in contents)
            self._submit(self._letter(part, [], notes))
        self._left_out = " ".join(notes) or None
        return self._message_id(part)

    def _message_id(self, part: Part) -> str:
        return f"<{part.id}@{self.server.sender.rpartition('@')[2]}>"

    def _letter(self, part: Part, files: Sequence[tuple[str, bytes]], notes: Sequence[str]) -> bytes:
        mail, closing = EmailMessage(_POLICY), "\n".join(notes)
        mail["From"] = Address(_header_text(self.server.sender_name), addr_spec=self.server.sender)
        mail["To"] = Address(addr_spec=self.target.to)
        subject = _header_text(part.title) or _header_text(part.text) or "openclaw"
        # The newer folding, which plain assignment uses, drops spaces from a long Chinese line.
        mail.set_raw("Subject", Header(subject, header_name="Subject").encode())
        mail["Date"] = format_datetime(to_local(now_ms()))
        mail["Message-ID"] = self._message_id(part)
        mail["Auto-Submitted"] = "auto-generated"  # so that no absence notice answers it
        mail[OWN_HEADER] = account_mark(self.server.user)
        if part.priority == "high":
            mail["Importance"] = "high"
        mail.set_content("\n\n".join(filter(None, (printable(part.text), closing))))
        if part.markup:
            page = f"<!DOCTYPE html>\n<style>{_STYLE}</style>\n{part.markup}{_literal(closing)}"
            mail.add_alternative(page, subtype="html")
        for name, content in files:
            kind, _, subtype = _media_type(name).partition("/")
            mail.add_attachment(content, maintype=kind, subtype=subtype, filename=_header_text(name))
        return mail.as_bytes()

    def _submit(self, letter: bytes) -> None:
        """Hand the mail over. Only trouble after its text has begun to go leaves it in doubt."""
        where, is_under_way = f"{self.server.host}:{self.server.port}", False
        self._smtp = None
        try:
            smtp = self._smtp = self._connect()
            self._log_in(smtp)
            size = [f"SIZE={len(letter)}"] if smtp.has_extn("size") else []
            _expect(smtp.mail(self.server.sender, size))
            _expect(smtp.rcpt(self.target.to))
            is_under_way = True
            _expect(smtp.data(letter))
            with contextlib.suppress(OSError):
                smtp.quit()
        except smtplib.SMTPResponseException as error:
            raise _refusal(error, where, is_under_way) from None
        except smtplib.SMTPServerDisconnected as error:
            raise _broken(error, where, is_under_way) from None
        except (smtplib.SMTPException, ssl.SSLCertVerificationError, UnicodeError) as error:
            raise _failed(f"Cannot send through {where}: {str(error).rstrip('.')}. {_CHECK}") from None
        except OSError as error:
            if getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
                raise _failed(f"{where} does not begin with TLS. {_CHECK}") from None
            raise _broken(error, where, is_under_way, unreached=self._smtp is None) from None
        finally:
            if self._smtp:
                self._smtp.close()

    def _connect(self) -> smtplib.SMTP:
        # With no name for this machine, the library would look one up and tell it to the recipient.
        host, port, name = self.server.host, self.server.port, "[127.0.0.1]"
        if self.server.security == "tls":
            return smtplib.SMTP_SSL(host, port, name, timeout=_SILENCE_SECONDS, context=http.trusted())
        return smtplib.SMTP(host, port, name, timeout=_SILENCE_SECONDS)

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        if self.server.security == "starttls":
            smtp.starttls(context=http.trusted())
        smtp.ehlo_or_helo_if_needed()
        user, password = self.server.user, self.server.password
        if not password:
            return
        if (user + password).isascii():
            smtp.login(user, password)
        else:  # the library sends only ASCII
            _expect(smtp.docmd("AUTH", "PLAIN " + base64.b64encode(f"\0{user}\0{password}".encode()).decode()))


def _expect(reply: tuple[int, bytes]) -> None:
    if not 200 <= reply[0] < 300:
        raise smtplib.SMTPResponseException(*reply)


def _refusal(error: smtplib.SMTPResponseException, where: str, is_under_way: bool) -> Undelivered:
    """By RFC 5321 a code of 4xx passes, and one of 5xx is permanent."""
    code, words = error.smtp_code, error.smtp_error
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    said = f"{where} answered {code} {one_line(text, 150)}"
    if 400 <= code < 500:
        return Undelivered("retry", said)
    if not 500 <= code < 600:
        return Undelivered("unknown", said) if is_under_way else _failed(f"{said}. {_CHECK}")
    if code == _TOO_LARGE:
        return _TooLarge("failed", said, shut_out=True)
    if code in (530, 534, 535):
        said = f"{said.rstrip('.')}. Check user and password in channels.email. Many services want an app password."
    return _failed(said)


def _failed(error: str) -> Undelivered:
    return Undelivered("failed", error, shut_out=True)  # a plainer mail would be refused too


def _broken(error: OSError, where: str, is_under_way: bool, *, unreached: bool = False) -> Undelivered:
    why = error.strerror or str(error)
    if is_under_way:
        return Undelivered("unknown", f"{where} did not confirm the mail: {why}")
    return Undelivered("retry", f"Cannot reach {where}: {why}", unreached=unreached)


def _header_text(text: str) -> str:
    """Text as one line of a header. What looks like an encoded word is broken up, since it could decode to two."""
    return one_line(printable(text[:1000]), 150).replace("=?", f"={ZERO_WIDTH_SPACE}?")


def _media_type(name: str) -> str:
    kind, encoding = mimetypes.guess_type(name)
    if not kind or encoding or kind.startswith(("message/", "multipart/")):  # those two may not be in base64
        return "application/octet-stream"
    return kind


def _html(markdown: str, literal: str) -> str | None:
    from openclaw_cli.outbox.channels.markdown import as_html

    html = as_html(printable(markdown))
    return html and html + _literal(printable(literal))


def _literal(text: str) -> str:
    return f'<p style="white-space:pre-wrap">{escape(text.strip())}</p>\n' if text.strip() else ""
