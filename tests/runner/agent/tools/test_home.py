"""A path that the user granted as ~/something has that name in the model's commands too."""

from pathlib import Path

import pytest

from openclaw_cli.runner.agent.tools.home import link_into_home
from tests.host.repos import needs_sandbox
from tests.runner.helpers import make_repository
from tests.support.models import calls, says
from tests.support.turns import said_to_model, use_model

FILES = (".config/mail/login", ".config/git/config", ".cache/page", "脚本/a/run.sh", "diary")


@pytest.fixture
def users(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "ada"))
    for name in FILES:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"<{name}>")
    return home


@pytest.mark.parametrize(
    ("granted", "linked"),
    [
        (["脚本/a/run.sh", "脚本", "脚本"], ["脚本"]),
        ([".config"], [".config/git/config", ".config/mail"]),
        (["", ".config/mail"], [".config/mail", "diary", "脚本"]),
        (["../ada/diary", "gone", "/usr"], []),
    ],
)
def test_links_are_made_only_in_the_commands_home(users, tmp_path, granted, linked):
    (home := tmp_path / "scratch/home").joinpath(".config/git").mkdir(parents=True)
    link_into_home(home, [users / each for each in granted])
    links = sorted(each for each in tmp_path.rglob("*") if each.is_symlink())
    assert [(each, each.readlink()) for each in links] == [(home / each, users / each) for each in linked]


@needs_sandbox
def test_a_command_reads_what_was_granted_by_its_usual_name(cli, paths, server, users):
    use_model(paths, server)
    line = "cat ~/.config/mail/login ~/脚本/a/run.sh ~/diary; echo x > ~/.config/mail/login"
    server.script("model", calls("exec", command=line), says("Done."))
    rights = "--allow-read", "~/.config/mail", "--project", users / "脚本"
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--message", "Go.", *rights)
    cli("cron", "run", "j", "--wait")
    said = str(said_to_model(server.requests("model")[-1], "tool"))
    assert "<.config/mail/login><脚本/a/run.sh>" in said and "<diary>" not in said
    assert Path(users, FILES[0]).read_text() == f"<{FILES[0]}>"


@needs_sandbox
def test_a_check_does_too(cli, users, tmp_path):
    check = "--verify", "grep login ~/.config/mail/login", "--allow-read", "~/.config/mail"
    (users / ".config/git/config").unlink()
    project = make_repository(tmp_path / "project")
    cli.ok("cron", "add", "--name", "j", "--every", "1d", "--command", "true", "--project", project, *check)
    assert cli.ok("cron", "run", "j", "--wait").json["run"]["check"]["passed"]
