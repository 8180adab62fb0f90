"""The last day's alerts, which a patrol is shown so that it does not say the same thing in other words."""

from openclaw_cli.core.durations import DAY, rough_duration
from openclaw_cli.core.text import one_line
from openclaw_cli.features.heartbeat.tables import patrols
from openclaw_cli.features.heartbeat.tables.patrols import Alert
from openclaw_cli.runner.agent.untrusted import user_prompt
from openclaw_cli.store.database import Tx

_MOST = 20
_KEPT_CHARS = 800
_SHOWN_BYTES = 2_000
_ALREADY_TOLD = "You sent these alerts in the last day. Tell of one of these things again only if it has changed."


def _of_last_day(tx: Tx, agent_id: str, now: int) -> list[Alert]:
    return [each for each in patrols.state(tx, agent_id).last_alerts if 0 <= now - each.at < DAY]


def remember(tx: Tx, agent_id: str, text: str, now: int) -> None:
    alerts = (*_of_last_day(tx, agent_id, now), Alert(now, one_line(text, _KEPT_CHARS)))
    patrols.change(tx, agent_id, last_alerts=alerts[-_MOST:])


def for_prompt(tx: Tx, agent_id: str, now: int) -> str:
    """A part of a patrol's prompt, or "" when there were no alerts. The more there are, the less of each is shown."""
    alerts = _of_last_day(tx, agent_id, now)
    if not alerts:
        return ""
    lines = (f"- {rough_duration(now - each.at)} ago: {each.text}" for each in alerts)
    share = _SHOWN_BYTES // len(alerts)
    return user_prompt(_ALREADY_TOLD, "\n".join(line.encode()[:share].decode(errors="ignore") for line in lines))
