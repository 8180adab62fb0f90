"""Tell a link that a model was given from one that it made up. The time is linear in the texts, but for a sort."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from urllib.parse import unquote

# A link is compared as far as it is plain ASCII, since Chinese text puts no space after one.
_PLAIN = r"[A-Za-z0-9._~:/?&=%+@!$,;*-]"
_LINK = rf"(?i)https?:\\?/\\?/(?:{_PLAIN}|\\[/_&*~.-])+"
_ESCAPE = r"\\(?:([/_&*~.-])|u00(26|3[dD]))"  # of Markdown or of JSON
_PUNCTUATION = ".,;:!?*_~/"
_ENDS_A_PART = "/?&,;:"


def links_in(text: str) -> list[str]:
    """The http(s) links of a text, each once, without the punctuation that follows them."""
    return list(dict.fromkeys(link.rstrip(_PUNCTUATION) for link in re.findall(_LINK, text)))


def without_links(text: str, links: Container[str]) -> str:
    return re.sub(_LINK, lambda found: "" if found[0].rstrip(_PUNCTUATION) in links else found[0], text)


def unsourced(links: Sequence[str], given: Iterable[str]) -> list[str]:
    """Those of the links that are in none of the texts.

    A link may differ in scheme, letter case, `www.`, escapes and fragment. It may be a whole part of a given one, such
    as its site, or a given path on a given site.
    """
    known = sorted({address for text in given for address in _addresses(text)})
    return [link for link in links if not all(_is_known(each, known) for each in _addresses(link)[:1])]


def _addresses(text: str) -> list[str]:
    """Each word of the text that may be an address or a path, in the form in which they are compared."""
    text = re.sub(_ESCAPE, lambda found: found[1] or chr(int(found[2], 16)), text)
    words = re.findall(f"{_PLAIN}+", re.sub(r"[a-z]{0,5}://", " ", unquote(text.replace("&amp;", "&")).lower()))
    addresses = (word.lstrip("*_~").rstrip(_PUNCTUATION).removeprefix("www.") for word in words)
    return [each for each in addresses if "." in each or "/" in each or ":" in each]


def _is_known(address: str, known: list[str]) -> bool:
    site, _, path = address.partition("/")
    return _begins_one(address, known) or (_begins_one(site, known) and _begins_one(f"/{path}", known))


def _begins_one(start: str, known: list[str]) -> bool:
    def first_from(text: str) -> str:
        at = bisect_left(known, text)
        return known[at] if at < len(known) else ""

    return first_from(start) == start or any(first_from(start + end).startswith(start + end) for end in _ENDS_A_PART)
