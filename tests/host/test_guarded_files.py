import os

import pytest

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.host.guarded_files import open_in_workspace
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.confine import _copy_ignore_file


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "a folder"),
        (lambda path: path.symlink_to("../private.txt"), "outside the workspace"),
        (lambda path: path.symlink_to("state/config.toml"), "openclaw's own files"),
        (lambda path: path.symlink_to("gone.md"), "No such file"),
        (lambda path: path.symlink_to(path.name), "symbolic links"),
    ],
)
def test_what_a_model_may_leave_is_refused(tmp_path, make, cause):
    workspace = tmp_path / "work"
    (workspace / "state").mkdir(parents=True)
    (workspace / "state" / "config.toml").write_text("secret")
    (tmp_path / "private.txt").write_text("secret")
    make(path := workspace / "HEARTBEAT.md")
    with pytest.raises(UserError, match=cause), open_in_workspace(Paths(workspace / "state"), workspace, path):
        pass


def test_a_link_within_the_workspace_is_followed(tmp_path):
    (workspace := tmp_path / "workspace").mkdir()
    (workspace / "list.md").write_text("- Look.")
    (workspace / "HEARTBEAT.md").symlink_to("list.md")
    with open_in_workspace(Paths(tmp_path), workspace, workspace / "HEARTBEAT.md") as file:
        assert file.read() == b"- Look."


def test_an_ignore_list_kept_in_the_project_cannot_be_pointed_at_a_secret(tmp_path):
    (dotfiles := tmp_path / "dotfiles").mkdir()
    (kept := dotfiles / "ignore").write_text("*.log")
    (ignored := tmp_path / "ignore").symlink_to(kept)
    (secret := tmp_path / "key").write_text("secret")
    bounds, copy = Bounds(Paths(tmp_path / "state"), dotfiles, Rights("workspace-write", False)), tmp_path / "copy"
    _copy_ignore_file(bounds, ignored, copy)
    kept.unlink()
    kept.symlink_to(secret)
    with pytest.raises(UserError, match="outside the workspace"):
        _copy_ignore_file(bounds, ignored, copy)
    assert copy.read_text() == "*.log"
