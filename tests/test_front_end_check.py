import runpy
from pathlib import Path

import pytest

problems = runpy.run_path(str(Path(__file__).parent.parent / ".ci/check_front_end.py"))["problems"]
IMPORTS = "from openclaw_cli.store.commit import commit\nfrom openclaw_cli.features import flows\n"


@pytest.mark.parametrize(
    ("path", "source", "refused"),
    [
        ("cli/a.py", "commit(store, flows.reopen, flow)\nstream.write('text')", False),
        ("cli/a.py", "with store.write() as tx: pass", True),
        ("mcp_server/a.py", "with store.write() as tx: pass", True),
        ("cli/a.py", "begin = store.write", True),
        ("cli/a.py", "commit(store, lambda tx: flows.reopen(tx, flow))", True),
        ("cli/a.py", "def write(function): commit(store, function)", True),
        ("cli/a.py", "from typer._click import Command", True),
        ("ledger/a.py", "def write(function):\n with store.write() as tx: function(tx)", True),
    ],
)
def test_the_check_refuses_a_write_however_it_is_wrapped(path, source, refused):
    assert bool(list(problems(path, IMPORTS + source))) is refused
