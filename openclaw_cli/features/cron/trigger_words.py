"""What a job that has no times is waiting for, in words."""

from typing import assert_never

from openclaw_cli.core.jobs import (
    AfterSchedule,
    EventSchedule,
    ManualSchedule,
    OnExitSchedule,
    StreamSchedule,
    WatchSchedule,
)
from openclaw_cli.core.phrases import Words, join, listed, say, sentences
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron import chains
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.store.database import Tx


def trigger_words(tx: Tx, schedule: EventSchedule) -> Words:
    match schedule:
        case ManualSchedule():
            return say("Only when it is asked to.")
        case OnExitSchedule(command):
            return say("When this command ends: {command}", command=one_line(command))
        case AfterSchedule():
            return _after_words(tx, schedule)
        case WatchSchedule(paths):
            return say("When files change at: {names}", names=one_line(", ".join(paths), 400))
        case StreamSchedule(command, match=pattern):
            which = say("a line that matches {pattern}", pattern=one_line(pattern)) if pattern else say("a line")
            return say("When this program prints {which}: {names}", which=which, names=one_line(" ".join(command)))
        case _:
            assert_never(schedule)


def _after_words(tx: Tx, schedule: AfterSchedule) -> Words:
    names = {each: one_line(chains.leader_name(tx, each)) for each in schedule.job_ids}
    disabled = [name for each, name in names.items() if (leader := jobs.get(tx, each)) and not leader.job.enabled]
    if not schedule.other_job_ids:
        name = names[schedule.job_id]
        when = {
            "ok": say("When {name} succeeds.", name=name),
            "error": say("When {name} fails.", name=name),
            "any": say("When {name} succeeds or fails.", name=name),
        }
        return sentences(when[schedule.status], say("That job is disabled.") if disabled else None)
    leaders = join(say(" and "), names.values())
    when = {
        "ok": say("When {names} have each succeeded since it last ran.", names=leaders),
        "error": say("When {names} have each failed since it last ran.", names=leaders),
        "any": say("When {names} have each ended since it last ran.", names=leaders),
    }
    return sentences(when[schedule.status], say("Disabled: {names}.", names=listed(disabled)) if disabled else None)
