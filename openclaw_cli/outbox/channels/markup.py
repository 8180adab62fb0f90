"""Styled text, and what the services' formats share in writing it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

# Put inside a tag or a mention, it leaves the text looking the same and the service seeing neither.
ZERO_WIDTH_SPACE = "\u200b"
# Chats make a link of a bare address, and an escape would break it.
BARE_URL = r"https?://[A-Za-z0-9_./%?=&#:+~@,;-]+"


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    url: str = ""
    block: Literal["", "quote", "code"] = ""
    language: str = ""  # of a code block


PLAIN = Style()


class Span(NamedTuple):
    text: str
    style: Style = PLAIN


def merged(spans: Iterable[Span]) -> list[Span]:
    runs = groupby((span for span in spans if span.text), lambda span: span.style)
    return [Span("".join(span.text for span in run), style) for style, run in runs]


def plain(spans: Sequence[Span]) -> str:
    """Write the spans with no markup, and each link's address after its label."""
    runs = groupby(spans, lambda span: span.style.url)
    return "".join("".join(span.text for span in run) + (f" ({url})" if url else "") for url, run in runs)


def blocks(spans: Sequence[Span]) -> Iterator[tuple[Style, list[Span]]]:
    """Runs of prose, quotation and code, each with the style of its first span."""
    for _, run in groupby(spans, lambda span: span.style.block):
        together = list(run)
        yield together[0].style, together


class Dialect(NamedTuple):
    """One service's kind of Markdown. A style with no mark there is left out."""

    escape: Callable[[str], str]
    italic: str = "*"
    strike: str = "~~"
    code: str = "`"
    line_break: str = "\n"

    def write(self, spans: Sequence[Span]) -> str:
        written = ""
        for style, run in blocks(spans):
            if style.block == "code":
                text = f"```{style.language}\n{_without_fences(plain(run))}\n```"
            else:
                text = self._prose(run)
                if style.block == "quote":
                    text = "> " + text.replace("\n", "\n> ")
            if written and not (written.endswith("\n") or text.startswith("\n")):
                written += "\n"
            written += text
        return written

    def _prose(self, spans: Sequence[Span]) -> str:
        # A mark holds for one line, and only if no space lies just inside it.
        pieces = [
            Span(piece, span.style if piece.strip() else PLAIN)
            for span in spans
            for line in re.split(r"(\n)", span.text)
            for piece in (line.partition(line.strip()) if line.strip() and _is_marked(span.style) else (line,))
            if piece
        ]
        written = []
        for index, piece in enumerate(pieces):
            before = pieces[index - 1] if index else Span(" ")
            after = pieces[index + 1] if index + 1 < len(pieces) else Span(" ")
            # The marks of two neighbours would run together.
            written.append(ZERO_WIDTH_SPACE if _is_marked(before.style) and _is_marked(piece.style) else "")
            written.append(self._marked(piece, _touches(before, -1), _touches(after, 0)))
        return re.sub(r"(?<=[^\n])\n(?=[^\n])", self.line_break, "".join(written))

    def _marked(self, span: Span, touched_before: bool, touched_after: bool) -> str:
        text, style = span
        if not (style.code and self.code):
            text = self.escape(text)
        elif "`" in text:
            text = f"`` {_without_fences(text, run=2)} ``"
        else:
            text = f"`{text}`"
        if style.url:
            text = f"[{text}]({style.url.replace('(', '%28').replace(')', '%29')})"
        for mark in filter(None, ("**" * style.bold + self.italic * style.italic, self.strike * style.strike)):
            # CommonMark sees no mark between a letter outside it and punctuation inside it.
            start = ZERO_WIDTH_SPACE * (touched_before and not text[0].isalnum())
            end = ZERO_WIDTH_SPACE * (touched_after and not text[-1].isalnum())
            text = f"{mark}{start}{text}{end}{mark}"
        return text


def _is_marked(style: Style) -> bool:
    return style.bold or style.italic or style.strike or style.code or bool(style.url)


def _touches(neighbour: Span, edge: int) -> bool:
    return not neighbour.text[edge].isspace()


def _without_fences(code: str, run: int = 3) -> str:
    return re.sub(f"`{{{run},}}", lambda found: ZERO_WIDTH_SPACE.join(found[0]), code)


def escaping(replace: Callable[[str], str]) -> Callable[[str], str]:
    """An escape for whatever CommonMark could read as markup. Bare addresses and snake_case are left alone."""
    signs = rf"({BARE_URL}|(?<=[^\W_])_(?=[^\W_]))|[\\*_~`\[\]<]|&(?=#?\w+;)|^[#>=+-]|!$"
    return lambda text: re.sub(signs, lambda found: found[1] or replace(found[0]), text)


def needs_escape(spans: Sequence[Span], *, has_inline_code: bool) -> bool:
    """For a service that has no escapes and no code blocks: whether it would misread this text as markup."""
    signs = r"[*`<\\]|~~|\]\(|(?<![^\W_])_|_(?![^\W_])"
    return any(
        style.block == "code"
        or re.search("[`<]" if style.code and has_inline_code else signs, re.sub(BARE_URL, "", text))
        for text, style in spans
    )
