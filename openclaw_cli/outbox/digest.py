"""Make one message of several notices that have waited."""

from collections import Counter
from collections.abc import Sequence

from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.notices import Cause, Notice
from openclaw_cli.core.phrases import Words, brief, lines, paragraphs, say
from openclaw_cli.core.remedies import FrontEnd

_MOST_WHOLE = 5  # alerts that a digest gives in full
_MOST_TITLES = 60
_SHARED: tuple[Cause, ...] = (
    "provider_failing", "machine_lacks", "budget_spent", "runs_missed", "clock_skew", "delivery_failed",
    "delivery_unknown",
)  # fmt: skip


def digest(held: Sequence[Notice], front_end: FrontEnd) -> Notice:
    """Several notices as one. Patrols' findings come first and whole, since the inbox does not have them."""
    findings = [each for each in held if each.cause == "patrol_finding"]
    alerts = [each for each in held if each.cause != "patrol_finding"]
    title = say("{count:,} alerts", count=len(held))
    written = "\n\n".join(each.written for each in findings)
    parts = [each.detail for each in findings]
    whole = alerts if len(alerts) <= _MOST_WHOLE else list(filter(_names_jobs_in_its_text, alerts))[:_MOST_WHOLE]
    parts += [_titled(each.title, each.text(front_end)) for each in whole]
    if len(whole) < len(alerts):
        parts.append(_titles([each for each in alerts if each not in whole]))
    return Notice(
        "alerts_held",
        Subject(is_urgent=any(each.subject.is_urgent for each in held)),
        title,
        paragraphs(*parts),
        written=written,
        files=tuple(file for each in findings for file in each.files),
        inbox_ids=tuple(item_id for each in whole for item_id in each.inbox_ids),
    )


def _names_jobs_in_its_text(alert: Notice) -> bool:
    """Whether it may be about several jobs, which its title alone would leave out."""
    return alert.cause in _SHARED or (alert.cause == "condition_cleared" and not alert.subject.job_id)


def _titled(title: Words, text: Words) -> Words:
    return text if str(text).startswith(str(title)) else lines(title, text)


def _titles(alerts: Sequence[Notice]) -> Words:
    titles = {str(title): title for title in (brief(each.title, 80) for each in alerts)}
    counts = Counter(str(brief(each.title, 80)) for each in alerts)
    rows = [
        say("{title} ({count:,} times)", title=titles[title], count=count) if count > 1 else titles[title]
        for title, count in counts.items()
    ]
    others = len(rows) - _MOST_TITLES
    more = say("And {count:,} others.", count=others) if others > 0 else ""
    heading = say("{count:,} alerts:", count=len(alerts))
    return lines(heading, *rows[:_MOST_TITLES], more, say("Read them with: openclaw inbox list"))
