"""The step for the owner's time zone. It comes first, since the first job's time is read in it."""

from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import zones
from openclaw_cli.core.times import to_local
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.host.clock import now_ms


def present(settings: Settings) -> str | None:
    return settings.config.agents.defaults.user_timezone


def set_up(answers: Answers, draft: Draft) -> str:
    current = present(draft.settings())
    hosts = zones.zone_name(zones.LOCAL)
    answers.hint("tz", f"On this machine it is {_clock(zones.LOCAL)}. If not where you are, type your zone,")
    answers.hint("tz", "such as Asia/Shanghai or Europe/Paris.")
    typed = answers.text("tz", "Time zone", current or hosts)
    if typed == hosts and not (current or answers.flags):  # nothing is set, so that jobs travel with a laptop
        return f"Times follow this machine's zone, {hosts}."
    chosen = zones.stored_name(typed)
    draft.set("agents", "defaults", "userTimezone", to=chosen)
    return f"Times are in {zones.zone_name(chosen)}, where it is {_clock(chosen)}."


def _clock(zone: str) -> str:
    return f"{to_local(now_ms(), zone):%H:%M}"
