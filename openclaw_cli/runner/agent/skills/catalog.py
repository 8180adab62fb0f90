"""The skills within one run's reach: which copy wins, whose the variables are, and what each one lacks.

A SKILL.md may be a model's work, so nothing in it grants anything. Variables come from the config alone and belong to
one folder. `requires` is only ever a reason to leave a skill out.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from openclaw_cli.config import secrets
from openclaw_cli.config.front_matter import Missing, find_missing, in_words, split_names
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings
from openclaw_cli.config.skills import SkillEntry
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.rights import Rights, variable_name
from openclaw_cli.runner.agent.skills.folders import Place, SkillFolder, Source, is_true, read_place, real
from openclaw_cli.runner.agent.skills.programs import Programs


class Skill(msgspec.Struct, frozen=True):
    folder: SkillFolder
    enabled: bool
    missing: Missing
    problem: str | None  # why the run cannot have it, with the remedy
    hides: tuple[Path, ...] = ()  # the other folders with its name
    variables: dict[str, str] = {}
    programs: tuple[Path, ...] = ()  # files that the sandbox must be shown

    @property
    def name(self) -> str:
        return self.folder.name


def _places_in(source: Source, folder: Path) -> list[Place]:
    return [Place(source, folder / "skills"), Place(source, folder / ".agents" / "skills")]


class Catalog:
    def __init__(
        self, settings: Settings, agent_id: str | None, project: str | None, rights: Rights, *, outside: bool = False
    ) -> None:
        """`outside` is for an outside agent, which runs its commands itself."""
        self._settings, self._rights, self._outside = settings, rights, outside
        self._agent = agent = settings.agent(agent_id)
        self._entries = {name.casefold(): entry for name, entry in settings.config.skills.entries.items()}
        own = [real(expanded(project))] if project else []
        workspaces = [real(settings.agent(each).workspace) for each in (agent.id, *settings.agent_ids)]
        self._writable = list(dict.fromkeys([*own, *workspaces, real(settings.paths.worktrees)]))
        self._home = self._writable[0]
        self._programs = Programs(settings, rights, self._home, outside=outside)
        self.places = [
            *_places_in("workspace", agent.workspace),
            *(place for folder in own for place in _places_in("project", folder)),
            Place("state", settings.paths.skills),
            *(Place("extra", settings.paths.state / expanded(each)) for each in settings.config.skills.load.extra_dirs),
        ]

    @cached_property
    def skills(self) -> list[Skill]:
        """One skill for each name, in order of precedence."""
        copies: dict[str, dict[Path, SkillFolder]] = {}
        for folder in self._read(self.places):
            copies.setdefault(folder.name.casefold(), {}).setdefault(folder.path, folder)
        return [self._evaluate(list(each.values())) for each in copies.values()]

    def find(self, name: str) -> Skill:
        wanted = name.strip().casefold()
        by_name = (each for each in self.skills if each.name.casefold() == wanted)
        by_folder = (each for each in self.skills if each.folder.path.name.casefold() == wanted)
        if found := next(by_name, None) or next(by_folder, None):
            return found
        advice = did_you_mean(name, [each.name for each in self.skills])
        where = f"Put its folder, with a SKILL.md, in {self._settings.paths.skills}."
        raise UserError(f"There is no skill named {name!r}.", advice or where)

    def require(self, name: str) -> Skill:
        skill = self.find(name)
        if skill.problem:
            raise UserError(f"The skill {skill.name} cannot be used. {skill.problem}")
        return skill

    def check_usable_outside(self, name: str) -> None:
        if self._outside and self._entries.get(name.casefold(), SkillEntry()).has_variables:
            raise UserError(
                f"An outside agent runs its own commands, so the skill {name}'s variables could not be masked.",
                f"Use another model, or move them from skills.entries.{name} to the agent's env under acp.agents.",
            )

    def _read(self, places: Sequence[Place]) -> Iterator[SkillFolder]:
        for place in places:
            yield from read_place(self._settings.paths, place, self._writable)

    def _evaluate(self, copies: list[SkillFolder]) -> Skill:
        """Choose among the folders of one name, and work out whether the run can use that skill."""
        entry = self._entries.get(copies[0].name.casefold(), SkillEntry())
        owner = self._owner(entry, copies) if entry.has_variables or entry.path else copies[0]
        folder = owner or copies[0]
        key = (
            f'skills.entries."{folder.name}"' if re.search(r"[][/']", folder.name) else f"skills.entries.{folder.name}"
        )
        missing = self._missing(entry, folder)
        skill = Skill(folder, entry.enabled, missing, None, tuple(each.path for each in copies if each is not folder))
        try:
            _check_ready(skill, key)
            if not owner:
                raise _not_the_owner(entry, folder, key)
            variables = self._variables(entry, folder, key)
            programs = () if is_true(folder.metadata.always) else tuple(self._programs_of(folder))
            shown = [str(each) for each in (folder.path, *programs) if not each.is_relative_to(self._home)]
            self._settings.policy.check_rights(Rights(allow_read=tuple(shown), secrets=tuple(variables)))
        except UserError as error:
            return msgspec.structs.replace(skill, problem=str(error))
        return msgspec.structs.replace(skill, variables=variables, programs=programs)

    def _missing(self, entry: SkillEntry, folder: SkillFolder) -> Missing:
        """What the skill requires and the run lacks. For a skill marked `always`, only the system counts."""
        given = {*entry.env, *([folder.metadata.primary_env] if entry.api_key else ())}
        missing = find_missing(
            folder.metadata,
            self._settings.written,
            has_program=lambda name: os.sep not in name and shutil.which(name),
            has_variable=lambda name: name in given or (name in self._rights.secrets and os.environ.get(name)),
        )
        if is_true(folder.metadata.always):
            return {kind: names if kind == "os" else [] for kind, names in missing.items()}
        return missing

    def _owner(self, entry: SkillEntry, copies: list[SkillFolder]) -> SkillFolder | None:
        """The copy that gets the entry's variables, or None if that is unclear.

        A model can make a skill of any name, so a copy that it can write never takes another's variables.
        """
        if entry.path:
            named = self._settings.paths.state / expanded(entry.path)
            return next((each for each in copies if each.path == real(named)), None)
        if protected := [each for each in copies if each.protected]:
            return protected[0]
        if copies[0].source == "workspace" and copies[0].name.casefold() not in self.in_other_workspaces:
            return copies[0]
        return None

    @cached_property
    def in_other_workspaces(self) -> set[str]:
        others = {real(self._settings.agent(each).workspace) for each in self._settings.agent_ids}
        others -= {real(self._agent.workspace)}
        places = [place for folder in others for place in _places_in("workspace", folder)]
        return {folder.name.casefold() for folder in self._read(places)}

    def _variables(self, entry: SkillEntry, folder: SkillFolder, key: str) -> dict[str, str]:
        variables = {name: secrets.require(value, f"{key}.env.{name}") for name, value in entry.env.items()}
        if entry.api_key:
            if not folder.metadata.primary_env:
                raise UserError(f"{key}.apiKey is set, but the skill names no primaryEnv.", f"Use {key}.env instead.")
            name = variable_name(folder.metadata.primary_env)
            # Commands outside the sandbox get it too, where a name such as BASH_ENV would choose code to run.
            if not (folder.protected or secrets.is_secret(name)):
                raise UserError(f"Its primaryEnv, {name}, is not named like a key or token.", f"Use {key}.env instead.")
            variables.setdefault(name, secrets.require(entry.api_key, f"{key}.apiKey"))
        self.check_usable_outside(folder.name)
        return variables

    def _programs_of(self, folder: SkillFolder) -> Iterator[Path]:
        requires = folder.metadata.requires
        for choices in (*([name] for name in split_names(requires.bins)), split_names(requires.any_bins)):
            yield from self._programs.needed_for(choices, may_show=folder.protected)


def _check_ready(skill: Skill, key: str) -> None:
    """Raise if the skill is turned off, cannot be read, or lacks what it requires. `key` is its place in the config."""
    if not skill.enabled:
        raise UserError("It is turned off.", f"Run: openclaw config set {shlex.quote(f'{key}.enabled')} true")
    if skill.folder.problem:
        raise UserError(skill.folder.problem)
    if lacks := in_words(skill.missing):
        raise UserError(lacks, _how_to_supply(skill.missing, key))


def _how_to_supply(missing: Missing, key: str) -> str:
    if missing["os"]:
        return ""
    remedies = ["Install what is missing on the gateway's PATH."] if missing["bins"] or missing["anyBins"] else []
    remedies += [f"Set the variables under {key}.env, or give --secret."] if missing["env"] else []
    return " ".join(remedies)


def _not_the_owner(entry: SkillEntry, folder: SkillFolder, key: str) -> UserError:
    if entry.path:
        cause = f"{key} is for the skill in {entry.path}, and this one is in {folder.path}."
    elif folder.source != "workspace":
        cause = f"A model can write {folder.path}, so it gets the variables of {key} only if you name it."
    else:
        cause = f"Another agent's workspace has a skill of this name too, so whose variables {key} holds is unclear."
    words = shlex.join(["openclaw", "config", "set", f"{key}.path", str(folder.path)])
    return UserError(cause, f"If you put this one there, run: {words}")


def mentioned_names(message: str) -> list[str]:
    """The names that a prompt calls a skill, as in "use the trello skill" or "skill `trello`"."""
    quoted, name = "[`'\"“”]", r"([\w-]{1,64})"
    pattern = rf"\b(?:use|using|run|with|follow|via) (?:the|my|your|our) {quoted}?{name}{quoted}? skill\b"
    found = re.findall(rf"{pattern}|\bskill {quoted}{name}{quoted}", message, re.IGNORECASE)
    vague = ("right", "best", "relevant", "appropriate", "same", "matching", "named", "following", "above")
    return [each for pair in found for each in pair if each and each.lower() not in vague]


def mentions(message: str, name: str) -> bool:
    """Whether a prompt names this skill.

    A skill's name is often an ordinary word, so it counts only beside the word skill, or as $name.
    """
    exact = rf"(?<![a-z0-9-])(?:{re.escape(name)})(?![a-z0-9-])"
    pattern = rf"\${exact}|{exact}\W{{0,3}}(?:skill|技能)|(?:skills?|技能)\W{{0,3}}{exact}"
    return bool(re.search(pattern, message, re.IGNORECASE))
