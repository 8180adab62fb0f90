import codecs

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.runner.reader.convert import Content, to_document
from openclaw_cli.runner.reader.pages import MAX_MARKUP_CHARS
from tests.support.documents import pdf


def document_of(body, media_type="text/html", charset=None, zone="UTC", select=None):
    data = body.encode() if isinstance(body, str) else body
    return to_document(Content(data, media_type, charset, "https://news.example/a/b"), zone, select)


def text_of(*arguments, **options):
    return document_of(*arguments, **options).text


def test_a_page_is_its_text_as_markdown():
    page = """<!doctype html><title>Prices</title><style>p{}</style><nav><a href=/>Home</a></nav><main><h1>Tea</h1>
    <script>track()</script><p>See <a href="../c?x=1&amp;y=2" title=t>the list</a> <a href="javascript:go()">now</a>
    <img src="data:image/png;base64,AAAA" alt="a pot"><ul><li>green<li>black_tea</ul>
    <table><tr><th>Kind<th>Price<tr><td>green<td>&euro;4</table></main><footer>Imprint</footer>"""
    assert text_of(page) == (
        "Title: Prices\n\n# Tea\n\nSee [the list](https://news.example/c?x=1&y=2) now [image: a pot]\n\n"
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
    long = document_of(f"<p>Start{filler * 2}End")
    assert (long.text, long.cut) == ("Start", "The page is very long. This is the text of its first 50%.")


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
        (b"PK\x03\x04\x14\0\0\0\x08\0word/document.xml", "", "not text"),
        (b"%PDF-1.7\n", "application/pdf", "PDF is damaged"),
        (pdf(""), "application/pdf", "no text. It may be a scan"),
        (pdf("Pay 3", password="sesame"), "application/pdf", "needs a password"),
        ("<div id=app></div><script>go()</script><noscript>Turn it on</noscript>", "text/html", "JavaScript"),
    ],
    ids=["image", "zip", "damaged", "scan", "locked", "script"],
)
def test_what_cannot_be_read_says_why(body, media_type, words):
    with pytest.raises(UserError, match=words):
        text_of(body, media_type)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Kettle: $19<sup>99</sup>, CO<sub>2</sub>", "Kettle: $19<sup>99</sup>, CO<sub>2</sub>"),
        ("<del>$30 </del>$20 <span style='text-decoration: line-through'>5</span>4", "~~$30~~ $20 ~~5~~4"),
        ("<span hidden>30</span><b style='color:red; display: none'>25</b>20<dialog>Cookies</dialog>", "20"),
        ("<body style='display:none'><div hidden>Shown by a script</div>", "Shown by a script"),
        ("<ol start=9><li>a<ul><li><p>b</ul><li value=20>c<li>d</ol>", "9. a\n  - b\n\n20. c\n21. d"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<button>1</button><button>2</button><div>3</div>4<br>5", "1 2\n3\n4\n5"),
        ("Size <select><option>S<option selected>M</select> <input value=2><input type=hidden value=x>", "Size M 2"),
        ("<pre>a  1\n\n <code>b</code></pre><blockquote>so</blockquote>", "```\na  1\n\n b\n```\n\n> so"),
        ("<a href=/x><h2>Tea</h2><p>4 euros</p></a>", "[Tea 4 euros](https://news.example/x)"),
        ("<x-a><template shadowrootmode=open>42</template></x-a><template>no</template>", "42"),
        ("<main>Menu</main><div>The shop is closed until Monday.</div>", "Menu\n\nThe shop is closed until Monday."),
        (f"<div id=app></div><noscript><p>{'A post. ' * 50}</noscript>", ("A post. " * 50).strip()),
        ("<meta http-equiv=refresh content='60;url=/x'>Hi", "[The page forwards to https://news.example/x]\n\nHi"),
        ("<meta http-equiv=refresh content='5; url=b'>Hi", "Hi"),
        ("<div><span>" * 6000 + "<a href=/x>deep</a>", "[deep](https://news.example/x)"),
    ],
    ids=lambda value: value[:24],
)
def test_a_page_reads_as_a_browser_shows_it(html, text):
    assert text_of(html) == text


def test_merged_cells_stay_under_their_headings():
    table = """<table><caption>Fares</caption><tfoot><tr><td colspan=99>In euros</tfoot>
    <thead><tr><th>City<th colspan=2>Fare</thead><tr><td rowspan=2>Rome<td>day<td>4<tr><td>a|b<td>6</table>"""
    assert text_of(table).split("\n") == [
        "Fares",
        "| City | Fare | Fare |",
        "| --- | --- | --- |",
        "| Rome | day | 4 |",
        "| Rome | a\\|b | 6 |",
        "| In euros | In euros | In euros |",
    ]


@pytest.mark.parametrize(
    "unit", ["<tr><td colspan=200 rowspan=0>x", "<td><blockquote>x<table>", "<td><ul><li>x<table>"]
)
def test_the_text_grows_no_faster_than_the_page(unit):
    assert len(text_of("<table>" + unit * 1000)) < 40 * 1000


def test_a_streamed_page_has_its_parts_in_place_of_their_placeholders():
    page = """<main><!--$?--><template id="B:0"></template>Loading<!--$-->dots<!--/$-->more<!--/$--><p>End</main>
    <div hidden id="S:0"><h1>Kettle</h1><template id="P:1"></template></div><div hidden id="S:1">42 euros</div>
    <div hidden id="S:2"><p><template id="B:2"></template></div>"""
    assert text_of(page) == "# Kettle\n\n42 euros\n\nEnd"


def test_a_selector_keeps_only_its_part():
    page = "<title>Shop</title><nav><p class=p>4 <b class=p>euros</b></nav><main>Ad</main><p class=p>5<i id=none></i>"
    assert text_of(page, select=".p") == "4 euros\n\n5"
    assert text_of(page, select="#none") == ""
    for select, words in ((".price", "Nothing on the page matches '.price'"), ("p[", "cannot be used"), ("", "cannot")):
        with pytest.raises(UserError, match=words):
            text_of(page, select=select)
    assert text_of(RSS, select="title") == text_of(RSS)


@pytest.mark.parametrize(
    ("words", "codec"),
    [
        ("Ort;Preis\nMünchen;3 €\n", "cp1252"),
        ("姓名,部门,工资\n张三,销售部,5000\n李四,技术部,8000\n", "gbk"),
        ("今日のニュース,価格\n東京,3円", "cp932"),
        ("Город;Цена\nМосква;3\n", "cp1251"),
        ("city,price\nRome,3\n", "utf-16-le"),
        ("3—3", "utf-8"),
        ("city,price\nMünchen\0,3", "utf-8"),
    ],
)
def test_a_character_set_that_is_not_declared_is_found(words, codec):
    assert text_of(words.encode(codec), "text/csv") == words


def test_utf_8_is_read_although_it_ends_within_a_character_or_shows_itself_late():
    assert text_of("姓名,部门\n张三,销售部".encode()[:-1], "text/csv") == "姓名,部门\n张三,销售\ufffd"
    assert text_of(("a,b\n" * 100_000 + "茶,3").encode(), "text/csv").endswith("茶,3")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Tue, 01 Dec 2026 20:00:00 JST", "2026-12-01T20:00+09:00"),
        ("Tue, 01 Dec 2026 12:00:00 CET", "2026-12-01T20:00+09:00"),
        ("Tue, 01 Dec 2026 19:00:00 GMT+8", "2026-12-01T20:00+09:00"),
        ("Tue, 1 Dec 2026 16:30 +05:30", "2026-12-01T20:00+09:00"),
        ("Tue, 01 Dec 2026 11:00:00 -0000", "2026-12-01T20:00+09:00"),
        ("2026-12-01 19:00:00.120 +0800", "2026-12-01T20:00+09:00"),
        ("Tue, 01 Dec 2026 20:00:00 CST", None),
        ("2026-12-01 20:00:00", None),
        ("2026-12-01", None),
        ("01/12/2026 20:00 GMT", None),
    ],
)
def test_a_feeds_time_is_converted_only_if_its_zone_is_certain(written, shown):
    feed = RSS.replace("Mon, 04 Jan 2027 08:00:00 GMT", written)
    assert f"\n{shown or written}\n" in text_of(feed, zone="Asia/Tokyo")


def test_an_items_id_outlasts_edits_and_new_items():
    def ids(*items):
        feed = f"<rss version='2.0'><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"
        return [item.id for item in document_of(feed).items]

    others = ["<link>/b</link>", "<title>c</title>", "<title>d</title><link>/</link>", "<title>e</title><link>/</link>"]
    before = ids("<guid>a</guid><title>Tpyo</title>", *others)
    assert len(set(before)) == 5
    assert ids("<title>new</title>", "<guid>a</guid><title>Typo</title>", *others)[1:] == before


def test_the_escaped_letters_of_json_are_shown():
    written = r'{"a": "\u8336\ud83d\ude00 \\u8336 \u0022 \u202e"}'
    assert text_of(written) == r'{"a": "茶😀 \\u8336 \u0022 \u202e"}'


def test_a_pdf_is_its_pages_and_a_long_one_says_that_it_was_cut():
    short = document_of(pdf("Total 42", "Thanks"), "application/octet-stream")
    assert (short.kind, short.text, short.cut) == ("pdf", "[Page 1 of 2]\nTotal 42\n\n[Page 2 of 2]\nThanks", "")
    assert document_of(pdf(*"x" * 201)).cut == "Only the first 200 of 201 pages were read."
