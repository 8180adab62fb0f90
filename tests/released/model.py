"""The stand-in model. It does what a phrase in the turn's prompt asks for."""

import re

# Each line prints the name of a right that the command has.
_PROBE = """root={root}
touch probe 2>/dev/null && rm probe && echo has:write
bash -c ': > /dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo has:network
test -n "$SHOP_KEY" && echo has:secret
test -r $root/granted/list.txt && echo has:read
test -r $root/crontab && echo has:everything
true
"""
_RIGHT_OF_TOOL = {"mail__send": "mcp", "web_fetch": "web"}
_CALLS = {
    "Write the notes": ("write", {"path": "NOTES.md", "content": "笔记\n"}),
    "Write the sequel": ("write", {"path": "SEQUEL.md", "content": "续\n"}),
    "Tell the team": ("message", {"text": "A draft for the team.", "channel": "telegram", "to": "777"}),
    "Hand it over": ("sessions_spawn", {"task": "Count the files.", "label": "counter"}),
    "Send the mail": ("mail__send", {"to": ["sam@example.com"], "note": "你好"}),
    "Keep track": ("cron", {"action": "note", "text": "Seen: 一, 二"}),
}


def answer(request):
    messages = request.json["messages"]
    start = max(index for index, each in enumerate(messages) if each["role"] == "user")
    asked, results = (
        str(messages[start]["content"]),
        [each["content"] for each in messages[start:] if each["role"] == "tool"],
    )
    call = next((call for phrase, call in _CALLS.items() if phrase in asked), None)
    if delegated := re.search(r"Delegate to (\S+): (.*)", asked):
        call = "sessions_spawn", {"task": delegated[2], "label": delegated[1]}
    elif probed := re.search(r"Show your rights in (\S+)", asked):
        call = "exec", {"command": _PROBE.format(port=request.server.server_port, root=probed[1])}
    elif "Take your time" in asked:
        request.server.closing.wait()
        return
    if call and not results:
        request.call_tool(call[0], **call[1])
    elif call and call[0] == "exec":
        request.say(f"Rights: {_rights(request, results[0])}.")
    elif passed_on := re.search(r"Rights: [\w ]*\.", asked):
        request.say(f"Passed on. {passed_on[0]} My tools: {_rights(request, '')}.")
    elif "Draw the chart" in asked:
        request.say("The **chart**.\nMEDIA:chart.csv")
    else:
        request.say("Noted.")


def _rights(request, probed):
    offered = [each["function"]["name"] for each in request.json["tools"]]
    found = re.findall(r"has:(\w+)", probed) + [_RIGHT_OF_TOOL[name] for name in offered if name in _RIGHT_OF_TOOL]
    return " ".join(sorted(found)) or "none"
