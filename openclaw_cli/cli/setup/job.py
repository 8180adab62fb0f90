"""The step for a first job, which is run once before it is left to its schedule."""

import zlib

import typer

from openclaw_cli.cli.cron.run import run
from openclaw_cli.cli.cron.saving import remarks
from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import say
from openclaw_cli.cli.support.words import named, say_saved, warn_of
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import JobPatch
from openclaw_cli.core.text import plural
from openclaw_cli.features.cron import edit
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.host.clock import now_ms

_PROMPT = "Teach me one useful thing in three sentences."


def present(_settings: Settings) -> str | None:
    total = context.read(jobs.total)
    return plural(total, "job") if total else None


def set_up(answers: Answers, draft: Draft) -> str:
    settings, store = draft.settings(), context.store()
    message = remind = None
    if "remind" in answers.flags:
        answers.refuse_all_but("--remind", "remind", "schedule")
    if "message" in answers.flags or (settings.agent().model and "remind" not in answers.flags):
        message = answers.text("message", "Prompt", _PROMPT if answers.interactive else "")
    else:
        answers.hint("remind", "With no model, the job is a reminder: its text is sent as it is.")
        remind = answers.text("remind", "Reminder")
    answers.hint("schedule", "Cron fields (0 9 * * * is 09:00 each day), every 2h, or a time such as 17:30.")
    schedule = answers.text("schedule", "When", "0 9 * * *")
    # The same answers name the same job, so that a second run adds no twin and undoes no edit.
    key = f"setup-{zlib.crc32(repr((schedule, message, remind)).encode()):08x}"
    if existing := context.read(jobs.by_declaration, key):
        return f"{named(existing.job)} is there already."
    patch = JobPatch(schedule=schedule, message=message, remind=remind, declaration_key=key)
    saved = edit.add(store, settings, patch, now_ms())
    job = saved.new.job
    warn_of([*saved.warnings, *remarks(job, patch)])
    say("Running it once now.")
    try:
        run(job.id, wait=True)
    except typer.Exit:
        if not answers.agrees("The run failed. Keep the job all the same?", False):
            edit.remove_named(store, settings, job.id, now_ms())
            raise UserError("The job's run failed, so it was not kept.") from None
        say_saved("Added", saved.new, now_ms())
        return f"{named(job)} is kept, though its run failed."
    say_saved("Added", saved.new, now_ms())
    return f"{named(job)} ran."
