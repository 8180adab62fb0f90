"""A real gateway that listens to a stand-in for Telegram."""

import json
import subprocess
import sys

import pytest

from tests.features.chat.story import assistant, settled, tell_the_story
from tests.gateway.test_loop_audit import is_allowed
from tests.support import gateway as gateway_support
from tests.support import loop_audit
from tests.support.gateway import eventually
from tests.support.models import calls, hangs, says
from tests.support.telegram import GROUP, OWNER, POLLED, TOKEN, WEBHOOK
from tests.support.turns import said_to_model, use_model, write_checklist


def conditions(cli):
    return {each["code"]: each for each in cli("health", "--json").json["conditions"]}


def test_the_owner_gets_things_done_and_the_loop_only_schedules(
    cli, paths, server, gateway, telegram, tmp_path, monkeypatch
):
    report = tmp_path / "report"
    monkeypatch.setattr(gateway_support, "OPENCLAW", (sys.executable, "-P", loop_audit.__file__, report))
    server.routes["model"] = assistant
    use_model(paths, server)
    gateway.start()
    started = len(report.read_text().splitlines())
    use_model(paths, server, telegram.config())
    gateway.wait_for("Listening on telegram as @claw_bot")

    tell_the_story(telegram, cli, server)

    assert telegram.flashed[2].startswith("Approved: Draft to telegram:555")
    assert TOKEN not in gateway.log
    found = [json.loads(line) for line in report.read_text().splitlines()[started:]]
    assert not [each for each in found if not is_allowed(**each)]
    assert gateway.stop() == 0


def test_a_group_turn_cannot_reach_the_private_files_or_other_conversations(paths, server, gateway, telegram):
    write_checklist(paths, "The door code is 7319.", name="MEMORY.md")
    write_checklist(paths, "She lives in Hangzhou.", name="USER.md")
    write_checklist(paths, "Be brief.", name="AGENTS.md")
    reads = calls("read", path="MEMORY.md"), calls("read", path=str(paths.state / "workspace/MEMORY.md"))
    server.script("model", says("Hello."), *reads, says("I cannot."))
    use_model(paths, server, telegram.config())
    gateway.start()
    telegram.write("A private word")
    telegram.wait_for("Hello.")
    telegram.write("@Claw_Bot what is the door code?", chat=GROUP, is_topic_message=True, message_thread_id=7)

    assert telegram.wait_for("I cannot.", chat=GROUP)["message_thread_id"] == 7
    direct, *in_group = server.requests("model")
    assert all(word in direct.raw for word in (b"7319", b"Hangzhou", b"sessions_history"))
    asked = "what is the door code?\n\n(From '小明', id 4242, who is your owner.)"
    assert said_to_model(in_group[0]) == [asked] and b"Be brief." in in_group[0].raw
    assert not any(word in in_group[-1].raw for word in (b"7319", b"Hangzhou", b"sessions_history", b"private word"))


def test_a_reply_to_a_run_in_a_worktree_goes_on_there(cli, paths, server, gateway, telegram, tmp_path):
    subprocess.run(["git", "init", "-q", project := tmp_path / "app"], check=True)
    identity = ("-c", "user.name=a", "-c", "user.email=a@example.test")
    subprocess.run(["git", "-C", project, *identity, "commit", "-qm", "x", "--allow-empty"], check=True)
    writes = [calls("write", path=name, content="x") for name in ("one", "two")]
    server.script("model", writes[0], says("Wrote one."), writes[1], says("Wrote two."))
    use_model(paths, server, telegram.config())
    job = ("--every", "1d", "--name", "fix", "--message", "Fix", "--to", f"telegram:{OWNER}")
    cli.ok("cron", "add", *job, "--project", project, "--worktree")
    gateway.start()
    telegram.write("/run fix")
    telegram.write("And another", reply_to=settled(telegram.wait_for("Wrote one.")))
    answer = settled(telegram.wait_for("Wrote two."))

    [worktree] = [each.parent for each in paths.worktrees.glob("*/one")]
    assert (worktree / "two").exists()
    cli.ok("worktrees", "discard", worktree.name)
    telegram.write("And a third", reply_to=answer)
    telegram.wait_for("was discarded, and is gone. To talk about it")


def test_a_turn_that_a_kill_cuts_off_tells_its_sender_and_is_not_repeated(paths, server, gateway, telegram):
    server.script("model", hangs, hangs, says("Here."))
    use_model(paths, server, telegram.config())
    gateway.start()
    first = telegram.write("Think hard")
    server.wait("model")
    gateway.kill()
    telegram.redeliver(first)
    gateway.start()
    telegram.wait_for('I could not answer "Think hard": the gateway stopped')

    telegram.write("Think harder")
    server.wait("model", 2)
    telegram.write("/stop")
    telegram.wait_for('Stopped: "Think harder"')
    assert len(server.requests("model")) == 2


@pytest.mark.parametrize(
    ("refusal", "words"), [((409, POLLED), "is polling"), ((409, WEBHOOK), "deleteWebhook"), ((401, "No"), "botToken")]
)
def test_a_token_that_cannot_be_polled_is_a_condition_until_it_can(
    cli, paths, server, gateway, telegram, refusal, words
):
    telegram.refusal = refusal
    use_model(paths, server, telegram.config())
    gateway.start()
    found = eventually(lambda: conditions(cli).get("listen_failing"))
    assert found["severity"] == "error" and words in found["detail"] + found["fix"]
    assert found["fix"] in cli.ok("channels", "status").out
    assert [each["code"] for each in cli("tasks", "audit", "--json").json["findings"]] == ["listen_failing"]
    telegram.refusal = None
    eventually(lambda: not conditions(cli))


def test_listening_follows_the_config(cli, paths, server, gateway, telegram):
    use_model(paths, server, telegram.config(botToken="${UNSET_TOKEN}", allowFrom=[]))
    gateway.start()
    assert "UNSET_TOKEN" in eventually(lambda: conditions(cli).get("listen_failing"))["detail"]

    use_model(paths, server, telegram.config(allowFrom=[]))
    telegram.write("Hello?")
    gateway.wait_for(f"Ignored {OWNER}")
    assert list(conditions(cli)) == ["sender_not_set"]
    assert f"""config set channels.telegram.allowFrom '["{OWNER}"]'""" in cli.ok("channels", "status").out

    cli.ok("config", "set", "channels.telegram.allowFrom", f'["{OWNER}"]')
    gateway.wait_for("Config reloaded", 2)
    telegram.write("/jobs")
    telegram.wait_for("There are no jobs.")
    assert not server.requests("model")


def test_a_batch_too_large_for_one_reply_does_not_block_the_owner(paths, server, gateway, telegram):
    for _ in range(25):
        telegram.write("😀" * 4096, sender=1)
    telegram.write("/help")
    use_model(paths, server, telegram.config())
    gateway.start()
    telegram.wait_for("/why JOB")


def test_a_gateway_that_does_not_listen_polls_nothing_and_loads_nothing(paths, server, gateway, telegram, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    use_model(paths, server, telegram.config(listen=False))
    telegram.write("Hello?")
    assert gateway.start().stop() == 0
    assert "openclaw_cli.gateway.server" in gateway.log and not server.seen
    assert not any(
        name in gateway.log for name in ("chat.receiving", "channels.listening", "channels.accounts", "httpx")
    )
