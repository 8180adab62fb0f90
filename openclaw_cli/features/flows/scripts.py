"""The files that a flow job runs as its owner, which an unattended turn may not change."""

from collections.abc import Iterator
from pathlib import Path

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import Command, FlowFile, Job
from openclaw_cli.core.sources import command_of
from openclaw_cli.features.cron.job_scripts import Line, scripts_in
from openclaw_cli.features.flows.flow_file import read_flow


def run_by(job: Job, flow: FlowFile, settings: Settings) -> Iterator[str]:
    """The flow's file, and the scripts that its steps name, in each folder where they may run."""
    yield flow.path
    try:
        definition = read_flow(Path(flow.path))
    except UserError:
        return  # none of its steps can run
    projects = [each for each in job.projects or [definition.project] if each]
    for step in definition.steps:
        lines: list[Line | None] = [command_of(each) for each in step.written_sources]
        if not projects:  # there a check is a part of the work, and is reviewed with it
            lines.append(step.verify)
        folders: list[str | Path] = [settings.agent(step.agent_id or job.agent_id).workspace, *projects]
        if isinstance(step.payload, Command):
            lines.append(step.payload.argv)
            folders += [step.payload.cwd or "", *(Path(each, step.written_cwd or "") for each in projects)]
        yield from scripts_in(lines, folders)
