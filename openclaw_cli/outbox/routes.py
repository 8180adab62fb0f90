"""The ways by which a notice can reach a person."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import FailureAlert, Job
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.outbox.tables.deliveries import Outgoing
from openclaw_cli.outbox.targets import alert_target, default_target, is_shared, owner_chat, usual_alert_target
from openclaw_cli.store.database import Tx

# Targets are looked up late, since the config may have made one unreadable. None passes on to the next.
Candidate = Callable[[], Target | None]


class FirstOf(NamedTuple):
    """The first candidate that is set up, at a rate that a person can read."""

    settings: Settings
    candidates: Sequence[Candidate]
    avoid: Target | None = None  # the destination whose trouble the notice is about
    gathers: bool = False  # the notice waits for `notices.release`, which makes one message of many

    def choose(self) -> tuple[Target, str]:
        """The target, which is the inbox if no other will do, and then what was wrong with the others."""
        problems = []
        for candidate in self.candidates:
            try:
                target = candidate()
            except UserError as error:
                problems.append(str(error))
                continue
            if target == INBOX:
                break
            if not target:
                continue
            from openclaw_cli.outbox.channels.registry import resolve_target, setup_problem

            target = resolve_target(self.settings, target)
            if problem := setup_problem(self.settings, target):
                problems.append(problem)
            elif not self.avoid or (target.channel, target.to) != (self.avoid.channel, self.avoid.to):
                return target, ""
        return INBOX, " ".join(dict.fromkeys(problems))


class AllOf(NamedTuple):
    """Every target that expects this very notice, at once. It goes to the inbox if one is not set up."""

    settings: Settings
    targets: Callable[[], Sequence[Target]]


class Behind(NamedTuple):
    """The destination of an earlier message, whatever the config says by now."""

    earlier: Outgoing


Route = FirstOf | AllOf | Behind


def usual_candidates(tx: Tx, settings: Settings, job: Job | None) -> list[Candidate]:
    """The job's alert target, else the default one. Only a job that names the inbox keeps its alerts there."""

    def own() -> Target | None:
        if not job:
            return None
        target, rule = alert_target(tx, settings, job), job.failure_alert
        names_own = isinstance(rule, FailureAlert) and (rule.channel or rule.to)
        names_one = names_own or settings.config.cron.failure_alert.names_target
        return None if target == INBOX and not names_one else target

    return [own, lambda: default_target(settings)]


def shared_route(tx: Tx, settings: Settings, own: Sequence[Candidate]) -> FirstOf:
    """For an incident that several may share: the config's target where it has one, else the member's own.

    Where that is a group, the owner's direct chat takes its place, since the trouble is not the group's to mend.
    """

    def direct() -> Target | None:
        chat = owner_chat(tx, settings, settings.default_agent_id)
        return chat if chat and is_shared(tx, settings, FirstOf(settings, own).choose()[0]) else None

    def default() -> Target | None:
        target = default_target(settings)
        return None if target == INBOX else target

    return FirstOf(settings, [lambda: usual_alert_target(None, settings), default, direct, *own])
