"""The manual is run, and its links are followed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from openclaw_cli.cli.support.outline import outline

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def script_of(page):
    return "".join(blocks_of(page, "sh"))


def run(argv, folder):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    folder.mkdir()
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    run(["bash", "-exc", script_of(page)], tmp_path / "empty")


def test_an_example_that_is_not_run_says_what_it_needs_and_uses_real_options():
    options = {node.path: {name for option in node.options for name in option.names} for node in outline()}
    blocks = [block for page in ROOT.glob("docs/*.md") for block in blocks_of(page, "console")]
    assert blocks
    for block in blocks:
        assert block.startswith("# Needs "), block
        for line in re.findall(r"^\$ openclaw (.*)", block.replace("\\\n", ""), re.MULTILINE):
            words = shlex.split(line, comments=True)
            command = tuple(words[:2]) if tuple(words[:2]) in options else (words[0],)
            assert not any(path[:-1] == command for path in options), f"no such subcommand: {line}"
            assert {word for word in words if word.startswith("-")} <= options[command], line


def test_the_config_examples_are_valid(cli):
    config = Path(cli.ok("config", "path").out.strip())
    config.parent.mkdir(parents=True, exist_ok=True)
    blocks = [block for page in PAGES for block in blocks_of(page, "toml")]
    assert blocks
    for block in blocks:
        config.write_text(block, encoding="utf-8")
        cli.ok("config", "validate")


def test_the_quick_start_runs(tmp_path):
    assert (
        "Hello from a one-shot."
        in run(["sh", ROOT / "examples/quickstart.sh"], tmp_path / "empty").split("inbox list")[1]
    )


def without_ids_and_times(text):
    return re.sub(r"\b[0-9a-f]{8}\b|\w{3} \d{4}-\d\d-\d\d|\([^)]*\)|[\d.]+m?s\b|\d", "", text).split()


@pytest.mark.skipif(sys.platform != "linux", reason="the example shows GNU cp's message")
def test_the_readmes_show_what_the_commands_print(cli, gateway, monkeypatch):
    english, chinese = (
        re.search(r"^```console\n(\$ .*?)^```$", (ROOT / name).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)[1]
        for name in ("README.md", "README.zh-CN.md")
    )
    assert english == chinese
    monkeypatch.setenv("LC_ALL", "C")
    gateway.start()
    for shown in english.split("$ openclaw ")[1:]:
        line, output = shown.split("\n", 1)
        result = cli(*shlex.split(line), terminal=True)
        assert without_ids_and_times(result.out + result.err) == without_ids_and_times(output)


def test_the_example_flow_is_valid(cli):
    added = cli.ok("cron", "add", "@weekly", "--flow", ROOT / "examples/weekly-report.toml", "--dry-run")
    assert added.json["name"] == "weekly-report"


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
