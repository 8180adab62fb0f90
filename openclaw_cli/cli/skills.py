"""openclaw skills"""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import example, make_app
from openclaw_cli.cli.support.output import JsonFlag, fields, print_json, say, warn
from openclaw_cli.cli.support.tables import Column, Styled, status_cell, table
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.record import Record
from openclaw_cli.core.text import plural
from openclaw_cli.runner.agent.skills.catalog import Catalog, Skill
from openclaw_cli.runner.skill_checks import catalog_for, unclaimed_entries

_COPY_IT = "Copy the skill's folder to where `openclaw skills list` looks."
_SOURCES = {
    "workspace": "openclaw-workspace", "project": "agents-skills-project", "state": "openclaw-managed",
    "extra": "openclaw-extra",
}  # fmt: skip

app = make_app(
    "Instructions and files that teach the model a task.",
    lists_by_default=True,
    lacking=dict.fromkeys(("install", "update", "search"), _COPY_IT),
)

AgentFlag = Annotated[str | None, typer.Option("--agent", metavar="ID", help="As this agent has them.")]
ProjectFlag = Annotated[str | None, typer.Option("--project", metavar="DIR", help="With this project's skills.")]


def _catalog(agent: str | None, project: str | None) -> Catalog:
    settings = context.settings()
    if agent and agent not in settings.agent_ids and not settings.agent(agent).workspace.is_dir():
        advice = did_you_mean(agent, settings.agent_ids) or f"The agents are {', '.join(settings.agent_ids)}."
        raise UserError(f"There is no agent {agent!r}.", advice)
    if project and not os.path.isdir(os.path.expanduser(project)):
        raise UserError(f"The project {project} is not a folder.", "Give an existing one.")
    return catalog_for(settings, agent, project, settings.rights_for(agent))


def _sorted(catalog: Catalog) -> list[Skill]:
    return sorted(catalog.skills, key=lambda skill: skill.name.casefold())


class SkillView(Record, frozen=True):
    """A skill in OpenClaw's JSON."""

    name: str
    description: str
    source: str
    file_path: str
    base_dir: str
    eligible: bool
    disabled: bool
    model_visible: bool
    model_writable: bool
    missing: Mapping[str, Sequence[str]]
    variables: list[str]
    shadows: list[str]
    emoji: str | None = None
    homepage: str | None = None
    primary_env: str | None = None
    problem: str | None = None
    warning: str | None = None


def _view(skill: Skill) -> SkillView:
    folder = skill.folder
    return SkillView(
        name=skill.name,
        description=folder.description,
        source=_SOURCES[folder.source],
        file_path=str(folder.file),
        base_dir=str(folder.path),
        eligible=not skill.problem,
        disabled=not skill.enabled,
        model_visible=not (skill.problem or folder.manual),
        model_writable=not folder.protected,
        missing=skill.missing,
        variables=list(skill.variables),
        shadows=[str(each) for each in skill.hides],
        emoji=folder.metadata.emoji,
        homepage=folder.homepage,
        primary_env=folder.metadata.primary_env or None,
        problem=skill.problem,
        warning=folder.warning,
    )


def _folders(agent: str | None) -> dict[str, str]:
    settings = context.settings()
    return {"workspaceDir": str(settings.agent(agent).workspace), "managedSkillsDir": str(settings.paths.skills)}


def _status(skill: Skill) -> Styled:
    if not skill.enabled:
        return status_cell("disabled")
    return status_cell("problem" if skill.problem else "ready")


def _describe(skill: Skill) -> None:
    folder = skill.folder
    fields(
        [
            ("name", f"{skill.name} {folder.metadata.emoji or ''}".strip()),
            ("status", _status(skill)),
            ("problem", skill.problem),
            ("warning", folder.warning),
            ("description", folder.description or None),
            ("listed", "no, only --skill brings it in" if folder.manual else None),
            ("source", folder.source + ("" if folder.protected else ", which a model can write")),
            ("file", str(folder.file)),
            ("variables", ", ".join(skill.variables) or None),
            ("shadows", ", ".join(map(str, skill.hides)) or None),
            ("homepage", folder.homepage),
        ]
    )


@app.command("list", epilog=example("openclaw skills list --eligible"))
def list_(
    eligible: Annotated[bool, typer.Option("--eligible", help="Only those that can be used.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show all that is known of each.")] = False,
    agent: AgentFlag = None,
    project: ProjectFlag = None,
    json: JsonFlag = False,
) -> None:
    """List the skills, and whether each can be used."""
    catalog = _catalog(agent, project)
    skills = [skill for skill in _sorted(catalog) if not (eligible and skill.problem)]
    if json:
        print_json({**_folders(agent), "skills": [_view(skill) for skill in skills]})
    elif verbose and skills:
        for index, skill in enumerate(skills):
            if index:
                say()
            _describe(skill)
    else:
        places = "".join(f"\n  {place.path}" for place in catalog.places)
        table(
            [Column("Name"), Column("Status"), Column("Source"), Column("Description", flexible=True)],
            ([skill.name, _status(skill), skill.folder.source, skill.folder.description] for skill in skills),
            empty="No skill can be used." if eligible else f"No skills. Each is a folder with a SKILL.md, in:{places}",
        )
        if any((skill.problem or skill.folder.warning) and skill.enabled for skill in skills):
            warn("See what is wrong with: openclaw skills check")


@app.command(epilog=example("openclaw skills info trello"))
def info(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The skill.")],
    agent: AgentFlag = None,
    project: ProjectFlag = None,
    json: JsonFlag = False,
) -> None:
    """Show one skill: its file, its variables and what it lacks."""
    skill = _catalog(agent, project).find(name)
    if json:
        print_json(_view(skill))
    else:
        _describe(skill)


@app.command(epilog=example("openclaw skills check"))
def check(agent: AgentFlag = None, project: ProjectFlag = None, json: JsonFlag = False) -> None:
    """Say what keeps each skill from being used. Exits 1 if an enabled one cannot be read."""
    catalog = _catalog(agent, project)
    skills = _sorted(catalog)
    remarks = list(unclaimed_entries(context.settings(), catalog))
    remarks += [f"{skill.name}: {skill.folder.warning}" for skill in skills if skill.folder.warning and skill.enabled]
    ready = [skill.name for skill in skills if not skill.problem]
    off = [skill.name for skill in skills if not skill.enabled]
    lacking = [skill for skill in skills if skill.problem and skill.enabled]
    if json:
        counts = {"total": len(skills), "eligible": len(ready), "disabled": len(off)}
        print_json(
            {
                **_folders(agent),
                "summary": {**counts, "missingRequirements": len(lacking)},
                "eligible": ready,
                "disabled": off,
                "missingRequirements": [_view(skill) for skill in lacking],
                "warnings": remarks,
            }
        )
    else:
        say(f"{len(ready):,} of {plural(len(skills), 'skill')} can be used.")
        for skill in skills:
            if skill.problem:
                say([Styled(f"{skill.name}: ", "bold"), Styled(skill.problem)])
        for remark in remarks:
            warn(remark)
    raise typer.Exit(int(any(skill.folder.problem for skill in lacking)))
