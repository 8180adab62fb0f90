"""What a run and its bridge say to each other, one JSON value a line. Each request gets one `Answer`."""

from typing import Any

import msgspec

from openclaw_cli.config.mcp import McpServer

MAX_LIST_BYTES = 1024 * 1024


class Open(msgspec.Struct, frozen=True):
    """The first request. It comes on stdin because others can read a process's arguments."""

    name: str
    server: McpServer
    secrets: list[str]
    media_folder: str | None  # resolved; None when no file may be written
    login_folder: str | None  # None unless the owner has signed in


class Call(msgspec.Struct, frozen=True):
    tool: str
    arguments: dict[str, Any]
    check_only: bool = False  # compare the arguments with the schema, and send nothing


class RemoteTool(msgspec.Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]
    read_only: bool


class Answer(msgspec.Struct, frozen=True):
    text: str = ""
    is_error: bool = False
    saved: tuple[str, ...] = ()  # the result's binary parts, relative to the media folder
    tools: tuple[RemoteTool, ...] = ()  # those that pass the server's toolFilter
    excluded: tuple[str, ...] = ()
    left_out: dict[str, str] = {}  # tools that pass the filter and cannot be offered, each with the reason
    fault: str | None = None  # what the server did wrong, to follow its name. The bridge then ends
