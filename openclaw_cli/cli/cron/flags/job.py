"""The flags of a job. What they mean, and their defaults, are in features/cron/job_build.py."""

from typing import Literal

from openclaw_cli.cli.cron.flags.groups import Flag, Flags
from openclaw_cli.cli.cron.flags.rights import RightsFlags
from openclaw_cli.cli.support.groups import refusing
from openclaw_cli.core.chores import Forge
from openclaw_cli.core.jobs import TOOLS, AfterStatus, MissedPolicy, OverlapPolicy, StreamMode, Thinking, WakeMode


class ScheduleFlags(Flags):
    panel = "Schedule"
    not_cleared = ("cron", "every", "at", "rrule", "on_exit", "exact")

    cron = Flag(str, "Five cron fields, or six with seconds first.", "EXPR")
    every = Flag(str, "An interval, such as 90s or 1h30m.", "DUR")
    at = Flag(str, "Once: 17:30, a delay, or '2030-01-02 09:00'.", "WHEN")
    rrule = Flag(str, "An RFC 5545 recurrence rule.", "RULE")
    on_exit = Flag(str, "Once, when this shell command ends.", "CMD")
    on_exit_cwd = Flag(str, "Where that command runs.", "DIR")
    tz = Flag(str, "An IANA zone, or local for the host's (userTimezone).", "ZONE")
    workdays = Flag(str, "Skip the days off of CN, US, DE-BY and so on.", "COUNTRY")
    stagger = Flag(str, "Delay each cron slot by one fixed amount below this.", "DUR")
    exact = Flag(bool, "No stagger, even at the top of the hour.")
    pacing_min = Flag(str, "A run may choose the next one, no sooner than this.", "DUR")
    pacing_max = Flag(str, "A run may choose the next one, no later than this.", "DUR")


class TriggerFlags(Flags):
    panel = "Events, in place of a schedule"
    not_cleared = ("manual", "after", "watch", "stream_command")

    manual = Flag(bool, "Run only when asked.")
    after = Flag(list[str], "Run when this job ends, with its result. With several, all.", "JOB")
    after_status = Flag(AfterStatus, "How it must end: ok (default), error or any.", "HOW")
    watch = Flag(list[str], "Run when files change here, with their names. Repeatable.", "PATH")
    stream_command = Flag(str, "A program, as a JSON array, whose lines start runs.", "JSON")
    stream_cwd = Flag(str, "Where that program runs.", "DIR")
    stream_mode = Flag(StreamMode, "line (default) takes every line, match only some.", "MODE")
    stream_match = Flag(str, "The regular expression that selects lines.", "RE")
    stream_batch_ms = Flag(int, "The quiet that closes a batch of lines (250).", "N")
    stream_max_batch_bytes = Flag(int, "The size that closes one (16384).", "N")


class PayloadFlags(Flags):
    panel = "Payload"
    not_cleared = ("message", "from_session", "system_event", "remind", "command", "command_argv", "flow")

    message = Flag(str, "A prompt for the agent.", "TEXT")
    from_session = Flag(str, "Take the prompt last tried in this session.", "KEY")
    system_event = Flag(str, "Text for the main session.", "TEXT")
    remind = Flag(str, "Text to deliver as it is, with no model.", "TEXT")
    nag = Flag(str, "Send the reminder again this often, until it is marked done.", "DUR")
    command = Flag(str, "Shell text, run by sh -lc.", "CMD")
    command_argv = Flag(str, "A program and its arguments, as a JSON array.", "JSON")
    flow = Flag(str, "A flow file, read anew for each run.", "FILE")
    timeout_seconds = Flag(int, "Time limit: 600 for a command, 3600 for a turn. 0 is a week.", "N")
    model = Flag(str, "provider/name, an alias, or acp/NAME.", "MODEL")
    fallbacks = Flag(str, "Models to try next; '' for none.", "LIST")
    thinking = Flag(Thinking, "off, minimal, low, medium, high, xhigh, max or adaptive.", "LEVEL", case_sensitive=False)
    tools = Flag(str, f"The model's tools, from {', '.join(TOOLS)}.", "LIST")
    light_context = Flag(bool, "Load no workspace file.", None, "--light-context/--no-light-context")
    always_reply = Flag(bool, "Silence is a failure.", None, "--always-reply/--no-always-reply")
    output_schema = Flag(str, "The reply is JSON that fits this JSON Schema. The job keeps a copy.", "FILE")
    command_cwd = Flag(str, "Where the command runs.", "DIR")
    command_env = Flag(list[str], "Its added environment. Repeatable.", "K=V")
    command_input = Flag(str, "Its standard input.", "TEXT")
    no_output_timeout_seconds = Flag(int, "End it after so long a silence.", "N")
    output_max_bytes = Flag(int, "How much of its output is kept.", "N")
    keep_background = Flag(
        bool, "What it starts with & outlives the run.", None, "--keep-background/--no-keep-background"
    )


class SourceFlags(Flags):
    panel = "Sources, which are read before the payload and given to it"
    not_cleared = ()

    source = Flag(list[str], "An address, a path, cmd:COMMAND or mail:FOLDER. Repeatable.", "SPEC")
    source_select = Flag(str, "Keep only this part of each page.", "CSS")
    on_change = Flag(bool, "Run only when a source has changed, with what is new.")


class NameFlags(Flags):
    panel = "Naming"
    not_cleared = ("name",)

    name = Flag(str, "By default, taken from the payload.", "TEXT")
    description = Flag(str, "What the job is for.", "TEXT")
    display_name = Flag(str, "Shown in lists in place of the name.", "TEXT")


class RunFlags(Flags):
    panel = "Running"
    not_cleared = ("session", "wake", "delete_after_run", "keep_after_run", "local")

    session = Flag(str, "main, isolated, current or session:ID.", "WHICH")
    session_key = Flag(str, "The session that main and current stand for.", "KEY")
    agent = Flag(str, "The agent whose job this is.", "ID")
    wake = Flag(WakeMode, "now (default) or next-heartbeat. No effect outside the main session.", "WHEN")
    delete_after_run = Flag(bool, "Remove a one-shot once it succeeds (default).")
    keep_after_run = Flag(bool, "Keep it, disabled.")
    missed = Flag(MissedPolicy, "Slots missed: run once (default), skip or all.", "HOW")
    missed_window = Flag(str, "Never run a slot older than this.", "DUR")
    expect_every = Flag(str, "Alert if it has not succeeded for this long.", "DUR")
    overlap = Flag(OverlapPolicy, "A slot during a run: skip (default), queue or replace.", "HOW")
    lock = Flag(list[str], "Runs that share this name take turns. Repeatable.", "NAME")
    retries = Flag(int, "Further attempts after a failure.", "N")
    when = Flag(str, "A shell gate: exit 0 runs the job, 1 passes quietly.", "CMD")
    until = Flag(str, "Checked before each run: exit 0 ends the job.", "CMD")
    daily_tokens = Flag(int, "Skip runs once a day's tokens pass this.", "N")
    daily_cost = Flag(float, "The same, in dollars.", "USD")
    project = Flag(list[str], "Run once in this folder. Repeatable.", "DIR")
    worktree = Flag(bool, "Use a git worktree (default for a message).")
    local = Flag(bool, "Run in the project's own checkout.")
    queue = Flag(str, "Run on a Temporal worker of this queue.", "NAME")


class ChoreFlags(Flags):
    panel = "Chores"
    not_cleared = ()

    base = Flag(str, "Start the worktree here. A remote branch is fetched first.", "REF")
    setup = Flag(str, "Prepare each new worktree, in the sandbox with the network.", "CMD")
    verify = Flag(str, "A check that must pass, in the sandbox, with the result on stdin.", "CMD")
    verify_attempts = Flag(int, "How often the model goes on after a failed check or schema (2).", "N")
    branch = Flag(str, "Commit verified changes here; {date} is filled in.", "NAME")
    pull_request = Flag(bool, "Once you approve, push it and open a pull request.")
    push = Flag(bool, "Once you approve, push it, with no pull request.")
    forge = Flag(Forge, "github, gitlab or gitea, if the remote does not tell.", "NAME")


class DeliveryFlags(Flags):
    panel = "Delivery"
    not_cleared = ("announce", "no_deliver", "best_effort_deliver")

    announce = Flag(bool, "Send the result to a channel, or else the inbox (default).", None, "--announce", "--deliver")
    no_deliver = Flag(bool, "Keep the result in the history only.")
    webhook = Flag(str, "Post the finished run to this URL.", "URL")
    channel = Flag(str, "telegram, slack and so on, or last.", "NAME")
    to = Flag(str, "The recipient, such as 123 or telegram:123.", "DEST")
    account = Flag(str, "The account on that channel.", "ID")
    thread_id = Flag(str, "The topic or thread.", "ID")
    best_effort_deliver = Flag(
        bool, "Raise no alarm if delivery fails.", None, "--best-effort-deliver/--no-best-effort-deliver"
    )
    deliver_to = Flag(list[str], "A further channel:to, URL or inbox. Repeatable.", "DEST")
    ping = Flag(str, "Call this URL at each start, success and failure.", "URL")


class AlertFlags(Flags):
    panel = "Failure alerts"
    not_cleared = ("no_failure_alert", "failure_alert_include_skipped", "failure_alert_exclude_skipped")

    urgent = Flag(bool, "Alert in quiet hours too, with high priority.")
    failure_alert = Flag(bool, "Give the job alert settings of its own.")
    no_failure_alert = Flag(bool, "No alerts for its failed runs.")
    failure_alert_after = Flag(int, "Failures in a row before an alert (2).", "N")
    failure_alert_cooldown = Flag(str, "Least time between alerts.", "DUR")
    failure_alert_include_skipped = Flag(bool, "Count skipped runs too.")
    failure_alert_exclude_skipped = Flag(bool, "Do not count them.")
    failure_alert_mode = Flag(Literal["announce", "webhook"], "announce or webhook.", "MODE")
    failure_alert_channel = Flag(str, "The alerts' channel.", "NAME")
    failure_alert_to = Flag(str, "Their recipient or URL.", "DEST")
    failure_alert_account_id = Flag(str, "Their account.", "ID")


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
