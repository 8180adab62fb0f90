"""The step for the owner's time zone and language. It comes first, since the first job's time is read in it."""

import os
import re

from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.config.settings import Settings
from openclaw_cli.core import zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.times import to_local
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.host.clock import now_ms

_LANGUAGES = {"en": "English", "zh": "Chinese"}
_CHINESE_ZONES = ("Asia/Shanghai", "Asia/Urumqi", "Asia/Hong_Kong", "Asia/Macau", "Asia/Taipei", "Asia/Singapore")


def present(settings: Settings) -> str | None:
    return settings.config.agents.defaults.user_timezone


def set_up(answers: Answers, draft: Draft) -> str:
    zone = "" if answers.flags.keys() == {"language"} else _set_zone(answers, draft)
    return f"{zone} {_set_language(answers, draft)}".strip()


def _set_language(answers: Answers, draft: Draft) -> str:
    """It is asked only where the zone or the locale makes Chinese likely, or it was chosen before."""
    defaults = draft.settings().config.agents.defaults
    is_likely = defaults.user_timezone in _CHINESE_ZONES or os.environ.get("LANG", "").startswith("zh")
    if not ("language" in answers.flags or (answers.interactive and (is_likely or defaults.language != "en"))):
        return ""
    typed = answers.text("language", "Language of notices in a chat, en or zh (中文)", defaults.language)
    language = re.split("[-_]", typed.lower())[0]
    if language not in _LANGUAGES:
        raise UserError(f"There are no notices in {typed!r}.", "Choose en or zh.")
    draft.set("agents", "defaults", "language", to=language)
    return f"Notices are in {_LANGUAGES[language]}."


def _set_zone(answers: Answers, draft: Draft) -> str:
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
