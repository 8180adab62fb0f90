"""A crontab, read as Debian's cron and cronie read it."""

import os
import pwd
import re
import shutil
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from openclaw_cli.core.durations import UNLIMITED_SECONDS
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.jobs import CronSchedule, Job
from openclaw_cli.core.schedule.cron import ALIASES
from openclaw_cli.core.schedule.schedules import cron_schedule, default_stagger_ms
from openclaw_cli.core.text import one_line
from openclaw_cli.features.cron.intake import UNLIMITED_NOTE, Intake, Notes, not_carried
from openclaw_cli.features.cron.job_build import new_job
from openclaw_cli.features.importing.crontab_names import Names

HINT = "Comment these lines out of the crontab (crontab -e), or each job will run twice."
MAX_VARIABLES = 200  # every job keeps its own copy

_SETTING = re.compile(r"""(["']?)([A-Za-z_]\w*)\1\s*=\s*(.*)""")
_ENTRY = re.compile(r"(@\w+|[\d*~]\S*(?:\s+\S+){4})\s+(.+)")
_USER_COLUMN_HEADING = re.compile(r"#.*\b(?:dow|\*)\s+user(?:-name)?\s+command\b|#[\s*]+user-name\s+command\b")
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
_CRON_ONLY = ("CRON_TZ", "MAILTO", "MAILFROM", "RANDOM_DELAY")


def take_crontab(text: str, source: str, intake: Intake) -> None:
    """Hand each of a crontab's entries to `intake`, with the variables that are set above it."""
    lines = [line.strip() for line in text.split("\n")]
    entries = _entries(lines, source)
    has_user_column = _has_user_column(lines, entries, source)
    names = Names()
    settings: dict[str, str] = {}
    comments: list[str] = []  # those just above the current line
    is_mailed = False
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            comments.append(line)
            continue
        if setting := _SETTING.fullmatch(line):
            settings[setting[2]] = _unquoted(setting[3])
            if len(settings) > MAX_VARIABLES:
                raise UserError(f"{source} is over the limit of {MAX_VARIABLES} variables.", "Import it in parts.")
        elif line:
            build = partial(_job, line, partial(names.take, comments), settings, has_user_column, intake)
            intake.take(f"line {number} ({one_line(line, 60)})", build)
            is_mailed = is_mailed or bool(settings.get("MAILTO"))
        comments = []
    if is_mailed:
        intake.warn("No mail is sent: output goes to your default chat, else the inbox.")
    if "RANDOM_DELAY" in settings:
        intake.warn(not_carried("RANDOM_DELAY"))
    if entries:
        intake.warn(f"Each job {UNLIMITED_NOTE}")
        intake.warn("Runs do not overlap here: a slot during a run is skipped (--overlap).")


def _entries(lines: list[str], source: str) -> list[re.Match[str]]:
    """The lines that have a schedule and a command. Raises if the text does not look like a crontab at all."""
    active = [line for line in lines if line and not line.startswith("#")]
    entries = list(filter(None, map(_ENTRY.fullmatch, active)))
    if not entries and not all(_SETTING.fullmatch(line) or line[0] in "*@0123456789" for line in active):
        raise UserError(
            f"{source} is not a crontab, a jobs.json, an OpenClaw store or a Codex automation.",
            "See openclaw cron import --help for what can be imported.",
        )
    return entries


def _has_user_column(lines: list[str], entries: list[re.Match[str]], source: str) -> bool:
    """Whether this is a system crontab, whose entries name a user before the command."""
    return (
        source == "/etc/crontab"
        or Path(source).parent.name == "cron.d"
        or any(entry[2].split()[0] == "root" for entry in entries)
        or any(_USER_COLUMN_HEADING.match(line[:200]) for line in lines)
    )


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r"""(["']).*\1""", value) else value


def _job(
    line: str, name: Callable[[str], str], settings: dict[str, str], has_user_column: bool, intake: Intake, notes: Notes
) -> Job:
    entry = _ENTRY.fullmatch(line)
    if not entry:
        raise UserError("It is neither NAME=value nor five time fields and a command.")
    schedule = _schedule(entry[1], entry[2], settings.get("CRON_TZ") or None, notes)
    written = _without_user(entry[2]) if has_user_column else entry[2]
    _check_first_word(written, settings, notes)
    text, stdin = _split_at_percent(written)
    if not text:
        raise UserError("It has no command before its first %.", r"Write a plain % as \%.")
    if stdin is not None and text.endswith(("+", "+'", '+"')):
        notes.append(r"its command ends at the first %, as in cron. For a date, write \%.")
    patch = JobPatch(
        id=intake.stable_id(f"{' '.join(entry[1].lower().split())}\n{schedule.tz}\n{written}"),
        name=name(text),
        cron=schedule.expr,
        tz=schedule.tz,
        exact=True if default_stagger_ms(schedule.expr) else None,
        command=(settings.get("SHELL") or "/bin/sh", "-c", text),  # cron's shell reads no profile
        cwd=settings.get("HOME") or str(Path.home()),
        env={name: value for name, value in settings.items() if name not in _CRON_ONLY} or None,
        input=stdin,
        keep_background=True,
        timeout_seconds=UNLIMITED_SECONDS,
        deliver=settings.get("MAILTO") != "",
        missed="skip",  # cron never catches up, and a 04:00 restart must not run at noon
    )
    return new_job(patch, intake.now)


def _check_first_word(command: str, settings: dict[str, str], notes: Notes) -> None:
    """Refuse a line whose command starts with a sixth time field or an option. It would fail at every slot."""
    word, *rest = command.split(maxsplit=1) or [""]
    if rest and re.fullmatch(r"[*?]|[\d*][\d*,/-]*", word):
        raise UserError("It has six time fields; a crontab has five.", "For seconds, use: openclaw cron add --cron")
    if word.startswith("-"):
        raise UserError(f"cron's option {word} has no counterpart here.", "Remove it from the line.")
    if rest and _user_id(word) is not None and not shutil.which(word, path=settings.get("PATH")):
        notes.append(f"{word} is a user here, and no such program was found. Is it a system crontab's user column?")


def _schedule(written: str, command: str, tz: str | None, notes: Notes) -> CronSchedule:
    if written.lower() == "@reboot":
        raise UserError("@reboot is not a schedule.", "Leave it in the crontab, or use a gateway:startup hook.")
    if written.startswith("@") and written.lower() not in ALIASES:
        raise UserError(f"{written} is unknown.", f"The aliases are {', '.join(ALIASES)}.")
    fields = ALIASES.get(written.lower(), written).split()
    minute, hour, day, month, weekday = (
        _draw_random_values(*each, command, notes) for each in zip(fields, _RANGES, strict=True)
    )
    for field, length in ((minute, 60), (hour, 24)):
        step = re.fullmatch(r"\*/(\d{1,4})", field)
        if step and int(step[1]) > length:
            notes.append(f"cron reads {field} as 0, and so does this job. For a true interval, use cron edit --every.")
            minute, hour = ("*/60", hour) if length == 60 else (minute, "*/24")
    # cron wants both day fields to match when either starts with *. Here that takes a + before the weekday.
    if "*" not in (day, weekday) and "*" in (day[0], weekday[0]):
        weekday = f"+{weekday}"
    return cron_schedule(f"{minute} {hour} {day} {month} {weekday}", tz)


def _draw_random_values(field: str, whole: tuple[int, int], command: str, notes: Notes) -> str:
    """Replace each of cronie's random ranges, such as 0~30, with one value.

    The command decides which, so each import draws the same.
    """
    terms = field.split(",")
    for place, term in enumerate(terms):
        if found := re.fullmatch(r"(\d{0,2})~(\d{0,2})", term):
            low, high = int(found[1] or whole[0]), int(found[2] or whole[1])
            if not whole[0] <= low <= high <= whole[1]:
                raise UserError(f"{term} is no range within {whole[0]}-{whole[1]}.", "Write one such as 0~30.")
            terms[place] = str(low + zlib.crc32(f"{whole}{command}".encode()) % (high - low + 1))
            notes.append(f"{term} is drawn once, and is {terms[place]}.")
    return ",".join(terms)


def _user_id(name: str) -> int | None:
    try:
        return pwd.getpwnam(name).pw_uid
    except (KeyError, ValueError):
        return None


def _without_user(text: str) -> str:
    user, *command = text.split(maxsplit=1)
    if _user_id(user) != os.geteuid():
        raise UserError(f"It runs as the user {user}.", "Import it as that user, or remove the user column.")
    return "".join(command)


def _split_at_percent(text: str) -> tuple[str, str | None]:
    r"""The command and its input. The first % ends the command, each later one is a line break, and \% is a %."""
    parts: list[list[str]] = [[]]
    for piece in re.findall(r"\\.?|%|[^\\%]+", text):
        if piece == "%":
            parts.append([])
        else:
            parts[-1].append("%" if piece == r"\%" else piece)
    command, *lines = map("".join, parts)
    return command.strip(), "\n".join(lines).removesuffix("\n") + "\n" if lines else None
