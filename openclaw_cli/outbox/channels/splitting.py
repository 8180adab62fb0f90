"""Cut a long text into messages that each fit a service's limit."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from openclaw_cli.outbox.channels.markup import Span

_JOINER = "\u200d"
_VIRAMA = 9  # the combining class of the marks that join consonants in Indic scripts


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split_text(text: str, limit: int, size: Callable[[str], int]) -> list[str]:
    """Parts that join up to `text`. `size` counts at least one for a character, and never less for a longer text."""
    parts, start = [], 0
    while start < len(text):
        window = text[start : start + limit + 1]
        parts.append(window if size(window) <= limit else window[: _cut(window, limit, size)])
        start += len(parts[-1])
    return parts


def split_spans(spans: Sequence[Span], limit: int, size: Callable[[list[Span]], int]) -> list[list[Span]]:
    """Like `split_text`. A span that is cut keeps its style on both sides, and a part's ends are not blank."""
    text, ends = "".join(span.text for span in spans), list(accumulate(len(span.text) for span in spans))
    parts, start = [], 0

    def first(window: str) -> list[Span]:
        """The spans of this text, which begins at `start`."""
        begin, end = start + len(window) - len(window.lstrip("\n")), start + len(window.rstrip("\n"))
        found = []
        while begin < end:
            index = bisect_right(ends, begin)
            found.append(Span(text[begin : min(end, ends[index])], spans[index].style))
            begin = ends[index]
        return found

    while start < len(text):
        window = text[start : start + limit + 1]
        # Markup can make a shorter text the larger one, so what the search finds is measured again.
        while len(window) > 1 and (len(window) > limit or size(first(window)) > limit):
            window = window[: _cut(window, limit, lambda prefix: size(first(prefix)))]
        parts.append(first(window))
        start += len(window)
    return parts


def _cut(window: str, limit: int, size: Callable[[str], int]) -> int:
    most = max(1, bisect_right(range(len(window)), limit, key=lambda end: size(window[:end])) - 1)
    # A break is taken only from the later half, so that no part is a scrap.
    for separator in "\n ":
        end = window.rfind(separator, most // 2, most) + 1
        if end and (separator == "\n" or not _inside_cluster(window, end)):
            return end
    # A cluster that fills a whole message has to be cut.
    return next((end for end in range(most, 0, -1) if not _inside_cluster(window, end)), most)


def _inside_cluster(text: str, at: int) -> bool:
    """Whether the characters on both sides of `at` are drawn as one."""
    before, after = text[at - 1], text[at]
    if _is_flag_letter(after):
        run = next((count for count in range(at) if not _is_flag_letter(text[at - 1 - count])), at)
        return run % 2 == 1
    return (
        _JOINER in (before, after)
        or unicodedata.category(after).startswith("M")  # accents, variation selectors, keycaps
        or unicodedata.combining(before) == _VIRAMA
        or "\U0001f3fb" <= after <= "\U0001f3ff"  # skin tones
        or "\U000e0020" <= after <= "\U000e007f"  # the tags of regional flags
        or "\u1160" <= after <= "\u11ff"  # Hangul vowels and finals
    )


def _is_flag_letter(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
