"""The sessions_history tool."""

import json

import pytest

from openclaw_cli.core.actions import ReadHistory
from openclaw_cli.core.errors import Refused
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.tasks import Task
from openclaw_cli.core.transcript import Message
from openclaw_cli.ledger import turns
from openclaw_cli.ledger.tables import sessions, tasks
from openclaw_cli.runner.agent.tools.table import tools_for
from openclaw_cli.runner.agent.tools.toolbox import MAX_RESULT_CHARS
from tests.ledger.test_actions import Acting, turn


@pytest.fixture
def world(paths):
    return Acting(paths)


def say(world, key, *messages):
    world.write(turns.open_session, turn(session_key=key), world.now)
    world.write(sessions.append, key, messages)


def read(world, *arguments):
    text = world.act(turn(), ReadHistory(*arguments))
    assert len(text) < MAX_RESULT_CHARS - 100
    return json.loads(text.partition("\n")[2])


@pytest.mark.parametrize(
    ("trigger", "named", "offered"),
    [
        ("user", None, True),
        ("user", ("exec",), False),
        ("cron", None, False),
        ("hook", ("*",), False),
        ("cron", ("*", "sessions_history"), True),
    ],
)
def test_it_is_offered_to_a_person_or_by_name(trigger, named, offered):
    tools = tools_for(turn(trigger, AgentTurn("Hi", tools_allow=named)))
    assert ("sessions_history" in [tool.name for tool in tools]) == offered


def test_it_gives_what_was_said_last_and_names_the_other_sessions(world):
    said = (Message("user", "old"), Message("user", "头疼"), Message("tool", "x"), Message("assistant", "Noted."))
    say(world, "agent:main:main", *said)
    say(world, "agent:main:diary", Message("user", "Slept well."))
    found = read(world, None, 2)
    assert ([each["text"] for each in found["messages"]], found["hasMore"]) == (["头疼", "Noted."], True)
    assert [each["sessionKey"] for each in found["otherSessions"]] == ["agent:main:diary"]
    assert read(world, "diary")["messages"] == [{"role": "user", "text": "Slept well."}]
    with pytest.raises(Refused, match="another agent"):
        read(world, "agent:ops:main")


def test_a_long_session_is_cut_to_its_newest_messages(world):
    say(world, "agent:main:main", *(Message("user", '"' * 9_000 + str(number)) for number in range(50)))
    found = read(world, None, 10**30)
    assert found["hasMore"] and found["messages"][-1]["text"].endswith("49")


@pytest.mark.parametrize(("size", "limit"), [(1, 7), (1, 900), (1_500, 900)])
def test_pages_give_every_message_once(world, size, limit):
    said = [Message("tool" if n % 3 else "user", f"{n:0{size}}") for n in range(600)]
    say(world, "agent:main:main", *said)
    texts, found = [], {"nextOffset": 0}
    while "nextOffset" in found:
        found = read(world, None, limit, found["nextOffset"])
        texts[:0] = [each["text"] for each in found["messages"]]
    assert texts == [each.text for each in said[::3]]


def test_an_answer_to_an_earlier_run_is_listed_before_the_jobs(world):
    answered = "agent:main:cron:ask:run:1"
    say(world, answered, Message("assistant", "头疼吗？"), Message("user", "有一点"))
    task = Task("t", "cli", "succeeded", "chat", "有一点", "main", "t", "t", world.now, session_key=answered)
    world.write(tasks.insert, task, turn(session_key=answered), None)
    for job in ("ask", *range(12)):
        world.now += 1
        say(world, f"agent:main:cron:{job}:run:2", Message("user", "Go"))
    first = read(world)["otherSessions"][0]["sessionKey"]
    assert read(world, first)["messages"][-1]["text"] == "有一点"
