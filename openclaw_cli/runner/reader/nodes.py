"""Walking a parsed page. Nothing here recurses, since a page may be nested to any depth."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

Node: TypeAlias = Any  # the library's documents, elements, texts and comments share no class

NOT_TEXT = frozenset(
    ("head", "title", "script", "style", "svg", "canvas", "iframe", "noscript", "noembed", "datalist", "rp")
) | {"annotation", "annotation-xml", "video", "audio"}
_UNSEEN = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)


def attribute(node: Node, name: str) -> str:
    return (getattr(node, "attrs", None) or {}).get(name) or ""


def is_element(node: Node) -> bool:
    return node.name[0] not in "#!" and hasattr(node, "attrs")


def is_hidden(node: Node) -> bool:
    """Whether its own attributes hide an element. Style sheets are not read, and a hidden body waits for a script."""
    if not is_element(node) or node.name in ("html", "body"):
        return False
    if "hidden" in node.attrs and attribute(node, "hidden") != "until-found":
        return True
    return (node.name == "dialog" and "open" not in node.attrs) or bool(_UNSEEN.search(attribute(node, "style")))


def elements(
    root: Node, without: Collection[str] = (), skip: Callable[[Node], bool] = lambda node: False
) -> Iterator[Node]:
    """The root and the elements below it, in order. Each one's children are looked at after it has been given."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        inner = (child for child in reversed(node.children) if is_element(child))
        waiting.extend(child for child in inner if child.name not in without and not skip(child))


def raw_text(node: Node) -> str:
    """The text of an element that holds no other, such as a title or a script."""
    return "".join(child.data for child in node.children if child.name == "#text")
