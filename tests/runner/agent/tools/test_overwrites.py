"""What a model's command overwrites or deletes unread is kept."""

import asyncio
import io
import json
import os
import time
from pathlib import Path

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
        ("ls 2>&1 && find notes -type f -delete", True, False),
        ("echo `rm -r notes` > /dev/null", True, False),
        ("ls\nrm -r notes", True, False),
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
    run.sh("touch a")
    asyncio.run(run.state.cleanup.aclose())
    assert list((paths.state / "scratch").iterdir()) == []


def test_a_command_that_only_reads_costs_no_copies_and_a_file_has_one_at_a_time(tools, paths, note):
    def copies():
        return [path.read_text() for path in paths.state.glob("scratch/*/*")]

    run = tools()
    run.sh(f"ls -l 2>&1; cat {note} | grep -c And 2>/dev/null && find . -name '*.md'")
    assert copies() == []
    for _ in range(3):
        run.sh(f"echo more >> {note}")
    assert copies() == [f"{WORDS}more\nmore\n"]


def test_a_removed_folder_is_kept_as_it_was_laid_out_and_no_model_reads_it(tools, paths, note):
    for name in "abcd":
        (note.parent / name).mkdir()
        (note.parent / name / "index.md").write_text(name)
    run = tools()
    run.sh("rm -r notes")
    folder = Path(run.notes[-1].partition(" are kept in ")[2])
    assert [(folder / name / "index.md").read_text() for name in "abcd"] == [*"abcd"]
    assert WORDS not in run.sh(f"cat {folder}/*.md {paths.state}/scratch/*/* 2>&1; true")
    run.refused("read", path=str(folder / note.name))


def test_what_commands_replaced_is_kept_within_an_age_and_a_size(paths, tmp_path, monkeypatch):
    file = tmp_path / "a.txt"
    for text, days in [("stale", 31), ("old", 3), ("newer", 2), ("new", 1)]:
        file.write_text(text)
        copy = kept_copies.keep_for_a_while(paths, {file: file}, text)[file]
        os.utime(copy.parent, (time.time() - days * 86_400,) * 2)
    kept_copies.keep_copy(paths, io.BytesIO(b"for good"), "a.txt")
    kept_copies.drop_old_copies(paths)
    assert kept(paths) == ["for good", "new", "newer", "old"]
    monkeypatch.setattr(kept_copies, "_PASSING_BYTES", 4 * 4096)
    kept_copies.drop_old_copies(paths)
    assert kept(paths) == ["for good", "new", "newer"]
