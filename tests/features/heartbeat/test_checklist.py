import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.features.heartbeat.checklist import Checklist, PeriodicCheck, parse_checklist

EMPTY = [
    "",
    "# Rounds\n\n## 早上\n<!-- - feed the cat\n- and the fish -->\n",
    "Rounds\n======\n- \n* [ ]\n1.\n\n***\n",
    "---\ntitle: Rounds\ntags:\n  - home\n---\n",
    "```markdown\n# Write chores below\n```\n\n- [Manual](https://example.org/a)\n",
    "tasks: []\n",
    "<!--\ntasks:\n- name: off\n-->\n",
]
FILE = """\
---
title: Rounds
---
# Rounds <!-- private -->

tasks:
  - name: mail
    interval: 30m  # often
    prompt: Read #ops: anything new?

  - name: "disk"
    prompt: |
      Run df.
      name: the fullest one
    interval: 2 Hours

- Keep it short.
"""


@pytest.mark.parametrize("text", EMPTY)
def test_empty_until_a_check_is_added(text):
    assert parse_checklist(text).is_empty
    assert not parse_checklist(text + "- count boxes\n").is_empty


@pytest.mark.parametrize(
    "text",
    [
        "```\n- [ ] 浇花\n```",
        "---\n- water the fern\n---",
        "water the fern\n---",
        "<!-- never closed\n- water the fern",
        "- [Status](https://example.org) must be green",
        "Tasks:\n- water the fern",
        "Look for `<!--` and `-->` in the page",
    ],
)
def test_prose_is_kept_whole(text):
    assert parse_checklist(text) == Checklist(text, (), False)


@pytest.mark.parametrize(
    "saved",
    [FILE, "\ufeff" + FILE.replace("\n", "\r\n"), "\n" + FILE.replace("\n", "  \n"), FILE.replace("tasks", "Tasks")],
)
def test_checks_and_prose(saved):
    checks = (
        PeriodicCheck("mail", 1_800_000, "Read #ops: anything new?"),
        PeriodicCheck("disk", 7_200_000, "Run df.\nname: the fullest one"),
    )
    assert parse_checklist(saved) == Checklist("# Rounds\n\n- Keep it short.", checks, False)


def test_checks_are_found_past_a_heading_but_other_lists_are_prose():
    entry = "- name: {}\n\tinterval: 1h\n\tprompt: 'Look'\n"
    checklist = parse_checklist(f"tasks:\n{entry.format('a')}# Later\n{entry.format('b')}- name: the cat\n")
    assert checklist.checks == (PeriodicCheck("a", 3_600_000, "Look"), PeriodicCheck("b", 3_600_000, "Look"))
    assert checklist.prose == "# Later\n- name: the cat"


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("- name: a\n  prompt: b", "line 4: the task has no interval"),
        ("- name: a\n  interval: often\n  prompt: b", "line 5: 'often' is not a duration"),
        ("- name: a\n  intervl: 1h\n  prompt: b", "line 5: .* Did you mean interval"),
        ('- name: a\n  interval: 1h\n  prompt: "open', "line 6: the prompt is not valid"),
        ("- name: a\n  name: b", "line 5: the task gives name twice"),
        ("- name: a\n  interval: 1h\n  prompt: b\n" * 2, "line 7: two tasks are named 'a'"),
        ("  name: a", "line 4: name is not inside an entry"),
        ("- {name: a, interval: 1h}", "line 4: a task must start with a key"),
    ],
)
def test_a_malformed_entry_is_named_by_line(entries, cause):
    with pytest.raises(UserError, match=cause):
        parse_checklist(f"<!-- two\nlines -->\ntasks:\n{entries}")
