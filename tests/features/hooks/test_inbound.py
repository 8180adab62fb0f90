import json

import pytest

from openclaw_cli.config.policy import Policy
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.features.cron import events as job_events
from openclaw_cli.features.heartbeat import events
from openclaw_cli.features.hooks import inbound
from openclaw_cli.ledger.tables import tasks
from tests.support.outbox import Post
from tests.support.receivers import Telegram
from tests.support.world import FAILED, OK


@pytest.fixture
def post(paths, server):
    return Post(
        paths,
        Telegram(server),
        channels={"defaultTarget": "telegram:1"},
        hooks={"allowRequestSessionKey": True},
        agents={"entries": {"ops": {}}},
        models={"providers": {"p": server.provider()}},
    )


def turn(post, key=None, **fields):
    return post.write(inbound.agent, post.settings, json.dumps({"message": "Look.", **fields}), key, post.now)


def wake(post, key=None, **fields):
    return post.write(inbound.wake, post.settings, json.dumps({"text": "Look.", **fields}), key, post.now)


def run(post, name, key=None, body=""):
    return post.write(inbound.job, post.settings, name, body, key, post.now)


def status_of(*arguments):
    with pytest.raises(inbound.Refusal) as refused:
        arguments[0](*arguments[1:])
    return refused.value.status


def test_a_turn_is_isolated_and_sandboxed_and_takes_only_the_known_fields(post):
    run_id = turn(post, agentId="ops", model="p/m", thinking="low", timeoutSeconds=5, sandbox="none")["runId"]
    spec = post.read(tasks.spec_of, run_id)
    assert (spec.trigger, spec.rights.sandbox, spec.rights.allow_network) == ("hook", "workspace-write", False)
    assert (spec.payload, spec.session_key) == (AgentTurn("Look.", "p/m", "low", 5), f"agent:ops:hook:run:{run_id}")
    assert post.read(tasks.spec_of, turn(post, sessionKey="mail")["runId"]).session_key == "agent:main:mail"


@pytest.mark.parametrize(
    ("fields", "outcome", "place"),
    [
        ({}, OK, "telegram:1"),
        ({"channel": "last"}, OK, "telegram:1"),
        ({"channel": "telegram", "to": 2}, OK, "telegram:2"),
        ({"channel": "slack", "to": "C1"}, OK, "inbox"),
        ({"deliver": False}, OK, None),
        ({"deliver": False}, FAILED, "inbox"),
    ],
)
def test_where_a_turns_reply_goes(post, fields, outcome, place):
    turn(post, **fields)
    post.run(outcome=outcome)
    assert [str(each.to) for each in post.messages()] + ["inbox" for _ in post.inbox()] == ([place] if place else [])


def test_what_a_request_may_not_choose(post, server):
    for fields in (
        {"to": server.url}, {"to": f"webhook:{server.url}"}, {"channel": server.url}, {"channel": "webhook"},
        {"channel": "ping", "to": "x"}, {"to": "${HOME}"}, {"model": "${HOME}/m"}, {"model": "nobody/m"},
        {"agentId": "../new"}, {"sessionKey": "agent:ops:main"}, {"timeoutSeconds": -1}, {"message": " "},
        {"message": 1}, {"thinking": "much"},
    ):  # fmt: skip
        with pytest.raises(UserError):
            turn(post, **fields)
    assert post.tasks() == []


def test_a_key_holds_for_its_own_route_and_job(post):
    post.job(name="a"), post.job(name="b")
    first = [turn(post, "k"), run(post, "a", "k"), run(post, "b", "k"), wake(post, "k")]
    assert [turn(post, idempotencyKey="k"), run(post, "A", "k"), run(post, "b", "k"), wake(post, "k")] == first
    assert len(post.tasks()) == 3


def test_a_job_is_named_in_full_and_must_be_enabled(post):
    job = post.job(enabled=False)
    assert [status_of(run, post, name) for name in ("jo", job.id[:8], "job", job.id)] == [404, 404, 409, 409]
    post.job(name="twin"), post.job(name="twin")
    with pytest.raises(UserError, match="More than one"):
        run(post, "twin")
    assert post.tasks() == []


def test_requests_wait_their_turn_up_to_a_limit(post, monkeypatch):
    for module, limit in ((job_events, "MOST_CATCH_UP"), (inbound, "MOST_QUEUED"), (events, "MOST_WAITING")):
        monkeypatch.setattr(module, limit, 2)
    post.job()
    for ask in (lambda: run(post, "job"), lambda: turn(post), lambda: wake(post)):
        assert ask()["ok"] and ask()["ok"] and status_of(ask) == 429


def test_the_managed_policy_refuses_every_route(post, tmp_path):
    post.job()
    (tmp_path / "requirements.toml").write_text("localAutomations = false")
    post.settings.policy = Policy([tmp_path / "requirements.toml"])
    assert [status_of(run, post, "job"), status_of(turn, post), status_of(wake, post)] == [403] * 3
