"""Sessions as they are listed, under OpenClaw's keys."""

from collections.abc import Iterator
from typing import Any

import msgspec

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.record import present
from openclaw_cli.host.process import locks
from openclaw_cli.ledger.tables import sessions
from openclaw_cli.ledger.tables.sessions import Session
from openclaw_cli.store.database import Tx


class Listed(msgspec.Struct, frozen=True):
    session: Session  # of isolated runs, the latest
    status: str | None
    runs: int = 1


def status_of(tx: Tx, settings: Settings, session: Session) -> str | None:
    """The status of a session's last turn. It is "running" only while the process that has the session is alive."""
    if session.last_status != "running":
        return session.last_status
    lease = sessions.lease_on(tx, session.key)
    return "running" if lease and locks.owner_is_alive(settings.paths, lease.owner) else "lost"


def listed(tx: Tx, settings: Settings, agent_id: str | None, since: int) -> Iterator[Listed]:
    """The sessions, newest first. All isolated runs of one source are one row."""
    latest = sessions.latest_of_each(tx, agent_id, since)
    return (Listed(session, status_of(tx, settings, session), runs) for session, runs in latest)


def _context_window(settings: Settings, session: Session) -> int | None:
    if not session.model:
        return None
    from openclaw_cli.runner.providers.catalog import find_model

    try:
        return find_model(settings, f"{session.provider}/{session.model}").context_window
    except UserError:
        return None  # an outside agent, or a provider that is no longer set up


def session_json(settings: Settings, row: Listed, now: int) -> dict[str, Any]:
    session, is_outside = row.session, row.session.provider == "acp"
    return present(
        key=session.listed_key,
        kind="cron" if session.listed_key.split(":")[2] == "cron" else "direct",
        agentId=session.agent_id,
        sessionId=session.id or None,
        updatedAt=session.updated_at or None,
        ageMs=max(now - session.updated_at, 0) if session.updated_at else None,
        sessionStartedAt=session.started_at or None,
        lastInteractionAt=session.updated_at if session.last_status else None,
        label=session.label,
        status=row.status,
        systemSent=session.model is not None,
        abortedLastRun=row.status in ("cancelled", "timed_out", "lost"),
        inputTokens=session.input_tokens,
        outputTokens=session.output_tokens,
        totalTokens=session.input_tokens + session.output_tokens,
        totalTokensFresh=row.status != "running",
        model=session.model,
        modelProvider=session.provider,
        contextTokens=_context_window(settings, session),
        acpRuntime=is_outside,
        agentRuntime={"id": "acp" if is_outside else "openclaw", "source": "model"},
        startedBy=session.started_by,
        runKey=session.key if session.isolated else None,
        runs=row.runs if session.isolated else None,
    )
