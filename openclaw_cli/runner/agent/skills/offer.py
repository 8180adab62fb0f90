"""What one turn gets of the skills: the prompt's section, and what its commands are shown."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.text import one_line, plural, well_formed
from openclaw_cli.core.warnings import RunWarning
from openclaw_cli.runner.agent.skills.catalog import Catalog, Skill, mentioned_names, mentions
from openclaw_cli.runner.agent.skills.folders import real

MAX_DESCRIPTION_CHARS = 1024  # the format's own limit

_HOW = (
    "# Skills\nBefore you do a task that one of these is for, read its file and follow it. "
    "In that file, {baseDir} and relative paths mean the file's folder."
)

_Variables = dict[str, tuple[str, str]]  # for each variable, the skill that sets it and its value


class Offer(NamedTuple):
    prompt: str = ""
    skills: tuple[Skill, ...] = ()
    warnings: tuple[RunWarning, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for skill in self.skills for name, value in skill.variables.items()}


def make_offer(settings: Settings, catalog: Catalog, turn: AgentTurn, workdir: Path) -> Offer:
    """Give a turn the skills that it names in full, and a list of the others. Raises if a named one cannot be had."""
    variables: _Variables = {}
    named = _named_skills(catalog, turn, variables)
    barred = _why_none_is_listed(turn)
    others = []
    if not barred or turn.speaks_of_skills:  # or else no skill folder need be read
        others = [skill for skill in catalog.skills if skill not in named]
    listing = _Listing(settings.config.skills.limits.max_skills_prompt_chars, real(workdir), variables, barred)
    for skill in others:
        listing.add(skill)
    sections = [_whole(skill) for skill in named]
    if listing.lines:
        sections.append("\n".join([_HOW, *listing.lines]))
    return Offer(
        prompt=well_formed("\n\n".join(sections)),
        skills=(*named, *listing.skills),
        warnings=tuple(_warnings(catalog, turn.message, listing)),
        left_out=() if barred else tuple(each.name for each in others if each.problem and each.enabled),
    )


def _named_skills(catalog: Catalog, turn: AgentTurn, variables: _Variables) -> list[Skill]:
    named = list({skill.name: skill for skill in map(catalog.require, turn.skills)}.values())
    for skill in named:
        if clash := _claim_variables(skill, variables):
            raise UserError(f"The skill {skill.name} cannot be used. {clash}")
    return named


class _Listing:
    """The prompt's list of skills, and why each other skill is not on it."""

    def __init__(self, max_chars: int, workdir: Path, variables: _Variables, barred: str | None) -> None:
        self._chars_left = max_chars
        self._workdir = workdir
        self._variables = variables
        self._barred = barred  # why the run gets no list
        self.lines: list[str] = []
        self.skills: list[Skill] = []
        self.reasons: dict[str, str] = {}  # by the skill's name
        self.cut = 0  # how many did not fit

    def add(self, skill: Skill) -> None:
        line = _line(skill, self._workdir)
        by_name = f"Give it --skill {skill.folder.path.name if ' ' in skill.name else skill.name}."
        if skill.problem:
            self.reasons[skill.name] = skill.problem
        elif self._barred or skill.folder.manual:
            why = self._barred or "It sets disable-model-invocation"
            self.reasons[skill.name] = f"{why}, so it is not listed. {by_name}"
        elif len(line) >= self._chars_left:
            self.reasons[skill.name] = f"The list of skills is full. {by_name}"
            self.cut += 1
        elif clash := _claim_variables(skill, self._variables):
            self.reasons[skill.name] = clash
        else:
            self._chars_left -= len(line) + 1
            self.lines.append(line)
            self.skills.append(skill)


def _warnings(catalog: Catalog, message: str, listing: _Listing) -> Iterator[RunWarning]:
    for text in _unmet(catalog, message, listing.reasons):
        yield RunWarning("skill_unavailable", text)
    if listing.cut:
        remedy = "Turn some off, or raise skills.limits.maxSkillsPromptChars."
        yield RunWarning("prompt_cut", f"{plural(listing.cut, 'skill')} did not fit in the prompt. {remedy}")


def _why_none_is_listed(turn: AgentTurn) -> str | None:
    if turn.light_context:
        return "The run has a light context"
    if turn.tools_allow is not None and {"*", "read", "exec"}.isdisjoint(turn.tools_allow):
        return "The run has no tool that reads a file"
    return None


def _claim_variables(skill: Skill, taken: _Variables) -> str | None:
    """Add the skill's variables to `taken`, or return why they clash with another skill's.

    Commands have one environment, so a skill must not be handed another's value.
    """
    for name, value in skill.variables.items():
        if name in taken and taken[name][1] != value:
            return f"The skill {taken[name][0]} sets {name} to another value. Use --light-context, and name one."
    taken.update({name: (skill.name, value) for name, value in skill.variables.items()})
    return None


def _whole(skill: Skill) -> str:
    folder = str(skill.folder.path)
    body = skill.folder.body.replace("{baseDir}", folder)
    return f"# Skill {skill.name}\nFollow this skill. Its files are in {folder}.{_variable_names(skill)}\n\n{body}"


def _line(skill: Skill, workdir: Path) -> str:
    file = skill.folder.file
    shown = file.relative_to(workdir) if file.is_relative_to(workdir) else file
    description = one_line(skill.folder.description, MAX_DESCRIPTION_CHARS)
    return f"- {skill.name} ({shown}): {description}{_variable_names(skill)}"


def _variable_names(skill: Skill) -> str:
    return f" Set for commands: {', '.join(f'${name}' for name in skill.variables)}." if skill.variables else ""


def _unmet(catalog: Catalog, message: str, reasons: dict[str, str]) -> Iterator[str]:
    """The skills that the prompt speaks of, and that the model is not shown."""
    for name, reason in reasons.items():
        if mentions(message, name):
            yield f"The prompt names the skill {name}, which the run does not get. {reason}"
    for name in dict.fromkeys(mentioned_names(message)):
        try:
            catalog.find(name)
        except UserError as error:
            yield f"The prompt names a skill that the run does not get. {error}"
