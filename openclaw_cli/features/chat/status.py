"""What `channels status` shows of one account."""

from typing import Any

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.core.remedies import READ_LOGS, START_GATEWAY, command_for
from openclaw_cli.core.targets import Target
from openclaw_cli.features.chat import conditions, state
from openclaw_cli.host.process import locks
from openclaw_cli.outbox.channels.accounts import allowed_senders, bot_of, keys_of, listening_accounts
from openclaw_cli.outbox.channels.registry import listening_route
from openclaw_cli.runtime.features import Look
from openclaw_cli.store.database import Tx


def describe(tx: Tx, settings: Settings, target: Target, now: int) -> dict[str, Any]:
    """An account's status. `listen` is off, connecting, listening, problem, or down when there is no gateway."""
    same_bot = (each for each in listening_accounts(settings) if bot_of(settings, each) == bot_of(settings, target))
    if not (account := next(same_bot, None)):
        return {"listen": "off"}
    known, gateway_up = state.of(tx, account), locks.is_held(settings.paths.gateway_lock)
    found = list(conditions.of_account(Look(tx, settings, gateway_up, now), account))
    problems = [{"detail": str(each.detail), "fix": each.fix} for each in found]
    if not gateway_up:
        word, detail = "down", "No gateway is running, so nothing is heard."
        try:
            listening_route(settings, account)
        except UserError as error:
            detail += f" {error}"
        problems.insert(0, {"detail": detail, "fix": command_for(START_GATEWAY)})
    elif known.problem:
        word = "problem"
        if all(each.code != "listen_failing" for each in found):  # too short an outage for a condition
            problems.insert(0, {"detail": f"Trying again. {known.problem.cause}", "fix": command_for(READ_LOGS)})
    else:
        word = "listening" if known.connected_at else "connecting"
    allowed = allowed_senders(settings, account)[0]
    return present(
        listen=word,
        bot=known.bot or None,
        allowFrom=allowed,
        allowFromKey=keys_of(settings, account).dotted("allowFrom"),
        lastHeardAtMs=known.heard_at,
        lastStranger=known.stranger.as_json() if known.stranger and known.stranger.id not in allowed else None,
        listenProblems=problems,
    )
