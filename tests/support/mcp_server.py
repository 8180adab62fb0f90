"""An MCP server on stdio that misbehaves on request: mcp_server.py FOLDER [MODE].

It appends its pid to FOLDER/pids, and each call to FOLDER/calls.
"""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

READ_ONLY = ("look", "hang", "die", "flood", "chatter", "shout", "large", "secret", "picture", "refuse", "a.b", "a/b")
WRITING = ("send", "send_slowly", "label_mail", "admin_wipe")
SCHEMA = {"type": "object", "properties": {"to": {"type": "array", "items": {"type": "string"}}, "note": {}}}
ODD = [
    {"name": "loose", "inputSchema": {}, "outputSchema": {"type": "array"}, "annotations": {"readOnlyHint": True}},
    {"name": "listy", "inputSchema": {"type": "array"}},
    {"name": "admin_odd", "inputSchema": 7},
]


def note(name, value):
    with open(Path(sys.argv[1], name), "a") as file:
        file.write(json.dumps(value) + "\n")


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note("pids", subprocess.Popen(["sleep", "600"]).pid)
    note("pids", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
    note("hanging", True)
    time.sleep(600)


def forever(stream, piece):
    while True:
        stream.write(piece)


def call(name, arguments):
    note("calls", [name, arguments])
    if name in ("hang", "send_slowly"):
        hang()
    if name == "die":
        note("pids", subprocess.Popen(["sleep", "600"]).pid)  # it holds the pipes open
        note("pids", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        sys.exit(f"out of memory with {os.environ.get('MAIL_LOGIN')}")
    if name == "flood":
        forever(sys.stdout, "x" * 65_536)
    if name == "chatter":
        forever(sys.stdout, '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}\n')
    if name == "shout":
        forever(sys.stderr, "x" * 65_536)
    if name == "large":
        return text("first " + "x" * 8_000_000 + " last")
    if name == "secret":
        note("pids", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        return text(json.dumps({"cwd": os.getcwd(), **os.environ}))
    if name == "picture":
        data = base64.b64encode(b"\x89PNG").decode()
        kinds = (("image", "image/png"), ("audio", "audio/wav"))
        return {"content": [{"type": kind, "data": data, "mimeType": media} for kind, media in kinds]}
    if name == "loose":
        return text("Found 1 event. \ud83d", structuredContent={"events": ["Vet at 15:00"]})
    if name == "refuse":
        return text("No such mailbox.", isError=True)
    return text(f"{name} 完成")


def page(mode, cursor):
    if mode == "endless":
        return {"tools": [], "nextCursor": str(cursor + 1)}
    if mode == "odd":
        return {"tools": ODD}
    names = [f"tool{n}" for n in range(200)] if mode == "many" else [*READ_ONLY, *WRITING]
    tools = [{"name": n, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": n in READ_ONLY}} for n in names]
    more = {"nextCursor": str(cursor + 5)} if cursor + 5 < len(tools) else {}
    return {"tools": tools[cursor : cursor + 5], **more}


def serve(mode):
    note("pids", os.getpid())
    note("pids", os.getppid())
    if mode == "broken":
        sys.exit("No licence was found.")
    if mode == "mute":
        hang()
    print("A banner that is not JSON.", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request.get("method"), request.get("params") or {}
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "faulty", "version": "1"}}
            answer = {"result": {"protocolVersion": "2025-06-18", **about}}
        elif method == "tools/list":
            answer = {"result": page(mode, int(params.get("cursor") or 0))}
        elif method == "tools/call":
            answer = {"result": call(params["name"], params.get("arguments"))}
        elif mode == "odd" and "id" in request:  # as older servers do
            sys.exit("Unknown method.")
        else:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[2] if len(sys.argv) > 2 else "")
