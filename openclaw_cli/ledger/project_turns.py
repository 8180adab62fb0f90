"""A person's turn in a worktree: a new one for a project, or the one that the session's run worked in."""

from pathlib import Path

from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import session_keys
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.core.rights import grants_in
from openclaw_cli.core.runs import Place, RunSpec, Stages
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.enqueue import enqueue
from openclaw_cli.ledger.tables import sessions, tasks, worktrees
from openclaw_cli.runtime.plugins import plugins
from openclaw_cli.store.database import Tx


def in_new_worktree(spec: RunSpec, project: Path) -> RunSpec:
    """Place the turn in a new worktree of the project. Unless a session is named, it gets one of its own."""
    from openclaw_cli.host.git.command import repository_root

    if not project.is_dir():
        raise UserError(f"The project {project} is not a folder.", "Give an existing one.")
    if not repository_root(project):
        raise UserError(f"A worktree needs a git repository, and {project} is not in one.", "Run git init there.")
    if spec.session_key == session_keys.main_key(spec.agent_id):
        raise UserError("The main session stays in the workspace.", "Leave out --session-key, or name another.")
    if not spec.session_key:
        spec = replace(spec, session_key=session_keys.run_key(spec.agent_id, "project", spec.id))
    return spec.in_own_worktree(str(project))


def placed(tx: Tx, settings: Settings, spec: RunSpec) -> RunSpec:
    """The turn in its session's worktree, if there is one. `spec` has only the rights that the person gave it.

    The session holds whatever the run read, so the turn gets no right that either the run or the agent lacks.
    """
    run = sessions.place_of(tx, spec.session_key or "")
    if not run:
        return spec
    if not spec.place.worktree:
        if run.place.queue:
            raise UserError(
                f"The worktree of that run is on a worker of the queue {run.place.queue}, out of reach from here.",
                "To go on in a new worktree here, add --project DIR.",
            )
        spec = replace(spec, place=Place(run.place.project, run.place.worktree, run.place.worktree_owner))
        _check_usable(tx, settings, spec)
    if spec.place.project == run.place.project:
        place = replace(spec.place, base=run.place.base, setup=run.place.setup)
        spec = replace(spec, place=place, stages=_stages_to_repeat(run), tz=run.tz if run.stages.branch else spec.tz)
    assert isinstance(spec.payload, AgentTurn)
    if isinstance(run.payload, AgentTurn) and spec.payload.tools_allow is None:
        spec = replace(spec, payload=replace(spec.payload, tools_allow=run.payload.tools_allow))
    shared = settings.rights_for(spec.agent_id).narrowed(run.rights)
    return replace(spec, grants=grants_in(shared, spec.grants))


def _stages_to_repeat(run: RunSpec) -> Stages:
    """A follow-up is checked, committed and offered as the run was. It passes no gate and reads no source."""
    its = run.stages
    return Stages(
        verify=its.verify,
        verify_attempts=its.verify_attempts,
        branch=its.branch,
        pull_request=its.pull_request,
        push=its.push,
        forge=its.forge,
        of_job=(its.of_job or run.job_id) if its.branch else None,
    )


def _check_usable(tx: Tx, settings: Settings, spec: RunSpec) -> None:
    from openclaw_cli.host.git.worktrees import is_usable

    name = spec.place.worktree or ""
    row = worktrees.get(tx, name)
    if sessions.lease_on(tx, spec.session_key or ""):
        return  # that turn may still be making it
    if not row or row.state or not is_usable(settings.paths.worktrees / name):
        fate = f"was {row.state}, and is gone" if row and row.state else "is gone"
        raise UserError(
            f"The worktree {name}, in which this session worked, {fate}.",
            f"To go on in a new one, add: --project {spec.place.project}",
        )
    others = (task for task in tasks.active(tx) if task.session_key != spec.session_key)
    if any(name in plugin.held_worktrees(tx) for plugin in plugins()) or any(task.worktree == name for task in others):
        raise UserError(f"A run is using the worktree {name}.", "Wait for it to end. See: openclaw tasks list")


def start_if_free(tx: Tx, settings: Settings, spec: RunSpec, owner: str, now: int) -> lifecycle.Started | None:
    """Queue and start the turn as a task, or return None while another turn has the session."""
    if sessions.lease_on(tx, spec.session_key or ""):
        return None
    if spec.place.worktree_owner != spec.id:
        _check_usable(tx, settings, spec)  # it may have gone during the wait
    return lifecycle.start(tx, settings, enqueue(tx, settings, spec, "direct", now), owner, now)
