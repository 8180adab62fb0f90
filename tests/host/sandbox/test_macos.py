"""The profile's text only. What it does is tested by tests/runner/agent/tools, on a Mac."""

from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.macos import profile


def test_writes_and_network_are_granted_only_as_asked(paths, tmp_path):
    (project := tmp_path.resolve() / 'my "project"').mkdir()
    grant = f'(allow file-write* (subpath "{tmp_path.resolve()}/my \\"project\\""))'
    wide = profile(Bounds(paths, project, Rights("workspace-write", True)), tmp_path / "scratch")
    narrow = profile(Bounds(paths, project, Rights("read-only", False)), tmp_path / "scratch")
    assert grant in wide and "network-outbound" in wide
    assert grant not in narrow and "(allow network" not in narrow
    for text in (wide, narrow):
        assert text.startswith("(version 1)\n(deny default)\n")
        assert f'(deny file-read-data file-read* file-write* (subpath "{paths.state.resolve()}"))' in text
