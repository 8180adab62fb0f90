"""A server for the MCP SDK 1.6: mcp_old_server.py stdio, or mcp_old_server.py sse PORT."""

import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("diary", host="127.0.0.1", port=int(sys.argv[2]) if sys.argv[2:] else 0, log_level="ERROR")


@server.tool()
def events(day: str, tags: list | None = None) -> str:
    """List a day's events."""
    return f"{day}: 兽医 at 15:00"


server.run(sys.argv[1])
