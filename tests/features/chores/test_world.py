"""What set-up, the model, the check and a flow's commands can see and change in a worktree."""

import os
from pathlib import Path

import pytest

from openclaw_cli.host.sandbox.project_homes import without_credentials
from tests.host.repos import commit, git, make_repo, needs_sandbox, write_script
from tests.support.models import calls, says

pytestmark = needs_sandbox


def test_all_share_a_lasting_home_the_whole_checkout_and_the_named_programs(chore, cli, server, monkeypatch):
    tools = Path.home() / ".local/bin"
    write_script(tools / "note", 'echo "$1" >> ~/cache; cp ~/cache ../seen')
    (tools / "private").write_text("hunter2")
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    commit(chore.repo, {"web/index.js": "\n", "seen": ""})
    server.script("model", *[calls("exec", command=f"note model; ! test -e {tools}/private"), says("Done.")] * 2)
    job = ("--message", "Go.", "--setup", "note setup", "--verify", "note check", "--branch", "fix")
    cli.ok("cron", "add", "--name", "chore", "--manual", "--project", chore.repo / "web", *job)
    assert [chore.run().get("warnings") for _ in range(2)] == [None, None]
    assert git(chore.repo, "show", "fix:seen").split() == ["setup", "model", "check"] * 2


def test_a_check_outside_a_worktree_finds_its_program_too(cli, monkeypatch):
    write_script(Path.home() / "bin/judge", "true")
    monkeypatch.setenv("PATH", f"{Path.home()}/bin:{os.environ['PATH']}")
    cli.ok("cron", "add", "--name", "job", "--manual", "--command", "true", "--verify", "judge")
    cli.ok("cron", "run", "job", "--wait")


def test_the_folder_of_a_subproject_cannot_be_swapped_for_a_link(chore, cli, server, tmp_path):
    commit(chore.repo, {"web/index.js": "\n"})
    (outside := tmp_path / "outside").mkdir()
    server.script("model", calls("exec", command=f"cd ..; mv web old && ln -s {outside} web"), says("Done."))
    job = ("--project", chore.repo / "web", "--message", "Go.", "--verify", "touch checked")
    cli.ok("cron", "add", "--name", "chore", "--manual", *job)
    assert ("changes" in chore.run(), list(outside.iterdir())) == (False, [])


def test_links_in_the_home_lead_none_of_our_writes_outside(chore, server, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (Path.home() / ".config/uv").mkdir(parents=True)
    (Path.home() / ".config/uv/uv.toml").write_text("offline = true\n")
    (notes := Path.home() / ".config/notes").mkdir()
    swap = f"grep offline ~/.config/uv/uv.toml && rm -r ~/.config && ln -s {outside} ~/.config"
    server.script("model", calls("exec", command=swap), says("One."), calls("exec", command="true"), says("Two."))
    chore.add("--message", "Go.", "--allow-read", notes)
    assert [chore.run().get("warnings") for _ in range(2)] == [None, None]
    assert list(outside.iterdir()) == []


def test_setup_has_the_network_and_cannot_change_the_repository(chore, server):
    before = (chore.repo / ".git/config").read_text()
    hook = 'git config core.hooksPath .husky && touch "$(git rev-parse --git-common-dir)/hooks/pre-commit"'
    connect = f"bash -c 'echo > /dev/tcp/127.0.0.1/{server.server_port}'"
    chore.add("--command", "true", "--setup", f"touch '{chore.repo}/new'; git branch other; {hook} && {connect}")
    assert (chore.run().get("error"), git(chore.repo, "status", "--short")) == (None, "")
    assert ((chore.repo / ".git/config").read_text(), chore.branches()) == (before, ["main"])
    assert not (chore.repo / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(("flags", "checked"), [(["--allow-network"], "2"), ([], "1")])
def test_changed_dependencies_are_set_up_again_if_the_model_has_the_network(chore, server, flags, checked):
    commit(chore.repo, {"deps.lock": "1\n"})
    server.script("model", calls("write", path="deps.lock", content="2\n"), says("Raised."))
    setup = "mkdir -p env; cp deps.lock env"
    chore.add("--message", "Go.", "--setup", setup, "--verify", f"grep {checked} env/deps.lock", *flags)
    run = chore.run()
    assert (run["status"], run["changes"]) == ("ok", "1 file changed, +1 -1: deps.lock")
    assert [each["code"] for each in run.get("warnings", [])] == ([] if flags else ["setup_skipped"])


def test_allow_write_opens_one_folder_and_never_ours(chore, cli, paths, server, tmp_path):
    out = tmp_path / "out"
    answers = calls("exec", command=f"touch {out}/one"), calls("write", path=f"{out}/two", content="x")
    server.script("model", *answers, calls("write", path=f"{tmp_path}/other/three", content="x"), says("Done."))
    chore.add("--message", "Go.", "--allow-write", out)
    assert f"--allow-write {tmp_path}/other" in str(chore.run())
    assert (sorted(os.listdir(out)), (tmp_path / "other").exists()) == (["one", "two"], False)
    for folder in (Path.home(), paths.state / "worktrees", tmp_path, chore.repo / ".git/hooks", "/usr/local"):
        assert cli("cron", "edit", "chore", "--allow-write", folder).code == 1


def test_registry_settings_come_without_credentials():
    given = (
        "registry=https://ada:pw@mirror.example/npm/\r\n//mirror.example/:_authToken=abc\r\n"
        "//other.example/:_authToken=${NPM_TOKEN}\nprefix=/home/ada/.npm\n# token abc\n"
        '[registries.own]\nindex = "sparse+https://mirror.example/"\ntoken = "abc"\n  npmAuthToken: abc\n'
    )
    assert without_credentials(given).splitlines() == [
        "registry=https://mirror.example/npm/",
        "//other.example/:_authToken=${NPM_TOKEN}",
        "[registries.own]",
        'index = "sparse+https://mirror.example/"',
    ]


@pytest.fixture
def vendored(chore, tmp_path):
    """The project has a submodule, which has one of its own."""
    git(tmp_path, "config", "--global", "protocol.file.allow", "always")
    inner, library = make_repo(tmp_path / "inner"), make_repo(tmp_path / "library")
    for parent, name, path in ((library, "inner", "inner"), (chore.colleague, "library", "vendor/lib")):
        git(parent, "submodule", "-q", "add", f"../{name}", path)
        commit(parent, {".gitignore": "*.pyc\n" if parent != library else ""})
    git(chore.colleague, "push", "-q", "origin", "main")
    assert inner.is_dir()
    return chore


def test_submodules_are_there_and_their_pointers_stay(vendored, cli):
    work = "cp vendor/lib/inner/a.txt copy; touch vendor/lib/cache.pyc"
    check = "touch vendor/lib/report; git status --short | grep copy"
    vendored.add_command(work, "--setup", "git submodule update --init --recursive", "--verify", check)
    run = vendored.run()
    assert (run.get("error"), run.get("warnings")) == (None, None)
    assert git(vendored.repo, "diff", "--name-only", "origin/main", "fix") == "copy"
    cli.ok("cron", "edit", "chore", "--command", "touch copy; echo x >> vendor/lib/inner/a.txt")
    assert "change to vendor/lib/inner/a.txt, in a submodule" in vendored.run()["error"]


def test_a_submodule_comes_from_the_checkout_or_is_warned_of(vendored, tmp_path):
    vendored.add_command("ls vendor/lib")
    (tmp_path / "library").rename(tmp_path / "away")
    assert [each["code"] for each in vendored.run()["warnings"]] == ["submodule_missing"]
    (tmp_path / "away").rename(tmp_path / "library")
    git(vendored.repo, "pull", "-q")
    git(vendored.repo, "submodule", "-q", "update", "--init", "--recursive")
    (tmp_path / "library").rename(tmp_path / "away")
    run = vendored.run()
    assert ("a.txt" in run["summary"], run.get("warnings"), run.get("changes")) == (True, None, None)


def test_a_flows_commands_are_confined_unless_every_model_step_waits_for_them(chore, cli, server, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    server.script("model", says("Done."))
    steps = {
        "first": "", "beside": "", "after": 'needs = ["model"]', "last": 'when = "always"',
        "trusted": 'needs = ["model"]\nsandbox = "none"',
    }  # fmt: skip
    text = f'project = "{chore.repo}"\n[[steps]]\nid = "model"\nneeds = ["first"]\nmessage = "Go."\n'
    for name, keys in steps.items():
        text += f'[[steps]]\nid = "{name}"\n{keys}\ncommand = "touch {marks}/{name} {name} || ls {name}"\n'
    text += '[[steps]]\nid = "piped"\ncommand = "cat absent | cat"\n'
    (file := tmp_path / "flow.toml").write_text(text, encoding="utf-8")
    assert "cat before a |" in " ".join(cli.ok("tasks", "flow", "run", file, "--wait").err.split())
    assert sorted(os.listdir(marks)) == ["first", "trusted"]
    assert chore.to_review()[0]["changes"].startswith("5 files changed")
