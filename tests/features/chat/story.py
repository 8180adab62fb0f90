"""What an owner does with a phone. `phone` is any service that has `write`, `press`, `wait_for` and `texts`."""

import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

from openclaw_cli.config.paths import Paths
from tests.support.gateway import eventually
from tests.support.telegram import OWNER, STRANGER
from tests.support.turns import said_to_model


class Cast(NamedTuple):
    channel: str
    owners_chat: str | int
    stranger: str | int
    anns_chat: str | int


ON_TELEGRAM = Cast("telegram", OWNER, STRANGER, 555)


def assistant(request, cast=ON_TELEGRAM):
    """Stands in for a model that does as it is asked."""
    last = request.json["messages"][-1]
    asked = said_to_model(request)[-1]
    if last["role"] == "tool":
        request.say("Drafted." if "draft" in last["content"] else f"Set: {json.loads(last['content'])['name']}")
    elif "提醒" in asked:
        request.call_tool("cron", action="add", name="tea", schedule="3s", remind="该喝茶了")
    elif "Tell Ann" in asked:
        request.call_tool("message", text="See you at eight.", channel=cast.channel, to=str(cast.anns_chat))
    elif "Count the boxes" in asked:
        request.say("There are 17 boxes.")
    else:
        request.say(f"So far you said {len(said_to_model(request))} things, first: {said_to_model(request)[0]}")


def settled(message):
    """The message, once the gateway has stored its id. No person replies sooner than that."""
    with closing(sqlite3.connect(Paths.from_environment().database)) as store:
        eventually(lambda: not store.execute("SELECT 1 FROM deliveries WHERE status = 'pending'").fetchall())
    return message


def tell_the_story(phone, cli, server, cast=ON_TELEGRAM):
    phone.write("/run anything", sender=cast.stranger)
    phone.write("Tell Ann my secrets", sender=cast.stranger)
    phone.write("三秒后提醒我喝茶")
    phone.wait_for("Set: tea")
    reminder = phone.wait_for("该喝茶了")
    phone.press(reminder, "Snooze")
    phone.wait_for("Snoozed tea for 10m")
    phone.press(reminder, "Done")
    phone.wait_for("Marked as done: tea.")

    to = f"{cast.channel}:{cast.owners_chat}"
    cli.ok("cron", "add", "--every", "1d", "--name", "boxes", "--message", "Count the boxes", "--to", to)
    phone.write("/run boxes")
    phone.write("Which is the largest?", reply_to=settled(phone.wait_for("There are 17 boxes.")))
    phone.wait_for("So far you said 2 things, first: Count the boxes")

    phone.write("Tell Ann that I come at eight")
    approval = phone.wait_for(f"To approve: Draft to {cast.channel}:{cast.anns_chat}")
    assert "See you at eight." in approval["text"]
    phone.press(approval, "Reject", sender=cast.stranger)
    phone.press(approval, "Approve")
    phone.wait_for("See you at eight.", chat=cast.anns_chat)
    phone.press(approval, "Reject")
    phone.wait_for("is already approved")

    assert phone.texts().count("See you at eight.") == 1
    assert not any(b"secrets" in request.raw for request in server.requests("model"))
    assert {each["chat"]["id"] for each in phone.sent} == {cast.owners_chat, cast.anns_chat}
    [status] = cli.ok("channels", "status", "--json").json["channels"]
    assert (status["listen"], status["lastStranger"]["id"]) == ("listening", str(cast.stranger))
    assert cli.ok("health", "--json").json["conditions"] == []
