"""What a turn may read depends on who reads its result."""

import pytest

from openclaw_cli.core.targets import Target
from openclaw_cli.outbox import targets
from tests.features.chat.test_receiving import MAIN, Chats
from tests.host.repos import commit, git, needs_sandbox
from tests.support.models import calls, says
from tests.support.turns import use_model, write_checklist

FILES = ("USER.md", "MEMORY.md", "memory/day.md", "team.md")


@pytest.mark.parametrize(("keys", "is_owner"), [({"owners": None}, False), ({"owners": [42, "tg:43"]}, True)])
def test_only_owners_share_the_main_session(paths, keys, is_owner):
    chats = Chats(paths, **keys)
    chats.hear("Hello")
    chats.hear("Hello", sender="43")
    first, second = sorted(chats.specs(), key=lambda spec: spec.session_key != MAIN)
    assert first.session_key == MAIN
    assert (second.session_key == MAIN, second.reads_history, not second.audience.group) == (is_owner,) * 3
    assert chats.read(targets.owner_chat, chats.settings, "main").to == ("43" if is_owner else "42")
    assert "no jobs" in chats.hear("/jobs", sender="43")[0]


@pytest.mark.parametrize(
    ("channel", "to", "shared"),
    [
        ("telegram", "42", False), ("telegram", "43", True), ("telegram", "-5", True), ("telegram", "-6", False),
        ("slack", "channel:C0123456789", True), ("slack", "user:U0123456789", False), ("discord", "channel:1", True),
        ("wecom", "", True), ("ntfy", "mine", False),
    ],
)  # fmt: skip
def test_who_reads_a_chat(paths, channel, to, shared):
    chats = Chats(paths, owners=[42, -6])
    assert chats.read(targets.is_shared, chats.settings, Target(channel, to)) == shared


@pytest.fixture
def private(paths, server):
    """Tells which of the files the model has been given."""
    telegram = {"botToken": "1:made-up", "apiRoot": f"{server.url}/tg", "defaultTo": 42}
    use_model(paths, server, {"channels": {"telegram": telegram}}, heartbeat={"target": "telegram", "to": "-5"})
    (paths.state / "workspace/memory").mkdir(parents=True)
    for name in FILES:
        write_checklist(paths, f"words of {name}", name=name)
    return lambda: {name for name in FILES if any(f"words of {name}" in str(each.json) for each in server.seen)}


@needs_sandbox
@pytest.mark.parametrize(
    ("to", "grant", "given"), [("-5", None, ()), ("-5", "MEMORY.md", ["MEMORY.md"]), ("42", None, FILES)]
)
def test_a_groups_job_has_the_workspace_without_the_private_files(cli, paths, server, private, to, grant, given):
    steps = calls("read", path="MEMORY.md"), calls("exec", command="cat *.md memory/*"), says("NO_REPLY")
    server.script("model", *steps)
    flags = ("--allow-read", paths.state / "workspace" / grant) if grant else ()
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--message", "Brief.", "--to", f"telegram:{to}", *flags)
    run = cli("cron", "run", "j", "--wait").json["run"]
    assert private() == {"team.md", *given}
    assert ("--allow-read" in run.get("error", "")) == (not given)


@needs_sandbox
@pytest.mark.parametrize("place", ["workspace", "worktree", "deleted"])
def test_a_groups_job_finds_no_private_file_in_git_or_in_an_editors_copy(cli, paths, server, private, place):
    workspace = paths.state / "workspace"
    git(workspace, "init", "-q")
    commit(workspace, {"MEMORY.md~": "words of MEMORY.md", ".USER.md.swp": "words of USER.md"})
    if place == "deleted":
        git(workspace, "rm", "-qr", "USER.md", "MEMORY.md", "memory")
        commit(workspace, {"a.txt": ""})
    line = "git log -p --all; git cat-file --batch-all-objects --batch; cat *.md* .*.swp memory/*; echo done"
    server.script("model", calls("exec", command=line), says("NO_REPLY"))
    flags = ("--project", workspace, "--worktree") if place == "worktree" else ()
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--message", "Brief.", "--to", "telegram:-5", *flags)
    cli("cron", "run", "j", "--wait")
    assert private() == {"team.md"}


@needs_sandbox
@pytest.mark.parametrize("is_granted", [False, True])
def test_a_groups_job_has_a_history_that_is_not_private_or_is_granted(cli, paths, server, private, is_granted):
    workspace = paths.state / "workspace"
    git(workspace, "init", "-q")
    commit(workspace, {".gitignore": "" if is_granted else "USER.md\nMEMORY.md\nmemory\n"})
    server.script("model", calls("exec", command="git log -p"), says("NO_REPLY"))
    flags = ("--allow-read", workspace / ".git") if is_granted else ()
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--message", "Brief.", "--to", "telegram:-5", *flags)
    cli.ok("cron", "run", "j", "--wait")
    assert private() == (set(FILES) if is_granted else {"team.md"})


def test_a_patrol_for_a_group_has_neither_memory_nor_the_main_session(cli, paths, server, private):
    server.script("model", says("HEARTBEAT_OK"))
    cli.ok("agent", "-m", "I am moving house.")
    server.seen.clear()
    write_checklist(paths)
    cli.ok("heartbeat", "run")
    (request,) = server.seen
    assert not private()
    assert "moving house" not in str(request.json)


@pytest.mark.parametrize("word", ["fieshu", "telgram", "Slakc", "dingtak", "inbx"])
def test_a_misspelt_channel_is_no_ntfy_topic(cli, paths, server, word):
    use_model(paths, server, {"channels": {"defaultTarget": "ntfy", "ntfy": {"topic": "t", "baseUrl": server.url}}})
    add = ("cron", "add", "--every", "1d", "--command", "true")
    for command in ((*add, "--to"), (*add, "--failure-alert-to"), ("message", "send", "-m", "x", "--target")):
        refused = cli(*command, word)
        assert f"ntfy:{word}" in refused.err
        assert refused.code
    assert not server.seen
    cli.ok(*add, "--to", f"ntfy:{word}")
    cli.ok(*add, "--to", "backups-7f3a")
