"""Learn the secrets of the folders that a run works in, before it can print one."""

import asyncio
from pathlib import Path

from openclaw_cli.core.jobs import Command
from openclaw_cli.core.masking import hide
from openclaw_cli.core.runs import Outcome
from openclaw_cli.host.project_secrets import in_projects
from openclaw_cli.runner.command import command_folder
from openclaw_cli.runner.run import Run, Work


async def with_project_secrets(run: Run, work: Work) -> Outcome:
    """The stage that masks what a project's .env and git config hold. The run's commands can still use those files."""

    def find() -> set[str]:
        payload = run.spec.payload
        own = command_folder(run, payload) if isinstance(payload, Command) else run.workdir
        return in_projects(
            {own, *(Path(path).expanduser() for path in (*run.spec.rights.allow_read, *run.spec.rights.allow_write))}
        )

    hide(await asyncio.to_thread(find))
    return await work(run)
