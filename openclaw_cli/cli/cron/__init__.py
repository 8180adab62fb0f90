"""The `cron` commands. Each one's module is imported only when it is called."""

from openclaw_cli.cli.support.groups import Group, load_on_use
from openclaw_cli.cli.support.options import example

# Heading, then each command's module and summary.
_COMMANDS = {
    "Change jobs": {
        "add": ("add", "Schedule a job (also: create)."),
        "edit": ("edit", "Change a job's options."),
        "enable": ("enable", "Let a job run again."),
        "disable": ("enable", "Keep a job, but stop its schedule."),
        "rm": ("enable", "Remove a job (also: remove, delete)."),
        "run": ("run", "Run a job now."),
        "test": ("test", "Try a job, or other models, and deliver nothing."),
        "scratch": ("scratch", "Read or replace the notes that a job keeps."),
        "resync": ("resync", "Bring jobs back after the clock was ahead."),
    },
    "Put off": {
        "pause": ("pause", "Skip some jobs' slots, or all, for a time."),
        "resume": ("pause", "End a pause."),
        "skip": ("pause", "Pass over a job's next slot."),
        "snooze": ("pause", "Have a reminder come again later."),
        "done": ("pause", "Mark a reminder as done."),
    },
    "Look": {
        "list": ("list", "The jobs, by next run."),
        "show": ("show", "One job in full."),
        "get": ("show", "One job, as JSON when piped."),
        "runs": ("runs", "The history of one job, or of all."),
        "why": ("why", "Why a job did or did not run, and what to do."),
        "next": ("next", "The coming times of a job or a schedule."),
        "agenda": ("agenda", "A timeline of the coming day."),
        "usage": ("usage", "Tokens and cost, by job."),
        "status": ("status", "Whether schedules fire, and when the next is due."),
    },
    "Jobs as files": {
        "import": ("import_", "Bring in jobs from OpenClaw, Codex or a crontab."),
        "export": ("apply", "Print jobs as TOML."),
        "apply": ("apply", "Make the jobs match such a file."),
    },
}
_ALIASES = {"create": "add", "remove": "rm", "delete": "rm"}


app = Group(
    name="cron",
    help="Schedule jobs and see how they ran. A JOB is a name, an id or the start of one.",
    epilog=example('openclaw cron add "0 9 * * 1-5" "Plan my day." --name plan', "openclaw cron run plan --wait"),
    no_args_is_help=True,
    rich_markup_mode=None,
)
load_on_use(app, __name__, _COMMANDS, _ALIASES)
