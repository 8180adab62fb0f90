import pytest

from openclaw_cli.core.links import links_in, unsourced

PAGE = (
    "[News](https://www.Example.com/news/12?id=7&amp;p=2#top), at example.org/a_b and 见https://zh.example/wiki/北京。"
)


@pytest.mark.parametrize(
    ("given", "reply"),
    [
        (PAGE, "See https://example.com/news/12?id=7&p=2."),
        (PAGE, "[It](http://www.example.com/news/12/#end) and **https://example.com**"),
        (PAGE, r"<https://example.org/a\_b>"),
        (PAGE, "请看https://zh.example/wiki/%E5%8C%97%E4%BA%AC了解详情"),
        (r'{"url":"https:\/\/a.example\/x?a=1\u0026b=2"}', "https://a.example/x?a=1&b=2"),
        ("https://a.example/x", r'{"url": "https:\/\/a.example\/x", "text": "https://a.example/x\nMore"}'),
        ('curl https://a.example -> <a href="/item/5">', "https://a.example/item/5"),
        ("https://a.example/Rust_(language)", "(https://a.example/Rust_(language))"),
        ("http://127.0.0.1:8080/x", "http://127.0.0.1:8080/x, or http:// alone"),
    ],
)
def test_a_link_that_was_given_is_known_however_it_is_written(given, reply):
    assert links_in(reply) and unsourced(links_in(reply), [given]) == []


@pytest.mark.parametrize(
    "link",
    [
        "https://example.com/news/1",
        "https://example.com/news/123",
        "https://example.com/news/12?id=8",
        "https://example.co",
        "https://ample.com/news/12",
        "https://example.com.other.example/news/12",
        "https://example.org/news/12",
    ],
)
def test_a_link_that_only_resembles_a_given_one_is_not(link):
    assert unsourced(links_in(f"Read {link}."), [PAGE]) == [link]
