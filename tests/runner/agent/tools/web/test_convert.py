import codecs

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.runner.agent.tools.web.convert import MAX_MARKUP_CHARS, to_text
from openclaw_cli.runner.agent.tools.web.download import Download


def text_of(body, media_type="text/html", charset=None, zone="UTC"):
    data = body.encode() if isinstance(body, str) else body
    return to_text(Download("https://news.example/a/b", 200, media_type, charset, data), zone)


def test_a_page_is_its_text_as_markdown():
    page = """<!doctype html><title>Prices</title><style>p{}</style><nav><a href=/>Home</a></nav><main><h1>Tea</h1>
    <script>track()</script><p>See <a href="../c?x=1&amp;y=2" title=t>the list</a> <a href="javascript:go()">now</a>
    <img src="data:image/png;base64,AAAA" alt="a pot"><ul><li>green<li>black_tea</ul>
    <table><tr><th>Kind<th>Price<tr><td>green<td>&euro;4</table></main><footer>Imprint</footer>"""
    assert text_of(page) == (
        "Title: Prices\n\n# Tea\n\nSee [the list](https://news.example/c?x=1&y=2) now\n[image: a pot]\n\n"
        "- green\n- black_tea\n\n| Kind | Price |\n| --- | --- |\n| green | €4 |"
    )


def test_a_layout_table_is_not_one_row_and_a_page_of_only_links_keeps_them():
    assert (
        text_of("<table><tr><td>Top<tr><td><table><tr><th>a<tr><td>1</table></table>") == "Top\n\n| a |\n| --- |\n| 1 |"
    )
    assert text_of("<base href=/docs/><nav><a href=one>One</a></nav>") == "[One](https://news.example/docs/one)"


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("GBK", "gbk", "今日新闻"),
        ("gb2312", "gb18030", "朱镕基 𠮷"),
        ("Shift_JIS", "cp932", "①今日のニュース"),
        ("euc-kr", "cp949", "똠방각하"),
        ("big5", "big5", "今日新聞"),
        ("ISO-8859-1", "cp1252", "“café” €"),
    ],
)
def test_the_character_set_comes_from_the_header_or_the_document(label, codec, words):
    assert text_of(f"<p>{words}".encode(codec), charset=label) == words
    assert text_of(words.encode(codec), "text/plain", label) == words
    for meta in (f'<meta charset="{label}">', f'<meta http-equiv=Content-Type content="text/html; charset={label}">'):
        assert text_of(f"{meta}<p>{words}".encode(codec)) == words
    feed = f'<?xml version="1.0" encoding="{label}"?><rss version="2.0"><channel><item><title>{words}</title></item>'
    assert f"## {words}" in text_of(f"{feed}</channel></rss>".encode(codec), "text/xml")


def test_a_very_long_page_says_that_it_was_cut_and_scripts_do_not_count():
    filler = " " * MAX_MARKUP_CHARS
    assert text_of(f"<script>{filler}</script><p>Start") == "Start"
    assert text_of(f"<p>Start{filler * 2}End") == "[The page is very long. This is the text of its first 50%.]\nStart"


def test_a_byte_order_mark_wins_and_an_unknown_label_means_utf_8():
    assert text_of(codecs.BOM_UTF8 + "<p>茶".encode(), charset="latin1") == "茶"
    assert text_of("<p>茶".encode("utf-16")) == text_of("<p>茶", charset="zlib") == "茶"


RSS = """\n<?xml version="1.0"?><!-- made today --><rss version="2.0"><channel><title>News</title><item>
<title>Tea &amp; cake</title><link>/1</link><pubDate>Mon, 04 Jan 2027 08:00:00 GMT</pubDate>
<description><![CDATA[<p>Prices <b>fell</b>.</p><p>Again.</p>]]></description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><title>Tea &amp; cake</title>
<link href="/1"/><updated>2027-01-04T08:00:00Z</updated><content type="html">Prices fell.&lt;br>Again.</content>
</entry></feed>"""


@pytest.mark.parametrize("feed", [RSS, ATOM, RSS.replace("&amp;", "&")], ids=["rss", "atom", "ill-formed"])
@pytest.mark.parametrize("media_type", ["application/rss+xml", "text/html", "text/plain", ""])
def test_a_feed_is_its_items_whatever_its_type(feed, media_type):
    assert text_of(feed, media_type, zone="Asia/Shanghai") == (
        "Feed: News\nItems: 1\n\n## Tea & cake\n2027-01-04T16:00+08:00\nhttps://news.example/1\nPrices fell. Again."
    )


def test_a_feed_cannot_include_a_file(tmp_path):
    (tmp_path / "diary").write_text("dear diary")
    entity = f'<!DOCTYPE rss [\n<!ENTITY x SYSTEM "file://{tmp_path}/diary">\n]>\n'
    assert "dear diary" not in text_of(RSS.replace("<!-- made today -->", entity).replace("cake", "&x;"), "text/xml")


@pytest.mark.parametrize(
    ("body", "media_type"),
    [('{"a":  "<b>茶</b>"}', "application/json"), ("<html>a_b *c*\n", "text/plain"), ("<a><b>1</b></a>", "text/xml")],
)
def test_other_text_is_left_as_it_is(body, media_type):
    assert text_of(body, media_type) == body


@pytest.mark.parametrize(
    ("body", "media_type", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "image/png", "not text: it is image/png"),
        (b"%PDF-1.7\n", "application/pdf", "not text"),
        ("<div id=app></div><script>go()</script><noscript>Turn it on</noscript>", "text/html", "JavaScript"),
        ("<span>" * 2000 + "x", "text/html", "nested too deeply"),
    ],
    ids=["image", "pdf", "script", "deep"],
)
def test_what_cannot_be_read_says_why(body, media_type, words):
    with pytest.raises(UserError, match=words):
        text_of(body, media_type)
