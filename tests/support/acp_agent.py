"""An outside agent. The last line of a prompt is a JSON list of things to do.

It writes the protocol's messages by hand, since the SDK takes over a second to import. acp_sdk_agent.py uses that.
"""

import fcntl
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

_AUTH_REQUIRED, _NOT_FOUND = -32000, -32002


class Refusal(Exception):
    """A code and a message."""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    if not (line := sys.stdin.readline()):
        sys.exit()
    return json.loads(line)


class Agent:
    def serve(self):
        methods = {
            "initialize": self.initialize,
            "session/new": self.new_session,
            "session/resume": self.resume_session,
            "session/load": self.load_session,
            "session/prompt": self.prompt,
        }
        while True:
            request = receive()
            if "id" not in request:
                continue
            try:
                send(id=request["id"], result=methods[request["method"]](request["params"]))
            except Refusal as refusal:
                send(id=request["id"], error=dict(zip(("code", "message"), refusal.args, strict=True)))

    def initialize(self, given):
        self.notices = "notices" in given["clientCapabilities"].get("session", {})
        resume = {"resume": {}} if "--resume" in sys.argv else {}
        can = {"loadSession": "--load" in sys.argv, "sessionCapabilities": resume}
        return {"protocolVersion": given["protocolVersion"], "agentCapabilities": can}

    def new_session(self, given):
        if "--signed-out" in sys.argv:
            raise Refusal(_AUTH_REQUIRED, "Authentication required")
        thread = f"thread-{uuid.uuid4().hex}"
        if os.access(given["cwd"], os.W_OK):
            Path(given["cwd"], thread).touch()
        return {"sessionId": thread}

    def resume_session(self, given):
        if not Path(given["cwd"], given["sessionId"]).exists():
            raise Refusal(_NOT_FOUND, "Resource not found")
        return {}

    def load_session(self, given):
        self.resume_session(given)
        self.thread = given["sessionId"]
        self.say("An old message.")
        self.cost(1.0)
        return {}

    def prompt(self, given):
        self.thread, self.text, self.stop_reason = given["sessionId"], given["prompt"][0]["text"], "end_turn"
        for action, *arguments in json.loads(self.text.splitlines()[-1]):
            getattr(self, action)(*arguments)
        usage = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}  # as Claude's and Codex's agents send it
        return {"stopReason": self.stop_reason, "usage": usage}

    def notify(self, method, update):
        send(method=method, params={"sessionId": self.thread, "update": update})

    def _update(self, what, **fields):
        self.notify("session/update", {"sessionUpdate": what, **fields})

    def _permission(self, call, kinds):
        """The id of the option that is chosen. `kinds` has the kind of each."""
        options = [{"optionId": name, "name": name, "kind": kind} for name, kind in kinds.items()]
        asked = {"sessionId": self.thread, "toolCall": call, "options": options}
        send(id="asked", method="session/request_permission", params=asked)
        while (answer := receive()).get("id") != "asked":
            pass
        return answer["result"]["outcome"]["optionId"]

    def say(self, text):
        self._update("agent_message_chunk", content={"type": "text", "text": text})

    def start_call(self, call_id, title, **fields):
        self._update("tool_call", toolCallId=call_id, title=title, **fields)

    def end_call(self, status, raw_output):
        self.start_call("call", "grep bolts stock.txt", kind="execute")
        self._update("tool_call_update", toolCallId="call", status=status, rawOutput=raw_output)

    def report(self):
        self.say(json.dumps({"thread": self.thread, "prompt": self.text, "env": dict(os.environ)}))

    def cost(self, amount):
        self._update("usage_update", used=1, size=9, cost={"amount": amount, "currency": "USD"})

    def ask(self, *wishes):
        """Announce each call in full, then ask by its id alone."""
        kinds = {kind: kind for kind in ("allow_always", "allow_once", "reject_always", "reject_once")}
        answers = []
        for number, (kind, path) in enumerate(wishes):
            self.start_call(str(number), f"{kind} {path}", kind=kind, locations=[{"path": path}])
            answers.append(self._permission({"toolCallId": str(number)}, kinds))
        self.say(" ".join(answers))

    def ask_to_write(self, path, *refusals):
        call = {"toolCallId": "write", "kind": "edit", "locations": [{"path": path}]}
        chosen = self._permission(call, dict.fromkeys(refusals, "reject_once"))
        print("chose", chosen, file=sys.stderr)
        if chosen == "cancel":
            self.stop_reason = "cancelled"

    def notice(self, title):
        if self.notices:
            self._update("notice", severity="warning", title=title)
        else:
            self.say(title)

    def leave_child(self):
        """The child shares a lock with us, which shows from outside the sandbox when both have ended."""
        held = os.open("held", os.O_CREAT | os.O_WRONLY)
        fcntl.flock(held, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "600"], pass_fds=[held])

    def shell(self, line):
        self.say(subprocess.run(line, shell=True, capture_output=True, text=True).stdout or "Nothing.")

    def wait(self):
        self.start_call("wait", "waiting")
        while receive().get("method") != "session/cancel":
            pass
        Path("cancelled").touch()
        self.stop_reason = "cancelled"

    def stop(self, reason):
        self.stop_reason = reason

    def crash(self):
        print("out of luck with", os.environ.get("CODER_TOKEN"), file=sys.stderr, flush=True)
        os._exit(3)


if __name__ == "__main__":
    Agent().serve()
