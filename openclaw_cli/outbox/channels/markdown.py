"""Read a model's Markdown as a flat run of styled text, which can be cut anywhere and still be written validly."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.rules_inline import escape as backslash_escape
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from openclaw_cli.outbox.channels.markup import PLAIN, Span, Style, merged

_MOST_CHARS = 200_000  # far above a model's longest reply
_LONGEST_PATH = 260
_MOST_NESTING = 40  # the parser drops whatever lies deeper
_LONGEST_URL = 500  # so that a link always fits in one part
_WIDEST_TABLE = 60
_INDENT = "\u2003"  # services drop leading spaces, or take them for code

_Table = list[list[list[Span]]]  # rows of cells of spans


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _is_literal(run: str, before: str, after: str) -> bool:
    """Whether a run of marks is part of a word, as in `138****0001` or `张*三`."""
    if run.startswith("__") or (run[0] == "*" and before.isdigit() and after.isdigit()):
        return True
    if run == "*":
        return bool(re.fullmatch("[A-Za-z0-9]{2}", before + after)) or (_is_han(before) and _is_han(after))
    return len(run) > 3 and run[0] == "*"


def _is_han(character: str) -> bool:
    return character.isalpha() and _is_wide(character)


def _escape(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, except in a Windows path or a pattern, where a backslash also comes before a letter."""
    if state.src[state.pos] != "\\":
        return False
    before = re.split(r"\s", state.src[max(state.pos - _LONGEST_PATH, 0) : state.pos])[-1]
    after = re.split(r"\s", state.src[state.pos : state.pos + _LONGEST_PATH], maxsplit=1)[0]
    if not re.search(r"\\[^\W_]|\b[A-Za-z]:\\", before + after):
        return backslash_escape(state, silent)
    if not silent:
        state.pending += "\\"
    state.pos += 1
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, changed where it misreads what models write: Chinese bold, `2*3*4`, `__init__`, masks."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    run, before, after = (
        state.src[start : state.pos],
        state.src[start - 1 : start],
        state.src[state.pos : state.pos + 1],
    )
    for delimiter in state.delimiters[known:]:
        if _is_literal(run, before, after):
            delimiter.open = delimiter.close = False
        elif run[0] == "*" and any(map(_is_wide, before + after)):
            # No space follows a mark in Chinese, so CommonMark would miss one that comes after punctuation.
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def _image_as_link(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """A mail program would fetch an image unasked, and so tell its server whatever a model put in its address."""
    address = str(tokens[index].attrs["src"])
    return f'<a href="{escape(address)}">{escape(tokens[index].content or address)}</a>'


@cache
def _parser() -> MarkdownIt:
    # A link definition that nothing uses would vanish, so definitions stay text, as HTML does.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": _MOST_NESTING})
    parser.add_render_rule("image", _image_as_link)
    parser.enable(["table", "strikethrough"]).disable("reference").inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _escape)
    parser.parse("a")  # the rules are compiled on first use, which two threads must not share
    return parser


def _tokens(text: str) -> list[Token] | None:
    """None for text that is too long or too deeply nested."""
    if len(text) > _MOST_CHARS:
        return None
    tokens = _parser().parse(text)
    return None if any(token.level >= _MOST_NESTING - 1 for token in tokens) else tokens


def as_html(text: str) -> str | None:
    """Render Markdown for a mail. HTML in it stays text."""
    tokens, parser = _tokens(text), _parser()
    return parser.renderer.render(tokens, parser.options, {}) if tokens else None


def read(text: str) -> list[Span]:
    """Parse Markdown into spans. Text that is too long or too deeply nested comes back as it is written."""
    tokens = _tokens(text)
    if tokens is None:
        return [Span(text)]
    try:
        return merged(_Reader(text).blocks(SyntaxTreeNode(tokens).children, PLAIN, 0))
    except RecursionError:  # emphasis has no limit of its own
        return [Span(text)]


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")

    def blocks(self, nodes: Sequence[SyntaxTreeNode], style: Style, depth: int) -> Iterator[Span]:
        for index, node in enumerate(nodes):
            if index:
                yield Span("\n" if depth else "\n\n", style)
            yield from self._block(node, style, depth)

    def _block(self, node: SyntaxTreeNode, style: Style, depth: int) -> Iterator[Span]:
        match node.type:
            case "heading":
                yield from _inline(node.children, style._replace(bold=True))
            case "blockquote":
                yield from self.blocks(node.children, style._replace(block="quote"), depth)
            case "bullet_list" | "ordered_list":
                for index, item in enumerate(node.children):
                    sign = f"{item.info}." if node.type == "ordered_list" else "•"
                    yield Span("\n" * bool(index) + f"{_INDENT * depth}{sign} ", style)
                    yield from self.blocks(item.children, style, depth + 1)
            case "fence" | "code_block":
                info = node.info.strip()
                language = info if re.fullmatch(r"[A-Za-z][\w+#-]{0,19}", info, re.ASCII) else ""
                if info != language:
                    yield Span(f"{info}\n", style)
                yield Span(node.content.removesuffix("\n"), Style(block="code", language=language))
            case "table":
                yield from self._table(node, style)
            case "hr":
                yield Span("———", style)
            case _:
                yield from _inline(node.children, style)

    def _table(self, node: SyntaxTreeNode, style: Style) -> Iterator[Span]:
        """Render a table, which no chat draws. A narrow one is lined up as code, and any other is a line a row."""
        rows = [row for section in node.children for row in section.children]
        source = self._lines[slice(*node.map or (0, 0))]
        # The parser drops the cells that a row has beyond the header's.
        if any(_cell_count(line) > len(rows[0].children) for line in source):
            yield Span("\n".join(source), Style(block="code"))
            return
        cells = [
            [list(_inline(cell.children, style._replace(bold=index == 0))) for cell in row.children]
            for index, row in enumerate(rows)
        ]
        aligned = _aligned(cells)
        if aligned is None:
            yield from _line_for_each_row(cells, style)
        else:
            yield Span(aligned, Style(block="code"))


def _cell_count(line: str) -> int:
    inner_bars = re.findall(r"(?<!\\)\|", line.strip("> \t")[1:-1])
    return len(inner_bars) + 1


def _aligned(rows: _Table) -> str | None:
    """Line the cells up in columns. None if that would be too wide, or would lose a link."""
    if any(span.style.url for row in rows for cell in row for span in cell):
        return None
    texts = [["".join(span.text for span in cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) + 2 for column in zip(*texts, strict=True)]
    if sum(widths) > _WIDEST_TABLE:
        return None
    return "\n".join("".join(map(_padded, row, widths)).rstrip() for row in texts)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _line_for_each_row(rows: _Table, style: Style) -> Iterator[Span]:
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            yield Span(" | " if column else "\n" * bool(index), style)
            yield from cell


def _width(text: str) -> int:
    return len(text) + sum(map(_is_wide, text))


def _inline(nodes: Sequence[SyntaxTreeNode], style: Style) -> Iterator[Span]:
    for node in nodes:
        match node.type:
            case "inline":
                yield from _inline(node.children, style)
            case "strong":
                yield from _inline(node.children, style._replace(bold=True))
            case "em":
                yield from _inline(node.children, style._replace(italic=True))
            case "s":
                yield from _inline(node.children, style._replace(strike=True))
            case "code_inline":
                yield Span(node.content, style._replace(code=True))
            case "softbreak" | "hardbreak":
                yield Span("\n", style)
            case "link" | "image":
                yield from _link(node, style)
            case _:
                yield Span(node.content, style)


def _link(node: SyntaxTreeNode, style: Style) -> Iterator[Span]:
    """Render a link. Only a web address becomes one, since another kind could mention a person, as tg://user does."""
    url = str(node.attrs.get("href") or node.attrs.get("src") or "")
    label = list(_inline(node.children, style))
    words, shown = "".join(span.text for span in label).strip(), _parser().normalizeLinkText(url)
    is_web = re.match(r"https?://\w", url) and len(url) <= _LONGEST_URL
    if not words or words in (url, shown, shown.removeprefix("mailto:")):
        yield Span(words or url, style)
    elif is_web and not any(span.style.url for span in label):
        yield from (Span(span.text, span.style._replace(url=url)) for span in label)
    else:
        yield from (*label, Span(f" ({url if is_web else shown})" if url else "", style))
    if title := node.attrs.get("title"):
        yield Span(f" ({title})", style)
