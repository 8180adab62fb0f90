"""What a model's command overwrites or deletes unread is kept."""

import asyncio
import io
import json
import os
import time

import pytest

from openclaw_cli.host import kept_copies
from tests.host.repos import make_repo, needs_sandbox

pytestmark = needs_sandbox
WORDS = "My own words.\nAnd more.\nAnd an end.\n"


def kept(paths):
    return sorted(path.read_text() for path in paths.kept.rglob("*") if path.is_file())


@pytest.fixture
def note(tools):
    (file := tools().workdir / "notes/日记.md").parent.mkdir()
    file.write_text(WORDS)
    return file


@pytest.mark.parametrize(
    ("command", "is_kept", "is_warned_of"),
    [
        ("echo new > notes/日记.md", True, True),
        ("cd notes; echo new > a; mv a '日记.md'; ls nothing", True, True),
        ("for each in notes/*; do : > $each; done", True, False),
        ("sed -i s/end/finish/ notes/日记.md", True, False),
        ("rm -r notes", True, False),
        ("echo more >> notes/日记.md", False, False),
        ("mv notes/日记.md other.md", False, False),
        ("touch notes/日记.md", False, False),
    ],
)
def test_a_command_loses_no_unread_file(tools, paths, note, command, is_kept, is_warned_of):
    run = tools()
    run.raw("exec", json.dumps({"command": command}))
    assert kept(paths) == [WORDS] * is_kept
    assert [each.code for each in run.state.warnings] == ["file_replaced"] * is_warned_of
    assert any(" kept in " in each for each in run.notes) == is_kept


def test_no_copy_is_kept_of_what_the_turn_read_or_the_job_wrote(tools, paths, note):
    first = tools()
    first.ok("read", path=str(note))
    first.sh(f"echo one > {note}; echo one > out.txt")
    first.sh("echo two > out.txt")
    tools().sh(f"echo three | tee {note} out.txt")
    assert kept(paths) == []
    note.write_text(WORDS)
    tools().sh(f"echo more >> {note}")
    tools().sh(f"echo four > {note}")
    assert kept(paths) == [f"{WORDS}more\n"]


def test_only_what_git_lacks_is_kept_of_a_checkout_and_a_granted_folder(tools, paths, tmp_path, outside):
    project = make_repo(tmp_path / "project")
    (project / "lib/b.txt").write_text("edited\n")
    (project / "draft.txt").write_text("untracked\n")
    tools(project, allow_write=(str(outside.parent),)).sh(f"rm -r *.txt lib {outside.parent}/*")
    assert kept(paths) == ["dear diary", "edited\n", "untracked\n"]


def test_the_copies_of_a_turn_go_with_it(tools, paths, note):
    run = tools()
    run.sh("true")
    asyncio.run(run.state.cleanup.aclose())
    assert list((paths.state / "scratch").iterdir()) == []


def test_what_commands_replaced_is_kept_within_an_age_and_a_size(paths, monkeypatch):
    monkeypatch.setattr(kept_copies, "_PASSING_BYTES", 8)
    for text, days in [("stale", 31), ("old", 3), ("newer", 2), ("new", 1)]:
        copy = kept_copies.keep_for_a_while(paths, io.BytesIO(text.encode()), "a.txt")
        os.utime(copy, (time.time() - days * 86_400,) * 2)
    kept_copies.keep_copy(paths, io.BytesIO(b"for good"), "a.txt")
    kept_copies.drop_old_copies(paths)
    assert kept(paths) == ["for good", "new", "newer"]
