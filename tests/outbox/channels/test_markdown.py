"""A model's Markdown in each service's own format."""

import asyncio
import html
import random
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.markdown import read
from openclaw_cli.outbox.channels.markup import plain
from tests.outbox.channels.sending import channel_to
from tests.support.receivers import (
    CHATS,
    DingTalk,
    DiscordBot,
    FeishuApp,
    FeishuBot,
    Ntfy,
    SlackBot,
    Telegram,
    WeCom,
    feishu_text,
)

REPLY = "## Stock\n**3 low**, see the [list](https://example.com/l)\n- nuts\n- bolts"
AS_TEXT = "Stock\n\n3 low, see the list (https://example.com/l)\n\n• nuts\n• bolts"
AS_MARKDOWN = "**Stock**\n\n**3 low**, see the [list](https://example.com/l)\n\n• nuts{}• bolts"
COMMONMARK = MarkdownIt("commonmark").enable("strikethrough").disable("list")  # so that numbers stay in sight


def compose(channel, markdown, literal=""):
    return channel.compose(Part("d1", 0, markdown + literal), len(markdown))


def send(channel, *text):
    async def each_part():
        return [(await channel.send(part)).status for part in compose(channel, *text)]

    return asyncio.run(each_part())


@pytest.mark.parametrize(
    ("kind", "sign", "expected"),
    [
        (Telegram, b'"parse_mode":"HTML"',
         '<b>Stock</b>\n\n<b>3 low</b>, see the <a href="https://example.com/l">list</a>\n\n• nuts\n• bolts'),
        (SlackBot, b'{"type":"link","url":"https://example.com/l","text":"list"}', AS_TEXT),
        (DiscordBot, b'"parse":[]', AS_MARKDOWN.format("\n")),
        (FeishuBot, b'"msg_type":"interactive"', AS_MARKDOWN.format("\n")),
        (FeishuApp, b'"msg_type":"interactive"', AS_MARKDOWN.format("\n")),
        (DingTalk, b'"msgtype":"markdown"', AS_MARKDOWN.format("  \n  ")),
        (WeCom, b'"msgtype":"markdown"', AS_MARKDOWN.format("\n")),
        (Ntfy, b'"markdown":true', AS_MARKDOWN.format("  \n")),
    ],
)  # fmt: skip
def test_each_service_gets_its_own_format(server, kind, sign, expected):
    chat = kind(server)
    assert send(channel_to(chat), REPLY) == ["delivered"]
    assert chat.texts == [expected] and sign in chat.messages[0].request.raw


@pytest.mark.parametrize("kind", CHATS)
def test_refused_markup_is_sent_as_plain_text(server, kind):
    chat = kind(server)
    chat.upcoming.append(lambda request: request.reply(400, "can't parse that"))
    assert send(channel_to(chat), REPLY) == ["delivered"]
    assert chat.texts == [AS_TEXT] and b"blocks" not in chat.messages[0].request.raw


def test_markup_that_may_have_arrived_is_not_sent_again(server):
    chat = Telegram(server)
    chat.upcoming.append(chat.accept_and_hang_up)
    assert send(channel_to(chat), REPLY) == ["unknown"] and len(chat.requests) == 1


@pytest.mark.parametrize("kind", CHATS)
@pytest.mark.parametrize("shape", ["**a** {}", "`{}`", "```\n{}\n```", "[{}](https://example.com)", "> {}"])
def test_nothing_pings(server, kind, shape):
    chat = kind(server)
    calls = '@everyone <!channel> <@all> <at user_id="all"></at> &lt;at id=all&gt; &lt;!here&gt;'
    assert send(channel_to(chat), shape.format(calls)) == ["delivered"]
    assert not chat.messages[0].pings


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**注意：**库存不足，**“螺母”**缺货", "<b>注意：</b>库存不足，<b>“螺母”</b>缺货"),
        (
            "*a* 2*3*4 in __init__.py, my_var_name, */5 * * * *",
            "<i>a</i> 2*3*4 in __init__.py, my_var_name, */5 * * * *",
        ),
        ("*a* [me](tg://user?id=1) [f](out/a.txt) <b>", "<i>a</i> me (tg://user?id=1) f (out/a.txt) &lt;b&gt;"),
        ("```sh\na < b\n```", '<pre><code class="language-sh">a &lt; b</code></pre>'),
        ("> **a**\n> b", "<blockquote><b>a</b>\nb</blockquote>"),
        ("3. `a`\n   - b\n4. c", "3. <code>a</code>\n\u2003• b\n4. c"),
        ("| 货物 | n |\n|-|-|\n| nut | 3 |", "<pre>货物  n\nnut   3</pre>"),
        ("| a | n |\n|-|-|\n| [b](https://e.com) | 3 |", '<b>a</b> | <b>n</b>\n<a href="https://e.com">b</a> | 3'),
        ("| a |\n|-|\n| b | extra |", "<pre>| a |\n|-|\n| b | extra |</pre>"),
        ("*a*\n\n[1]: https://e.com", "<i>a</i>\n\n[1]: https://e.com"),
    ],
)
def test_what_models_write(server, markdown, expected):
    assert [part.markup for part in compose(channel_to(Telegram(server)), markdown)] == [expected]


@pytest.mark.parametrize("kind", CHATS)
def test_a_message_that_an_earlier_version_queued_keeps_its_parts(server, kind):
    channel, text = channel_to(kind(server)), f"{REPLY}\n" * 300
    assert [(part.text, part.markup) for part in compose(channel, "", text)] == [
        (each, None) for each in channel.split(text)
    ]


def test_what_follows_the_reply_stays_literal(server):
    (part,) = compose(channel_to(Telegram(server)), "```\nnever closed", "\n\nWarning: rm *a* failed")
    assert part.markup == "<pre>never closed</pre>\n\nWarning: rm *a* failed"


@pytest.mark.parametrize("text", [">" * 100 + " deep", "*" * 3000 + "a" + "*" * 3000, "**a** " * 40_000], ids=len)
def test_text_past_the_parsers_limits_is_kept(text):
    assert re.findall(r"\w", plain(read(text))) == re.findall(r"\w", text)


def test_telegram_gets_at_most_a_hundred_styles_in_a_message(server):
    parts = compose(channel_to(Telegram(server)), "**a** " * 300)
    assert [part.markup.count("<b>") for part in parts] == [99, 99, 99, 3]


def test_the_work_grows_in_step_with_the_text(server):
    def measured(lines):
        channel, counts = channel_to(Telegram(server)), []
        render = channel.render
        channel.render = lambda spans: counts.append(len(spans)) or render(spans)
        compose(channel, "**Some** words of a reply, and more of them.\n" * lines)
        return sum(counts)

    assert measured(2400) < 4.6 * measured(600)


def generated(seed):
    """Markdown, well formed or not, whose words are w0, w1 and so on."""
    choose, words = random.Random(seed), (f"w{number}" for number in range(10**6))
    shapes = ["{}"] * 6 + [
        "**{}**", "*{}*", "~~{}~~", "`{}`", "***{}:***", "**{} `a*b` 汉**", "[{}](https://e.com/a_(b))", "汉**{}：**字",
        "\n\n# {}\n", "\n- {}", "\n   1. {}", "\n> {}", "\n\n```py\n{}\n", "\n```\n{}", "\n\n|a|b|\n|-|-|\n|{}|😀|\n\n",
        "<{}>", "& {} &amp;", "\\ {} _", "{} ``", "{} **", "]( {}", "\n{}", "\n\n{}", "👨‍👩‍👧 {}", "![{}](a.png 't')",
    ]  # fmt: skip
    return " ".join(choose.choice(shapes).format(next(words)) for _ in range(choose.randrange(50, 700)))


def shown(kind, part):
    """What a reader sees, by a parser that is not the one that wrote it."""
    if kind is Telegram:
        root = ElementTree.fromstring(f"<m>{part.markup}</m>")
        assert {each.tag for each in root.iter()} <= {"m", "b", "i", "s", "a", "code", "pre", "blockquote"}
        return "".join(root.itertext())
    if kind is SlackBot:
        elements = [each for section in part.markup for each in section["elements"]]
        assert all(each["text"] and each["type"] in ("text", "link") for each in elements)
        return "".join(each["text"] for each in elements)
    text = feishu_text(part.markup) if kind in (FeishuBot, FeishuApp) else part.markup
    return html.unescape(re.sub("<[^>]*>", "", COMMONMARK.render(text)))


@pytest.mark.parametrize("kind", [Telegram, SlackBot, DiscordBot, FeishuBot, FeishuApp, DingTalk, WeCom, Ntfy])
def test_every_part_is_valid_and_fits_and_no_text_is_lost(server, kind):
    def ink(text):
        return re.sub(r"\s|\u200b", "", text)

    channel = channel_to(kind(server))
    for seed in range(6):
        channel.limit, channel.markup_limit = 300 + 150 * seed, None
        parts = compose(channel, markdown := generated(seed))
        assert re.findall(r"w\d+", "\n".join(part.text for part in parts)) == re.findall(r"w\d+", markdown)
        seen = ""
        for part in parts:
            assert part.text.strip() and channel.size(part.text) <= channel.limit
            assert not part.markup or channel.markup_size(part.markup) <= channel.limit
            seen += shown(kind, part) if part.markup else part.text
        written = "".join(span.text for span in read(markdown))
        assert ink(seen.replace(" (https://e.com/a_(b))", "")) == ink(written.replace(" (https://e.com/a_(b))", ""))


@pytest.mark.parametrize("kind", CHATS)
def test_a_long_reply_is_taken_by_the_service(server, kind):
    chat = kind(server)
    chat.rate, markdown = None, '**汉字 "w"** & <b>\n' * 1300
    statuses = send(channel_to(chat), markdown)
    assert len(statuses) > 1 and set(statuses) == {"delivered"} and "".join(chat.texts).count("汉") == 1300
    assert len(chat.requests) <= len(statuses) + 1  # none was refused; an app asks for its token first
