import asyncio

from openclaw_cli.core.rights import Rights
from openclaw_cli.host.sandbox.bounds import Bounds
from openclaw_cli.host.sandbox.confine import confine
from tests.host.repos import needs_sandbox


@needs_sandbox
def test_a_command_clears_the_scratch_folders_of_dead_owners_only(paths, owner, tmp_path):
    (tmp_path / "work").mkdir()
    bounds, scratch = Bounds(paths, tmp_path / "work", Rights()), paths.state / "scratch"
    (scratch / "1-dead.left").mkdir(parents=True)

    async def two_at_once():
        async with confine(bounds, owner, ["true"], ()), confine(bounds, owner, ["true"], ()):
            return [each.name.startswith(owner.id) for each in scratch.iterdir()]

    assert asyncio.run(two_at_once()) == [True, True]
