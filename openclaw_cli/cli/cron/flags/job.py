"""The flags of a job. What they mean, and their defaults, are in features/cron/job_build.py."""

from typing import Annotated, Literal

from openclaw_cli.cli.cron.flags.groups import Flags, option
from openclaw_cli.cli.cron.flags.rights import RightsFlags
from openclaw_cli.cli.support.groups import refusing
from openclaw_cli.core.chores import Forge
from openclaw_cli.core.jobs import TOOLS, AfterStatus, MissedPolicy, OverlapPolicy, StreamMode, Thinking, WakeMode


class ScheduleFlags(Flags):
    panel = "Schedule"
    not_cleared = ("cron", "every", "at", "rrule", "on_exit", "exact")

    cron: Annotated[str | None, option("Five cron fields, or six with seconds first.", "EXPR")]
    every: Annotated[str | None, option("An interval, such as 90s or 1h30m.", "DUR")]
    at: Annotated[str | None, option("Once: 17:30, a delay, or '2030-01-02 09:00'.", "WHEN")]
    rrule: Annotated[str | None, option("An RFC 5545 recurrence rule.", "RULE")]
    on_exit: Annotated[str | None, option("Once, when this shell command ends.", "CMD")]
    on_exit_cwd: Annotated[str | None, option("Where that command runs.", "DIR")]
    tz: Annotated[str | None, option("An IANA zone, or local for the host's (userTimezone).", "ZONE")]
    workdays: Annotated[str | None, option("Skip the days off of CN, US, DE-BY and so on.", "COUNTRY")]
    stagger: Annotated[str | None, option("Delay each cron slot by one fixed amount below this.", "DUR")]
    exact: Annotated[bool | None, option("No stagger, even at the top of the hour.")]
    pacing_min: Annotated[str | None, option("A run may choose the next one, no sooner than this.", "DUR")]
    pacing_max: Annotated[str | None, option("A run may choose the next one, no later than this.", "DUR")]


class TriggerFlags(Flags):
    panel = "Events, in place of a schedule"
    not_cleared = ("manual", "after", "watch", "stream_command")

    manual: Annotated[bool | None, option("Run only when asked.")]
    after: Annotated[list[str] | None, option("Run when this job ends, with its result. With several, all.", "JOB")]
    after_status: Annotated[AfterStatus | None, option("How it must end: ok (default), error or any.", "HOW")]
    watch: Annotated[list[str] | None, option("Run when files change here, with their names. Repeatable.", "PATH")]
    stream_command: Annotated[str | None, option("A program, as a JSON array, whose lines start runs.", "JSON")]
    stream_cwd: Annotated[str | None, option("Where that program runs.", "DIR")]
    stream_mode: Annotated[StreamMode | None, option("line (default) takes every line, match only some.", "MODE")]
    stream_match: Annotated[str | None, option("The regular expression that selects lines.", "RE")]
    stream_batch_ms: Annotated[int | None, option("The quiet that closes a batch of lines (250).", "N")]
    stream_max_batch_bytes: Annotated[int | None, option("The size that closes one (16384).", "N")]


class PayloadFlags(Flags):
    panel = "Payload"
    not_cleared = ("message", "from_session", "system_event", "remind", "command", "command_argv", "flow")

    message: Annotated[str | None, option("A prompt for the agent.", "TEXT")]
    from_session: Annotated[str | None, option("Take the prompt last tried in this session.", "KEY")]
    system_event: Annotated[str | None, option("Text for the main session.", "TEXT")]
    remind: Annotated[str | None, option("Text to deliver as it is, with no model.", "TEXT")]
    nag: Annotated[str | None, option("Send the reminder again this often, until it is marked done.", "DUR")]
    command: Annotated[str | None, option("Shell text, run by sh -lc.", "CMD")]
    command_argv: Annotated[str | None, option("A program and its arguments, as a JSON array.", "JSON")]
    flow: Annotated[str | None, option("A flow file, read anew for each run.", "FILE")]
    timeout_seconds: Annotated[int | None, option("Time limit: 600 for a command, 3600 for a turn. 0 is a week.", "N")]
    model: Annotated[str | None, option("provider/name, an alias, or acp/NAME.", "MODEL")]
    fallbacks: Annotated[str | None, option("Models to try next; '' for none.", "LIST")]
    thinking: Annotated[
        Thinking | None,
        option("off, minimal, low, medium, high, xhigh, max or adaptive.", "LEVEL", case_sensitive=False),
    ]
    tools: Annotated[str | None, option(f"The model's tools, from {', '.join(TOOLS)}.", "LIST")]
    light_context: Annotated[bool | None, option("Load no workspace file.", None, "--light-context/--no-light-context")]
    always_reply: Annotated[bool | None, option("Silence is a failure.", None, "--always-reply/--no-always-reply")]
    output_schema: Annotated[
        str | None, option("The reply is JSON that fits this JSON Schema. The job keeps a copy.", "FILE")
    ]
    command_cwd: Annotated[str | None, option("Where the command runs.", "DIR")]
    command_env: Annotated[list[str] | None, option("Its added environment. Repeatable.", "K=V")]
    command_input: Annotated[str | None, option("Its standard input.", "TEXT")]
    no_output_timeout_seconds: Annotated[int | None, option("End it after so long a silence.", "N")]
    output_max_bytes: Annotated[int | None, option("How much of its output is kept.", "N")]
    keep_background: Annotated[
        bool | None, option("What it starts with & outlives the run.", None, "--keep-background/--no-keep-background")
    ]


class SourceFlags(Flags):
    panel = "Sources, which are read before the payload and given to it"
    not_cleared = ()

    source: Annotated[list[str] | None, option("An address, a path, cmd:COMMAND or mail:FOLDER. Repeatable.", "SPEC")]
    source_select: Annotated[str | None, option("Keep only this part of each page.", "CSS")]
    on_change: Annotated[bool | None, option("Run only when a source has changed, with what is new.")]


class NameFlags(Flags):
    panel = "Naming"
    not_cleared = ("name",)

    name: Annotated[str | None, option("By default, taken from the payload.", "TEXT")]
    description: Annotated[str | None, option("What the job is for.", "TEXT")]
    display_name: Annotated[str | None, option("Shown in lists in place of the name.", "TEXT")]


class RunFlags(Flags):
    panel = "Running"
    not_cleared = ("session", "wake", "delete_after_run", "keep_after_run", "local")

    session: Annotated[str | None, option("main, isolated, current or session:ID.", "WHICH")]
    session_key: Annotated[str | None, option("The session that main and current stand for.", "KEY")]
    agent: Annotated[str | None, option("The agent whose job this is.", "ID")]
    wake: Annotated[
        WakeMode | None, option("now (default) or next-heartbeat. No effect outside the main session.", "WHEN")
    ]
    delete_after_run: Annotated[bool | None, option("Remove a one-shot once it succeeds (default).")]
    keep_after_run: Annotated[bool | None, option("Keep it, disabled.")]
    missed: Annotated[MissedPolicy | None, option("Slots missed: run once (default), skip or all.", "HOW")]
    missed_window: Annotated[str | None, option("Never run a slot older than this.", "DUR")]
    expect_every: Annotated[str | None, option("Alert if it has not succeeded for this long.", "DUR")]
    overlap: Annotated[OverlapPolicy | None, option("A slot during a run: skip (default), queue or replace.", "HOW")]
    lock: Annotated[list[str] | None, option("Runs that share this name take turns. Repeatable.", "NAME")]
    retries: Annotated[int | None, option("Further attempts after a failure.", "N")]
    when: Annotated[str | None, option("A shell gate: exit 0 runs the job, 1 passes quietly.", "CMD")]
    until: Annotated[str | None, option("Checked before each run: exit 0 ends the job.", "CMD")]
    daily_tokens: Annotated[int | None, option("Skip runs once a day's tokens pass this.", "N")]
    daily_cost: Annotated[float | None, option("The same, in dollars.", "USD")]
    project: Annotated[list[str] | None, option("Run once in this folder. Repeatable.", "DIR")]
    worktree: Annotated[bool | None, option("Use a git worktree (default for a message).")]
    local: Annotated[bool | None, option("Run in the project's own checkout.")]
    queue: Annotated[str | None, option("Run on a Temporal worker of this queue.", "NAME")]


class ChoreFlags(Flags):
    panel = "Chores"
    not_cleared = ()

    base: Annotated[str | None, option("Start the worktree here. A remote branch is fetched first.", "REF")]
    setup: Annotated[str | None, option("Prepare each new worktree, in the sandbox with the network.", "CMD")]
    verify: Annotated[str | None, option("A check that must pass, in the sandbox, with the result on stdin.", "CMD")]
    verify_attempts: Annotated[
        int | None, option("How often the model goes on after a failed check or schema (2).", "N")
    ]
    branch: Annotated[str | None, option("Commit verified changes here; {date} is filled in.", "NAME")]
    pull_request: Annotated[bool | None, option("Once you approve, push it and open a pull request.")]
    push: Annotated[bool | None, option("Once you approve, push it, with no pull request.")]
    forge: Annotated[Forge | None, option("github, gitlab or gitea, if the remote does not tell.", "NAME")]


class DeliveryFlags(Flags):
    panel = "Delivery"
    not_cleared = ("announce", "no_deliver", "best_effort_deliver")

    announce: Annotated[
        bool | None,
        option("Send the result to a channel, or else the inbox (default).", None, "--announce", "--deliver"),
    ]
    no_deliver: Annotated[bool | None, option("Keep the result in the history only.")]
    webhook: Annotated[str | None, option("Post the finished run to this URL.", "URL")]
    channel: Annotated[str | None, option("telegram, slack and so on, or last.", "NAME")]
    to: Annotated[str | None, option("The recipient, such as 123 or telegram:123.", "DEST")]
    account: Annotated[str | None, option("The account on that channel.", "ID")]
    thread_id: Annotated[str | None, option("The topic or thread.", "ID")]
    best_effort_deliver: Annotated[
        bool | None, option("Raise no alarm if delivery fails.", None, "--best-effort-deliver/--no-best-effort-deliver")
    ]
    deliver_to: Annotated[list[str] | None, option("A further channel:to, URL or inbox. Repeatable.", "DEST")]
    ping: Annotated[str | None, option("Call this URL at each start, success and failure.", "URL")]


class AlertFlags(Flags):
    panel = "Failure alerts"
    not_cleared = ("no_failure_alert", "failure_alert_include_skipped", "failure_alert_exclude_skipped")

    urgent: Annotated[bool | None, option("Alert in quiet hours too, with high priority.")]
    failure_alert: Annotated[bool | None, option("Give the job alert settings of its own.")]
    no_failure_alert: Annotated[bool | None, option("No alerts for its failed runs.")]
    failure_alert_after: Annotated[int | None, option("Failures in a row before an alert (2).", "N")]
    failure_alert_cooldown: Annotated[str | None, option("Least time between alerts.", "DUR")]
    failure_alert_include_skipped: Annotated[bool | None, option("Count skipped runs too.")]
    failure_alert_exclude_skipped: Annotated[bool | None, option("Do not count them.")]
    failure_alert_mode: Annotated[Literal["announce", "webhook"] | None, option("announce or webhook.", "MODE")]
    failure_alert_channel: Annotated[str | None, option("The alerts' channel.", "NAME")]
    failure_alert_to: Annotated[str | None, option("Their recipient or URL.", "DEST")]
    failure_alert_account_id: Annotated[str | None, option("Their account.", "ID")]


JOB_FLAGS = (
    ScheduleFlags,
    TriggerFlags,
    PayloadFlags,
    SourceFlags,
    NameFlags,
    RunFlags,
    ChoreFlags,
    RightsFlags,
    DeliveryFlags,
    AlertFlags,
)


_INSTEAD = {
    "trigger-script trigger-once clear-trigger": 'Gate the job with a shell command: --when "CMD".',
    "script script-timeout-seconds script-tool-budget": 'Run the script as a command: --command "node script.js".',
}

# What -h lists.
_USUAL = "cron every at tz message command remind model name source on-change when allow-web to dry-run"

JobCommand = refusing(
    {f"--{name}": remedy for names, remedy in _INSTEAD.items() for name in names.split()},
    tuple(f"--{name}" for name in _USUAL.split()),
)
