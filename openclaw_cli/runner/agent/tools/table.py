"""Every tool, one entry each. Each request to a model carries these descriptions, so they are kept short."""

from openclaw_cli.core.actions import ReadHistory, SendMessage, Spawn
from openclaw_cli.core.jobs import TOOLS, AgentTurn
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.runner.agent.tools import files
from openclaw_cli.runner.agent.tools.cron import cron_tool
from openclaw_cli.runner.agent.tools.toolbox import Tool, on_host
from openclaw_cli.runner.agent.tools.web import handlers as web

_PATH = "As given, such as notes.txt"


def _named(spec: RunSpec) -> tuple[str, ...] | None:
    """The tools that --tools limits the run to, or None if it does not."""
    named = spec.payload.tools_allow if isinstance(spec.payload, AgentTurn) else None
    return None if named is None or "*" in named else named


def _table(spec: RunSpec) -> list[Tool]:
    may_write = spec.rights.sandbox != "read-only"
    limits = " It can write only there." if may_write else " It cannot change files."
    limits = "" if spec.rights.sandbox == "none" else limits + ("" if spec.rights.allow_network else " No network.")
    named = _named(spec)
    may_save = may_write and (named is None or not {"write", "exec"}.isdisjoint(named))
    saving = {"saveTo": "A file to download it to instead"} if may_save else {}
    return [
        Tool(
            "exec", f"Run a shell command in the working directory.{limits}", {"command": ""},
            lambda box, given: box.exec(given["command"]), on_worker=True,
            ignores=("timeout", "timeout_ms", "timeoutMs", "timeoutSeconds", "yieldMs"),
        ),
        Tool(
            "read", "Read a text file.", {"path": _PATH},
            lambda box, given: box.in_thread(files.read, box.overwrites, given["path"], given.get("offset", 1)),
            optional={"offset": {"type": "integer", "description": "First line, from 1"}}, on_worker=True,
            ignores=("*",),
        ),
        Tool(
            "write", "Create or replace a file.", {"path": _PATH, "content": ""},
            lambda box, given: box.in_thread(files.write, given["path"], given["content"], box.overwrites),
            offered=may_write, on_worker=True,
        ),
        Tool(
            "edit", "Replace text that occurs exactly once in a file.",
            {"path": _PATH, "oldText": "", "newText": ""},
            lambda box, given: box.in_thread(files.edit, given["path"], given["oldText"], given["newText"]),
            offered=may_write, on_worker=True,
        ),
        Tool(
            "message", "Send a message. Any but the default recipient needs approval.", {"text": ""},
            on_host(SendMessage), optional={"channel": "", "to": ""},
        ),
        cron_tool(spec),
        Tool(
            "sessions_spawn", "Give a task to a background subagent, which reports later.", {"task": ""},
            on_host(Spawn), optional={"label": ""},
        ),
        Tool(
            "sessions_history",
            "Read the end of a past conversation, or more from a nextOffset. With no sessionKey, also list them.", {},
            on_host(ReadHistory),
            optional={"sessionKey": "", "limit": {"type": "integer"}, "offset": {"type": "integer"}},
            offered=spec.reads_history, ignores=("*",),
        ),
        Tool(
            "web_fetch", "Read a web page, feed, JSON or PDF at a URL.", {"url": ""}, web.fetch,
            optional={"maxChars": {"type": "integer"}, "offset": {"type": "integer"}, **saving},
            offered=spec.rights.web or bool(spec.rights.allow_hosts), on_worker=True,
            ignores=("extractMode", "format", "prompt", "timeout", "max_chars", "max_length"),
        ),
        Tool(
            "web_search", "Search the web.", {"query": ""}, web.search, optional={"count": {"type": "integer"}},
            offered=spec.rights.web, on_worker=True, ignores=("*",),
            is_set_up=lambda settings: bool(settings.config.tools.web.search.provider),
        ),
    ]  # fmt: skip


def tools_for(spec: RunSpec) -> list[Tool]:
    """The tools that this run has a right to."""
    tools = _table(spec)
    # The names are repeated in the domain so that checking a job's --tools loads no handler.
    assert tuple(tool.name for tool in tools) == TOOLS
    named = _named(spec)
    if spec.only_answers:
        tools = [tool for tool in tools if tool.name == "cron" and spec.trigger == "cron"]
    if named is not None:
        tools = [tool for tool in tools if tool.name in named]
    return [tool for tool in tools if tool.offered and (tool.on_worker or not spec.place.queue)]
