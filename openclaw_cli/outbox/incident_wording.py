"""The words of an incident, from its opening to its end. A condition brings its own, from its `conditions.py`."""

from collections.abc import Sequence

from msgspec.structs import replace

from openclaw_cli.core.conditions import Condition, Subject
from openclaw_cli.core.durations import rough_words
from openclaw_cli.core.lacks import Lack
from openclaw_cli.core.notices import Cause, Notice, Trouble
from openclaw_cli.core.phrases import Gist, Words, brief, lines, listed, say
from openclaw_cli.core.text import one_line

_MOST_NAMES = 12
_OF_A_QUEUE: tuple[Cause, ...] = ("delivery_delayed", "delivery_late")
# The title, the cause, and that it is over
_LACKS: dict[Lack, tuple[Words, Words, Words]] = {
    "disk": (
        say("Disk full"), say("A disk is full, so jobs fail. Make room on it."),
        say("No job fails for a full disk any more."),
    ),
    "network": (
        say("No network"), say("Jobs fail to reach the network. Check the connection, and the address below."),
        say("No job fails for want of a network any more."),
    ),
    "sandbox": (
        say("No sandbox"), say("The sandbox does not work here, so jobs that need it fail."),
        say("No job fails for want of the sandbox any more."),
    ),
}  # fmt: skip


def of_condition(subject: Subject, condition: Condition) -> Notice:
    return Notice(condition.code, subject, condition.title, condition.detail, condition.remedy, condition.advice)


def _with_lines(notice: Notice, *more: Words) -> Notice:
    return replace(notice, detail=lines(notice.detail, *more))


def _listed(names: Sequence[str]) -> Words:
    shown = listed(one_line(name, 40) for name in names[:_MOST_NAMES])
    others = len(names) - _MOST_NAMES
    return say("{names} and {count:,} more", names=shown, count=others) if others > 0 else shown


def _inputs_lost(count: int) -> Words:
    if not count:
        return ""
    return say(
        "Inputs that were not handled: {count:,}. The inbox has each, with a command to run it again.", count=count
    )


def _held_back(names: Sequence[str]) -> Words:
    return say("It held back runs of {names}. They are not made up for.", names=_listed(names)) if names else ""


def _provider_words(provider: str, fault: str) -> tuple[Words, Words, Words]:
    """The title, the cause and the remedy."""
    if fault == "auth":
        return (
            say("Key refused: {provider}", provider=provider),
            say("{provider} refuses the key, so nothing that needs its models can run.", provider=provider),
            say("Mend the key, then run any of these jobs. The other missed runs are made up for."),
        )
    if fault == "quota":
        return (
            say("Out of credit: {provider}", provider=provider),
            say(
                "The account at {provider} is out of credit, so nothing that needs its models can run.",
                provider=provider,
            ),
            say("Top it up, then run any of these jobs. The other missed runs are made up for."),
        )
    return (
        say("Not answering: {provider}", provider=provider),
        say("{provider} is not answering, so nothing that needs its models can run.", provider=provider),
        say("Check the network, or start it if it is your server. When it answers, the missed runs are made up for."),
    )


def opened(trouble: Trouble, names: Sequence[str], inputs_lost: int) -> Notice:
    """The trouble's own words, and who is affected. For a provider's, the member's words are only the error."""
    notice, lost = trouble.notice, _inputs_lost(inputs_lost)
    if notice.cause == "budget_spent":
        return _with_lines(notice, _held_back(names), lost)
    if not trouble.is_shared:
        affected: Words = say("Affected: {names}", names=_listed(names)) if len(names) > 1 else ""
        if affected and notice.cause in ("delivery_failed", "delivery_unknown"):  # its remedy is for only one of them
            status = "failed" if notice.cause == "delivery_failed" else "unknown"
            others = say("See them all with: {command}", command=f"openclaw deliveries list --status {status}")
            affected = lines(affected, others)
        return _with_lines(notice, affected, lost)
    affected = say("Affected so far: {names}", names=_listed(names))
    if trouble.lack:
        title, cause, _ = _LACKS[trouble.lack]
        return replace(notice, cause="machine_lacks", title=title, detail=lines(cause, notice.detail, affected, lost))
    title, cause, remedy = _provider_words(trouble.provider or "", trouble.cause)
    notice = replace(notice, cause="provider_failing", title=title, detail=cause, advice=say("More:"))
    return _with_lines(notice, brief(trouble.notice.detail), affected, lost, remedy)


def changed(opening: Notice) -> Notice:
    return _with_lines(opening, say("That is a different cause from the last one."))


def lasts(opening: Notice, lasted_ms: int, *, turns_weekly: bool) -> Notice:
    lasted = say("This began {duration} ago.", duration=rough_words(lasted_ms)) if lasted_ms else ""
    return _with_lines(opening, lasted, say("From now on you are reminded once a week.") if turns_weekly else "")


def flaps(opening: Notice, steady_ms: int) -> Notice:
    duration = rough_words(steady_ms)
    return _with_lines(
        opening,
        say("This comes and goes. You will hear again when it has stayed one way for {duration}.", duration=duration),
    )


def _ending(opening: Notice, names: Sequence[str]) -> Words:
    """That the trouble is over, in a sentence that can be read without its alert."""
    if opening.cause == "budget_spent":
        return lines(say("The budget allows paid models again."), _held_back(names))
    if opening.cause in _OF_A_QUEUE and names:
        return say("Messages no longer wait for {target}.", target=names[0])
    name = _listed(names) if len(names) > 1 else one_line(opening.subject.job_name or "", 60)
    of_jobs: dict[Cause, Words] = {
        "run_warning": say("{name} works again without a warning.", name=name),
        "job_paused": say("{name} can run again.", name=name),
        "job_stale": say("{name} is no longer overdue for a success.", name=name),
        "job_overdue": say("{name} is on time again.", name=name),
        "clock_skew": say("On time again: {names}", names=name),
        "run_late": say("The late run of {name} has ended.", name=name),
        "trigger_broken": say("What starts {name} works again.", name=name),
        "events_dropped": say("{name} keeps up with its events again.", name=name),
    }
    of_others: dict[Cause, Words] = {
        "heartbeat_failing": say("The heartbeat works again."),
        "heartbeat_starved": say("The heartbeat works again."),
        "heartbeat_late": say("The heartbeat works again."),
        "ping_failing": say("The gateway's ping works again."),
        "run_warning": say("The heartbeat does all of its work again."),
        "config_broken": say("The config can be read again."),
        "gateway_stalled": say("The gateway is at work again."),
    }
    known = (of_jobs if opening.subject.job_name else of_others).get(opening.cause)
    return known or say('The trouble "{title}" is over.', title=opening.title)


def ended(opening: Notice, trouble: Trouble, names: Sequence[str], lasted_ms: int) -> Notice:
    """For an incident whose last member brought no words of its own."""
    is_warning = opening.cause == "run_warning"
    title = (
        f"Cleared: the warning about {opening.subject.job_name or 'the heartbeat'}"
        if is_warning
        else f"Cleared: {opening.title}"
    )
    if not trouble.is_shared:
        text = _ending(opening, names)
        subject = replace(opening.subject, is_urgent=False) if opening.cause in _OF_A_QUEUE else opening.subject
        return Notice("condition_cleared", subject, Gist(title, text), text)
    if trouble.lack:
        text, runs = _LACKS[trouble.lack][-1], say("Their failed runs are not made up for.")
    else:
        provider, duration = trouble.provider or "", rough_words(lasted_ms)
        text = say("{provider} answers again, after {duration}.", provider=provider, duration=duration)
        if not lasted_ms:  # the clock has gone back
            text = say("{provider} answers again.", provider=provider)
        runs = say("Missed runs were made up for, as far as each job's --missed setting allows.")
    detail = lines(text, say("Affected: {names}", names=_listed(names)), runs)
    return Notice("condition_cleared", Subject(is_urgent=opening.subject.is_urgent), Gist(title, text), detail)


def over(ending: Notice, inputs_lost: int, *, steady_ms: int | None) -> Notice:
    steady = say("It has stayed well for {duration}.", duration=rough_words(steady_ms)) if steady_ms else ""
    return _with_lines(ending, steady, _inputs_lost(inputs_lost))


def passed(opening: Notice, trouble: Trouble, ending: Notice) -> Notice:
    """One message for an incident that cost work, and ended before it could be told."""
    if trouble.is_shared:
        return _with_lines(ending, brief(trouble.notice.detail))
    return _with_lines(opening, say("That is over now."))
