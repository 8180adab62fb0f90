"""Parsed HTML as Markdown, in one pass.

It keeps the marks that change what a figure means: raised, lowered and struck text, list numbers and table columns.
"""

import contextlib
import re
from collections.abc import Generator, Iterator, Sequence
from typing import TypeAlias
from urllib.parse import urljoin

from openclaw_cli.core.text import one_line
from openclaw_cli.runner.reader.lines import Lines
from openclaw_cli.runner.reader.nodes import NOT_TEXT, Node, attribute, elements, is_element, is_hidden, raw_text
from openclaw_cli.runner.reader.tables import Cell, table_lines

# Writing an element yields each node that is to be written at that point. So depth costs no recursion.
Steps: TypeAlias = Iterator[Node]

_PARAGRAPHS = {"p", "dl", "hr", "figure", "article", "section", "main", "header", "footer", "aside", "details", "form"}
_BLOCKS = {
    "div", "dt", "dd", "address", "center", "nav", "fieldset", "legend", "figcaption", "summary", "caption", "tr",
    "dialog", "br", "option",
}  # fmt: skip
_APART = {"td", "th", "button", "label", "textarea"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_STRUCK = ("~~", "~~")
_MARKS = {
    "sup": ("<sup>", "</sup>"), "sub": ("<sub>", "</sub>"), "del": _STRUCK, "s": _STRUCK, "strike": _STRUCK,
    "code": ("`", "`"), "rt": ("(", ")"),
}  # fmt: skip
_MAX_LINK_CHARS = 2_000


def to_markdown(nodes: Sequence[Node], base: str, *, hidden_too: bool = False, plain: bool = False) -> str:
    """These nodes, each as a paragraph. `plain` leaves out addresses, pictures and the marks of headings."""
    writer = _Writer(base, hidden_too, plain)
    for node in nodes:
        writer.write(node)
    return writer.out.text()


def absolute(base: str, written: str) -> str:
    """A link's whole address, or nothing if it leads to neither the web nor mail."""
    with contextlib.suppress(ValueError):
        target = urljoin(base[:_MAX_LINK_CHARS], written.strip())
        if target.lower().startswith(("http://", "https://", "mailto:")):
            return target.replace(" ", "%20")
    return ""


class _Writer:
    def __init__(self, base: str, hidden_too: bool, plain: bool) -> None:
        self.out = Lines()
        self._base = base
        self._hidden_too = hidden_too
        self._plain = plain
        self._open: set[str] = set()  # the marks that enclose this point. None is repeated inside itself
        self._counters: list[_Counter | None] = []  # of each open list; None for bullets

    def write(self, root: Node) -> None:
        """Write a node, even if it is hidden itself."""
        walks = [iter(root.children) if root.name == "#document" or root.name in NOT_TEXT else self._element(root)]
        while walks:
            node = next(walks[-1], None)
            if node is None:
                walks.pop()
            elif node.name == "#text":
                self.out.add(node.data)
            elif self._is_shown(node):
                walks.append(self._element(node))
        self.out.end_line(gap=True)

    def _is_shown(self, node: Node) -> bool:
        return is_element(node) and node.name not in NOT_TEXT and (self._hidden_too or not is_hidden(node))

    def _break(self, *, gap: bool = False) -> None:
        """End the line. Inside a link, a cell or another mark, which must stay on one line, that is a space."""
        if self._open:
            self.out.add("\n")
        else:
            self.out.end_line(gap=gap)

    def _element(self, node: Node) -> Steps:
        name = node.name
        if name in _MARKS:
            return self._marked(node, *_MARKS[name])
        if "line-through" in attribute(node, "style"):
            return self._marked(node, *_STRUCK)
        if name in _HEADINGS:
            return self._heading(node)
        if name in _PARAGRAPHS or name in _BLOCKS:
            return self._block(node, gap=name in _PARAGRAPHS)
        if name in _APART:
            return self._apart(node)
        method = _METHODS.get(name)
        return method(self, node) if method else iter(node.children)

    def _block(self, node: Node, *, gap: bool) -> Steps:
        self._break(gap=gap)
        yield from node.children
        self._break(gap=gap)

    def _apart(self, node: Node) -> Steps:
        self.out.add(" ")
        yield from node.children
        self.out.add(" ")

    def _capture(self, node: Node, mark: str) -> Generator[Node, None, str]:
        """Write an element's children aside, and return their text with its spaces."""
        outer, self.out = self.out, Lines()
        self._open.add(mark)
        yield from node.children
        self._open.remove(mark)
        inner, self.out = self.out, outer
        return inner.raw()

    def _marked(self, node: Node, before: str, after: str) -> Steps:
        if before in self._open or "pre" in self._open:
            yield from node.children
            return
        is_block = node.name in _BLOCKS or node.name in _PARAGRAPHS or node.name == "li"
        if is_block:
            self._break()
        text = yield from self._capture(node, before)
        if words := text.strip():
            self.out.add(f"{text[0].isspace() * ' '}{before}{words}{after}{text[-1].isspace() * ' '}")
        else:
            self.out.add(text)
        if is_block:
            self._break()

    def _heading(self, node: Node) -> Steps:
        self._break(gap=True)
        yield from iter(node.children) if self._open or self._plain else self._marked(node, _HEADINGS[node.name], "")
        self._break(gap=True)

    def _link(self, node: Node) -> Steps:
        written = attribute(node, "href")
        target = "" if self._plain or written[:1] in ("", "#") else absolute(self._base, written)
        return self._marked(node, "[", f"]({target})") if target else iter(node.children)

    def _image(self, node: Node) -> Steps:
        alt = one_line(attribute(node, "alt"))
        self.out.add(f"[image: {alt}]" if alt and not self._plain else "")
        return iter(())

    def _input(self, node: Node) -> Steps:
        kind = attribute(node, "type").lower()
        if kind in ("checkbox", "radio"):
            self.out.add(" [x] " if "checked" in node.attrs else " [ ] ")
        elif kind not in ("hidden", "password"):
            self.out.add(f" {attribute(node, 'value')} ")
        return iter(())

    def _select(self, node: Node) -> Steps:
        options = [each for each in elements(node, {"select"}) if each.name == "option"]
        chosen = [each for each in options if "selected" in each.attrs] or options[:1]
        self.out.add(f" {', '.join(map(raw_text, chosen))} ")
        return iter(())

    def _template(self, node: Node) -> Steps:
        is_shadow = "shadowrootmode" in node.attrs and node.template_content is not None
        return iter(node.template_content.children if is_shadow else ())

    def _pre(self, node: Node) -> Steps:
        if self._open:
            yield from self._block(node, gap=True)
            return
        self._break(gap=True)
        text = yield from self._capture(node, "pre")
        for line in ("```", *text.strip("\n").split("\n"), "```") if text.strip() else ():
            self.out.add_line(line)
        self._break(gap=True)

    def _quote(self, node: Node) -> Steps:
        self._break(gap=True)
        self.out.indents.append("> ")
        yield from self._block(node, gap=True)
        self.out.indents.pop()

    def _list(self, node: Node) -> Steps:
        is_inner = bool(self._counters)
        self._break(gap=not is_inner)
        self._counters.append(_Counter(node) if node.name == "ol" else None)
        self.out.indents += ["  "] * is_inner
        yield from node.children
        self._break(gap=not is_inner)
        if is_inner:
            self.out.indents.pop()
        self._counters.pop()

    def _item(self, node: Node) -> Steps:
        self._break()
        counter = self._counters[-1] if self._counters else None
        marker = f"{counter.take(node)}. " if counter else "- "
        if self._open:
            self.out.add(marker)
        else:
            self.out.marker = marker
        yield from node.children
        self._break()
        self.out.marker = ""

    def _table(self, node: Node) -> Steps:
        # A table that holds a table is the page's layout. As Markdown it would be one endless row.
        is_layout = attribute(node, "role") in ("presentation", "none") or _holds_a_table(node)
        if self._open or self._plain or is_layout:
            yield from self._block(node, gap=True)
            return
        self._break(gap=True)
        parts = list(filter(self._is_shown, node.children))
        yield from (part for part in parts if part.name == "caption")
        sections = []
        for part in sorted(parts, key=lambda part: (part.name != "thead", part.name == "tfoot")):
            rows = []
            for row in (each for each in part.children if each.name == "tr" and self._is_shown(each)):
                rows.append((yield from self._row(row)))
            sections.append(rows)
        for line in table_lines(sections):
            self.out.add_line(line)
        self._break(gap=True)

    def _row(self, row: Node) -> Generator[Node, None, list[Cell]]:
        cells = []
        for cell in (each for each in row.children if each.name in ("td", "th") and self._is_shown(each)):
            text = " ".join((yield from self._capture(cell, "cell")).split())
            if text and "line-through" in attribute(cell, "style") + attribute(row, "style"):
                text = text.join(_STRUCK)
            cells.append(Cell(text, attribute(cell, "colspan"), attribute(cell, "rowspan")))
        return cells


_METHODS = {
    "a": _Writer._link, "img": _Writer._image, "input": _Writer._input, "select": _Writer._select,
    "template": _Writer._template, "pre": _Writer._pre, "blockquote": _Writer._quote, "ul": _Writer._list,
    "ol": _Writer._list, "menu": _Writer._list, "li": _Writer._item, "table": _Writer._table,
}  # fmt: skip


class _Counter:
    """The numbers of an ordered list's items."""

    def __init__(self, ordered: Node) -> None:
        self._step = -1 if "reversed" in ordered.attrs else 1
        first = sum(child.name == "li" for child in ordered.children) if self._step < 0 else 1
        self._next = _integer(attribute(ordered, "start"), first)

    def take(self, item: Node) -> int:
        number = _integer(attribute(item, "value"), self._next)
        self._next = number + self._step
        return number


def _integer(written: str, default: int) -> int:
    found = re.match(r"\s*(-?[0-9]{1,9})", written)
    return int(found[1]) if found else default


def _holds_a_table(table: Node) -> bool:
    return any(each.name == "table" and each is not table for each in elements(table))
