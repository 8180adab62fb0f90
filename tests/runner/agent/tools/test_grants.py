"""--allow-read, --secret and the exec allow-list, in the real sandbox."""

import os

import pytest

from openclaw_cli.host.sandbox import confine
from openclaw_cli.runner.agent.instructions import system_prompt
from tests.host.repos import needs_sandbox, write_script
from tests.runner.agent.tools.conftest import Tools

pytestmark = needs_sandbox


def reading(*paths):
    return {"allow_read": tuple(map(str, paths))}


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_granted_path_is_read_and_never_written(tools, outside, whole_folder):
    (other := outside.with_name("other.txt")).write_text("other")
    run = tools(**reading(outside.parent if whole_folder else outside))
    assert run.sh(f"cat {outside}") == run.ok("read", path=str(outside)) == "dear diary"
    run.sh_fails(f"echo more >> {outside}")
    run.refused("write", path=str(outside), content="x")
    assert outside.read_text() == "dear diary"
    assert run.raw("read", f'{{"path": "{other}"}}').is_error is not whole_folder
    assert run.sh(f"cat {other} 2>/dev/null || echo hidden") == ("other" if whole_folder else "hidden")


def test_a_granted_link_works_under_its_own_name(tools, outside, tmp_path):
    (link := tmp_path / "我的 notes").symlink_to(outside.parent)
    run = tools(**reading(link))
    assert run.sh(f"cat '{link}/diary.txt'") == run.ok("read", path=f"{link}/diary.txt") == "dear diary"


@pytest.mark.parametrize("in_project", [False, True])
def test_a_folder_around_our_own_files_leaves_them_hidden(tools, paths, outside, tmp_path, in_project):
    paths.state.mkdir(exist_ok=True)
    paths.config.write_text("# private")
    run = tools(tmp_path / "project" if in_project else None, **reading(paths.state.parent, tmp_path))
    assert run.sh(f"cat {outside} && touch made && cat <<< ''") == "dear diary"
    assert "private" not in run.sh_fails(f"cat {paths.config}") + run.refused("read", path=str(paths.config))


def test_a_linked_store_keeps_its_journal_hidden(tools, paths, outside):
    paths.state.mkdir(exist_ok=True)
    for name in ("store.db", "store.db-wal"):
        outside.with_name(name).write_text("private")
    paths.database.symlink_to(outside.with_name("store.db"))
    run = tools(**reading(outside.parent))
    assert "private" not in run.sh(f"cat {outside.parent}/* 2>&1; true")
    run.refused("read", path=str(outside.with_name("store.db-wal")))


def test_a_project_may_read_the_workspace_but_not_the_store(tools, paths, tmp_path):
    (note := tools().workdir / "note.md").write_text("hello")
    run = tools(tmp_path / "project", **reading(note.parent))
    assert run.sh(f"cat {note}") == run.ok("read", path=str(note)) == "hello"
    for ours in (paths.state, paths.config, paths.database, paths.worktrees):
        assert "own files" in tools(tmp_path / "project", **reading(ours)).sh_fails("true")


def test_a_link_that_a_model_can_change_grants_nothing(tools, outside):
    (link := tools().workdir / "notes").symlink_to(outside.parent)
    assert "a model can change" in tools(**reading(link)).refused("read", path=str(outside))


@pytest.mark.parametrize("use", ["allow_read", "allow_write", "project"])
@pytest.mark.parametrize("is_project", [True, False])
def test_a_link_that_another_jobs_model_made_grants_nothing(tools, outside, tmp_path, use, is_project):
    (shared := tmp_path / "theirs/out").mkdir(parents=True)

    def mine():
        return tools(shared) if use == "project" else tools(tmp_path / "mine", **{use: (str(shared),)})

    theirs = tools(shared.parent) if is_project else tools(allow_write=(str(shared.parent),))
    theirs.sh(f"echo report > {shared}/diary.txt")
    assert mine().sh(f"cat {shared}/diary.txt") == "report"
    theirs.sh(f"rm -r {shared} && ln -s {outside.parent} {shared}")
    assert "a model can change" in mine().sh_fails(f"cat {shared}/diary.txt")
    assert "a model can change" in mine().refused("read", path=f"{shared}/diary.txt")


@pytest.mark.parametrize("use", ["allow_read", "project"])
def test_a_link_that_is_swapped_back_while_it_is_checked_grants_nothing(tools, outside, tmp_path, monkeypatch, use):
    (theirs := tmp_path / "theirs").mkdir()
    tools(theirs).sh(f"ln -s {outside.parent} out")
    link, resolve = theirs / "out", os.path.realpath
    run = tools(link) if use == "project" else tools(tmp_path / "mine", **reading(link))

    def resolve_and_swap(path, **options):
        real = resolve(path, **options)
        if path == link and link.is_symlink():
            link.unlink()
            link.mkdir()
        return real

    monkeypatch.setattr(os.path, "realpath", resolve_and_swap)
    assert "a model can change" in run.refused("read", path=str(outside))


def test_a_link_above_a_project_and_a_step_up_from_it_are_no_models(tools, outside, tmp_path):
    (tmp_path / "app").mkdir()
    (home := tmp_path / "linked").symlink_to(tmp_path)
    for _ in range(2):  # by the second, a command has been able to write the project
        assert tools(home / "app", **reading(home / "app/../elsewhere")).sh(f"cat {outside}") == "dear diary"


def test_the_owner_hears_the_remedy_for_a_project_behind_a_link(cli, tools, outside, tmp_path):
    (project := tmp_path / "app").mkdir()
    tools(project).sh(f"ln -s {outside.parent} notes")
    remedy = f"If you mean {outside.parent}, give that."
    assert remedy in cli.ok("cron", "add", "every 1d", "--message", "Go.", "--project", project / "notes").err
    run = tools(project / "notes")
    run.sh_fails("ls")
    assert remedy in " ".join(run.notes)


def test_further_folders_and_variables_reach_commands_masked(tools, paths):
    (folder := paths.state / "skills" / "board").mkdir(parents=True)
    (folder / "run.sh").write_text('echo "$BOARD_PASS ${#BOARD_PASS}"')
    run = Tools(tools().run.granting([folder], {"BOARD_PASS": "open-sesame"}))
    assert run.sh(f"bash {folder}/run.sh") == "*** 11"


@pytest.mark.parametrize(
    ("fields", "lift"),
    [
        (
            {"job_id": "abcd1234-0000-4000-8000-000000000000", **reading("/srv/a b")},
            "cron edit abcd1234 --allow-read '/srv/a b' --allow-read /",
        ),
        ({"trigger": "heartbeat"}, 'agents.defaults.rights.allowRead to ["/'),
        ({"trigger": "hook", "agent_id": "ops"}, "agents.entries.ops.rights.allowRead"),
        ({"trigger": "user"}, "`openclaw agent` --allow-read /"),
        ({"trigger": "flow"}, 'allowRead = ["/'),
    ],
)
def test_a_refusal_names_what_lifts_it(tools, outside, fields, lift):
    run = tools(**fields)
    run.refused("read", path=str(outside))
    assert lift in run.notes[0]


def test_the_model_is_told_its_rights_and_the_rule_of_the_allow_list(tools, outside, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    write_script(tmp_path / "bin" / "gog", "echo mail")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    run = tools(config={"tools": {"exec": {"allow": ["gog"]}}}, secrets=("MAIL_PASS",), **reading(outside))
    told = system_prompt(run.run, light=True, note=print)
    assert all(each in told for each in ("`gog`", "no pipe", "$MAIL_PASS", str(outside)))
    assert "no pipe" in run.sh_fails("gog x | head") and "no pipe" in run.sh_fails("gog x > out")
    assert run.sh("gog x") == "mail"


def test_a_link_chain_through_the_working_directory_supplies_no_program(tools, tmp_path):
    run = tools()
    (run.workdir / "hop").symlink_to("/bin/sh")
    (tmp_path / "tool").symlink_to(run.workdir / "hop")
    assert run.run.bounds().model_may_supply(tmp_path / "tool")


def test_where_apparmor_blocks_the_sandbox_the_owner_gets_the_whole_remedy(tools, tmp_path, monkeypatch):
    program = write_script(tmp_path / "bwrap", "echo setting up uid map: Permission denied >&2; exit 1")
    (switch := tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(confine, "_program", lambda: str(program))
    monkeypatch.setattr(confine, "_APPARMOR_SWITCH", switch)
    monkeypatch.setattr(confine, "_MACOS", False)
    (run := tools()).sh_fails("true")
    assert "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in run.notes[0]
