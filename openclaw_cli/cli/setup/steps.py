"""Going through the steps of `setup`. Each is saved as it ends, so that stopping loses none that is done."""

import contextlib
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from openclaw_cli.cli.setup import chat, job, model, ping, service, zone
from openclaw_cli.cli.setup.asking import Answers
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.output import Styled, say, warn
from openclaw_cli.cli.support.words import warn_of
from openclaw_cli.cli.support.zone_change import jobs_following_the_zone
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.setup.draft import Draft
from openclaw_cli.host.process.locks import gateway_pid

Status = Literal["done", "kept", "skipped", "failed"]


class Step(NamedTuple):
    title: str
    offer: str  # the question when nothing is there yet. With none, the step begins at once
    again: str  # the question when something is set up already
    present: Callable[[Settings], str | None]
    set_up: Callable[[Answers, Draft], str]  # asks and tests; says what passed, or raises `UserError`
    is_usual: bool = True  # Enter takes the offer


STEPS = {
    "zone": Step("Your time zone", "", "Change it?", zone.present, zone.set_up),
    "model": Step("A model", "Set up a model? Only prompts need one.", "Change it?", model.present, model.set_up),
    "chat": Step("A chat", "Send results to a chat, and not the inbox?", "Change it?", chat.present, chat.set_up),
    "job": Step("A first job", "Add a job?", "Add another?", job.present, job.set_up),
    "service": Step(
        "The service",
        "Jobs need the gateway. Start it as a service, now and from here on?",
        "Install it again?",
        service.present,
        service.set_up,
    ),
    "ping": Step(
        "An outside watcher",
        "A dead gateway cannot tell you. Have an outside service watch it?",
        "Change it?",
        ping.present,
        ping.set_up,
        is_usual=False,
    ),
}


def take(name: str, flags: dict[str, Any], *, skipped: bool, interactive: bool) -> tuple[Status, str]:
    """Take one step. Returns its status, and what is set up or what went wrong."""
    step, answers, draft = STEPS[name], Answers(flags, interactive), Draft(context.paths())
    say(Styled(f"\n{list(STEPS).index(name) + 1}/{len(STEPS)} {step.title}", "bold"))
    if not flags:
        if existing := step.present(draft.settings()):
            say(f"You have {existing}.")
        if skipped or not _is_wanted(step, answers, existing):
            say(Styled("Kept." if existing else "Skipped.", "dim"))
            return ("kept", existing) if existing else ("skipped", "")
    try:
        with jobs_following_the_zone() if name == "zone" else contextlib.nullcontext():
            return _until_it_passes(step, answers, draft)
    except (KeyboardInterrupt, EOFError):
        draft.save_new_keys()
        raise
    finally:
        draft.discard()


def _is_wanted(step: Step, answers: Answers, existing: str | None) -> bool:
    if existing:
        return answers.agrees(step.again, False)
    return answers.agrees(step.offer, step.is_usual) if step.offer else answers.interactive


def _until_it_passes(step: Step, answers: Answers, draft: Draft) -> tuple[Status, str]:
    while True:
        try:
            passed = step.set_up(answers, draft)
            break
        except UserError as error:
            problem = f"{error.cause}\n{error.remedy}".strip()
        warn(Styled(problem, "red"))
        if not answers.agrees("Try again?", True):
            return "failed", problem.replace("\n", " ")
        answers.try_again()
        draft.start_over()
    say(Styled(passed, "green"))
    if stored := draft.save():
        say(f"{' and '.join(stored)} went into {draft.paths.variables}")
        if gateway_pid(draft.paths):
            warn_of(["The running gateway lacks this. Restart it: openclaw gateway restart"])
    context.settings.cache_clear()
    return "done", passed
