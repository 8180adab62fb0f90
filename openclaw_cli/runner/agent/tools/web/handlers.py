"""The web tools' entries. Their modules are loaded by the first call, so a run without the web pays nothing."""

from typing import Any

from openclaw_cli.core import lazy
from openclaw_cli.host import http
from openclaw_cli.runner.agent.tools.toolbox import Toolbox


async def fetch(box: Toolbox, given: dict[str, Any]) -> str:
    await lazy.load("openclaw_cli.runner.agent.tools.web.fetch")
    from openclaw_cli.runner.agent.tools.web.fetch import fetch, save

    if given.get("saveTo"):
        return await save(box, given["url"], given["saveTo"])
    return await fetch(box.run, given["url"], given.get("maxChars"), given.get("offset", 0))


async def search(box: Toolbox, given: dict[str, Any]) -> str:
    await http.prepare()
    await lazy.load("openclaw_cli.runner.agent.tools.web.search")
    from openclaw_cli.runner.agent.tools.web.search import search

    return await search(box.run.settings, given["query"], given.get("count"))
