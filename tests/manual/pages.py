"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
GENERATED = ("commands.md", "config.md")


class Example(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    @property
    def needs(self):
        """What its first line says that it needs, up to the end of that sentence."""
        found = re.match(r"# Needs (.*?)\.(?: |$)", self.text, re.MULTILINE)
        return found and found[1]

    @property
    def needs_an_account(self):
        return bool(self.needs) and self.needs.startswith("an account ")

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples_in(page, text):
    """Every block of code, whether it is fenced or indented."""
    blocks = (each for each in MarkdownIt().parse(text) if each.type in ("fence", "code_block"))
    return [Example(page, each.map[0] + 1, each.info, each.content) for each in blocks]


def examples_of(page):
    return [] if page.name in GENERATED else examples_in(page.name, page.read_text(encoding="utf-8"))
