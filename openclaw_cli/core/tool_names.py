"""OpenClaw's names for tools, as scripts and job stores written for it use them."""

from collections.abc import Iterable

from openclaw_cli.core.jobs import TOOLS
from openclaw_cli.core.mcp import server_of

_ALIASES = {
    "bash": ("exec",), "apply_patch": ("edit",), "automations": ("cron",), "group:runtime": ("exec",),
    "group:fs": ("read", "write", "edit"), "group:messaging": ("message",), "group:automation": ("cron",),
    "group:web": ("web_fetch", "web_search"), "group:sessions": ("sessions_spawn",),
}  # fmt: skip
_OTHERS = (
    "process", "browser", "canvas", "nodes", "gateway", "image", "image_generate", "video_generate", "music_generate",
    "pdf", "tts", "x_search", "code_execution", "memory_search", "memory_get", "agents_list", "session_status",
    "sessions_list", "sessions_send", "sessions_yield", "subagents", "update_plan",
)  # fmt: skip


def sort_tools(names: Iterable[str]) -> tuple[tuple[str, ...], list[str]]:
    """The tools of ours that these names stand for, and the names that stand for none."""
    named = dict.fromkeys(tool for each in names for tool in _ALIASES.get(each.lower(), (each.lower(),)))
    ours = tuple(tool for tool in named if tool in (*TOOLS, "*") or server_of(tool))
    return ours, [tool for tool in named if tool not in ours]


def is_openclaws(name: str) -> bool:
    """Whether OpenClaw has this tool and we do not. It is dropped with a warning, and not taken for a typo."""
    return name in _OTHERS or name.startswith("group:")
