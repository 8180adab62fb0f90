"""A stand-in for Slack's Socket Mode and the Web API calls around it, and the people who write."""

import html
import json
import time

from tests.support.sockets import TICKET, SocketService

BOT_TOKEN, APP_TOKEN, BOT = "xoxb-stand-in-bot-token", "xapp-stand-in-app-token", "U0CLAWBOT1"


class Slack(SocketService):
    channel, secrets, mention = "slack", (BOT_TOKEN, APP_TOKEN, TICKET), f"<@{BOT}>"
    owner, stranger, direct, group, ann = "U0OWNER001", "U0STRANGE1", "D0OWNER001", "C0GROUP001", "C0ANN00001"
    bot_name = "@claw"
    others = 0  # connections that other programs hold

    def __init__(self, server, tls=None):
        super().__init__(server, tls)
        server.routes["slack"] = self._answer

    def config(self, **keys):
        table = {"botToken": BOT_TOKEN, "appToken": APP_TOKEN, "apiRoot": f"{self.server.url}/slack", "listen": True}
        return {"channels": {"slack": table | {"allowFrom": [self.owner]} | keys}}

    def write(self, text="", sender=None, chat=None, reply_to=None, **fields):
        sender = sender or self.owner
        event = {"type": "message", "user": sender, "channel": chat or f"D{sender[1:]}", "ts": self._ts(), "text": text}
        if reply_to:
            event |= {"thread_ts": reply_to["thread"] or reply_to["id"], "parent_user_id": BOT}
        self.redeliver(event := event | fields)
        if chat and self.mention in text:
            self.redeliver(event | {"type": "app_mention"})
        return event

    def show_picture(self):
        self.write("", subtype="file_share", files=[{"id": "F1", "mimetype": "image/png"}])

    def redeliver(self, event):
        self._envelope("events_api", {"type": "event_callback", "event_id": f"Ev{next(self.ids)}", "event": event})

    def press(self, message, label, sender=None):
        action = {"type": "button", "action_id": label, "value": message["buttons"][label], "action_ts": self._ts()}
        where = {"channel": {"id": message["chat"]["id"]}, "message": {"ts": message["id"]}}
        who = {"id": sender or self.owner, "username": "xiaoming"}
        self._envelope("interactive", {"type": "block_actions", "user": who, "actions": [action], **where})

    def send_away(self, reason):
        self.connections[-1].send(json.dumps({"type": "disconnect", "reason": reason}))

    def greeting(self):
        return [json.dumps({"type": "hello", "num_connections": self.others + 1})]

    def read(self, frame, _connection):
        return json.loads(frame)["envelope_id"]

    def _ts(self):
        return f"{int(time.time())}.{next(self.ids):06}"

    def _envelope(self, kind, payload):
        name = f"envelope-{next(self.ids)}"
        self.push(name, [json.dumps({"envelope_id": name, "type": kind, "payload": payload})])

    def _answer(self, request):
        method = request.path.rpartition("/")[2]
        opens = method == "apps.connections.open"
        if request.headers["Authorization"] != f"Bearer {APP_TOKEN if opens else BOT_TOKEN}":
            answer = {"error": "invalid_auth"}
        elif opens:
            answer = {"error": self.refusal} if self.refusal else {"url": f"{self.socket_url}/link/?ticket={TICKET}"}
        elif method == "auth.test":
            answer = {"user": "claw", "user_id": BOT, "bot_id": "B01"}
        else:
            answer = {"ts": self._post_message(request.json)}
        request.reply(200, {"ok": "error" not in answer, **answer})

    def _post_message(self, body):
        """With blocks, `text` is only for notifications. The bot hears its own messages too."""
        blocks, ts = {each["type"]: each["elements"] for each in body.get("blocks", [])}, self._ts()
        rich = "".join(piece["text"] for section in blocks.get("rich_text", []) for piece in section["elements"])
        buttons = {"buttons": {each["text"]["text"]: each["value"] for each in blocks.get("actions", [])}}
        self.write(body["text"], BOT, body["channel"], bot_id="B01", ts=ts)
        self.post(body["channel"], ts, rich if blocks else html.unescape(body["text"]), body.get("thread_ts"), buttons)
        return ts
