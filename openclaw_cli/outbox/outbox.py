"""Hand a message to the outbox, or to the inbox when it has nowhere else to go."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.attachments import Attachment, for_chat
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.masking import mask, mask_values
from openclaw_cli.core.phrases import Language, Words, lines, translated
from openclaw_cli.core.runs import WorktreeResult
from openclaw_cli.core.targets import INBOX, RunDelivery, Target
from openclaw_cli.outbox.tables import deliveries, inbox
from openclaw_cli.store.database import Tx
from openclaw_cli.store.rows import to_json


class Message(msgspec.Struct, frozen=True):
    kind: deliveries.DeliveryKind
    title: Words
    text: Words
    agent_id: str | None = None
    job_id: str | None = None
    task_id: str | None = None
    body: dict[str, Any] | None = None  # for a plain webhook
    best_effort: bool = False
    project: str | None = None
    worktree: WorktreeResult | None = None
    flow_id: str | None = None
    approval_id: str | None = None  # the inbox item to offer buttons for
    is_answer: bool = False  # to a message from that chat
    markdown_chars: int = 0  # how much of the text's start a model wrote. The rest stays literal
    files: tuple[Attachment, ...] = ()  # those that the model's MEDIA: lines name
    mark: str | None = None  # by which it can be withdrawn
    is_urgent: bool = False
    is_reminder: bool = False  # a chat that listens gets buttons for it
    inbox_ids: tuple[str, ...] = ()  # of the items that it is a copy of


class PostResult(msgspec.Struct, frozen=True):
    status: RunDelivery
    error: str | None = None
    in_inbox: bool = False


def post(tx: Tx, settings: Settings, message: Message, targets: Sequence[Target], now: int) -> PostResult:
    """Queue a message for each target. It is filed in the inbox if that is a target, or if one is not set up."""
    if not targets:
        return PostResult("not_requested")
    outward = [target for target in targets if target != INBOX]
    problems = _queue_where_set_up(tx, settings, message, outward, now) if outward else []
    in_inbox = bool(problems) or len(outward) < len(targets)
    if in_inbox:
        to_inbox(tx, message, now, why=" ".join(problems))
    if problems:
        return PostResult("not_set_up", " ".join(problems), in_inbox)
    return PostResult("pending" if outward else "delivered", None, in_inbox)


def post_to(tx: Tx, settings: Settings, message: Message, find: Callable[[], Sequence[Target]], now: int) -> PostResult:
    """Like `post`, for targets that the config may have made unreadable since they were last checked."""
    try:
        targets = find()
    except UserError as error:
        problem = str(error)
        to_inbox(tx, message, now, why=problem)
        return PostResult("not_set_up", problem, in_inbox=True)
    return post(tx, settings, message, targets, now)


def can_answer(settings: Settings, target: Target) -> bool:
    """Whether what is written in that chat is heard."""
    if not settings.config.channels.any_listens:
        return False
    from openclaw_cli.outbox.channels.accounts import is_heard_from

    return is_heard_from(settings, target)


def _queue_where_set_up(tx: Tx, settings: Settings, message: Message, targets: list[Target], now: int) -> list[str]:
    """Queue one message for each distinct chat that is set up, and return what is wrong with the other targets."""
    from openclaw_cli.outbox.channels.registry import renders_markdown, resolve_target, setup_problem

    problems = []
    for target in dict.fromkeys(resolve_target(settings, each) for each in targets):
        if problem := setup_problem(settings, target):
            problems.append(problem)
        else:
            shaped = _shaped(message, target, settings.language, renders_markdown(settings, target))
            shaped = replace(shaped, is_reminder=message.is_reminder and can_answer(settings, target))
            queue(tx, shaped, target, f"{target.channel}|{target.account or ''}|{target.to}", now)
    return list(dict.fromkeys(problems))


def _shaped(message: Message, target: Target, language: Language, rendered: bool) -> Message:
    """Shape a message for its target. A webhook gets the text as it is.

    A chat gets it in the owner's language, with files in place of MEDIA: lines.
    """
    if target.channel == "webhook":
        return replace(message, markdown_chars=0, files=(), inbox_ids=())
    title, whole = translated(message.title, language), translated(message.text, language)
    written, notes = for_chat(whole[: message.markdown_chars], message.files)
    rest = whole[message.markdown_chars :]
    if notes:
        rest = f"{rest.rstrip()}\n\n" + translated(lines(*notes), language)
    text = written + rest if written or not message.markdown_chars else rest.lstrip("\n")
    files = tuple(each for each in message.files if each.copy)
    return replace(message, title=title, text=text, markdown_chars=len(written) if rendered else 0, files=files)


def queue(tx: Tx, message: Message, target: Target, destination: str, now: int) -> None:
    """Store a message, masked, for a target that is known to be set up."""
    title, text = mask(str(message.title)), str(message.text)
    written, rest = map(mask, (text[: message.markdown_chars], text[message.markdown_chars :]))
    body = to_json(mask_values(message.body)) if message.body and target.channel == "webhook" else None
    deliveries.insert(
        tx,
        deliveries.Outgoing(
            new_id(), message.kind, destination, to_json(target), title, written + rest, body, now, now,
            message.agent_id, message.job_id, message.task_id, message.best_effort, tx.hook_chain,
            approval_id=message.approval_id, is_answer=message.is_answer,
            markdown_chars=len(written),
            files=to_json(message.files) if message.files else None,
            mark=message.mark, is_urgent=message.is_urgent, is_reminder=message.is_reminder,
            inbox_ids=to_json(message.inbox_ids) if message.inbox_ids else None,
        ),
    )  # fmt: skip
    tx.wake("deliver")


def ping(tx: Tx, url: str, signal: Literal["", "start", "fail"], message: Message, now: int) -> None:
    """Queue a ping. All signals for one URL share a destination, so that a start never overtakes its end."""
    target = Target("ping", url, thread=signal or None)
    queue(tx, replace(message, markdown_chars=0, files=()), target, f"ping||{url}", now)


def to_inbox(
    tx: Tx, message: Message, now: int, *, why: str = "", archived: bool = False, unsent: str | None = None
) -> str:
    """File a message, and return the item's id.

    `why` says what kept it from its real target, and `unsent` is a notice that is yet to go out.
    """
    worktree = message.worktree
    name = worktree.path.rpartition("/")[2] if worktree else None
    project = message.project or (name and inbox.project_of_worktree(tx, name))  # a flow's file may name it
    changes = worktree.changes if worktree else None
    item = inbox.Item(
        id=new_id(),
        kind="alert" if message.kind == "alert" else "result",
        title=str(message.title),
        text=f"{message.text}\n\nNot sent: {why}" if why else str(message.text),
        created_at=now,
        agent_id=message.agent_id,
        job_id=message.job_id,
        task_id=message.task_id,
        flow_id=message.flow_id,
        project=project or None,
        worktree=name,
        changes=changes or None,
        read=archived,
        archived_at=now if archived else None,
        unsent=unsent,
    )
    inbox.insert(tx, item)
    return item.id
