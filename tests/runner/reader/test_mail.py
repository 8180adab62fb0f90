"""What needs no server. test_dovecot.py has the rest."""

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.runner.reader.letters import letter_text
from openclaw_cli.runner.reader.read import mailbox

KEYS = {"imapHost": "imap.mail.test", "user": "me", "password": "open-sesame"}


def text_of(raw):
    return letter_text(raw, 0, "UTC", [], whole=True)


def test_the_connection_is_encrypted_by_default(paths):
    for keys, expected in (({}, (993, "tls")), ({"imapPort": 143}, (143, "starttls"))):
        box = mailbox(Settings(paths, {"channels": {"email": KEYS | keys}}), "mail:")
        assert (box.folder, box.port, box.security) == ("INBOX", *expected)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"user": "me"}, "needs imapHost, password in channels.email"),
        (KEYS | {"security": "none"}, "in the clear"),
        (KEYS | {"password": "${NO_SUCH_PASSWORD}"}, "NO_SUCH_PASSWORD, which is not set"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_connection(paths, keys, words):
    with pytest.raises(UserError, match=words):
        mailbox(Settings(paths, {"channels": {"email": keys}}), "mail:INBOX")


def test_a_mail_in_html_and_an_older_character_set():
    head = b"From: =?gb2312?B?1uzpRrv5?= <a@mail.test>\r\nContent-Type: text/html; charset=gb2312\r\n"
    raw = head + "Subject: 账单\r\n\r\n".encode() + "<p>应付 <a href=https://pay.test>19<sup>99</sup></a>".encode("gbk")
    assert text_of(raw) == (
        "From: 朱镕基 <a@mail.test>\nDate: 1970-01-01T00:00+00:00\nSubject: 账单\n\n应付 [19<sup>99</sup>](https://pay.test)"
    )


def test_what_stands_beside_encoded_words_is_kept():
    subject = r"C:\users 账单 =?utf-8?Q?caf=C3?= =?utf-8?Q?=A9?= \u0041"
    assert r"Subject: C:\users 账单 café \u0041" in text_of(f"Subject: {subject}\r\n\r\nHello".encode())


@pytest.mark.parametrize(
    "header",
    [
        b'From: "<@',
        b"Subject: =?utf-8?B?a?= =?no-such?Q?=FF?= \xff",
        b"Subject: =?utf-8?Q?a=0AFrom:_b?=",
        b"Content-Type: text/plain; charset=zlib; name*=bad''%ff",
        b"Content-Type: multipart/mixed",
        b"Content-Disposition: inline; filename*=a; filename*0=b",
    ],
)
def test_a_malformed_mail_is_still_given(header):
    text = text_of(header + b"\r\n\r\nHello")
    assert text.endswith("Hello") and "\nFrom" not in text
