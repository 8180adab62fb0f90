"""What an approval would do. It waits in an inbox item, whose text shows it."""

from openclaw_cli.core.chores import Push
from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.jobs import Job
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.record import Record
from openclaw_cli.core.runs import Trigger
from openclaw_cli.core.targets import Target


class _Action(Record, frozen=True, tag_field="kind"):
    pass


class SendDraft(_Action, frozen=True, tag="draft"):
    """Send the item's text."""

    to: Target


class RunStep(_Action, frozen=True, tag="step"):
    """Run a step of the item's flow."""

    step_id: str


class Asker(Record, frozen=True):
    """What the task of an approved call or push takes over from the run that asked."""

    trigger: Trigger
    reply_to: tuple[Target, ...]
    hook_chain: str = ""


class MakeCall(_Action, frozen=True, tag="call"):
    call: McpCall
    asker: Asker
    read_only: bool = False  # the sandbox of the run that asked
    by_patrol: bool = False  # one that goes through its checklist, and so comes to the same point again


class PushCommit(_Action, frozen=True, tag="push"):
    push: Push
    asker: Asker


class SaveJob(_Action, frozen=True, tag="job"):
    """Save a job. Until then it is not among the jobs, so nothing can enable, run or alter it."""

    job: Job
    old: Job | None = None  # the job as it was when the change was asked for


class ChangeFiles(_Action, frozen=True, tag="files"):
    """Change instructions, skills or memory. Until then the files are as they were."""

    changes: tuple[FileChange, ...]
    by_patrol: bool = False  # as for `MakeCall`


Action = SendDraft | RunStep | MakeCall | PushCommit | SaveJob | ChangeFiles


def spelt_out(text: str) -> str:
    """Replace each character that would be invisible, or would steer a terminal, with its escape."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
