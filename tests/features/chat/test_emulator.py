"""The same story against telegram-test-api, an emulator that others wrote. Run it with `make test-chat`."""

import json
import socket
import subprocess
import urllib.request

import pytest

from tests.features.chat.story import assistant, tell_the_story
from tests.support.gateway import eventually
from tests.support.telegram import OWNER, TOKEN, message_from
from tests.support.turns import use_model

pytestmark = pytest.mark.telegram_emulator

_SERVE = """
const TelegramServer = require("telegram-test-api");
new TelegramServer({host: "127.0.0.1", port: +process.argv[1], storeTimeout: 600}).start().then(() => console.log());
"""


class Phone:
    """Writes and reads through the emulator's own routes for clients."""

    def __init__(self, url):
        self.url = url

    def _post(self, route, body):
        data, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{self.url}/{route}", data, headers)) as answer:
            return json.load(answer)["result"]

    def write(self, text, sender=OWNER, reply_to=None):
        replying = {"reply_to_message": reply_to} if reply_to else {}
        self._post("sendMessage", message_from(sender, text, botToken=TOKEN, **replying))

    def press(self, message, label, sender=OWNER):
        [data] = [
            each["callback_data"] for each in message["reply_markup"]["inline_keyboard"][0] if each["text"] == label
        ]
        self._post(
            "sendCallback", {"botToken": TOKEN, "from": message_from(sender)["from"], "message": message, "data": data}
        )

    @property
    def sent(self):
        bot = self._post(f"bot{TOKEN}/getMe", {})
        return [
            each["message"]
            | {
                "message_id": each["messageId"],
                "from": bot,
                "chat": {"id": int(each["message"]["chat_id"]), "type": "private"},
            }
            for each in self._post("getUpdatesHistory", {"token": TOKEN})
            if "chat_id" in each.get("message", {})
        ]

    def texts(self):
        return [each["text"] for each in self.sent]

    def wait_for(self, words, chat=OWNER):
        return eventually(lambda: [each for each in self.sent if each["chat"]["id"] == chat and words in each["text"]])[
            0
        ]


@pytest.fixture
def phone():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["node", "-e", _SERVE, str(port)], stdout=subprocess.PIPE) as emulator:
        try:
            assert emulator.stdout.readline(), "Is telegram-test-api in NODE_PATH?"
            yield Phone(f"http://127.0.0.1:{port}")
        finally:
            emulator.kill()


def test_the_owner_gets_things_done(cli, paths, server, gateway, phone):
    server.routes["model"] = assistant
    telegram = {"botToken": TOKEN, "apiRoot": phone.url, "listen": True, "allowFrom": [OWNER]}
    use_model(paths, server, {"channels": {"telegram": telegram}})
    gateway.start()
    tell_the_story(phone, cli, server)
