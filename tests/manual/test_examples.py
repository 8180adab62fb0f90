"""Every example in the manual is run, or says that it needs an account."""

import contextlib
import re
import shlex
import shutil

import pytest
import yaml

from openclaw_cli.cli.support.outline import outline
from tests.manual.follower import Follower
from tests.manual.pages import PAGES, ROOT, examples_in, examples_of

EXAMPLES = [example for page in PAGES for example in examples_of(page)]
# These are run by themselves, where what they need is at hand.
APART = {
    "Python 3.11 or later, and a clone of this repository": pytest.mark.package_index,
    "an updated clone, and the service": pytest.mark.package_index,
    "Temporal": pytest.mark.temporal,
}


def walks():
    """Each page's examples in order, and each of those that are run apart."""
    to_run = [each for each in EXAMPLES if not each.needs_an_account]
    for page in dict.fromkeys(each.page for each in to_run):
        yield pytest.param([each for each in to_run if each.page == page and each.needs not in APART], id=page)
    yield from (pytest.param([each], id=str(each), marks=APART[each.needs]) for each in to_run if each.needs in APART)


@pytest.fixture
def follower(tmp_path, cli, paths, server):
    with contextlib.ExitStack() as stack:
        yield Follower(tmp_path, cli, paths, server, stack)


@pytest.mark.parametrize("examples", list(walks()))
def test_the_examples_run(examples, follower):
    for example in examples:
        if all(shutil.which(program) for program in re.findall(r"\b(curl|openssl) ", example.text)):
            follower.follow(example)


def test_an_example_that_needs_an_account_is_well_formed_and_uses_real_options():
    options = {node.path: {name for option in node.options for name in option.names} for node in outline()}
    marked = [each for each in EXAMPLES if each.needs_an_account]
    assert marked
    for example in marked:
        if example.language == "yaml":
            assert yaml.safe_load(example.text)
        for line in re.findall(r"(?:^\$|--) openclaw (.*)", example.text.replace("\\\n", ""), re.MULTILINE):
            words = shlex.split(line, comments=True)
            command = tuple(words[:2]) if tuple(words[:2]) in options else (words[0],)
            assert not any(path[:-1] == command for path in options), f"no such subcommand: {line}"
            assert {word for word in words if word.startswith("-")} <= options[command], line


@pytest.mark.parametrize(
    "text",
    [
        "```json\n{}\n```",
        "    openclaw status",
        "- In a list:\n  ~~~sh\n  false\n  ~~~",
        "```console\n# Needs luck.\n$ true\n```",
        "```text\nNever printed.\n```",
        "```sh\nmake believe\n```",
    ],
)
def test_a_new_example_fails_unless_it_runs_or_is_marked(text, follower):
    (example,) = examples_in("new.md", text)
    assert not example.needs_an_account
    with pytest.raises(AssertionError):
        follower.follow(example)


def test_the_readmes_show_the_same_session():
    english, chinese = (each.text for each in EXAMPLES if each.page.startswith("README") and each.language == "console")
    assert english == chinese


def test_the_quick_start_runs(follower):
    printed = follower.shell(f"sh {shlex.quote(str(ROOT / 'examples/quickstart.sh'))}")
    assert "Hello from a one-shot." in printed.split("inbox list")[1]


def test_the_example_flow_is_valid(cli):
    added = cli.ok("cron", "add", "@weekly", "--flow", ROOT / "examples/weekly-report.toml", "--dry-run")
    assert added.json["name"] == "weekly-report"
