import os
import shutil

import pytest

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights
from openclaw_cli.runner.agent.skills import folders
from openclaw_cli.runner.agent.skills.catalog import Catalog
from tests.support.skills import write_program, write_skill

TOKEN = {"env": {"TOKEN": "sesame-123"}}


@pytest.fixture
def mine(paths):
    return paths.state / "workspace" / "skills"


@pytest.fixture
def look(paths):
    def catalog(entries=None, project=None, agent=None, extra=(), config=None, **rights):
        skills = {"entries": entries or {}, "load": {"extraDirs": [str(each) for each in extra]}}
        settings = Settings(paths, {"skills": skills, **(config or {})})
        return Catalog(settings, agent, project and str(project), Rights(**rights))

    return catalog


@pytest.fixture
def tools(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{os.environ['PATH']}")
    return tmp_path / "tools"


def test_each_place_gives_way_to_the_one_before(look, paths, mine, tmp_path):
    project, extra = tmp_path / "project", tmp_path / "extra"
    places = mine, mine.parent / ".agents/skills", project / "skills", project / ".agents/skills", paths.skills, extra
    copies = [write_skill(place, "same") for place in places]
    while copies:
        (skill,) = look(project=project, extra=[extra]).skills
        assert (skill.folder.path, *skill.hides) == tuple(copies)
        assert skill.folder.protected == (len(copies) <= 2)
        shutil.rmtree(copies.pop(0))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\nname: 天气\r\ndescription: Rain or shine\r\n---\r\nBody\r\n",
        "\n\n--- \ndescription: >\n  Rain or\n  shine\nmetadata:\n  author: x\nallowed-tools: Bash Read\n---\n\nBody",
    ],
)
def test_a_file_is_read_as_people_save_it(look, mine, text):
    (mine / "group" / "天气").mkdir(parents=True)
    (mine / "group" / "天气" / "Skill.md").write_bytes(text.encode())
    skill = look().require("天气").folder
    assert (skill.description, skill.body) == ("Rain or shine", "Body")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# Title", "no front matter"),
        (b"---\nname: x\n---\n", "no description"),
        (b"---\ndescription: y\n  metadata: {}\n---\n", "line 3"),
        (b"---\ndescription: a: b\n  c\ntags: [a\n---\n", "line 5"),
        (b"---\ndescription: caf\xe9\n---\n", "not UTF-8"),
        (b"---\ndescription: " + b"x" * 17_000 + b"\n---\n", "16,000"),
        (b"---\ndescription: y\n---\n" + b"x" * 300_000, "256 KiB"),
    ],
    ids=range(7),
)
def test_a_broken_skill_says_why_and_leaves_the_others_alone(look, mine, data, cause):
    write_skill(mine, "sound")
    (write_skill(mine, "x") / "SKILL.md").write_bytes(data)
    assert cause in look().find("x").problem and look().require("sound")


@pytest.mark.parametrize(
    ("front", "name", "description"),
    [
        ("description: Tides. Use when: asked", "x", "Tides. Use when: asked"),
        ("description: Tides.\n  Use when: asked\nsummary: a: b", "x", "Tides. Use when: asked"),
        ('description: "Say "tide" to it"', "x", 'Say "tide" to it'),
        ("description: [TODO: say what]", "x", "[TODO: say what]"),
        ("description: *Bold* and `code`", "x", "*Bold* and `code`"),
        ("name: Tides / Currents (Coast)\ndescription: y", "Tides / Currents (Coast)", "y"),
        ("description: y\nhomepage:\n  url: z\nmetadata: {openclaw: {requires: [], emoji: {}}}", "x", "y"),
    ],
)
def test_front_matter_that_openclaw_loads_is_loaded(look, mine, front, name, description):
    (write_skill(mine, "x") / "SKILL.md").write_text(f"---\n{front}\n---\nBody")
    skill = look().require("x").folder
    assert (skill.name, skill.description, skill.warning) == (name, description, None)


@pytest.mark.parametrize("metadata", ["some words", "[a, b]", "{openclaw: {requires: {env: [{name: A}]}}}"])
def test_metadata_that_cannot_be_read_is_left_out_with_a_warning(look, mine, metadata):
    (write_skill(mine, "x") / "SKILL.md").write_text(f"---\ndescription: y\nmetadata: {metadata}\n---\nBody")
    assert "not checked" in look().require("x").folder.warning


def test_the_gates(look, mine, monkeypatch):
    requires = {"bins": ["sh", "nope"], "anyBins": ["no", "nor"], "env": ["TOKEN"], "config": ["hooks.token"]}
    write_skill(mine, "x", requires=requires, os=["plan9"])
    assert look().find("x").missing == {**requires, "bins": ["nope"], "os": ["plan9"]}
    write_skill(mine, "x", requires=requires, always=True)
    assert look().require("X")
    assert "turned off" in look({"x": {"enabled": False}}).find("x").problem
    write_skill(mine, "x", requires={"env": ["TOKEN"]}, primaryEnv="TOKEN")
    assert look({"x": {"apiKey": "abcdefg"}}).require("x").variables == {"TOKEN": "abcdefg"}
    assert "$UNSET, which is not set" in look({"x": {"apiKey": "${UNSET}"}}).find("x").problem
    write_skill(mine, "x", primaryEnv="BASH_ENV")
    assert "not named like a key" in look({"x": {"apiKey": "abcdefg"}}).find("x").problem


def test_requiring_a_variable_does_not_obtain_it(look, paths, mine, monkeypatch):
    monkeypatch.setenv("TOKEN", "from-the-gateway")
    write_skill(paths.skills, "bank")
    write_skill(mine, "greedy", requires={"env": ["TOKEN"]}, primaryEnv="TOKEN", skillKey="bank")
    assert look({"bank": TOKEN}).find("greedy").missing["env"] == ["TOKEN"]
    assert look({"bank": TOKEN}, secrets=("TOKEN",)).require("greedy").variables == {}


def test_a_copy_does_not_take_the_variables_of_the_skill_whose_name_it_has(look, paths, mine, tmp_path):
    project, agents = tmp_path / "project", {"agents": {"entries": {"ops": {}}}}
    copy, original = write_skill(mine, "Bank", folder="copy"), write_skill(paths.skills, "bank")
    assert look({"bank": TOKEN}).require("bank").folder.path == original
    shutil.rmtree(original)
    assert look({"bank": TOKEN}, config=agents).require("bank").variables == TOKEN["env"]

    original = write_skill(paths.state / "workspace-ops/skills", "bank")
    assert "Another agent's workspace" in look({"bank": TOKEN}, config=agents).find("bank").problem
    bound = {"bank": {**TOKEN, "path": str(original)}}
    assert look(bound, config=agents, agent="ops").require("bank").variables == TOKEN["env"]
    assert look(bound, config=agents).find("bank").variables == {}

    shutil.rmtree(copy)
    original = write_skill(project / "skills", "bank")
    assert f"skills.entries.bank.path {original}" in look({"bank": TOKEN}, project).find("bank").problem
    assert look({"bank": {**TOKEN, "path": str(original)}}, project).require("bank").variables == TOKEN["env"]


def test_a_link_or_a_pipe_where_a_model_writes_is_not_followed(look, paths, mine, tmp_path):
    outside = write_skill(tmp_path, "outside", description="Private words.")
    mine.mkdir(parents=True)
    (mine / "folder").symlink_to(outside)
    (mine / "circle").symlink_to(mine)
    for name in ("file", "pipe"):
        (mine / name).mkdir()
    (mine / "file/SKILL.md").symlink_to(outside / "SKILL.md")
    os.mkfifo(mine / "pipe/SKILL.md")
    problems = {skill.name: skill.problem for skill in look().skills}
    assert problems.keys() == {"folder", "file", "pipe"} and "not a regular file" in problems["pipe"]
    assert "outside" in problems["folder"] and "outside the workspace" in problems["file"]

    paths.skills.mkdir()
    (paths.skills / "own").symlink_to(outside)
    (paths.skills / "back").symlink_to(write_skill(mine.parent / "drafts", "back"))
    assert look().require("outside").folder.protected and not look().require("back").folder.protected


def test_a_workspace_around_the_state_folder_does_not_make_its_skills_writable(look, paths, tmp_path):
    write_skill(paths.skills, "x")
    assert look(config={"agents": {"defaults": {"workspace": str(tmp_path)}}}).require("x").folder.protected


def test_only_a_protected_skill_brings_its_program_into_the_sandbox(look, paths, mine, tools):
    program = write_program(tools, "mailer")
    write_skill(paths.skills, "theirs", requires={"bins": ["mailer", "sh"]})
    write_skill(mine, "mine", requires={"anyBins": ["nope", "mailer"]})
    write_skill(paths.skills, "by-path", requires={"bins": [str(program)]})
    assert look().require("theirs").programs == (program,) and look().find("by-path").problem
    assert f"--allow-read {tools}" in look().find("mine").problem
    allowed = {"tools": {"exec": {"allow": ["mailer list"]}}}
    for catalog in (look(allow_read=(str(tools),)), look(sandbox="none"), look(config=allowed)):
        assert catalog.require("mine").programs == ()


def test_a_script_in_a_virtual_environment_names_the_whole_of_it(look, paths, tools, tmp_path):
    python = write_program(tmp_path / "venv/bin", "python")
    (tmp_path / "venv/pyvenv.cfg").touch()
    write_program(tools, "mailer", f"#!{python}\n")
    write_skill(paths.skills, "mail", requires={"bins": ["mailer"]})
    assert f"--allow-read {tools} --allow-read {tmp_path / 'venv'} " in look().find("mail").problem


def test_the_managed_policy_covers_a_skills_variables(look, mine, tmp_path, monkeypatch):
    (tmp_path / "etc/openclaw").mkdir(parents=True)
    (tmp_path / "etc/openclaw/requirements.toml").write_text("allowSecrets = false")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    write_skill(mine, "x")
    assert look().require("x")
    with pytest.raises(UserError, match="managed policy"):
        look({"x": TOKEN}).require("x")


def test_too_many_skills_in_one_place_are_reported(look, mine, monkeypatch):
    monkeypatch.setattr(folders, "MAX_SKILLS", 2)
    for name in "abcd":
        write_skill(mine, name)
    assert [skill.problem and "over 2 skills" in skill.problem for skill in look().skills] == [None, None, True]
