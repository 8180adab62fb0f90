"""A Codex automation.toml."""

import os
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch, as_tuple
from openclaw_cli.core.jobs import AgentTurn, Job, Thinking
from openclaw_cli.features.cron.intake import Intake, Notes, instant_in, not_carried
from openclaw_cli.features.cron.job_build import new_job
from openclaw_cli.features.cron.job_export import options_of
from openclaw_cli.features.importing.loose_json import fit

HINT = "Pause or delete these automations in the Codex app, or each will run twice."

_THINKING: dict[str, Thinking] = {"none": "off", **{level: level for level in get_args(Thinking)}}


class _Automation(msgspec.Struct, frozen=True):
    prompt: str
    rrule: str
    version: int = 1
    id: str = ""
    kind: str = "cron"
    name: str = ""
    status: str = "ACTIVE"
    timezone: str | None = None
    model: str = ""
    reasoning_effort: str = ""
    execution_environment: str = ""
    target_thread_id: str = ""
    target: dict[str, Any] = {}
    cwds: tuple[str, ...] | str = ()
    created_at: Any = None
    updated_at: Any = None


def take_automation(table: dict[str, Any], place: str, intake: Intake) -> None:
    intake.take(str(table.get("name") or table.get("id") or place), partial(_job, table, intake))


def _job(table: dict[str, Any], intake: Intake, notes: Notes) -> Job:
    automation = fit(table, _Automation, "", notes)
    if automation.kind.lower() not in ("cron", "heartbeat"):
        raise UserError(f"The kind {automation.kind!r} is unknown.", "The kinds are cron and heartbeat.")
    status = automation.status.strip().upper()
    if status not in ("ACTIVE", "PAUSED"):
        notes.append(f"its status is {status}, so it is imported disabled.")
    if automation.target_thread_id:
        notes.append("it woke a Codex thread. Here it keeps a session of its own, without that thread's history.")
    payload = _turn(automation, notes)
    projects = _projects(automation, notes)
    worktree = {"worktree": True, "local": False}.get(automation.execution_environment.lower())
    if worktree is None and automation.execution_environment:
        notes.append(not_carried(f"execution_environment {automation.execution_environment!r}"))
    patch = JobPatch(
        id=automation.id.strip() or intake.stable_id(f"{automation.name}\n{automation.rrule}\n{automation.prompt}"),
        name=automation.name.strip() or None,
        enabled=status == "ACTIVE",
        rrule=automation.rrule,
        tz=automation.timezone,
        session=f"session:{automation.target_thread_id}" if automation.target_thread_id else None,
        projects=projects,
        worktree=worktree if projects else None,
        **options_of(payload),
    )
    job = new_job(patch, intake.created_at(automation.created_at, notes))
    return replace(job, updated_at_ms=instant_in(automation.updated_at) or job.created_at_ms)


def _turn(automation: _Automation, notes: Notes) -> AgentTurn:
    model, effort = automation.model.strip(), automation.reasoning_effort.strip().lower()
    if model and "/" not in model:
        model = f"openai/{model}"
        notes.append(f"its model is {model}, which needs an API key here. A ChatGPT sign-in is not carried over.")
    if effort and effort not in _THINKING:
        notes.append(f"the reasoning effort {effort!r} is unknown here, so the agent's own applies.")
    return AgentTurn(message=automation.prompt, model=model or None, thinking=_THINKING.get(effort))


def _projects(automation: _Automation, notes: Notes) -> tuple[str, ...]:
    folders = as_tuple(automation.cwds)
    if not folders and "project_id" in automation.target:
        folders = (str(automation.target["project_id"]),)
    projects = []
    for folder in dict.fromkeys(map(os.path.expanduser, folders)):
        if not os.path.isabs(folder):
            what = "a Windows path" if PureWindowsPath(folder).drive else "not a full path"
            notes.append(f"its folder {folder} is {what} and is left out. Set one with cron edit --project.")
            continue
        projects.append(folder)
    return tuple(projects)
