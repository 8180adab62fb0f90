"""A flow file: steps, and what each waits for."""

import os
import re
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Annotated, Any, get_args

from msgspec import Meta, defstruct
from msgspec.structs import replace

from openclaw_cli.config.files import MIB, parse_toml, read_text
from openclaw_cli.config.tables import Table, convert
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.core.job_patch import JobOptions, JobPatch, Names
from openclaw_cli.core.jobs import AgentTurn, Command, lock_name
from openclaw_cli.core.record import key_name
from openclaw_cli.core.rights import FLAGS, OF_COMMANDS, granted, readable_path
from openclaw_cli.core.runs import Reading
from openclaw_cli.core.sources import as_stored, check_sources
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron.job_build import PAYLOAD_OPTIONS, changed_payload, grants_of, tools_left_out, words
from openclaw_cli.features.cron.job_file import require_one
from openclaw_cli.features.cron.job_rules import (
    MAX_RETRIES,
    check_agent_id,
    check_base_and_setup,
    check_payload,
    check_verify,
)
from openclaw_cli.features.flows.definition import FlowDefinition, Step, When
from openclaw_cli.features.sources.options import asks_for_tools

MAX_BYTES = MIB
MAX_STEPS = 1000


class _File(Table, frozen=True):
    name: str = ""
    project: str | None = None
    base: str | None = None
    setup: str | None = None
    steps: tuple[dict[str, Any], ...] = ()


class _OwnKeys(Table, frozen=True):
    id: str
    needs: Names = ()
    retries: Annotated[int, Meta(ge=0, le=MAX_RETRIES)] = 0
    locks: Names = ()
    approval: bool = False
    agent: str | None = None
    queue: str | None = None
    when: str = "success"
    verify: str | None = None
    verify_attempts: int | None = None


_SOURCE_KEYS = ("sources", "source_select", "on_change")
# A step takes a job's rights, sources and payload options, but for `input`: it reads the output of its needs.
_JOB_KEYS = {
    name: kind
    for name, kind in JobOptions.__annotations__.items()
    if name != "input" and name in (*PAYLOAD_OPTIONS["command"], *PAYLOAD_OPTIONS["message"], *FLAGS, *_SOURCE_KEYS)
}
_StepKeys: Any = defstruct("_StepKeys", [(*each, None) for each in _JOB_KEYS.items()], bases=(_OwnKeys,))


def read_flow(path: Path) -> FlowDefinition:
    file = convert(parse_toml(read_text(path, MAX_BYTES), str(path)), _File, str(path))
    if not file.steps:
        raise UserError(f"{path} has no steps.", "Add a [[steps]] table with an id and a command or a message.")
    if len(file.steps) > MAX_STEPS:
        raise UserError(f"{path} is over the limit of {MAX_STEPS:,} steps.", "Split it into several flows.")
    steps: dict[str, Step] = {}
    places: dict[str, str] = {}
    for number, table in enumerate(file.steps, 1):
        place = f"{path}, step {number}" + (f" ({one_line(str(table['id']), 64)})" if "id" in table else "")
        keys = convert(table, _StepKeys, place)
        if keys.id in steps:
            first = list(steps).index(keys.id) + 1
            raise UserError(f"{place}: id: step {first} has this id too.", "Give each step its own.")
        require_one(table, ("command", "message"), place)
        try:
            steps[keys.id] = _step(table, keys, path.absolute().parent)
        except UserError as error:
            raise UserError(f"{place}: {error.cause}", error.remedy) from None
        places[keys.id] = place
    ordered = sorted(_in_order(steps, places), key=lambda step: step.is_final)
    if ordered[0].is_final:
        raise UserError(f"{path} has only steps for failure and clean-up.", "Add a step without when.")
    try:
        return _with_project(FlowDefinition(file.name.strip() or path.stem, _marked_after_model(ordered)), file, path)
    except UserError as error:
        raise UserError(f"{path}: {error.cause}", error.remedy) from None


def _marked_after_model(ordered: list[Step]) -> tuple[Step, ...]:
    """Mark each step that may meet a model's work: all but those that every message step waits for."""
    bit = {step.id: 1 << number for number, step in enumerate(ordered)}
    ordinary = sum(bit[step.id] for step in ordered if not step.is_final)
    before: dict[str, int] = {}
    before_every_model = -1
    for step in ordered:
        before[step.id] = ordinary if step.is_final else 0
        for need in step.needs:
            before[step.id] |= bit[need] | before[need]
        if isinstance(step.payload, AgentTurn):
            before_every_model &= before[step.id]
    return tuple(replace(step, after_model=not before_every_model & bit[step.id]) for step in ordered)


def _with_project(definition: FlowDefinition, file: _File, path: Path) -> FlowDefinition:
    for key in ("project", "base", "setup"):
        value = getattr(file, key)
        if value is not None and not value.strip():
            raise UserError(f"{key} is empty.", "Give it a value, or leave it out.")
    base = file.base and file.base.strip()
    check_base_and_setup(base, file.setup)
    definition = replace(definition, base=base, setup=file.setup)
    if not file.project:
        return definition
    from openclaw_cli.host.git.command import repository_root

    try:
        project = readable_path(file.project, str(path.absolute().parent))
        os.fsencode(project)
    except UnicodeEncodeError:
        raise UserError("project: this locale cannot spell that path.", "Set LC_ALL=C.UTF-8.") from None
    if not os.path.isdir(project):
        raise UserError(f"project: {one_line(project)} is not a folder.", "Give one, relative to the file's folder.")
    return replace(definition, project=project, in_place=not repository_root(Path(project)))


def _step(table: dict[str, Any], keys: _OwnKeys, folder: Path) -> Step:
    if not re.fullmatch(r"[\w.-]{1,64}", keys.id):
        raise UserError("id: expected up to 64 letters, digits, dots, - and _.")
    when = next((each for each in get_args(When) if each == keys.when.strip().lower()), None)
    if not when:
        raise UserError(f"when: {one_line(keys.when, 60)!r} is not known.", 'Use "failure", "always" or "success".')
    if keys.approval and when != "success":
        raise UserError(f'approval does not go with when = "{when}": such a step runs unattended.', "Leave one out.")
    if keys.agent is not None:
        check_agent_id(keys.agent.lower())
    if "command" in table:
        _refuse_rights(table)
    patch = JobPatch(**{name: getattr(keys, name) for name in _JOB_KEYS}, folder=str(folder))
    payload = _payload(patch)
    check_verify(keys.verify, keys.verify_attempts, payload)
    return Step(
        id=keys.id,
        payload=payload,
        needs=tuple(dict.fromkeys(words(keys.needs))),
        retries=keys.retries,
        locks=tuple(dict.fromkeys(map(lock_name, words(keys.locks)))),
        approval=keys.approval,
        agent_id=keys.agent and keys.agent.lower(),
        queue=keys.queue,
        when=when,
        verify=keys.verify,
        verify_attempts=keys.verify_attempts,
        reading=_reading(patch, payload),
        written_sources=as_stored(patch.sources or (), None),
        written_cwd=getattr(keys, "cwd", None),
        **granted(grants_of(patch)),
    )


def _reading(patch: JobPatch, payload: AgentTurn | Command) -> Reading | None:
    specs = as_stored(() if patch.sources is None else patch.sources, patch.folder)
    check_sources(specs, patch.source_select, patch.on_change)
    without_tools = not asks_for_tools(payload, grants_of(patch))
    return Reading(specs, patch.source_select, bool(patch.on_change), without_tools=without_tools) if specs else None


def _refuse_rights(table: dict[str, Any]) -> None:
    """Refuse the rights that only a model's tools have on a command step."""
    for key in (key_name(right) for right in FLAGS if right not in OF_COMMANDS):
        if key in table:
            raise UserError(f"{key} does not go with a command.", "Leave it out.")


def _payload(patch: JobPatch) -> AgentTurn | Command:
    """A step's checked payload. A command with no cwd runs in the flow file's folder."""
    payload = changed_payload(AgentTurn(""), patch)
    if absent := tools_left_out(patch):
        raise UserError(f"tools: there is no tool {absent[0]!r} here.", "Leave it out.")
    assert isinstance(payload, AgentTurn | Command)
    check_payload(payload)
    if isinstance(payload, Command) and payload.cwd is None:
        return replace(payload, cwd=patch.folder)
    return payload


def _check_needs(steps: dict[str, Step], places: dict[str, str]) -> None:
    """Refuse a need that names no step, or one that runs only at the flow's end."""
    for step in steps.values():
        for need in step.needs:
            if need not in steps:
                advice = did_you_mean(need, steps) or f"The steps are {one_line(', '.join(steps))}."
                raise UserError(f"{places[step.id]}: needs: there is no step {need!r}.", advice)
            if steps[need].is_final and not step.is_final:
                raise UserError(
                    f'{places[step.id]}: needs: {need} has when = "{steps[need].when}", so it runs after this step.',
                    "Give this step a when too, or remove the need.",
                )


def _in_order(steps: dict[str, Step], places: dict[str, str]) -> tuple[Step, ...]:
    """Each step after its needs, and otherwise in the file's order."""
    _check_needs(steps, places)
    sorter = TopologicalSorter({step.id: step.needs for step in steps.values()})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise UserError(
            f"{places[cycle[0]]}: needs: there is a cycle: {' needs '.join(cycle)}.", "Remove one of these needs."
        ) from None
    position = {step_id: index for index, step_id in enumerate(steps)}
    ready: list[tuple[int, str]] = []
    ordered = []
    while sorter.is_active():
        for step_id in sorter.get_ready():
            heappush(ready, (position[step_id], step_id))
        _, step_id = heappop(ready)
        ordered.append(steps[step_id])
        sorter.done(step_id)
    return tuple(ordered)
