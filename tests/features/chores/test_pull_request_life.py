"""What happens to a chore's branch after its first push."""

import shutil

import pytest

from tests.host.repos import git, needs_sandbox
from tests.support.models import calls, says


@pytest.fixture
def night(chore, tmp_path):
    """Runs a job that makes the file whose name it is given."""

    def run(name):
        (tmp_path / "name").write_text(name)
        entry = chore.run()
        assert (entry["status"], entry.get("warnings")) == ("ok", None), entry
        return entry

    run.add = lambda *flags: chore.add_command(f"echo night > $(cat {tmp_path}/name)", *flags)
    return run


def writes(*names):
    return [each for name in names for each in (calls("write", path=name, content=f"{name}\n"), says(f"Wrote {name}."))]


@pytest.mark.parametrize(
    ("offer", "ending"),
    [("--pull-request", "close"), ("--pull-request", "squash"), ("--push", "squash"), ("--push", "merge")],
)
def test_nights_build_on_the_open_branch_and_start_afresh_after_it(chore, night, offer, ending):
    night.add(offer)
    night("one")
    chore.approve()
    reviewed, news = chore.review({"one": "reviewed\n"}), chore.share({"news": "x\n"})
    night("two")
    assert "succeeded" in chore.approve().err
    assert {reviewed, news} <= set(git(chore.remote, "rev-list", "fix").split())
    assert (chore.pushed_files(), git(chore.remote, "show", "fix:one")) == (["one", "two"], "reviewed")

    chore.end_pull_request(ending)
    base = chore.share({"two": "changed again\n"})
    night("three")
    assert "succeeded" in chore.approve().err
    assert (git(chore.remote, "rev-parse", "fix^"), chore.pushed_files()) == (base, ["three"])
    assert len(chore.pull_requests()) == (2 if offer == "--pull-request" else 0)


@pytest.mark.parametrize("meanwhile", ["review", "squash"])
def test_a_push_that_the_branch_has_overtaken_is_refused_and_the_next_run_mends_it(chore, night, meanwhile):
    night.add("--pull-request")
    night("one")
    chore.approve()
    night("two")
    chore.review({"theirs": "x\n"}) if meanwhile == "review" else chore.end_pull_request("squash")
    before = chore.pushes()
    assert "Run the job again" in " ".join(chore.approve().err.split()) and chore.pushes() == before
    night("two")
    assert "succeeded" in chore.approve().err
    assert chore.pushed_files() == (["one", "theirs", "two"] if meanwhile == "review" else ["two"])


@needs_sandbox
def test_a_follow_up_is_checked_and_goes_on_top_of_the_review(chore, cli, server):
    server.script("model", *writes("one", "wrong"), calls("exec", command="mv wrong asked"), says("Mended."))
    chore.add("--message", "Go.", "--base", "origin/main", "--verify", "test ! -e wrong", "--branch", "fix", "--push")
    first = chore.run()
    chore.approve()
    reviewed = chore.review({"one": "reviewed\n"})
    said = cli.ok("agent", "--session-key", first["taskId"], "-m", "Add another.").err
    assert "passed on try 2" in said and f"inbox approve {chore.items('approval')[0]['id'][:8]}" in said
    chore.approve()
    assert (git(chore.remote, "rev-parse", "fix^"), chore.pushed_files()) == (reviewed, ["asked", "one"])


@pytest.mark.parametrize(("decision", "files"), [(None, ["asked", "one", "two"]), ("reject", ["one", "two"])])
def test_the_next_night_keeps_a_follow_up_that_waits_unless_it_was_rejected(chore, cli, server, decision, files):
    server.script("model", *writes("one", "asked", "two"))
    chore.add("--message", "Go.", "--base", "origin/main", "--branch", "fix", "--pull-request")
    first = chore.run()
    chore.approve()
    cli.ok("agent", "--session-key", first["taskId"], "-m", "Add another.")
    if decision:
        cli.ok("inbox", decision, "--kind", "approval")
    chore.run()
    (approval,) = chore.items("approval")
    assert ("+asked" in approval["text"]) == (not decision)
    chore.approve()
    assert chore.pushed_files() == files


def test_a_follow_up_at_a_terminal_waits_for_its_subagent(chore, cli, server):
    def answer(request):
        last = request.json["messages"][-1]
        if last["role"] == "tool":
            return request.say("Done.")
        if "Delegate." in last["content"]:
            return request.call_tool("sessions_spawn", task="Write the part.")
        if "have ended" in last["content"]:
            return request.say("All done.")
        return request.call_tool("write", path="part" if "Write the part." in last["content"] else "one", content="x")

    server.script("model", answer)
    chore.add("--message", "Go.", "--base", "origin/main", "--branch", "fix")
    assert cli.ok("agent", "--session-key", chore.run()["taskId"], "-m", "Delegate.").out == "All done.\n"
    assert git(chore.repo, "diff", "--name-only", "origin/main", "fix").split() == ["one", "part"]


def test_a_lasting_worktree_takes_in_the_review(chore, server):
    server.script("model", *writes("one", "two"))
    chore.add("--message", "Go.", "--session", "session:work", "--base", "origin/main", "--branch", "fix", "--push")
    chore.run()
    chore.approve()
    reviewed = chore.review({"one": "reviewed\n"})
    chore.run()
    chore.approve()
    assert (git(chore.remote, "rev-parse", "fix^"), git(chore.remote, "show", "fix:one")) == (reviewed, "reviewed")


def test_the_worktrees_of_superseded_commits_level_off(chore, cli, paths, night):
    cli.ok("config", "set", "worktrees.keep", "1")
    night.add()
    for name in ("one", "two", "one", "three"):
        night(name)
    assert len([each for each in paths.worktrees.iterdir() if each.is_dir()]) == 2
    assert [each["changes"] for each in chore.to_review()] == ["1 file changed, +1 -0: three"]


@pytest.mark.parametrize(
    ("url", "flags", "said"),
    [
        ("git@gitlab.invalid:team/app.git", (), "glab is not on the PATH"),
        ("https://git.invalid/team/app.git", ("--forge", "gitea"), "tea is not on the PATH"),
        ("https://git.invalid/team/app.git", (), "none of gh, glab and tea is signed in"),
        ("https://github.invalid/team/app.git", (), "gh auth login"),
    ],
)
def test_a_forge_that_cannot_be_used_is_refused_when_the_job_is_added(chore, cli, monkeypatch, url, flags, said):
    (chore.folder / "signed-out").touch()
    (chore.folder / "bin/git").symlink_to(shutil.which("git"))
    git(chore.repo, "remote", "set-url", "origin", url)
    monkeypatch.setenv("PATH", str(chore.folder / "bin"))
    job = ("cron", "add", "--every", "1d", "--project", chore.repo, "--command", "true", "--branch", "fix")
    refused = cli(*job, "--pull-request", *flags)
    assert (refused.code, said in " ".join(refused.err.split())) == (1, True), refused.err
    cli.ok(*job, "--push")
