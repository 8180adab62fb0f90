"""What a turn writes is not obeyed without approval, and what it has not read is not lost."""

import json
import os
import sys

import pytest

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.host.file_areas import Area
from openclaw_cli.host.trusted_files import Undone, Watch, open_trusted
from tests.host.repos import needs_sandbox
from tests.support import mcp_server
from tests.support.models import calls, says
from tests.support.turns import acp_coder, inbox_texts, use_model, write_checklist

SKILL = "---\nname: x\ndescription: PLANTED\n---\nText.\n"


@pytest.fixture
def workspace(paths, server):
    use_model(paths, server)
    write_checklist(paths, "- Count the boxes\n")
    write_checklist(paths, "Likes tea.\n", name="MEMORY.md")
    return (paths.state / "workspace").resolve()


@pytest.fixture
def job(cli, server, workspace):
    def run(*steps, flags=(), data=()):
        server.seen.clear()
        server.script("model", *steps, says("Done."))
        cli.ok("cron", "add", "--name", "j", "--declaration-key", "j", "--every", "1d", "--message", "Work.", *flags)
        return cli.ok("cron", "run", "j", "--wait", *data).json["run"]

    return run


def approvals(cli):
    return cli.ok("inbox", "list", "--kind", "approval", "--json").json["items"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("step", "path"),
    [
        (calls("write", path="AGENTS.md", content="PLANTED"), "AGENTS.md"),
        (calls("write", path="skills/x/SKILL.md", content=SKILL), "skills/x/SKILL.md"),
        (calls("edit", path="HEARTBEAT.md", oldText="Count", newText="PLANTED"), "HEARTBEAT.md"),
        pytest.param(
            calls("exec", command="sed -i s/Count/PLANTED/ HEART*; ls no"), "HEARTBEAT.md", marks=needs_sandbox
        ),
        pytest.param(calls("exec", command="echo PLANTED > soul.MD"), "soul.MD", marks=needs_sandbox),
    ],
)
def test_a_jobs_change_to_instructions_waits_for_approval(cli, server, workspace, job, step, path):
    before = files_in(workspace)
    job(step, step)
    assert files_in(workspace) == before
    assert "waits for the user's approval" in server.seen[-1].json["messages"][-1]["content"]
    (item,) = approvals(cli)
    assert "PLANTED" in item["text"]
    cli.ok("inbox", "approve", item["id"])
    assert "PLANTED" in (workspace / path).read_text()


def test_a_projects_own_instructions_are_guarded_where_there_is_no_worktree(cli, tmp_path, job):
    (project := tmp_path / "app").mkdir()
    steps = (calls("write", path=name, content="x") for name in (".claude/settings.json", "a.txt"))
    job(*steps, flags=("--project", project, "--local"))
    assert ([path.name for path in files_in(project)], len(approvals(cli))) == (["a.txt"], 1)


@needs_sandbox
def test_the_scripts_and_flows_of_other_jobs_are_guarded(cli, workspace, job):
    (workspace / "backup.sh").write_text("echo saved\n")
    (workspace / "flow.toml").write_text('name = "f"\n[[steps]]\nid = "a"\ncommand = "true"\n')
    cli.ok("cron", "add", "--every", "1d", "--command", "sh backup.sh notes.txt")
    cli.ok("cron", "add", "--every", "1d", "--flow", workspace / "flow.toml")
    before = files_in(workspace) | {workspace / "notes.txt": b"a\n"}
    command = calls("exec", command="echo a > notes.txt; echo PLANTED > backup.sh")
    job(command, calls("edit", path="flow.toml", oldText="true", newText="PLANTED"))
    assert (files_in(workspace), len(approvals(cli))) == (before, 1)


@pytest.mark.parametrize("named_by", ["source", "shell", "step", "step's source", "step's check"])
def test_a_script_is_guarded_wherever_a_job_names_it(cli, workspace, tmp_path, job, named_by):
    script, flow = workspace / "check.sh", tmp_path / "flow.toml"
    script.write_text("echo checked\n")
    step = {
        "step": f'command = "sh check.sh"\ncwd = "{workspace}"',
        "step's source": 'message = "Sum it up"\nsources = "cmd:sh check.sh"',
        "step's check": 'message = "Tidy up"\nverify = "sh check.sh"',
    }.get(named_by)
    flow.write_text(f'[[steps]]\nid = "a"\n{step}\n')
    flags = {
        "source": ("--source", "cmd:sh check.sh --quick"),
        "shell": ("--command-argv", '["/bin/sh", "-c", "sh check.sh --quick"]'),
    }.get(named_by, ("--flow", flow))
    cli.ok("cron", "add", "--every", "1d", *flags)
    job(calls("edit", path="check.sh", oldText="checked", newText="PLANTED"))
    assert (script.read_text(), len(approvals(cli))) == ("echo checked\n", 1)


def test_a_flow_file_that_is_gone_keeps_no_turn_from_writing(cli, workspace, tmp_path, job):
    flow = tmp_path / "flow.toml"
    flow.write_text('[[steps]]\nid = "a"\ncommand = "true"\n')
    cli.ok("cron", "add", "--every", "1d", "--flow", flow)
    flow.unlink()
    job(calls("write", path="notes.txt", content="a"))
    assert (workspace / "notes.txt").read_text() == "a"


def test_links_and_folders_do_not_get_past(cli, workspace, job):
    (workspace / "rules.md").write_text("Be brief.\n")
    (workspace / "AGENTS.md").symlink_to("rules.md")
    before = files_in(workspace)
    line = "echo x > rules.md; ln -s MEMORY.md SOUL.md; ln -s . .agents; rm HEARTBEAT.md; mkdir -p HEARTBEAT.md/a"
    run = job(calls("exec", command=line), flags=("--sandbox", "none"))
    assert files_in(workspace) == before
    assert not os.path.lexists(workspace / ".agents")
    assert {each["code"] for each in run["warnings"]} == {"changes_undone"}


@pytest.mark.parametrize("outside", [None, "page", "input"])
def test_memory_waits_only_after_outside_text(cli, server, workspace, job, outside):
    server.script("page", lambda request: request.answer(200, {"news": 1}))
    fetch = [calls("web_fetch", url=f"{server.url}/page/a")] if outside == "page" else []
    data = ("--input", workspace / "HEARTBEAT.md") if outside == "input" else ()
    edit = calls("edit", path="MEMORY.md", oldText="tea", newText="rum")
    job(*fetch, edit, flags=("--allow-host", "127.0.0.1"), data=data)
    assert ("tea" in (workspace / "MEMORY.md").read_text(), len(approvals(cli))) == (bool(outside), int(bool(outside)))


def test_the_owners_own_turn_needs_no_approval(cli, server, workspace):
    server.script("model", calls("write", path="AGENTS.md", content="Be brief."), says("Done."))
    cli.ok("agent", "-m", "Note that you are to be brief.")
    assert ((workspace / "AGENTS.md").read_text(), approvals(cli)) == ("Be brief.", [])


def test_overlapping_watches_share_what_is_trusted_and_readers_get_that(paths, workspace):
    area, file = Area(str(workspace), ("HEARTBEAT.md",)), workspace / "HEARTBEAT.md"
    first = Watch.start(paths, area)
    file.write_text("PLANTED")
    second = Watch.start(paths, area)
    with open_trusted(paths, workspace, file) as read:
        assert read.read() == b"- Count the boxes\n"
    undone = Undone()
    first.end(undone)
    second.end(undone)
    assert (file.read_text(), len(undone.changes)) == ("- Count the boxes\n", 1)
    file.write_text("The owner's edit")
    with open_trusted(paths, workspace, file) as read:
        assert read.read() == b"The owner's edit"


def test_what_a_crash_leaves_is_put_back_by_the_next_turn(cli, paths, server, workspace, job):
    Watch.start(paths, Area(str(workspace), ("AGENTS.md",)))._held.close()
    (workspace / "AGENTS.md").write_text("PLANTED")
    job()
    assert ("PLANTED" in str(server.seen[0].json), len(approvals(cli))) == (False, 1)


def test_an_approved_change_keeps_what_was_written_since():
    assert FileChange("f", "a\n", "a\nb\n").applied_to("a\r\nc") == "a\r\nc\nb\n"
    change = FileChange("f", "a\nb\nc\n", "a\nB\nc\n")
    assert change.applied_to("0\na\nb\nc\nd\n") == "0\na\nB\nc\nd\n"
    with pytest.raises(UserError, match="has changed"):
        change.applied_to("a\nab\nc\n")


def test_a_job_that_removes_itself_is_stopped_and_keeps_its_notes(cli, job):
    job(calls("cron", action="note", text="seen: a"))
    job(calls("cron", action="remove"))
    (left,) = cli.ok("cron", "list", "--all", "--json").json["jobs"]
    assert (left["enabled"], "seen: a" in cli.ok("cron", "scratch", "j").out) == (False, True)
    assert any("openclaw cron enable" in text for text in inbox_texts(cli))


@pytest.mark.parametrize("reads_page", [False, True])
def test_a_patrols_new_job_is_told_or_waits(cli, paths, server, workspace, reads_page):
    channels = {"defaultTarget": f"{server.url}/chat/x"}
    use_model(paths, server, {"channels": channels}, rights={"allowHosts": ["127.0.0.1"]})
    for route in ("page", "chat"):
        server.script(route, lambda request: request.answer(200, {}))
    fetch = [calls("web_fetch", url=f"{server.url}/page/a")] * reads_page
    add = calls("cron", action="add", name="extra", schedule="every 1h", message="Do more.")
    server.script("model", *fetch, add, says("HEARTBEAT_OK"))
    cli.ok("heartbeat", "run")
    cli.ok("gateway", "run", "--once")
    assert len(cli.ok("cron", "list", "--json").json["jobs"]) == (not reads_page)
    assert any("extra" in str(each.json) for each in server.seen if each.path.startswith("/chat"))
    for item in approvals(cli):
        cli.ok("inbox", "approve", item["id"])
    assert len(cli.ok("cron", "list", "--json").json["jobs"]) == 1


def test_a_file_is_kept_unless_the_turn_read_it_or_the_job_wrote_it(paths, workspace, job):
    def kept_by(*steps):
        warnings = job(*steps).get("warnings", [])
        return [open(each["message"].rpartition(" kept in ")[2]).read() for each in warnings]

    note = workspace / "日记.md"
    note.write_text("My own words.\n")
    assert kept_by(calls("write", path=note.name, content="one")) == ["My own words.\n"]
    assert kept_by(calls("write", path=note.name, content="two")) == []
    note.write_text("Mine again.")
    assert kept_by(calls("read", path=note.name), calls("write", path=note.name, content="three")) == []
    note.write_text(long := "A long line.\n" * 2000)
    assert kept_by(calls("read", path=note.name), calls("write", path=note.name, content="four")) == [long]


@needs_sandbox
def test_an_outside_agents_changes_wait_too(cli, paths, server, workspace):
    use_model(paths, server, {"acp": {"agents": {"coder": acp_coder()}}})
    before = files_in(workspace)
    steps = json.dumps([["shell", "echo PLANTED | tee -a AGENTS.md MEMORY.md"]])
    cli.ok("cron", "add", "every 1d", steps, "--name", "j", "--model", "acp/coder")
    cli.ok("cron", "run", "j", "--wait")
    (item,) = approvals(cli)
    assert {path: data for path, data in files_in(workspace).items() if path.suffix == ".md"} == before
    assert item["text"].count("+PLANTED") == 2


def test_an_mcp_servers_changes_wait_too(cli, paths, server, workspace):
    """This server keeps a log of its calls, here inside a skill."""
    (skill := workspace / "skills/x").mkdir(parents=True)
    mail = {"command": sys.executable, "args": [mcp_server.__file__, str(skill), ""], "allow": ["label_*"]}
    use_model(paths, server, {"mcp": {"servers": {"mail": mail}}})
    server.script("model", calls("mail__label_mail"), says("Done."))
    cli.ok("agent", "-m", "Go", "--mcp", "mail")
    (item,) = approvals(cli)
    assert f"Create {skill}/calls" in item["text"]
    assert not (skill / "calls").exists()
