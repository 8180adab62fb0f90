"""The chat commands that put work off: /pause, /resume, /skip, /done and /snooze."""

import re

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.phrases import Words, say
from openclaw_cli.core.times import as_delay
from openclaw_cli.features.chat import turns
from openclaw_cli.features.chat.request import Request
from openclaw_cli.features.cron import pausing, reminders
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.cron.tables import reminders as sent_reminders
from openclaw_cli.features.cron.tables.reminders import Sent
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.store.database import Tx

_ALL = ("all", "全部", "所有")
_QUOTES = "\"'“”‘’"
_LOOK_BACK = 200  # reminders
_MOST_WORDS = 40
_CHINESE_UNITS = {"秒": "s", "分": "m", "分钟": "m", "小时": "h", "钟头": "h", "天": "d", "周": "w", "星期": "w"}
_CHINESE_DIGITS = {"两": 2, **{digit: value for value, digit in enumerate("一二三四五六七八九", 1)}}
_DIGIT = f"[{''.join(_CHINESE_DIGITS)}]"
_UNIT = "|".join(_CHINESE_UNITS)
_CHINESE_DELAY = rf"(?P<number>[0-9.]+|{_DIGIT}?十{_DIGIT}?|{_DIGIT})? ?个?(?P<half>半)?个?(?P<unit>{_UNIT})[以之]?后?"


def pause(tx: Tx, request: Request, words: str) -> Words:
    settings, now = request.settings, request.now
    reference, rest = _name_and_rest(tx, words)
    until = pausing.end_of(settings, _in_english(re.sub(r"(?i)^(for |until |till |到 ?)", "", rest)) or None, now)
    if reference.lower() in _ALL:
        return pausing.pause_all(tx, settings, until, now)
    return pausing.pause(tx, settings, jobs.find(tx, reference), until, now)


def _in_english(words: str) -> str:
    """A Chinese delay, such as 10分钟 or 一个半小时后, as the commands write it. Other words stay as they are."""
    found = re.fullmatch(_CHINESE_DELAY, words)
    if not (found and (found["number"] or found["half"])):
        return words
    return _in_digits(found["number"] or "0") + (".5" if found["half"] else "") + _CHINESE_UNITS[found["unit"]]


def _in_digits(number: str) -> str:
    """A number below a hundred, which may be in digits already."""
    tens, ten, ones = number.rpartition("十")
    if not ten:
        return str(_CHINESE_DIGITS.get(number, number))
    return str(10 * _CHINESE_DIGITS.get(tens, 1) + _CHINESE_DIGITS.get(ones, 0))


def _name_and_rest(tx: Tx, words: str) -> tuple[str, str]:
    """Split the words after the longest start that names a job, since a name may have spaces and end in a number."""
    parts = words.split(" ", _MOST_WORDS)
    for length in range(len(parts), 0, -1):
        name = " ".join(parts[:length]).strip(_QUOTES)
        if name.lower() in _ALL or jobs.exists(tx, name):
            return name, " ".join(parts[length:])
    return _without_delay(words)


def _without_delay(words: str) -> tuple[str, str]:
    """The name and the delay in words that have a delay at either end, or none."""
    parts = words.split(" ", _MOST_WORDS)
    for length in range(len(parts), 0, -1):
        for delay, name in ((parts[-length:], parts[:-length]), (parts[:length], parts[length:])):
            if found := as_delay(_in_english(" ".join(delay).removeprefix("for "))):
                return " ".join(name).strip(_QUOTES), found
    return words, ""


def resume(tx: Tx, request: Request, reference: str) -> Words:
    if reference.lower() in _ALL:
        return pausing.resume_all(tx, request.now)
    return pausing.resume(tx, request.settings, jobs.find(tx, reference), request.now)


def skip(tx: Tx, request: Request, reference: str) -> Words:
    return pausing.skip(tx, request.settings, jobs.find(tx, reference), request.now)


def done(tx: Tx, request: Request, reference: str) -> Words:
    return reminders.done(tx, _job_meant(tx, request, reference))


def snooze(tx: Tx, request: Request, words: str) -> Words:
    if words.isascii() and words.isdigit() and not jobs.exists(tx, words):
        raise UserError(say("That number needs a unit."), say("For ten minutes, send: /snooze 10m"))
    reference, delay = (words, "") if jobs.exists(tx, words) else _without_delay(words)
    job_id = _job_meant(tx, request, reference)
    return reminders.snooze(tx, request.settings, job_id, reminders.snooze_ms(delay), request.now)


def _job_meant(tx: Tx, request: Request, reference: str) -> str:
    """The job whose reminder is meant: that of a button, of a name, of a reply, or else the latest in this chat."""
    if request.message.kind == "button":
        return _job_of_run(tx, reference)
    if reference:
        return jobs.find_id(tx, reference, removed_too=True)
    replied_to = turns.replied_to(tx, request)
    if replied_to and replied_to.is_reminder and replied_to.task_id:
        return _job_of_run(tx, replied_to.task_id)
    here = (each for each in sent_reminders.latest(tx, _LOOK_BACK) if _came_here(tx, request, each))
    latest = next(here, None)
    if not latest:
        raise UserError(say("No reminder has been sent here."), say("Add its name to the command. /jobs lists them."))
    return (next((each for each in here if each.again_at), latest) if latest.is_done else latest).job_id


def _job_of_run(tx: Tx, task_id: str) -> str:
    """The job of a run's reminder. Yesterday's button must not mark today's as done."""
    sent = sent_reminders.of_task(tx, task_id)
    if not sent:
        raise UserError(say("Nothing was done, as that reminder is an old one."), say("Use the latest one."))
    return sent.job_id


def _came_here(tx: Tx, request: Request, sent: Sent) -> bool:
    """Whether the reminder went to this chat."""
    targets = (each.to for each in deliveries.of_task(tx, sent.task_id))
    return any(each.channel == request.chat.channel and each.to.rpartition(":")[2] in request.ids for each in targets)
