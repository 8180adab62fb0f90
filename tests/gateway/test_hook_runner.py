import shlex

import pytest

from openclaw_cli.features.hooks import calls as hook_calls
from openclaw_cli.features.hooks.folders import EVENTS, FAMILIES
from openclaw_cli.outbox.tables import hook_calls as hooks
from tests.support.cli import OPENCLAW
from tests.support.gateway import eventually
from tests.support.hooks import heard, write_hook
from tests.support.outbox import Post
from tests.support.world import FAILED

NOTE = "cat >> heard; echo >> heard"


@pytest.fixture
def enable(cli, paths):
    def enabled(name, events, script=NOTE, **keys):
        folder = write_hook(paths, name, events, script, **keys)
        cli.ok("hooks", "enable", name)
        return folder

    return enabled


def with_model(paths, server):
    return Post(paths, models={"providers": {"p": server.provider()}}, agents={"defaults": {"model": "p/m"}})


def owes_nothing(post):
    return not (post.read(hooks.owed) or post.read(hooks.under_way))


def test_every_event_reaches_the_hooks_that_want_it(cli, paths, server, gateway, enable):
    post = with_model(paths, server)
    everything, one = enable("all", FAMILIES), enable("one", ["cron:finished"])
    off = write_hook(paths, "off", FAMILIES)
    job = post.job(deliver_to=(f"{server.url}/hook",))
    gateway.start()
    cli.ok("cron", "run", job.id, "--wait")
    cli.ok("agent", "--message", "记住这个")
    cli.ok("sessions", "reset", "main")
    cli.ok("system", "event", "--text", "Look.", "--mode", "now")
    eventually(lambda: len(heard(everything)) == len(EVENTS) - 1)
    gateway.stop()
    events = {each["event"]: each for each in heard(everything)}
    assert sorted(each["event"] for each in heard(everything)) == sorted(EVENTS)
    assert (next(iter(events)), [*events][-1]) == ("gateway:startup", "gateway:shutdown")
    assert (heard(one), heard(off)) == ([events["cron:finished"]], [])
    reset = events["command:reset"]
    assert (reset["type"], reset["action"], reset["sessionKey"]) == ("command", "reset", "agent:main:main")
    assert [each["text"] for each in reset["context"]["messages"]] == ["记住这个", "Done."]
    assert events["cron:finished"]["context"]["jobId"] == events["message:sent"]["context"]["jobId"] == job.id
    assert events["task:finished"]["context"]["status"] == "succeeded"
    assert events["heartbeat:alert"]["context"]["text"] == "Done."


def test_a_slow_hook_holds_nothing_up_and_one_cut_off_by_kill_9_is_reported(cli, paths, gateway, enable):
    post = Post(paths, hooks={"timeoutSeconds": 600})
    slow, quick = enable("slow", ["cron"], f"{NOTE}; [ -e go ] || sleep 600"), enable("quick", ["cron"])
    job = post.job()
    gateway.start()
    for _ in range(2):
        cli.ok("cron", "run", job.id, "--wait")
    eventually(lambda: len(heard(quick)) == 2 and heard(slow))
    eventually(lambda: [call.hook for call in post.read(hooks.under_way)] == ["slow"])
    gateway.kill()
    assert len(heard(slow)) == 1
    (slow / "go").touch()
    gateway.start()
    eventually(lambda: owes_nothing(post))
    assert heard(slow) == heard(quick)
    assert {item.title: "died" in item.text for item in post.inbox()} == {
        "Hook failed: slow": True,
        "The gateway crashed": False,
    }


def test_a_hook_that_overruns_is_timed_out(cli, paths, enable):
    post = Post(paths, hooks={"timeoutSeconds": 1})
    enable("slow", ["cron"], "sleep 600")
    cli.ok("cron", "run", post.job().id, "--wait")
    assert "timed out after 1s" in post.inbox()[0].text


def test_a_failing_hook_alerts_once_until_it_has_worked_again(cli, paths, enable):
    post = Post(paths)
    folder, job = enable("flaky", ["cron"], "[ -e mended ] || { echo 坏了 >&2; exit 3; }"), post.job()
    for _ in range(2):
        cli.ok("cron", "run", job.id, "--wait")
    (alert,) = post.inbox()
    assert "On cron:finished: The handler exited with code 3: 坏了" in alert.text
    assert "坏了" in cli.ok("hooks", "info", "flaky").out and "failed" in cli.ok("hooks", "list").out
    (folder / "mended").touch()
    cli.ok("cron", "run", job.id, "--wait")
    assert "lastError" not in cli.ok("hooks", "info", "flaky", "--json").json


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda paths, folder: (folder / "handler").write_text("no first line"), "handler"),
        (lambda paths, folder: folder.rename(paths.state / "away"), "folder is gone"),
        (lambda paths, folder: write_hook(paths, "hook", ["cron"], requires={"env": ["NOT_SET"]}), "NOT_SET"),
    ],
)
def test_a_hook_that_cannot_run_is_reported(cli, paths, enable, spoil, said):
    post = Post(paths)
    spoil(paths, folder := enable("hook", ["cron"]))
    cli.ok("cron", "run", post.job().id, "--wait")
    (item,) = post.inbox()
    assert said in item.text and heard(folder) == [] and owes_nothing(post)


def test_a_hook_that_is_far_behind_loses_its_oldest_events_and_says_so(cli, paths, enable, monkeypatch):
    monkeypatch.setattr(hook_calls, "MOST_OWED", 2)
    post, folder = Post(paths), enable("hook", ["cron"])
    job = post.job()
    ran = [post.result(job).id for _ in range(4)]
    cli.ok("gateway", "run", "--once")
    assert [each["context"]["taskId"] for each in heard(folder)] == ran[2:]
    assert "oldest were dropped" in post.inbox()[-1].text  # an all-clear may have followed it


@pytest.mark.parametrize(
    ("event", "argv", "with_gateway"),
    [
        ("cron:finished", ("cron", "run", "job"), True),
        ("cron:finished", ("cron", "add", "--at", "500ms", "--command", "true"), True),
        ("task:finished", ("tasks", "run", "--", "true"), False),
        ("task:finished", ("agent", "--message", "Look.", "--background"), True),
        ("task:finished", ("tasks", "flow", "run", "$FLOW"), True),
        ("task:finished", ("tasks", "retry", "$TASK"), True),
        ("task:finished", ("tasks", "flow", "resume", "$FAILED_FLOW"), True),
        ("cron:finished", ("cron", "edit", "job", "--at", "500ms", "--enable", "--keep-after-run"), True),
        ("command:reset", ("sessions", "reset", "main"), False),
        ("heartbeat:alert", ("system", "event", "--text", "Look.", "--mode", "now"), True),
    ],
)
def test_a_hook_is_not_called_for_what_it_caused(cli, paths, server, gateway, enable, event, argv, with_gateway):
    post = with_model(paths, server)
    flow = paths.state / "flow.toml"
    flow.write_text('name = "f"\n[[steps]]\nid = "a"\ncommand = "false"\n')
    known = {"$FLOW": str(flow), "$TASK": post.result(post.job(), FAILED).id}
    if "$FAILED_FLOW" in argv:
        known["$FAILED_FLOW"] = cli("tasks", "flow", "run", flow, "--wait", "--json").json["flowId"]
    argv = [known.get(word, word) for word in argv]
    cli.ok("agent", "--message", "Hello.")
    looping = enable("a/loop", [event], f"{NOTE}; {shlex.join([*OPENCLAW, *argv])}", folder="loop")
    witness = enable("witness", [event])
    if with_gateway:
        gateway.start()
    cli.ok(*argv)
    eventually(lambda: len(heard(witness)) >= 2 and owes_nothing(post))
    assert (len(heard(looping)), len(heard(witness))) == (1, 2)
    assert not [item.text for item in post.inbox() if item.title.startswith("Hook failed")]


@pytest.mark.parametrize("command", ["cancel", "maintenance"])
def test_ending_a_task_with_no_gateway_calls_its_hooks_and_sends_its_messages(cli, paths, server, enable, command):
    folder, post = enable("note", ["task:finished"]), Post(paths)
    server.routes["hook"] = lambda request: request.reply()
    post.ask(post.job(deliver_to=(f"webhook:{server.url}/hook",)))
    (zombie,) = post.start()
    cli.ok("tasks", command, zombie.id if command == "cancel" else "--apply")
    assert [event["context"]["taskId"] for event in heard(folder)] == [zombie.id]
    assert post.statuses() == ["delivered"]
