import asyncio
import json

import pytest

from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.transcript import ToolCall
from openclaw_cli.runner.agent.state import TurnState
from openclaw_cli.runner.agent.tools.table import tools_for
from openclaw_cli.runner.agent.tools.toolbox import Toolbox
from tests.support.runs import make_run


class Tools:
    """One run's tools, called as a model calls them."""

    def __init__(self, run):
        self.run = run
        self.workdir = run.workdir

        async def begin():
            return TurnState(run)

        self.state = asyncio.run(begin())
        self.box = Toolbox(self.state, tools_for(run.spec))

    @property
    def notes(self):
        """All that the run's owner is told, but for plain failures."""
        warnings = (*self.state.warnings, *self.state.tools.warnings())
        return [*self.state.diagnostics, *(each.message for each in warnings if each.code != "tools_failed")]

    def raw(self, name, arguments):
        return asyncio.run(self.box.call(ToolCall("call-1", name, arguments)))

    def ok(self, name, **arguments):
        result = self.raw(name, json.dumps(arguments))
        assert not result.is_error, result.text
        return result.text

    def refused(self, name, **arguments):
        result = self.raw(name, json.dumps(arguments))
        assert result.is_error, result.text
        return result.text

    def sh(self, command):
        return self.ok("exec", command=command)

    def sh_fails(self, command):
        return self.refused("exec", command=command)


@pytest.fixture
def tools(paths, owner):
    def build(workdir=None, config=None, only=None, **fields):
        return Tools(make_run(paths, owner, AgentTurn("Go.", tools_allow=only), config, workdir=workdir, **fields))

    return build


@pytest.fixture
def outside(tmp_path):
    """A file of the user's that no run works on."""
    (tmp_path / "elsewhere").mkdir()
    (file := tmp_path / "elsewhere" / "diary.txt").write_text("dear diary")
    return file
