"""`agent`: one ordinary turn."""

import contextlib
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import replace

from openclaw_cli.cli.agent_delivery import ReplyFlags, deliver, reply_target
from openclaw_cli.cli.cron.flags.groups import Given, spread
from openclaw_cli.cli.cron.flags.patch import job_patch, naming_flags
from openclaw_cli.cli.cron.flags.rights import RightsFlags
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.agent_choice import agent_id, chosen_agent
from openclaw_cli.cli.support.groups import refusing
from openclaw_cli.cli.support.inputs import read_input
from openclaw_cli.cli.support.options import AgentOption, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, Styled, answer, print_json, progress, say_verbatim, warn
from openclaw_cli.cli.support.words import warn_of, warn_of_run
from openclaw_cli.config.settings import SET_A_MODEL
from openclaw_cli.core import session_keys
from openclaw_cli.core.durations import time_limit
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Thinking
from openclaw_cli.core.masking import hide
from openclaw_cli.core.record import present
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import Outcome, RunSpec
from openclaw_cli.core.targets import Target
from openclaw_cli.core.text import one_line, plural, short_id
from openclaw_cli.features.cron.job_build import changed_payload, grants_of
from openclaw_cli.features.cron.job_rules import MAX_TIMEOUT_SECONDS, check_payload
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import sessions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.outbox.targets import default_target, is_shared
from openclaw_cli.store.commit import commit

app = make_app("Send the agent a message.")

_NOT_HERE = {"--session-id": "Name the session with --session-key."}


@app.command(
    cls=refusing(_NOT_HERE),
    epilog=example(
        'openclaw agent -m "What is on my list?"',
        "git log -5 | openclaw agent --session-key notes -m -",
        'openclaw agent -m "Tidy up notes.md" --background',
        'openclaw agent --project ~/app -m "Fix the lint."',
    ),
)
@spread(ReplyFlags, RightsFlags, clearing=False)
def agent(
    *,
    message: Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="The prompt; - reads stdin.")],
    session_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="The session, if not main. A new name starts one; a run's id continues it."),
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="Work in a new worktree of this git project.")
    ] = None,
    agent: AgentOption = None,
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help="provider/name, or an alias.")] = None,
    thinking: Annotated[
        Thinking | None,
        typer.Option(
            metavar="LEVEL", case_sensitive=False, help="off, minimal, low, medium, high, xhigh, max or adaptive."
        ),
    ] = None,
    timeout_seconds: Annotated[
        int | None,
        typer.Option(
            "--timeout-seconds", "--timeout", metavar="N", min=0, max=MAX_TIMEOUT_SECONDS, help="The turn's time limit."
        ),
    ] = None,
    background: Annotated[
        bool, typer.Option("--background", help="Queue it as a task. The reply goes to the default target.")
    ] = False,
    local: Annotated[bool, typer.Option("--local", hidden=True)] = False,
    given: Given,
    json: JsonFlag = False,
) -> None:
    """Send the agent a message, and print its reply.

    The turn runs in this process, and waits if another has the session.
    """
    from openclaw_cli.ledger import project_turns
    from openclaw_cli.runner.providers.catalog import model_chain

    settings = context.settings()
    if message == "-":
        message = read_input(message, "The message on stdin").strip()
    if not message.strip():
        raise UserError("The message is empty.", 'For example: openclaw agent --message "What is on my list?"')
    target = reply_target(given.values)
    limit = None if timeout_seconds is None else time_limit(timeout_seconds)
    with naming_flags(given):
        patch = job_patch(given)
        turn = changed_payload(AgentTurn(message, model, thinking, limit), patch)
        grants = grants_of(patch)
    check_payload(turn)
    key = context.read(sessions.key_for_turn, settings, "main" if session_key is None else session_key, agent_id(agent))
    chosen = chosen_agent(session_keys.agent_of(key))
    if not model_chain(settings, chosen.id, model, None):
        raise UserError("No model is set.", SET_A_MODEL)
    hide(os.environ.get(name, "") for name in grants.secrets or ())
    label = one_line(message, 60)
    spec = RunSpec(new_id(), label, "user", chosen.id, turn, session_key=key, hook_chain=context.hook_chain())
    spec = replace(spec, grants=grants)
    if project is not None:
        folder = Path(os.path.abspath(os.path.expanduser(project)))
        spec = project_turns.in_new_worktree(replace(spec, session_key=session_key and key), folder)
    spec = settings.with_rights(context.read(project_turns.placed, settings, spec))
    if spec.rights.mcp:
        from openclaw_cli.features.cron.validate import mcp_warnings

        warn_of(mcp_warnings(settings, chosen.id, turn, spec.rights, None))
    if background:
        _queue(spec, target or default_target(settings), json)
    else:
        _converse(spec, target, json, local=local)


def _queue(spec: RunSpec, target: Target, json: bool) -> None:
    from openclaw_cli.features.cron.reach import grant_warnings
    from openclaw_cli.features.cron.validate import model_warnings
    from openclaw_cli.ledger.control import queue_turn

    settings = context.settings()
    assert isinstance(spec.payload, AgentTurn)
    settings.policy.check_rights(spec.rights)
    warn_of([*model_warnings(settings, spec.agent_id, spec.payload), *grant_warnings(settings, spec.rights)])
    task = commit(context.store(), queue_turn, settings, spec, target, now_ms())
    answer(
        json,
        {"ok": True, "taskId": task.id, "runId": task.run_id, "sessionKey": spec.session_key},
        f"Queued as task {short_id(task.id)}. Its reply goes to: {target}",
    )
    context.warn_if_no_gateway(f"the task waits.\nIt is also run by `openclaw tasks wait {short_id(task.id)}`")


def _converse(spec: RunSpec, target: Target | None, json: bool, *, local: bool) -> None:
    from openclaw_cli.gateway.foreground import converse

    if target and context.read(is_shared, context.settings(), target):
        spec = replace(spec, audience=replace(spec.audience, shared=True))
    outcomes: list[Outcome] = []
    began = now_ms()

    def show(outcome: Outcome, delivery: dict[str, Any] | None = None) -> None:
        result = _result_json(outcome, now_ms() - began) | present(deliveryStatus=delivery)
        # With --local, OpenClaw prints the result by itself.
        _show(spec, outcome, json, {"result": result, **(result if local else present(deliveryStatus=delivery))})

    with contextlib.ExitStack() as spinner:

        def waiting() -> None:
            warn(f"Waiting for the turn that is running in {spec.session_key}.")

        def answered(outcome: Outcome) -> None:
            spinner.close()
            outcomes.append(outcome)
            if not target:
                show(outcome)

        spinner.enter_context(progress("Thinking"))
        converse(context.settings(), spec, waiting, answered)
    delivery = deliver(spec, outcomes[0], target) if target else None
    if delivery:
        show(outcomes[0], delivery)
    if outcomes[0].status != "succeeded" or (delivery and not delivery["succeeded"]):
        raise typer.Exit(1)


def _result_json(outcome: Outcome, took_ms: int) -> dict[str, Any]:
    """The reply under OpenClaw's keys."""
    reply = strip_tokens(outcome.summary)
    used = outcome.usage
    usage = used and {"input": used.input_tokens, "output": used.output_tokens, "total": used.total_tokens}
    return {
        "payloads": [{"text": reply, "mediaUrl": None}] if reply else [],
        "meta": {
            "durationMs": took_ms,
            "agentMeta": present(provider=outcome.provider, model=outcome.model, usage=usage),
        },
    }


def _show(spec: RunSpec, outcome: Outcome, json: bool, further_keys: dict[str, Any]) -> None:
    from openclaw_cli.features.chores.views import branch_json

    branch = context.read(branch_json, spec, outcome)
    reply, used = strip_tokens(outcome.summary), outcome.usage
    for note in outcome.diagnostics:
        warn(Styled(note, "dim"))
    if outcome.error:
        warn([Styled("Error:", "bold red"), Styled(f" {outcome.error}")])
    if json:
        print_json(
            present(
                ok=outcome.status == "succeeded",
                status=outcome.status,
                sessionKey=spec.session_key,
                reply=reply,
                error=outcome.error and {"type": "cli_error", "message": outcome.error},
                reason=outcome.reason,
                warnings=outcome.warnings or None,
                provider=outcome.provider,
                model=outcome.model,
                usage=used,
                costUsd=outcome.cost_usd,
                attempts=outcome.attempts,
                taskId=spec.id if spec.place.worktree else None,
                worktree=outcome.worktree and outcome.worktree.path,
                changes=(outcome.worktree and outcome.worktree.changes) or None,
                check=outcome.check,
                runId=spec.id,
                summary="completed" if outcome.status == "succeeded" else outcome.status,
                **branch,
                **further_keys,
            )
        )
    elif reply:
        say_verbatim(reply)
    elif not outcome.error:
        warn(Styled("The agent had nothing to say.", "dim"))
    warn_of_run(outcome.warnings)
    if outcome.worktree and not json:
        _say_worktree(spec.place.worktree, outcome.worktree.changes, outcome, branch)
    started = [task for task in context.read(tasks.active_of_root, spec.id) if task.parent_id == spec.id]
    if started:
        where = default_target(context.settings())
        warn(Styled(f"{plural(len(started), 'subagent')} at work. What comes of it goes to: {where}", "dim"))


def _say_worktree(name: str | None, changes: str, outcome: Outcome, branch: dict[str, str]) -> None:
    warn(f"\nWorktree {name}: {changes or 'no changes'}")
    facts = {
        "Check": outcome.check and outcome.check.shown,
        "Branch": branch.get("branch"),
        "Pull request": branch.get("pullRequest"),
    }
    for fact in filter(facts.get, facts):
        warn(f"{fact}: {facts[fact]}")
    if changes:
        warn(f"Review it with: openclaw worktrees diff {name}, then apply or discard")
    warn(f"Go on with: openclaw agent --session-key {name} -m TEXT")
