"""The part of an HTML page that a person would read, as Markdown."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urldefrag

from justhtml import JustHTML, SelectorError

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line
from openclaw_cli.runner.reader.documents import Document
from openclaw_cli.runner.reader.markdown import absolute, to_markdown
from openclaw_cli.runner.reader.nodes import NOT_TEXT, Node, attribute, elements, is_hidden, raw_text

# Parsing takes a second or two for each million characters, and this much is more text than a turn can read.
MAX_MARKUP_CHARS = 2_000_000
_CODE = re.compile(r"<(script|style)[\s>].*?(?:</\1\s*>|\Z)", re.IGNORECASE | re.DOTALL)
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_LONGEST_FORWARD_SECONDS = 10
_LONGEST_PLEA_CHARS = 300  # a <noscript> that is shorter only asks for JavaScript


def read_page(html: str, url: str, select: str | None = None) -> Document:
    cut = ""
    if len(html) > MAX_MARKUP_CHARS:
        html = _CODE.sub("", html)
    if len(html) > MAX_MARKUP_CHARS:
        cut = f"The page is very long. This is the text of its first {MAX_MARKUP_CHARS / len(html):.0%}."
    page = _parse(html[:MAX_MARKUP_CHARS])
    _put_streamed_parts_in_place(page)
    base = _base(page, url)
    if select is not None:
        return Document("page", to_markdown(_selected(page, select, cut), base), cut=cut)
    text = to_markdown([_main_part(page)], base) or to_markdown([page], base, hidden_too=True) or _noscript(page, base)
    if refresh := _refresh(page, url):
        text = f"[The page forwards to {refresh[1]}]\n\n{text}".strip()
    if not text:
        raise UserError("The page has no text. It may need JavaScript, which is not run.", "Look for a feed or an API.")
    titles = (one_line(raw_text(each), 300) for each in elements(page, {"svg"}) if each.name == "title")
    title = next(titles, "")
    return Document("page", f"Title: {title}\n\n{text}" if title else text, cut=cut)


def plain_text(html: str, *, links: bool = False) -> str:
    """The text of a piece of HTML, such as a feed's summary or a mail."""
    return to_markdown([_parse(html)], "", plain=not links)


def prompt_refresh(html: str, url: str) -> str | None:
    """The other address to which the page forwards before a person would have read it."""
    refresh = _refresh(_parse(html), url)
    return refresh[1] if refresh and refresh[0] <= _LONGEST_FORWARD_SECONDS else None


def _parse(html: str) -> Node:
    return JustHTML(html, sanitize=False).root


def _base(page: Node, url: str) -> str:
    written = (attribute(each, "href") for each in elements(page, {"body"}) if each.name == "base")
    return absolute(url, next(filter(None, written), "")) or url


def _refresh(page: Node, url: str) -> tuple[int, str] | None:
    """The delay and the address of a meta refresh, unless it only reloads the page."""
    for each in elements(page):
        if each.name == "meta" and attribute(each, "http-equiv").lower() == "refresh":
            found = _REFRESH.match(attribute(each, "content"))
            target = absolute(_base(page, url), found[2]) if found else ""
            is_other = target.startswith("http") and urldefrag(target).url != urldefrag(url).url
            return (int(found[1]), target) if found and is_other else None
    return None


def _put_streamed_parts_in_place(page: Node) -> None:
    """Do what React's script does with a streamed page.

    The part with the id S:n replaces the template P:n, or the template B:n and the placeholder that follows it.
    """
    parts = {name: each for each in elements(page) if "S:" in (name := attribute(each, "id"))}
    if not parts:
        return
    for parent in elements(page):
        parts.pop(attribute(parent, "id"), None)  # so that no part is put inside itself
        if any(child.name == "template" for child in parent.children):
            parent.children = list(_with_parts(parent.children, parts))
            for child in parent.children:
                child.parent = parent


def _with_parts(children: list[Node], parts: dict[str, Node]) -> Iterator[Node]:
    waiting = children[::-1]
    has_comments = any(child.name == "#comment" for child in children)
    while waiting:
        child = waiting.pop()
        slot = re.fullmatch(r"(.*)([BP]):(\w+)", attribute(child, "id")) if child.name == "template" else None
        part = parts.pop(f"{slot[1]}S:{slot[3]}", None) if slot else None
        if not slot or part is None:
            yield child
            continue
        # Comments mark where a placeholder ends, and placeholders nest.
        depth = int(slot[2] == "B" and has_comments)
        while depth and waiting:
            dropped = waiting.pop()
            if dropped.name == "#comment":
                depth += dropped.data.startswith("$") - (dropped.data == "/$")
        waiting.extend(reversed(part.children))
        part.children = []


def _selected(page: Any, select: str, cut: str) -> list[Node]:
    """The outermost of the elements that match."""
    try:
        matches = {id(each) for each in page.query(select)}
    except SelectorError as error:
        raise UserError(f"The selector {one_line(select)!r} cannot be used: {one_line(str(error))}.") from None
    found, waiting = [], [page]
    while waiting:
        node = waiting.pop()
        if id(node) in matches:
            found.append(node)
        else:
            waiting.extend(reversed(node.children or ()))
    if not found:
        remedy = cut or "The page may have changed, or may need JavaScript, which is not run."
        raise UserError(f"Nothing on the page matches {one_line(select)!r}.", remedy)
    return found


def _main_part(page: Node) -> Node:
    """The page's <main>, if that holds a fair share of its text, and without the menus unless they are all there is."""
    shown = list(elements(page, NOT_TEXT, skip=is_hidden))
    sizes: dict[int, int] = {}  # of each element's text, apart from the menus
    for each in reversed(shown):
        inner = (
            len(child.data.strip()) if child.name == "#text" else sizes.get(id(child), 0) for child in each.children
        )
        sizes[id(each)] = 0 if _is_around_the_text(each) else sum(inner)
    if not sizes[id(page)]:
        return page
    for each in shown:
        if _is_around_the_text(each):
            each.children = []
    mains = [each for each in shown if each.name == "main" or attribute(each, "role") == "main"]
    return mains[0] if len(mains) == 1 and sizes[id(mains[0])] * 4 >= sizes[id(page)] else page


def _is_around_the_text(node: Node) -> bool:
    is_footer = node.name == "footer" and node.parent.name == "body"
    return is_footer or node.name == "nav" or attribute(node, "role") in ("navigation", "contentinfo")


def _noscript(page: Node, base: str) -> str:
    """What the page offers to a browser without JavaScript. Some forums put all of their text there."""
    offered = "".join(raw_text(each) for each in elements(page) if each.name == "noscript")
    text = to_markdown([_parse(offered)], base)
    return text if len(text) > _LONGEST_PLEA_CHARS else ""
