"""The step for an outside watcher, since a gateway that has died cannot say so."""

from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support.output import progress
from openclaw_cli.config.secrets import expand
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.targets import Target, url_host
from openclaw_cli.core.variables import names_in
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.outbox import direct


def present(settings: Settings) -> str | None:
    url = settings.config.gateway.ping
    return f"a ping to {url_host(url)}" if url else None


def set_up(answers: Answers, draft: Draft) -> str:
    answers.hint("ping", "Make a check at a service such as Healthchecks. It tells you when the calls stop.")
    url = answers.text("ping", "The check's ping URL")
    if not expand(url).startswith(("http://", "https://")):
        raise UserError("That is not a URL.", "Copy the check's whole address, from https:// on.")
    for name in names_in(url):
        draft.give(name, f"${{{name}}}")  # a service has none of this shell's variables
    draft.set("gateway", "ping", to=url)
    settings = draft.settings()
    with progress("Calling it"):
        error = direct.send(settings, Target("ping", expand(url)), "", "").error
    if error:
        raise UserError(f"The ping failed: {error}", "Check the address.")
    return f"The watcher took the ping. The gateway calls it every {settings.config.gateway.ping_every}."
