"""A stand-in for Feishu's long connection, in the SDK's own protobuf frames, and the people who write."""

import base64
import html
import json
import time

from tests.support.sockets import TICKET, SocketService

SECRET, TENANT_TOKEN, BOT = "stand-in-feishu-app-secret", "t-stand-in-tenant-token", "ou_claw"
_CONTROL, _DATA = 0, 1
_FRAGMENT_BYTES = 400  # small, so that the SDK has to join every event


def _new_frame(**fields):
    from lark_channel.ws.pb.pbbp2_pb2 import Frame  # here, or every worker would load the SDK to collect the tests

    return Frame(**fields)


def _frame(method, payload, **headers):
    frame = _new_frame(SeqID=0, LogID=0, service=7, method=method, payload=payload)
    for key, value in headers.items():
        frame.headers.add(key=key, value=str(value))
    return frame.SerializeToString()


class Feishu(SocketService):
    channel, secrets, mention = "feishu", (SECRET, TENANT_TOKEN, TICKET), "@_user_1"
    owner, stranger, direct, group, ann = "ou_owner", "ou_stranger", "oc_owner", "oc_group", "oc_ann"
    bot_name = "小爪"

    def __init__(self, server, tls=None):
        super().__init__(server, tls)
        self.flashed, self._chats = [], {}
        self.other_programs = 0  # or None, for a Feishu that refuses to count
        server.routes |= {"callback": self._give_address, "open-apis": self._answer}

    def config(self, **keys):
        table = {"appId": "cli_claw", "appSecret": SECRET, "apiRoot": self.server.url, "listen": True}
        return {"channels": {"feishu": table | {"allowFrom": [self.owner]} | keys}}

    def write(self, text="", sender=None, chat=None, reply_to=None, **fields):
        sender = sender or self.owner
        message = {
            "message_id": f"om_{next(self.ids)}", "create_time": str(int(time.time() * 1000)),
            "chat_id": chat or f"oc{sender[2:]}", "chat_type": "group" if chat else "p2p",
            "message_type": "text", "content": json.dumps({"text": text}),
        }  # fmt: skip
        if self.mention in text:
            message["mentions"] = [{"key": self.mention, "id": {"open_id": BOT}, "name": self.bot_name}]
        if reply_to:
            message |= {"parent_id": reply_to["id"], "root_id": reply_to["id"]}
        self._chats[message["message_id"]] = message["chat_id"]
        event = {"sender": {"sender_id": {"open_id": sender}, "sender_type": "user"}, "message": message | fields}
        self.redeliver(event)
        return event

    def show_picture(self):
        self.write(message_type="image", content='{"image_key": "img_1"}')

    def redeliver(self, event):
        self._event("im.message.receive_v1", event)

    def press(self, message, label, sender=None):
        action = {"tag": "button", "value": message["buttons"][label]}
        context = {"open_message_id": message["id"], "open_chat_id": message["chat"]["id"]}
        event = {"operator": {"open_id": sender or self.owner}, "action": action, "context": context}
        self._event("card.action.trigger", event)

    def read(self, raw, connection):
        (frame := _new_frame()).ParseFromString(raw)
        if frame.method == _CONTROL:
            return connection.send(_frame(_CONTROL, b"", type="pong"))
        answer = json.loads(frame.payload)
        if toast := json.loads(base64.b64decode(answer.get("data", "")) or "{}").get("toast"):
            self.flashed.append(toast["content"])
        return answer["code"] == 200 and next(each.value for each in frame.headers if each.key == "message_id")

    def _event(self, kind, event):
        name = f"event-{next(self.ids)}"
        body = json.dumps({"schema": "2.0", "header": {"event_id": name, "event_type": kind}, "event": event}).encode()
        pieces = [body[start : start + _FRAGMENT_BYTES] for start in range(0, len(body), _FRAGMENT_BYTES)]
        headers = {"type": "event", "message_id": name, "trace_id": name, "sum": len(pieces)}
        self.push(name, [_frame(_DATA, piece, seq=index, **headers) for index, piece in enumerate(pieces)])

    def _give_address(self, request):
        assert (request.path, request.json["AppSecret"]) == ("/callback/ws/endpoint", SECRET)
        address = f"{self.socket_url}/ws/v2?device_id=1&service_id=7&ticket={TICKET}"
        request.reply(200, self.refusal or {"code": 0, "data": {"URL": address}})

    def _answer(self, request):
        if "tenant_access_token" in request.path:
            is_right = request.json["app_secret"] == SECRET
            token = {"code": 0, "tenant_access_token": TENANT_TOKEN, "expire": 7200}
            request.reply(200, token if is_right else {"code": 10014, "msg": "app secret invalid"})
        elif request.headers["Authorization"] != f"Bearer {TENANT_TOKEN}":
            request.reply(400, {"code": 99991663, "msg": "Invalid access token for authorization"})
        elif (request.command, request.path) == ("GET", "/open-apis/bot/v3/info"):
            request.reply(200, {"code": 0, "bot": {"open_id": BOT, "app_name": self.bot_name}})
        elif (request.command, request.path) == ("GET", "/open-apis/event/v1/connection"):
            if self.other_programs is None:
                request.reply(400, {"code": 99991672, "msg": "Access denied"})
            else:
                request.reply(200, {"code": 0, "data": {"online_instance_cnt": 1 + self.other_programs}})
        else:
            request.reply(200, {"code": 0, "data": {"message_id": self._create(request.path, request.json)}})

    def _create(self, path, body):
        content, name = json.loads(body["content"]), f"om_{next(self.ids)}"
        text, buttons = content.get("text"), {}
        if body["msg_type"] == "interactive":
            first, *rows = content["body"]["elements"]
            text = first["text"]["content"] if first["tag"] == "div" else html.unescape(first["content"])
            for button in (column["elements"][0] for row in rows for column in row["columns"]):
                buttons[button["text"]["content"]] = button["behaviors"][0]["value"]
        thread = path.split("/")[-2] if body.get("reply_in_thread") else None
        self._chats[name] = body.get("receive_id") or self._chats[thread]
        self.post(self._chats[name], name, text, thread, {"buttons": buttons})
        return name
