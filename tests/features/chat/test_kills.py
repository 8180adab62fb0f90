"""Seeded messages, kills and redeliveries. OPENCLAW_TEST_MESSAGES=500 makes it the long run."""

import os
import random
import re
import time
from collections import Counter

import pytest

from tests.support.gateway import eventually
from tests.support.telegram import STRANGER
from tests.support.turns import said_to_model, use_model

MESSAGES = int(os.environ.get("OPENCLAW_TEST_MESSAGES", "30"))
PEOPLE = list(range(100, 140))  # many chats, since one chat takes a message a second
KILL_EVERY = 15


@pytest.mark.timeout(180 + MESSAGES)
def test_each_message_is_answered_once_or_its_sender_is_told_why_not(cli, paths, server, gateway, telegram):
    chance, written, asked = random.Random(18), {}, []

    def echo(request):
        if request.is_whole:
            asked.append(name := said_to_model(request)[-1].split()[0])
            time.sleep(random.Random(name).random() / 20)
            request.say(f"Answer to {name}")

    server.routes["model"] = echo
    use_model(paths, server, telegram.config(allowFrom=PEOPLE))
    gateway.start()
    for number in range(MESSAGES):
        name, sender = f"m{number:04}", chance.choice(PEOPLE)
        text, chat = chance.choice([(name, None), (name, None), (f"@claw_bot {name}", -sender), (f"/why {name}", None)])
        written[name] = telegram.write(text, sender, chat)
        if chance.random() < 0.1:
            telegram.write("x9999", STRANGER)
        if chance.random() < 0.2:
            telegram.redeliver(chance.choice(list(written.values())))
        if number % KILL_EVERY == KILL_EVERY - 1:
            # After so many more requests, so that the kill meets polls, turns and sends alike.
            moment, deadline = len(server.seen) + chance.randint(1, 30), time.monotonic() + 10
            eventually(lambda: len(server.seen) >= moment or time.monotonic() > deadline)  # noqa: B023
            gateway.start()

    def is_quiet():
        busy = any(cli.ok("tasks", "list", "--status", each, "--json").json["tasks"] for each in ("queued", "running"))
        return not (busy or cli.ok("deliveries", "list", "--status", "pending", "--json").json["deliveries"])

    eventually(lambda: not telegram.pending, 60 + MESSAGES)
    eventually(lambda: time.sleep(0.3) or is_quiet(), 60 + MESSAGES)
    answers, doubts = Counter(), Counter()
    for sent in telegram.sent:
        if found := re.search(r"m\d{4}", sent["text"]):
            assert sent["chat"]["id"] == written[found[0]]["message"]["chat"]["id"]
            (doubts if "may not have reached" in sent["text"] else answers)[found[0]] += 1
    turns = Counter(name for name in asked if re.fullmatch(r"[mx]\d{4}", name))  # the rest ask for a summary
    assert set(answers.values()) == set(turns.values()) == {1} and "x9999" not in turns
    assert set(answers) | set(doubts) == set(written)
    cut = sum("the gateway stopped" in text for text in telegram.texts())
    print(
        f"{len(answers) - cut} answered, {cut} cut off, {len(set(doubts) - set(answers))} lost in sending and said so"
    )
    print(f"{len(doubts)} notices of doubt, {MESSAGES // KILL_EVERY} kills")
