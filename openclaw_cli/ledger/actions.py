"""The model's tools that change state. A run gets only what its own spec allows."""

from pathlib import PurePath

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import Action, ProposeChanges, ReadHistory, SendMessage, Spawn
from openclaw_cli.core.answers import answer_in
from openclaw_cli.core.approvals import ChangeFiles, SendDraft, spelt_out
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.phrases import paragraphs, say
from openclaw_cli.core.replies import strip_tokens
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.core.text import one_line, printable
from openclaw_cli.ledger import mcp_approvals, session_history, subagents
from openclaw_cli.ledger import results as task_results
from openclaw_cli.outbox import approvals, outbox
from openclaw_cli.outbox.channels.registry import resolve_target, setup_problem
from openclaw_cli.outbox.channels.targets import make_target
from openclaw_cli.runtime.plugins import first_answer, plugins
from openclaw_cli.store.database import Tx


def act(tx: Tx, settings: Settings, spec: RunSpec, action: Action, now: int) -> str:
    tx.hook_chain = spec.hook_chain
    match action:
        case SendMessage():
            return _send(tx, settings, spec, action, now)
        case McpCall():
            return mcp_approvals.hold(tx, settings, spec, action, now)
        case ProposeChanges():
            return _propose(tx, spec, action, now)
        case ReadHistory():
            return session_history.history(tx, settings, spec, action)
        case Spawn():
            return subagents.spawn(tx, settings, spec, action, task_results.reply_route(tx, settings, spec), now)
        case _:
            said = first_answer(lambda plugin: plugin.act(tx, settings, spec, action, now))
            assert said is not None, f"No feature carries out {action}"
            return said


def _send(tx: Tx, settings: Settings, spec: RunSpec, asked: SendMessage, now: int) -> str:
    text = strip_tokens(answer_in(printable(asked.text))).strip()
    if not text:
        return "Nothing was sent: the message was empty."
    own = [resolve_target(settings, target) for target in task_results.own_targets(tx, settings, spec)]
    target = _recipient(settings, asked, own[0])
    message = outbox.Message("message", spec.label, text, spec.agent_id, spec.job_id, spec.id, markdown_chars=len(text))
    said = text if target in own else f"{target}: {text}"
    if task_results.is_repeat(tx, spec, said, now):
        return "Not sent again: the same message went out within the last day."
    if target in (*own, INBOX):
        posted = outbox.post(tx, settings, message, [target], now)
        return "Left in the user's inbox." if posted.in_inbox else "Queued for delivery."
    if problem := setup_problem(settings, target):
        raise UserError(f"No draft was made. {problem}")
    asked_by = Subject(spec.job_id, task_id=spec.id, agent_id=spec.agent_id)
    draft = approvals.Request(
        SendDraft(target), say("Draft to {target} from {asker}", target=str(target), asker=spec.label), text, asked_by
    )
    if not approvals.ask(tx, draft, now).is_new:
        return f"Not sent yet: the same message to {target} already waits for the user's approval."
    return f"Not sent yet: a message to {target} waits as a draft until the user approves it."


def _propose(tx: Tx, spec: RunSpec, asked: ProposeChanges, now: int) -> str:
    names = one_line(spelt_out(", ".join(PurePath(each.path).name for each in asked.changes)), 80)
    lead = say("Later runs will follow this. It has not been made yet.")
    if asked.may_be_owners:
        lead = say(
            "This changed while a model's tool ran, and was put back, since later runs will follow it. "
            "If it is your own edit, approving restores it."
        )
    text = paragraphs(lead, spelt_out(asked.shown))
    asked_by = Subject(spec.job_id, task_id=spec.id, agent_id=spec.agent_id)
    title = say("Change to {names} from {asker}", names=names, asker=spec.label)
    # What may be the owner's own edit has been put back, so it must not be dropped as a repeat.
    by_patrol = not asked.may_be_owners and any(plugin.is_routine(tx, spec) for plugin in plugins())
    action = ChangeFiles(asked.changes, by_patrol)
    waiting = approvals.ask(tx, approvals.Request(action, title, text, asked_by), now).item.action
    if isinstance(waiting, ChangeFiles) and waiting.changes != asked.changes:
        return (
            f"Not made, and not put to the user: an earlier patrol's change to {names} already waits for approval. "
            "Do not write it again. If it cannot wait for a later patrol, say so in your reply."
        )
    said = f"Not in effect yet: the change to {names} waits for the user's approval. Do not write it again."
    if not spec.is_attended or spec.audience.has_others:
        return said
    reset = "/new" if spec.audience.from_chat else "openclaw sessions reset"
    return f"{said} That is because this conversation holds outside text. The user can start a clean one with {reset}."


def _recipient(settings: Settings, asked: SendMessage, usual: Target) -> Target:
    if "://" in f"{asked.channel}{asked.to}" or "${" in f"{asked.channel}{asked.to}":
        raise Refused(
            "A message cannot be sent to a URL.", "Name a chat, or leave out channel and to.", lift="Use --webhook."
        )
    if not asked.to and asked.channel in (None, "", "last", usual.channel):
        return usual
    named = make_target(asked.channel, asked.to, None, None)
    if not named and usual.channel not in ("inbox", "webhook"):
        named = make_target(usual.channel, asked.to, usual.account, None)
    if not named:
        raise UserError("That recipient names no channel.", "Give channel too, such as telegram.")
    named = resolve_target(settings, named)
    return usual if named.is_same_chat(usual) and not named.thread else named
