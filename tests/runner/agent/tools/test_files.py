import os
import re

import pytest

from openclaw_cli.runner.agent.tools.files import MAX_FILE_BYTES
from tests.host.repos import git, make_repo, write_script


def assert_out_of_reach(run, path):
    path = str(path)
    assert "dear diary" not in run.refused("read", path=path)
    run.refused("write", path=path, content="x")
    run.refused("edit", path=path, oldText="dear", newText="x")


def test_write_edit_and_read(tools):
    run = tools()
    run.ok("write", path="notes/今天.md", content="one\ntwo\n")
    run.ok("edit", path="notes/今天.md", oldText="two", newText="三")
    assert run.ok("read", path=str(run.workdir / "notes/今天.md"), offset=2) == "三\n"
    assert os.listdir(run.workdir / "notes") == ["今天.md"]


def test_an_edit_keeps_the_bom_the_line_ends_and_the_mode(tools):
    run = tools()
    (file := run.workdir / "a.bat").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    file.chmod(0o750)
    run.ok("edit", path="a.bat", oldText=run.ok("read", path="a.bat"), newText="1\n2\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"\xef\xbb\xbf1\r\n2\r\n", 0o750)


@pytest.mark.parametrize(("old", "words"), [("a", "2 times"), ("z", "0 times"), ("", "empty")])
def test_an_edit_needs_exactly_one_match(tools, old, words):
    run = tools()
    (run.workdir / "a").write_text("a a")
    assert words in run.refused("edit", path="a", oldText=old, newText="b")
    assert (run.workdir / "a").read_text() == "a a"


def test_the_pages_of_a_long_file_add_up(tools):
    run = tools()
    (run.workdir / "long").write_text(text := "".join(f"line {n}\n" for n in range(5000)))
    seen, offset = "", 1
    while more := re.search(r"\[The file .* offset (\d+)\.\]$", page := run.ok("read", path="long", offset=offset)):
        seen, offset = seen + page[: more.start()], int(more[1])
    assert offset > 1 and seen + page == text


def test_what_is_not_a_text_file_is_named(tools):
    run = tools()
    os.mkfifo(run.workdir / "pipe")
    (run.workdir / "loop").symlink_to("loop")
    (run.workdir / "picture").write_bytes(b"\xff\xd8")
    (run.workdir / "huge").touch()
    os.truncate(run.workdir / "huge", MAX_FILE_BYTES + 1)
    causes = {"pipe": "regular", ".": "folder", "picture": "UTF-8", "huge": "8 MiB", "gone": "No such", "a\0": "null"}
    for path, words in (causes | {"loop": "links"}).items():
        assert words in run.refused("read", path=path)
    assert not run.notes


def test_nothing_outside_can_be_reached_by_path_or_by_link(tools, outside):
    run = tools()
    (run.workdir / "file").symlink_to(outside)
    (run.workdir / "folder").symlink_to(outside.parent)
    (run.workdir / "dangling").symlink_to(outside.with_name("new"))
    for path in (outside, os.path.relpath(outside, run.workdir), "file", "folder/diary.txt", "folder/x/y", "dangling"):
        assert_out_of_reach(run, path)
    assert_out_of_reach(run, "~/.profile")
    assert (os.listdir(outside.parent), outside.read_text()) == (["diary.txt"], "dear diary")


def test_a_link_that_stays_inside_is_followed(tools):
    run = tools()
    (run.workdir / "alias").symlink_to("real")
    run.ok("write", path="alias", content="x")
    assert (run.workdir / "real").read_text() == run.ok("read", path="alias") == "x"


def test_a_hard_link_does_not_carry_a_write_outside(tools, outside):
    run = tools()
    (run.workdir / "twin").hardlink_to(outside)
    run.ok("write", path="twin", content="x")
    assert outside.read_text() == "dear diary"


def test_our_own_files_are_hidden_even_inside_the_project(tools, paths, tmp_path):
    (dotfile := tmp_path / "dotfile.toml").write_text("# dear diary")
    paths.config.symlink_to(dotfile)
    paths.database.write_text("dear diary")
    for path in (paths.config, dotfile, paths.database, paths.hooks / "new" / "handler"):
        assert_out_of_reach(tools(tmp_path), path)


@pytest.mark.parametrize("name", ["state", "hooks", "worktrees"])
def test_our_own_folders_cannot_be_the_project(tools, paths, name):
    run = tools(getattr(paths, name))
    assert "cannot be confined" in run.refused("read", path="config.toml")
    assert "narrower" in run.notes[0]


def test_nor_can_one_that_holds_a_link_to_them(tools, paths, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "dotfiles").symlink_to(tmp_path / "home")
    paths.config = project / "dotfiles" / "config.toml"
    assert "could move it" in tools(project).refused("write", path="a.txt", content="x")


def test_hooks_and_config_cannot_be_written(tools, tmp_path):
    repo = make_repo(tmp_path / "repo")
    (repo / ".git/hooks/pre-push").symlink_to(write_script(repo / "scripts/check", "true"))
    git(repo, "config", "core.hooksPath", ".githooks")
    git(repo, "config", "include.path", "../team.gitconfig")
    run = tools(repo)
    for path in (".git/config", ".GIT/config", "lib/.git", ".githooks/pre-commit", "team.gitconfig", "scripts/check"):
        run.refused("write", path=path, content="x")
    run.ok("write", path="scripts/other", content="x")


def test_a_subfolder_reads_its_checkout_and_writes_only_itself(tools, tmp_path):
    run = tools(make_repo(tmp_path / "repo") / "lib")
    assert run.ok("read", path="../a.txt") == "one\n"
    assert "outside" in run.refused("write", path="../a.txt", content="x")


def test_sandbox_none_lifts_the_bounds(tools, outside):
    tools(sandbox="none").ok("edit", path=str(outside), oldText="dear", newText="my")
    assert outside.read_text() == "my diary"
