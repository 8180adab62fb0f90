"""The step for the service that keeps the gateway running."""

from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support.output import progress, say
from openclaw_cli.cli.support.words import warn_of
from openclaw_cli.config.settings import Settings
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.features.setup.service import missing_variables, start
from openclaw_cli.host.process.locks import gateway_pid
from openclaw_cli.host.service_units import service_for


def present(settings: Settings) -> str | None:
    pid = gateway_pid(settings.paths)
    return f"a running service (pid {pid})" if pid and service_for(settings.paths).file.exists() else None


def set_up(answers: Answers, draft: Draft) -> str:
    settings, service = draft.settings(), service_for(draft.paths)
    for variable in missing_variables(settings, service):
        if value := answers.secret("", "The service needs " + variable, variable, needed=False):
            draft.give(variable, value)
    if stored := draft.save():  # the gateway reads them as it starts
        say(f"The service is given {', '.join(stored)}.")
    lacking = missing_variables(settings, service)
    service.install(settings.config.gateway.drain_seconds, lacking)
    say(f"Wrote {service.file}")
    warn_of(f"The service is not given {variable}, so what needs it will fail." for variable in lacking)
    if pid := gateway_pid(draft.paths):
        return (
            f"A gateway is running already (pid {pid}). To start the service afresh: "
            "openclaw gateway stop && openclaw gateway start"
        )
    with progress("Starting the service"):
        pid, warnings = start(service)
    warn_of(warnings)
    return f"The gateway is running (pid {pid})."
