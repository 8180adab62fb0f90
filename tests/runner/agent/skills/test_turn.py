"""Skills in whole runs, through the command line and the real sandbox."""

import json
import os

import pytest

from openclaw_cli.host.sandbox.confine import sandbox_problem
from tests.support.models import calls, says
from tests.support.skills import write_program, write_skill
from tests.support.turns import acp_coder, said_to_model, use_model, write_checklist

sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")
ENTRIES = {"skills": {"entries": {"mail": {"env": {"MAIL_LOGIN": "sesame-123"}}}}}


@pytest.fixture
def mine(paths):
    return paths.state / "workspace" / "skills"


@pytest.fixture
def run(cli, server):
    def run_job(*flags, message="Go.", steps=()):
        server.seen.clear()
        server.script("model", *steps, says("Done."))
        added = cli.ok("cron", "add", "--every", "1d", "--name", "j", "--message", message, *flags, "--json")
        cli("cron", "run", added.json["id"], "--wait")
        return added.err, cli.ok("cron", "runs", "--id", added.json["id"], "--json").json["entries"][0]

    return run_job


def told(server, role="system"):
    return said_to_model(server.requests("model")[-1], role)


def test_the_prompt_holds_a_list_or_the_named_text_or_nothing(run, paths, server, mine):
    use_model(paths, server)
    mail = write_skill(paths.skills, "mail", "Run {baseDir}/go.")
    write_skill(mine, "notes", "Keep notes.")
    write_skill(mine, "manual", front="disable-model-invocation: true\n")
    write_skill(mine, "gated", requires={"bins": ["no-such-program"]})
    run()
    (system,) = told(server)
    assert "- notes (skills/notes/SKILL.md): All about notes." in system and f"- mail ({mail}/SKILL.md)" in system
    assert not any(word in system for word in ("Keep notes", "manual", "gated"))
    run("--light-context")
    assert "skill" not in told(server)[0].lower()
    run("--light-context", "--skill", "mail", "--skill", "manual")
    assert f"Run {mail}/go." in told(server)[0] and "# Skill manual" in told(server)[0]
    assert "notes" not in told(server)[0]


@pytest.mark.parametrize(("name", "cause"), [("gatd", "Did you mean gated?"), ("gated", "no-such-program")])
def test_a_named_skill_that_cannot_be_had_fails_the_run_unpaid(run, cli, paths, server, mine, name, cause):
    use_model(paths, server)
    write_skill(mine, "gated", requires={"bins": ["no-such-program"]})
    warned, entry = run("--skill", name)
    assert entry["status"] == "error" and cause in entry["error"] and not server.requests("model")
    assert cause in " ".join(warned.split()) and cause in cli("doctor", "--json").out


@pytest.mark.parametrize(
    ("message", "flags", "cause"),
    [
        ("Use the weather skill.", (), "no skill named 'weather'"),
        ("用 gated 技能", (), "no-such-program"),
        ("Ask $notes.", ("--light-context",), "--skill notes"),
    ],
)
def test_a_prompt_that_counts_on_a_skill_out_of_reach_is_warned_of(run, paths, server, mine, message, flags, cause):
    use_model(paths, server)
    write_skill(mine, "notes")
    write_skill(mine, "gated", requires={"bins": ["no-such-program"]})
    warned, entry = run(*flags, message=message)
    (warning,) = entry["warnings"]
    assert warning["code"] == "skill_unavailable" and cause in warning["message"] and cause in " ".join(warned.split())
    assert "warnings" not in run(message="Use the notes skill on gated roads. It is a useful skill.")[1]


def test_a_list_over_its_limit_is_cut_with_a_warning(run, paths, server, mine):
    use_model(paths, server, {"skills": {"limits": {"maxSkillsPromptChars": 50}}})
    write_skill(mine, "aa")
    write_skill(mine, "bb")
    assert [each["code"] for each in run()[1]["warnings"]] == ["prompt_cut"]
    assert "- aa" in told(server)[0] and "- bb" not in told(server)[0]


@sandboxed
def test_files_variables_and_programs_reach_the_sandbox(run, paths, server, tmp_path, monkeypatch):
    use_model(paths, server, ENTRIES)
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{os.environ['PATH']}")
    write_program(tmp_path / "tools", "mailer", '#!/bin/sh\necho "login $MAIL_LOGIN ${#MAIL_LOGIN}"\n')
    mail = write_skill(paths.skills, "mail", "Run {baseDir}/go.", requires={"bins": ["mailer"], "env": ["MAIL_LOGIN"]})
    write_program(mail, "go", "#!/bin/sh\nmailer\n")
    off = write_skill(paths.skills, "off", requires={"bins": ["no-such-program"]})
    commands = f"{mail}/go", f"touch {mail}/new", f"cat {off}/SKILL.md {paths.config}"
    run(steps=[calls("read", path=f"{mail}/SKILL.md"), *(calls("exec", command=each) for each in commands)])
    text, ran, wrote, peeked = told(server, "tool")
    assert f"Run {mail}/go." in text and ran == "login *** 10"
    assert "Exit code" in wrote and not (mail / "new").exists() and "All about" not in peeked
    assert "sesame" not in json.dumps([request.json for request in server.requests("model")])
    run("--light-context", steps=[calls("exec", command='echo "[$MAIL_LOGIN]"')])
    assert told(server, "tool") == ["[]"]


@sandboxed
def test_a_workspace_skill_swapped_for_a_link_during_a_run_shows_nothing_else(run, paths, server, mine, tmp_path):
    use_model(paths, server)
    (project := tmp_path / "project").mkdir()
    notes, private = write_skill(mine, "notes", "Keep notes."), write_skill(tmp_path, "private", "Private words.")
    look = calls("exec", command=f"cat {notes}/SKILL.md")

    def swap(request):
        notes.rename(mine / "moved")
        notes.symlink_to(private)
        look(request)

    run("--project", project, steps=[look, swap, calls("read", path=f"{notes}/SKILL.md")])
    before, *after = told(server, "tool")
    assert "Keep notes." in before and len(after) == 2 and "Private words" not in "".join(after)


def test_a_heartbeat_and_a_persons_turn_get_skills(cli, paths, server, mine):
    use_model(paths, server)
    write_skill(mine, "notes", "Keep notes.")
    write_checklist(paths)
    server.script("model", says("HEARTBEAT_OK"), says("Done."))
    cli.ok("heartbeat", "run")
    assert "- notes" in told(server)[0]
    cli.ok("agent", "--message", "Go.", "--skill", "notes")
    assert "Keep notes." in told(server)[0]


def test_an_outside_agent_is_refused_a_skill_with_variables(cli, paths, server):
    use_model(paths, server, ENTRIES | {"acp": {"agents": {"coder": acp_coder()}}})
    write_skill(paths.skills, "mail")
    refused = cli("cron", "add", "@daily", "--message", "Go.", "--model", "acp/coder", "--skill", "mail")
    assert refused.code == 1 and "could not be masked" in " ".join(refused.err.split())


def test_an_outside_agent_gets_the_text_and_may_read_the_folder(cli, paths, server):
    use_model(paths, server, ENTRIES | {"acp": {"agents": {"coder": acp_coder()}}})
    mail, notes = write_skill(paths.skills, "mail"), write_skill(paths.skills, "notes", "Keep notes.")
    asked = ("agent", "--model", "acp/coder", "--skill", "notes", "--message")
    seen = cli.ok(*asked, '[["report"]]').out
    assert "Keep notes." in seen and "All about mail" not in seen and "MAIL_LOGIN" not in seen
    wishes = [["ask", ["read", f"{notes}/SKILL.md"], ["edit", f"{notes}/SKILL.md"], ["read", f"{mail}/SKILL.md"]]]
    assert "allow_once reject_once reject_once" in cli(*asked, json.dumps(wishes)).out


def test_a_flows_step_names_a_skill(cli, paths, server, mine, tmp_path):
    use_model(paths, server)
    (flow := tmp_path / "flow.toml").write_text('[[steps]]\nid = "a"\nmessage = "Go."\nskills = ["notes"]\n')
    assert "Step a: Runs will fail" in cli.ok("cron", "add", "@daily", "--flow", flow).err
    write_skill(mine, "notes", "Keep notes.")
    server.script("model", says("Done."))
    cli.ok("tasks", "flow", "run", flow, "--wait")
    assert "Keep notes." in told(server)[0]
