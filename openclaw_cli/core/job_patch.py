"""What a front end asks of a job: the options, under the names that job files use.

An option sets the field of its name, in the job, its payload or its alert. A field that ends in _ms or _seconds is
set by a duration, under the name without that ending. `job_build` applies a patch, and `job_export` makes one.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from openclaw_cli.core.chores import Forge
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import (
    AfterStatus,
    AgentTurn,
    Command,
    FlowFile,
    MissedPolicy,
    OverlapPolicy,
    Reminder,
    StreamMode,
    SystemEvent,
    Thinking,
    WakeMode,
)
from openclaw_cli.core.record import key_name
from openclaw_cli.core.rights import Sandbox

Names = str | tuple[str, ...]  # a single name may be given as plain text
NOTHING = ""  # leaves a field unset although its default is a value


class Options(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """The base of a set of options. None stands for an option that was not given."""


class AlertOptions(Options, frozen=True):
    after: int | Literal[""] | None = None
    cooldown: str | None = None
    include_skipped: bool | None = None
    mode: Literal["announce", "webhook"] | None = None
    channel: str | None = None
    to: str | int | None = None
    account: str | None = None


class JobOptions(Options, frozen=True):
    """The keys of a job file, in the order in which they are exported."""

    name: str | None = None
    id: str | None = None
    description: str | None = None
    display_name: str | None = None
    declaration_key: str | None = None
    enabled: bool | None = None

    cron: str | None = None
    every: str | None = None
    at: Any = None  # text, or one of TOML's own dates
    rrule: str | None = None
    on_exit: str | None = None
    on_exit_cwd: str | None = None
    manual: bool | None = None
    after: Names | None = None
    after_status: AfterStatus | None = None
    watch: Names | None = None
    stream_command: tuple[str, ...] | None = None
    stream_cwd: str | None = None
    stream_mode: StreamMode | None = None
    stream_match: str | None = None
    stream_batch_ms: int | None = None
    stream_max_batch_bytes: int | None = None
    tz: str | None = None
    stagger: str | None = None
    exact: bool | None = None
    anchor: Any = None
    workdays: str | None = None
    pacing_min: str | None = None
    pacing_max: str | None = None

    system_event: str | None = None
    remind: str | None = None
    flow: str | None = None
    message: str | None = None
    model: str | None = None
    fallbacks: Names | None = None
    thinking: Thinking | None = None
    tools: Names | None = None
    light_context: bool | None = None
    skills: Names | None = None
    always_reply: bool | None = None
    output_schema: str | dict[str, Any] | None = None  # a file's path, or the schema as JSON text or a table
    command: str | tuple[str, ...] | None = None
    cwd: str | None = None
    env: dict[str, str] | None = None
    input: str | None = None
    timeout: str | None = None
    timeout_seconds: int | None = None
    no_output_timeout: str | None = None
    no_output_timeout_seconds: int | None = None
    output_max_bytes: int | None = None
    keep_background: bool | None = None

    agent: str | None = None
    session: str | None = None
    session_key: str | None = None
    wake: WakeMode | None = None
    deliver: bool | Literal["announce", "none", "webhook", ""] | None = None
    webhook: str | None = None
    channel: str | None = None
    to: str | int | None = None
    account: str | None = None
    thread_id: str | int | None = None
    best_effort: bool | None = None
    deliver_to: Names | None = None
    delete_after_run: bool | Literal[""] | None = None
    failure_alert: bool | AlertOptions | None = None
    urgent: bool | None = None
    missed: MissedPolicy | None = None
    missed_window: str | None = None
    expect_every: str | None = None
    nag: str | None = None
    overlap: OverlapPolicy | None = None
    locks: Names | None = None
    retries: int | None = None
    when: str | None = None
    until: str | None = None
    sources: Names | None = None
    source_select: str | None = None
    on_change: bool | None = None
    sources_within_rights: bool | None = None
    daily_tokens: int | None = None
    daily_cost: float | None = None
    ping: str | None = None
    projects: Names | None = None
    worktree: bool | None = None
    base: str | None = None
    setup: str | None = None
    verify: str | None = None
    verify_attempts: int | None = None
    branch: str | None = None
    pull_request: bool | None = None
    push: bool | None = None
    forge: Forge | None = None
    sandbox: Sandbox | None = None
    allow_network: bool | None = None
    allow_web: bool | None = None
    allow_hosts: Names | None = None
    allow_read: Names | None = None
    allow_write: Names | None = None
    secrets: Names | None = None
    mcp: Names | None = None
    queue: str | None = None


class JobPatch(JobOptions, frozen=True):
    schedule: str | None = None  # any kind, told by its form: cron fields, "every 1h", a rule, a time or a delay
    clear: frozenset[str] = frozenset()  # options that go back to their defaults; an alert's are failure_alert.NAME
    folder: str = ""  # what relative paths start from; by default the working directory
    env_templates: bool = False  # in a file, where no shell has been at them, the values of `env` may have ${NAME}
    keep_unused: bool = False  # an export may hold delivery settings that an import stored and that have no effect


SCHEDULES = ("cron", "every", "at", "rrule", "on_exit", "manual", "after", "watch", "stream_command")
PAYLOADS: dict[str, Any] = {
    "message": AgentTurn, "command": Command, "system_event": SystemEvent, "flow": FlowFile, "remind": Reminder,
}  # fmt: skip

_OPTION_NAMES = {
    "agent_id": "agent", "session_target": "session", "wake_mode": "wake", "daily_cost_usd": "daily_cost",
    "account_id": "account", "tools_allow": "tools", "argv": "command", "text": "system_event", "path": "flow",
}  # fmt: skip


def as_tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def option_name(field: str) -> str:
    return _OPTION_NAMES.get(field) or field.removesuffix("_ms").removesuffix("_seconds")


def defaults(record: type[msgspec.Struct]) -> dict[str, Any]:
    """The default of each field. A field that has none gets None."""
    known = dict(zip(reversed(record.__struct_fields__), reversed(record.__struct_defaults__), strict=False))
    return {field: known.get(field) for field in record.__struct_fields__}


class OptionError(UserError):
    """An error in one or more options.

    Its cause is their keys followed by `problem`. A front end that spells them otherwise, as flags, puts its own names
    before `problem`.
    """

    def __init__(self, options: Names, problem: str, remedy: str = "") -> None:
        self.options = as_tuple(options)
        self.problem = problem
        super().__init__(" and ".join(map(key_name, self.options)) + problem, remedy)


def given_of(options: Options, names: Iterable[str]) -> list[str]:
    return [name for name in names if getattr(options, name, None) is not None]


def sets_or_clears(patch: JobPatch, names: Iterable[str]) -> bool:
    return any(name in patch.clear or getattr(patch, name) is not None for name in names)


def at_most_one(options: Options, *names: str) -> str | None:
    """The name of the one option of these that was given, if any. Raises if several were."""
    given = given_of(options, names)
    if len(given) > 1:
        raise OptionError(tuple(given[:2]), " cannot be used together.", "Keep one of them.")
    return next(iter(given), None)


def refuse_given(patch: JobPatch, names: Iterable[str], why: str, remedy: str = "Leave it out.") -> None:
    for name in given_of(patch, names):
        raise OptionError(name, f" {why}.", remedy)


@contextmanager
def about_option(option: str) -> Iterator[None]:
    """Turn a `UserError` raised in the block into an `OptionError` for this option."""
    try:
        yield
    except UserError as error:
        raise OptionError(option, f": {error.cause}", error.remedy) from None


def absolute_path(folder: str, path: str) -> str:
    """Make a path absolute, since the gateway runs in another folder.

    An absolute path that has .. in it is left alone, because the part before may be a link.
    """
    if not path:
        raise UserError("The path is empty.", "For this folder, give a dot.")
    is_final = os.path.isabs(path) and "/.." in path
    return path if is_final else os.path.abspath(os.path.join(folder, os.path.expanduser(path)))
