"""What an MCP client may see and do: as much as an unattended turn of the default agent, and only that agent's work."""

import json
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from openclaw_cli.config import secrets
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.actions import SendMessage
from openclaw_cli.core.errors import Refused, UserError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.core.record import present
from openclaw_cli.core.runs import RunSpec
from openclaw_cli.core.targets import INBOX
from openclaw_cli.core.tasks import Task
from openclaw_cli.features.cron import proposals
from openclaw_cli.features.cron.model_request import FromClient
from openclaw_cli.features.cron.model_views import shown
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.features.health import audit, why
from openclaw_cli.ledger import actions
from openclaw_cli.ledger.tables import tasks
from openclaw_cli.ledger.views import task_json
from openclaw_cli.outbox.channels.registry import resolve_target, setup_problem
from openclaw_cli.outbox.tables import inbox
from openclaw_cli.outbox.targets import default_target
from openclaw_cli.outbox.views import item_json
from openclaw_cli.store.database import Store, Tx
from openclaw_cli.store.rows import SHORTEST_PREFIX

Json = dict[str, Any]
PAGE = 20
_TASKS_SEARCHED = 5_000


class Client(NamedTuple):
    settings: Settings
    now: int
    allow_commands: bool
    hook_chain: str
    hidden: set[str]  # masked for this reader only; a view adds the secrets of the tasks that it shows

    @property
    def spec(self) -> RunSpec:
        """The run that a call counts as. It has a hook's trigger, since no person is known to be present."""
        agent_id = self.settings.default_agent_id
        spec = RunSpec(new_id(), "an MCP call", "hook", agent_id, AgentTurn(""), hook_chain=self.hook_chain)
        return self.settings.with_rights(spec)

    def owns(self, agent_id: str | None) -> bool:
        return agent_id in (None, "", self.settings.default_agent_id)


def _page(key: str, found: list[Any], offset: int) -> Json:
    following = offset + PAGE if len(found) > offset + PAGE else None
    return {key: found[offset : offset + PAGE], **present(nextOffset=following)}


def _refuse_if_proposed(tx: Tx, reference: str) -> None:
    for item, job in proposals.waiting(tx):
        if not item.job_id and reference in (job.name, job.id[: max(len(reference), SHORTEST_PREFIX)]):
            try:
                jobs.find_id(tx, reference)
            except UserError:
                raise UserError(f"{job.name} is not a job yet.", str(proposals.status(item, job)["note"])) from None


def manage_job(tx: Tx, client: Client, asked: FromClient) -> Json:
    request = replace(asked, allow_commands=client.allow_commands)
    if request.job_id:
        _refuse_if_proposed(tx, request.job_id)
    said = actions.act(tx, client.settings, client.spec, request, client.now)
    return dict(json.loads(said)) if request.action in ("add", "update", "get", "runs") else {"result": said}


def list_jobs(tx: Tx, client: Client, offset: int) -> Json:
    sound, corrupt = jobs.listed(tx)
    mine = [shown(each, client.settings.zone_for(None), client.now) for each in sound if client.owns(each.job.agent_id)]
    held = [proposals.status(item, job) for item, job in proposals.waiting(tx)]
    further = present(total=len(mine), awaitingApproval=held or None, corrupt=len(corrupt) or None)
    return _page("jobs", mine, offset) | further


def explain_job(store: Store, client: Client, reference: str) -> Json:
    with store.read() as tx:
        _refuse_if_proposed(tx, reference)
    job, reasons = why.explain(store, client.settings, reference, client.now)
    if not client.owns(job.agent_id):
        raise Refused("That job belongs to another agent.", lift="See it with: openclaw cron why")
    client.hidden.update(secrets.in_job(job, wary=True))  # it may have been removed
    return {"jobId": job.id, "name": job.name, "reasons": [each.as_json() for each in reasons]}


def _may_see(tx: Tx, client: Client, task_id: str) -> bool:
    """Whether the client may see this task, whose secrets are then masked. A person's conversation is private."""
    if not tasks.get(tx, task_id):
        return True  # pruned, or a turn that made no task
    try:
        spec = tasks.spec_of(tx, task_id)
    except UserError:
        return True  # damaged, which must not hide what is said about it
    client.hidden.update(secrets.in_spec(spec, wary=True))
    is_conversation = spec.trigger == "user" and spec.session_key and not spec.session_source
    return client.owns(spec.agent_id) and not is_conversation


def list_tasks(tx: Tx, client: Client, status: str | None, job: str | None, offset: int) -> Json:
    job_id = jobs.find_id(tx, job, removed_too=True) if job else None
    newest = list(tasks.listed(tx, None, status, _TASKS_SEARCHED))
    found = (each for each in newest if job_id in (None, each.job_id) and _may_see(tx, client, each.id))
    page = _page("tasks", list(map(task_json, islice(found, offset + PAGE + 1))), offset)
    is_cut = len(newest) == _TASKS_SEARCHED and "nextOffset" not in page
    return page | present(note=f"Only the newest {_TASKS_SEARCHED:,} tasks were searched." if is_cut else None)


def show_task(tx: Tx, client: Client, reference: str) -> Json:
    task: Task = tasks.find(tx, reference)
    if not _may_see(tx, client, task.id):
        raise Refused("That task is another agent's, or a private conversation.", lift="Use: openclaw tasks show")
    # A turn's log holds what its tools read, with rights that the client may lack.
    is_command = isinstance(tasks.spec_of(tx, task.id).payload, Command)
    log = "".join(text for _, text in tasks.log_since(tx, task.id, 0)) if is_command else ""
    return task_json(task) | present(log=log or None)


def audit_tasks(tx: Tx, client: Client, offset: int) -> Json:
    def is_visible(job_id: str | None, task_id: str | None) -> bool:
        job = jobs.definition(tx, job_id)
        return (not job or client.owns(job.agent_id)) and (not task_id or _may_see(tx, client, task_id))

    found = [each for each in audit.audit(tx, client.settings, client.now) if is_visible(each.job_id, each.task_id)]
    return _page("findings", [audit.finding_json(each, client.now) for each in found], offset) | {"total": len(found)}


def list_inbox(tx: Tx, client: Client, kind: str | None, offset: int) -> Json:
    """List the inbox. Nothing is marked as read, since the person has not read it."""
    mine = (each for each in inbox.each(tx, inbox.Filter(kind=kind)) if client.owns(each.agent_id))
    found = (each for each in mine if not each.task_id or _may_see(tx, client, each.task_id))
    return _page("items", list(map(item_json, islice(found, offset + PAGE + 1))), offset)


def notify(tx: Tx, client: Client, text: str) -> Json:
    settings = client.settings
    said = actions.act(tx, settings, client.spec, SendMessage(text), client.now)
    if (target := default_target(settings)) == INBOX:
        return {"result": said, "note": "To have it sent to a chat, the user sets channels.defaultTarget."}
    return present(result=said, warning=setup_problem(settings, resolve_target(settings, target)))
