"""The sources that a model may give a job: those that its own tools could read. Each read is checked again."""

import os
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.jobs import allows_tool
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.sources import form_of
from openclaw_cli.core.variables import names_in
from openclaw_cli.runner.reader.addresses import NotGranted, check_addresses

_BY_OWNER = "Name it yourself, with openclaw cron add --source."


def check_may_name(settings: Settings, spec: RunSpec, sources: tuple[str, ...]) -> None:
    """Refuse a source that is beyond this run's rights."""
    spec = settings.with_rights(spec)
    for source in sources:
        form = form_of(source)
        if form in ("command", "mail") or names_in(source):
            raise Refused("Only the user can make a command, mail or a variable a source.", lift=_BY_OWNER)
        _check_has_tool(spec, "web_fetch" if form == "address" else "read")
        if form == "address":
            _check_address(settings, spec, source)
        else:
            _check_path(settings, spec, source)


def _check_has_tool(spec: RunSpec, tool: str) -> None:
    if not allows_tool(getattr(spec.payload, "tools_allow", None), tool):
        raise Refused(f"This run has no {tool} tool, so it cannot name such a source.", lift=_BY_OWNER)


def _check_address(settings: Settings, spec: RunSpec, url: str) -> None:
    """Judge an address by its spelling, since a transaction looks up no name."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError as error:
        raise UserError(f"A source is not a valid address: {error}.", "Give one such as https://example.com") from None
    try:
        known = [str(ip_address(host))]
    except ValueError:
        known = []
    try:
        check_addresses(spec.rights, host, port, known)
    except NotGranted as error:
        raise Refused(error.cause, error.remedy, lift=settings.how_to_grant(spec, "allow_hosts", error.grant)) from None


def _check_path(settings: Settings, spec: RunSpec, path: str) -> None:
    from openclaw_cli.host.sandbox.bounds import Bounds
    from openclaw_cli.runner.private_files import withheld

    if spec.audience.group:
        raise Refused("A group's job can have only addresses as its sources.", lift="Ask in a direct chat.")
    workspace = settings.agent(spec.agent_id).workspace
    bounds = Bounds(settings.paths, workspace, spec.rights, (), lambda *right: settings.how_to_grant(spec, *right))
    bounds.withhold(withheld(settings, spec))
    bounds.check(Path(os.path.realpath(workspace / os.path.expanduser(path))), writing=False)
