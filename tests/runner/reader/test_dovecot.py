"""Mail from a real IMAP server."""

import itertools
from email.message import EmailMessage

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.mail import OWN_HEADER, account_mark
from openclaw_cli.runner.reader.mail import MAX_MAILS
from tests.support.dovecot import PASSWORD, USER, dovecot, free_port

pytestmark = pytest.mark.mail_and_calendar
_numbers = itertools.count()


@pytest.fixture(scope="module")
def imap():
    with dovecot() as server:
        yield server


class Folder:
    def __init__(self, client, read, imap):
        number = next(_numbers)
        self.name, self.spelt = f"收件 & {number}", f'"&ZTZO9g- &- {number}"'
        self.client, self._read, self._port = client, read, imap.port
        client.create(self.spelt)

    def add(self, subject, text="Hello", flags=None, attachment=None):
        mail = EmailMessage()
        mail["From"], mail["Subject"] = "银行 <bank@mail.test>", subject
        mail.set_content(text)
        if attachment:
            mail.add_attachment(attachment, "application", "pdf", filename="账单.pdf")
        assert self.client.append(self.spelt, flags, '" 4-Jan-2026 08:00:00 +0000"', bytes(mail))[0] == "OK"

    def read(self, last=None, email=None, name=None, **fields):
        keys = {"imapHost": "127.0.0.1", "imapPort": self._port, "user": USER, "password": PASSWORD, "security": "none"}
        run = {"config": {"channels": {"email": keys | (email or {})}}, "tz": "Asia/Shanghai"}
        return self._read(f"mail:{name or self.name}", run=run, validators=last and last.validators, **fields)


@pytest.fixture
def folder(imap, read):
    with imap.client() as client:
        yield Folder(client, read, imap)


def subjects(document):
    return [item.text.split("\n")[2].removeprefix("Subject: ") for item in document.items]


def test_each_mail_is_given_once_and_stays_unread(folder):
    folder.add("Read long ago", flags="\\Seen")
    folder.add("一月账单", f"应付 42 元 {PASSWORD}")
    first = folder.read()
    assert [item.text for item in first.items] == [
        "From: 银行 <bank@mail.test>\nDate: 2026-01-04T16:00+08:00\nSubject: 一月账单\n\n应付 42 元 ***"
    ]
    quiet = folder.read(first)
    assert (quiet.items, quiet.validators, quiet.text) == ((), first.validators, f"No new mail in {folder.name}.")
    folder.add("Read on the phone", flags="\\Seen")
    folder.add("Deleted", flags="\\Deleted")
    assert subjects(folder.read(quiet)) == subjects(folder.read(quiet)) == ["Read on the phone"]
    folder.client.select(folder.spelt)
    assert folder.client.search(None, "UNSEEN")[1] == [b"2 4"]


def test_mail_that_was_sent_from_here_is_no_news(folder):
    empty = folder.read()
    for user in (USER, "another"):
        raw = f"Subject: Digest of {user}\r\nFrom: a@mail.test\r\n{OWN_HEADER}: {account_mark(user)}\r\n\r\nText"
        folder.client.append(folder.spelt, None, None, raw.encode())
    assert subjects(folder.read(empty)) == ["Digest of another"]


def test_mail_past_a_limit_waits_for_the_next_read(folder):
    empty = folder.read()
    for number in range(MAX_MAILS + 2):
        folder.add(str(number))
    most = folder.read(empty)
    assert subjects(most) + subjects(folder.read(most)) == list(map(str, range(MAX_MAILS + 2)))
    assert most.cut == "2 more new mails left for the next read."
    few = folder.read(empty, max_chars=500)
    assert subjects(few) == ["0", "1"] and subjects(folder.read(few))[0] == "2"
    first = folder.read()
    assert (subjects(first)[0], first.cut) == ("2", "2 older unread mails left out.")


def test_a_renumbered_folder_starts_again_from_its_unread_mail(folder):
    folder.add("Old")
    before = folder.read()
    folder.client.delete(folder.spelt)
    folder.client.create(folder.spelt)
    folder.add("New, with the same UID")
    after = folder.read(before)
    assert subjects(after) == ["New, with the same UID"] and after.items[0].id != before.items[0].id


def test_only_the_start_of_a_large_mail_is_fetched(folder):
    folder.add("Bill", "See the file.", attachment=b"x" * 2_000_000)
    assert folder.read().text.endswith(
        "Attachments, not read: 账单.pdf\n\nSee the file.\n[Only the start of this large mail was read.]"
    )


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_the_servers_certificate_is_checked(folder, imap, monkeypatch, security):
    folder.add("Safe")
    email = {"security": security, "imapPort": imap.tls_port if security == "tls" else imap.port}
    with pytest.raises(UserError, match="certificate"):
        folder.read(email=email)
    monkeypatch.setenv("SSL_CERT_FILE", str(imap.certificate))
    assert subjects(folder.read(email=email)) == ["Safe"]


def test_each_failure_names_its_remedy(folder):
    with pytest.raises(UserError, match=f"Cannot open the mail folder Bills.*There are: .*{folder.name}"):
        folder.read(name="Bills")
    with pytest.raises(UserError, match=r"refused the log-in.*app password") as wrong:
        folder.read(email={"password": "not-the-one"})
    with pytest.raises(UserError, match=r"refused.*Check imapHost") as down:
        folder.read(email={"imapPort": free_port()})
    assert (wrong.value.transient, down.value.transient) == (False, True)
