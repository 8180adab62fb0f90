"""What a model may ask of the store. The run's host decides, by the run's own rights, whether it happens."""

from typing import Literal

from openclaw_cli.core.file_changes import FileChange
from openclaw_cli.core.mcp import McpCall
from openclaw_cli.core.record import Record


class SendMessage(Record, frozen=True):
    text: str
    channel: str | None = None
    to: str | None = None


class ManageJobs(Record, frozen=True):
    action: Literal[
        "list", "get", "runs", "status", "add", "update", "run", "remove", "pause", "resume", "skip", "snooze", "done",
        "wake",
    ]  # fmt: skip
    job_id: str | None = None
    name: str | None = None
    schedule: str | None = None  # as `cron add` takes it: a cron expression, "every 1h", a time or a delay
    tz: str | None = None
    workdays: str | None = None  # a country, or "none"
    message: str | None = None
    remind: str | None = None
    enabled: bool | None = None
    sources: tuple[str, ...] | None = None  # an empty list clears them
    source_select: str | None = None
    on_change: bool | None = None
    always_reply: bool | None = None
    nag: str | None = None  # this and the next are cleared by "off"
    expect_every: str | None = None
    urgent: bool | None = None
    to: str | None = None  # another allowed sender, for a reminder
    until: str | None = None  # the end of a pause or a snooze
    offset: int = 0  # into a long prompt, or into the runs
    # Only in the shape of OpenClaw's tool.
    system_event: str | None = None
    channel: str | None = None
    deliver: bool | None = None
    text: str | None = None  # for wake
    mode: Literal["now", "next-heartbeat"] | None = None
    after_outside_text: bool = False  # the run's word, never the model's


class ReadHistory(Record, frozen=True):
    session_key: str | None = None
    limit: int | None = None
    offset: int = 0  # how many of the newest stored messages to pass over


class Spawn(Record, frozen=True):
    task: str
    label: str | None = None


class ProposeChanges(Record, frozen=True):
    """Files that a tool changed without the right to, and that have been put back."""

    changes: tuple[FileChange, ...]
    shown: str
    may_be_owners: bool = False  # the owner had time to edit them meanwhile


Action = McpCall | SendMessage | ManageJobs | ReadHistory | Spawn | ProposeChanges
