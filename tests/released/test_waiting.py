"""What waited in the store of release 0.2.0 is carried on, with its input, rights, stages and recipients.

`use_0_2.py` shows how each came to wait. With no gateway, a command that waits for a request runs only that one.
"""

import json

import pytest

from tests.host.repos import git, needs_sandbox
from tests.support.gateway import eventually
from tests.support.telegram import GROUP, OWNER, message_from

MAIL = ["send", {"to": ["sam@example.com"], "note": "你好"}]


@pytest.fixture
def release():
    return "0.2.0"


def last_run(cli, job):
    return cli.ok("cron", "runs", job).json["entries"][0]


def carry_on(cli, scene, job):
    """Run the job's queued task, and return what its history then says of it."""
    cli.ok("tasks", "wait", task := scene.task(job))
    run = last_run(cli, job)
    assert run["taskId"] == task
    return run


def new_stages(scene):
    """The gates and set-up commands that have run since the upgrade."""
    return (scene.root / "stages").read_text().removeprefix(scene.read("files.json")["stages"]).split()


def mail_calls(scene):
    return [json.loads(line) for line in (scene.root / "bin/calls").read_text().splitlines()]


def worktree_with(scene, name):
    (file,) = scene.root.glob(f"state/worktrees/*/{name}")
    return file.parent


def test_queued_runs_of_every_origin_get_their_input_and_run_once(cli, scene, gateway, server):
    said = {
        "slot": "on time",
        "fed": "输入",
        "follower": "after led",
        "stream": "ERROR one\nERROR two",
        "watcher": f"{scene.root}/scans/new.txt",
        "retried": "news from the gate",  # its gate gave that once, and would now fail
    }
    queued = {job: scene.task(job) for job in said}
    errand = scene.task("Run the errand.")
    for (task,) in scene.rows("SELECT id FROM tasks WHERE status = 'queued' AND job_id IS NOT NULL"):
        if task not in queued.values():
            cli.ok("tasks", "cancel", task)  # each has a test of its own
    (scene.root / "mended").touch()
    gateway.start()

    for job, task in queued.items():
        cli.ok("tasks", "wait", task)
        (run,) = (each for each in cli.ok("cron", "runs", job).json["entries"] if each["status"] == "ok")
        assert (run["taskId"], run["summary"]) == (task, said[job])
    assert (last_run(cli, "stream")["events"], last_run(cli, "retried")["attempt"]) == (2, 2)
    assert not cli.ok("cron", "get", "slot").json["enabled"]  # a slot's run ends a one-shot, and a manual run does not
    cli.ok("tasks", "wait", errand)
    results = cli.ok("inbox", "list", "--kind", "result", "--json").json["items"]
    assert [each["text"] for each in results if each.get("taskId") == errand] == ["Noted."]

    (scene.root / "scans/later.txt").touch()
    eventually(lambda: last_run(cli, "watcher")["summary"] == f"{scene.root}/scans/later.txt")
    assert len(cli.ok("cron", "runs", "watcher").json["entries"]) == 2  # the files that it knew were no news
    cli.ok("cron", "run", "leader", "--wait")
    eventually(lambda: len(cli.ok("cron", "runs", "follower").json["entries"]) == 2)


@needs_sandbox
@pytest.mark.parametrize(
    ("job", "rights"),
    [
        ("granted", "network read secret web write"),
        ("withheld", "none"),
        ("unconfined", "everything network read write"),
    ],
)
def test_a_queued_run_has_the_rights_that_it_was_queued_with(cli, scene, job, rights):
    assert carry_on(cli, scene, job)["summary"] == f"Rights: {rights}."


@needs_sandbox
def test_a_queued_chore_goes_through_all_its_stages(cli, scene):
    run = carry_on(cli, scene, "chore")
    assert (run["status"], run["branch"], run["check"]["passed"]) == ("ok", "chore/notes", True)
    assert new_stages(scene) == ["until", "when"]  # its set-up is in the sandbox, and the check saw what that made
    assert git(scene.root / "project", "diff", "--name-only", "origin/main", "chore/notes") == "NOTES.md"
    cli.ok("inbox", "approve", run["taskId"])
    assert git(scene.root / "remote", "rev-parse", "chore/notes") == run["commit"]


@pytest.mark.parametrize(("job", "gate"), [("unwanted", "when"), ("complete", "until")])
def test_a_queued_run_is_still_stopped_by_its_gate(cli, scene, job, gate):
    run = carry_on(cli, scene, job)
    assert (run["status"], run["reason"]) == ("skipped", gate)


@needs_sandbox
def test_a_queued_subagent_has_its_requesters_rights_and_its_result_finds_the_way_back(cli, scene):
    cli.ok("tasks", "wait", scene.task("waiting"))
    assert scene.sent_to(303) == ["Passed on. Rights: mcp secret. My tools: mcp."]


def test_the_turn_that_reads_a_result_goes_on_in_its_session_and_asks_no_gate(cli, scene, server):
    cli.ok("tasks", "wait", scene.task("Result of quick"))
    assert scene.sent_to(301) == ["Passed on. Rights: web write. My tools: web."]
    assert b"Delegate to quick" in server.requests("model")[0].raw
    assert new_stages(scene) == []


def test_the_turn_that_reads_a_failure_warns_of_it(cli, scene):
    cli.ok("tasks", "wait", scene.task("Result of endless"))
    (text,) = scene.sent_to(302)
    assert "endless ended as lost" in text


def test_a_queued_step_ends_its_flow(cli, scene):
    cli.ok("tasks", "wait", scene.task("relay: second"))
    flow = cli.ok("tasks", "flow", "show", "relay", "--json").json
    assert (flow["status"], flow["steps"][-1]["output"].strip()) == ("succeeded", "relayed baton")


@needs_sandbox
def test_a_waiting_flow_goes_on_in_its_worktree_with_its_steps_rights(cli, scene):
    cli.ok("inbox", "approve", scene.approval("review: inspect"))
    flow = cli.ok("tasks", "flow", "show", "review", "--json").json
    assert (flow["status"], flow["steps"][1]["output"]) == ("succeeded", "Rights: network secret web write.")
    assert ((scene.root / "tidied").read_text(encoding="utf-8").strip(), new_stages(scene)) == ("初稿", [])
    cli.ok("worktrees", "apply", worktree_with(scene, "DRAFT").name)
    assert git(scene.root / "project", "status", "--porcelain") == "?? DRAFT"  # and not what set-up left


def test_a_jobs_blocked_flow_resumes_in_its_worktree_and_delivers(cli, scene):
    (scene.root / "mended").touch()
    cli.ok("tasks", "flow", "resume", "port", "--wait")
    assert (worktree_with(scene, "PORT") / "PORT").read_text() == "begun\nended\n"
    assert last_run(cli, "port")["status"] == "ok"
    assert any(text.startswith("begun\nended") for text in scene.sent_to(501))


@pytest.mark.parametrize(("state", "chat"), [("waiting", 201), ("approved", 202)])
def test_an_mcp_call_is_made_once_and_its_result_goes_to_its_job(cli, scene, state, chat):
    if state == "waiting":
        cli.ok("inbox", "approve", scene.approval("%from mailer"))
    else:
        cli.ok("tasks", "wait", scene.task("mail__send"))
    assert mail_calls(scene) == [MAIL]
    (text,) = scene.sent_to(chat)
    assert "send 完成" in text


@pytest.mark.parametrize(("state", "branch"), [("waiting", "offer"), ("approved", "offered")])
def test_a_push_sends_its_commit_and_opens_the_pull_request(cli, scene, state, branch):
    if state == "waiting":
        cli.ok("inbox", "approve", scene.approval("Push of offer %"))
    else:
        cli.ok("tasks", "wait", scene.task("Push of offered"))
    assert git(scene.root / "remote", "rev-parse", branch) == last_run(cli, branch)["commit"]
    (pull,) = json.loads((scene.root / "bin/pulls.json").read_text())
    assert (pull["head"], pull["base"]) == (branch, "main")


@pytest.mark.parametrize("job", ["mailer", "offer"])
def test_what_waits_for_approval_is_not_asked_again(cli, scene, job):
    def waiting():
        return [each["id"] for each in cli.ok("inbox", "list", "--kind", "approval", "--json").json["items"]]

    before = waiting()
    cli.ok("cron", "run", job, "--wait")
    assert waiting() == before


def test_proposed_command_jobs_are_saved(cli, scene):
    new, change = scene.approval("New command job%"), scene.approval("Change to the command job%")
    assert cli("cron", "get", "proposed").code == 1
    cli.ok("inbox", "approve", new)
    cli.ok("inbox", "approve", change)
    said = [cli.ok("cron", "run", name, "--wait").json["run"]["summary"] for name in ("proposed", "declared")]
    assert said == ["proposed", "reworded"]


def test_a_session_keeps_its_worktree(cli, scene):
    cli.ok("agent", "--session-key", "work", "-m", "Write the sequel.")
    worktree = worktree_with(scene, "SEQUEL.md")
    assert cli.ok("cron", "run", "lasting", "--wait").json["run"]["status"] == "ok"
    cli.ok("worktrees", "apply", worktree.name)
    assert git(scene.root / "project", "status", "--porcelain").split() == ["??", "NOTES.md", "??", "SEQUEL.md"]
    assert new_stages(scene) == []


def test_a_job_is_shown_its_notes_and_its_skill(cli, scene, server):
    assert cli.ok("cron", "scratch", "noted", "--json").json["currentRevision"] == 1
    cli.ok("cron", "run", "noted", "--wait")
    asked = json.dumps(server.requests("model")[0].json, ensure_ascii=False)
    assert "Seen: 一, 二" in asked and "Fold the socks." in asked


def test_a_gateway_sends_what_was_owed_answers_the_chats_and_repeats_no_alert(cli, scene, gateway, server):
    phone = scene.phone
    phone.write("My cat is called 芝麻.")  # the service hands the first update over again
    cut_off = scene.rows("SELECT id FROM tasks WHERE status = 'running'")
    ((boxes_id,),) = scene.rows("SELECT message_id FROM deliveries WHERE title = 'boxes'")
    others = scene.rows("SELECT id FROM tasks WHERE status = 'queued' AND lane <> 'chat'")
    cli.ok("config", "set", "channels.defaultTarget", "telegram:999")
    for (task,) in others:
        cli.ok("tasks", "cancel", task)
    gateway.start()

    assert [len(each.json["summary"]) for each in server.wait("large", 2)] == [20_000, 400_000]
    upload = eventually(lambda: [each for each in server.requests("telegram") if "sendDocument" in each.path])[0]
    assert b"week,sales\n1,42\n" in upload.raw and b'filename="chart.csv"' in upload.raw
    assert scene.sent_to(401) == []  # its text had gone out before the upgrade

    for chat in (OWNER, GROUP):
        phone.wait_for("I could not answer", chat=chat)
        phone.wait_for("Noted.", chat=chat)
    direct, in_group = sorted(
        (each.json for each in server.requests("model")), key=lambda each: "芝麻" not in str(each)
    )
    assert "芝麻" in str(direct) and "芝麻" not in str(in_group)
    assert "sessions_history" in str(direct["tools"]) and "sessions_history" not in str(in_group["tools"])

    result = {"message_id": int(boxes_id), **message_from(777, "Noted.")}
    reply = message_from(OWNER, "Which is the largest?", reply_to_message=result, message_id=50)
    phone.push({"update_id": 2000, "message": reply})
    assert b"Count the boxes." in server.wait("model", 3)[2].raw

    eventually(lambda: any("Flow stopped: stall" in text for text in scene.sent_to(999)))
    assert [cli.ok("tasks", "show", task, "--json").json["status"] for (task,) in cut_off] == ["lost"]
    assert gateway.stop() == 0
    told = scene.sent_to(999) + scene.sent_to(201) + phone.texts()
    assert [text for text in told if "approv" in text or "budget" in text] == []
