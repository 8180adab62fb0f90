"""The manual's links are followed."""

import re

from tests.manual.pages import PAGES, ROOT


def anchors_of(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readmes_list_every_page():
    reached = {ROOT / "README.md": set(), ROOT / "README.zh-CN.md": set()}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{page.name}: {path}#{anchor}"
            if page in reached:
                reached[page].add(target)
    for readme, listed in reached.items():
        assert set(PAGES) - listed == {readme}


def test_the_pages_that_the_code_and_the_recipes_name_exist():
    for file in [*ROOT.glob("openclaw_cli/**/*.py"), *ROOT.glob("examples/**/*.toml")]:
        for page in re.findall(r"\bdocs/[\w-]+\.md", file.read_text(encoding="utf-8")):
            assert (ROOT / page).exists(), f"{file}: {page}"
