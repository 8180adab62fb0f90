import subprocess

import psutil

from openclaw_cli.host.file_areas import Area
from openclaw_cli.host.trusted_files import Undone, Watch


def test_a_watch_ends_even_while_a_starting_child_has_its_descriptors(paths, tmp_path):
    watch = Watch.start(paths, Area(str(tmp_path.resolve()), ("AGENTS.md",)))
    [marker] = (paths.trusted / "open").iterdir()
    held = [each.fd for each in psutil.Process().open_files() if each.path == str(marker.resolve())]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=held):
        watch.end(Undone())
    assert held and not marker.exists()
