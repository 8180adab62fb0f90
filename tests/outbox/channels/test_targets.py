import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.outbox.channels.targets import check_url, make_target, parse_target


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("telegram:123", Target("telegram", "123")),
        (" Telegram:-100123:TOPIC:7\n", Target("telegram", "-100123", thread="7")),
        ("tg:group:-100123:7", Target("telegram", "-100123", thread="7")),
        ("telegram:@some_channel", Target("telegram", "@some_channel")),
        ("SLACK:Channel:C1", Target("slack", "channel:C1")),
        ("slack:c0123456789", Target("slack", "C0123456789")),
        ("slack:#dev2", Target("slack", "#dev2")),
        ("discord:channel:1", Target("discord", "channel:1")),
        ("lark:user:ou_1", Target("feishu", "user:ou_1")),
        ("DingTalk", Target("dingtalk")),
        ("ntfy:inbox", Target("ntfy", "inbox")),
        ("whatsapp:+15555550100", Target("whatsapp", "+15555550100")),
        ("HTTPS://example.com/Hook?k=1", Target("webhook", "HTTPS://example.com/Hook?k=1")),
        ("webhook:http://[::1]:8080", Target("webhook", "http://[::1]:8080")),
        ("Inbox", INBOX),
    ],
)
def test_parse(text, target):
    assert parse_target(text) == target


@pytest.mark.parametrize(
    ("flags", "target"),
    [
        ((None, None, None, None), None),
        (("Last", "123", None, "7"), None),
        (("last", "channel:C1", None, None), None),
        (("last", "telegram:123", "ops", "7"), Target("telegram", "123", "ops", "7")),
        (("telegram", "Telegram:123", None, None), Target("telegram", "123")),
        (("telegram:123", None, None, None), Target("telegram", "123")),
        (("matrix", "!room:example.com", None, None), Target("matrix", "!room:example.com")),
        ((None, "inbox", None, None), INBOX),
        ((None, "feishu", None, None), Target("feishu")),
        (("last", " Lark ", "ops", None), Target("feishu", account="ops")),
        ((None, "whatsapp", None, None), Target("whatsapp")),
        (("apprise", "matrix", None, None), Target("apprise", "matrix")),
    ],
)
def test_flags(flags, target):
    assert make_target(*flags) == target


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("telegarm", "1", None, None), "Did you mean telegram"),
        ((None, "slak:C1", None, None), "Did you mean slack"),
        ((None, "last", None, None), "--channel last"),
        (("slack", "telegram:1", None, None), "--channel slack --to channel:C0123456789"),
        (("slack", "https://example.com/x", None, None), "recipient is a URL"),
        (("telegram", "someone", None, None), "telegram:123456789"),
        (("telegram", "١٢٣", None, None), "telegram:123456789"),
        (("discord", "1/../2", None, None), "discord:channel:"),
        (("telegram", "1:topic:7", None, "8"), "different topics"),
        (("telegram", "1", None, "0"), "--thread-id 7"),
        (("slack", "C1", None, "7"), "1712345678.000100"),
        (("ntfy", "alerts", None, "7"), "no threads"),
        (("wecom", "someone", None, None), "takes no recipient"),
        (("apprise", "mail", "ops", None), "no accounts"),
        (("webhook", None, None, None), "https://example.com/hook"),
        (("telegram", "${OWNER}", None, None), "$OWNER"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(flags, words):
    with pytest.raises(UserError) as caught:
        make_target(*flags)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "text",
    ["example.com/SECRET", "ftp://SECRET", "http:///SECRET", "http://h:SECRET", "http://[SECRET", "http://h/SEC\nRET",
     "http://h/a SECRET", "telegram:123:SECRET", "123456:SECRET", ""],
)  # fmt: skip
def test_an_error_does_not_repeat_what_may_be_a_secret(text):
    for read in (parse_target, check_url):
        with pytest.raises(UserError) as caught:
            read(text)
        assert "SEC" not in str(caught.value)


words = st.sampled_from(["telegram", "slack", "feishu", "inbox", "http", "topic", "user", ":", "//", "-1", "7", " "])


@given(st.lists(words | st.text(max_size=2), max_size=7).map("".join))
def test_a_target_that_was_read_reads_the_same_again(text):
    target = None
    with contextlib.suppress(UserError):
        target = parse_target(text)
    if target:
        assert make_target(target.channel, target.to, None, target.thread) == target
