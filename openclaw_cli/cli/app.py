"""The program: its command groups, and what becomes of an error."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import typer

from openclaw_cli import __version__
from openclaw_cli.cli.support import context, output
from openclaw_cli.cli.support.groups import Command, Group, TyperOption, command_for, exceptions, usage_error
from openclaw_cli.cli.support.options import example
from openclaw_cli.core.errors import UserError

PROGRAM = "openclaw"

# Each name is a module of this package with an `app`, imported only when it is called.
GROUPS = {
    "Schedule and run": {
        "cron": "Schedule jobs and see how they ran (also: automations).",
        "tasks": "The ledger of background work, and flows.",
        "heartbeat": "The patrol that works through HEARTBEAT.md.",
        "agent": "Send the agent a message.",
        "message": "Send a message or a file to a chat.",
        "system": "Queue an event for the main session.",
        "hooks": "Programs that are called on events.",
    },
    "See the results": {
        "status": "Everything on one screen.",
        "health": "What is owed and has not happened.",
        "report": "What each job did over the last days.",
        "inbox": "Results, alerts and drafts that wait for you.",
        "deliveries": "Messages sent, and still to be sent.",
        "sessions": "The agent's conversations.",
        "worktrees": "Changes that jobs made to git projects.",
    },
    "Set up and operate": {
        "setup": "Start here: a model, a chat, a first job and the service.",
        "gateway": "The process that runs jobs when they are due.",
        "config": "Read and change settings.",
        "models": "The models that are set up, with windows and prices.",
        "mcp": "The MCP servers that jobs use, and our own for other agents.",
        "skills": "Instructions and files that teach the model a task.",
        "channels": "The chat services that results can go to.",
        "doctor": "Check the whole set-up, and say what to mend.",
        "logs": "The gateway's log.",
        "metrics": "Print metrics for Prometheus.",
        "backup": "Copy the store, or bring a copy back.",
        "completion": "Print a completion script for bash, zsh or fish.",
    },
}
ALIASES = {"automations": "cron"}


def _load(name: str, args: Sequence[str] | None = None) -> Command:
    return command_for(importlib.import_module(f"{__package__}.{name}").app, name, args)


def _show_version(_context: object, _option: object, asked: bool) -> None:
    if asked:
        output.say(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _refuse_second_profile(_context: object, _option: object, name: str | None) -> None:
    if name is not None:  # `_in_profile` has taken the first
        raise UserError("--profile is given more than once.", "Keep one of them.")


def root() -> Group:
    version = TyperOption(
        param_decls=["--version", "-V"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_show_version,
        help="Show the version and exit.",
    )
    profile = TyperOption(
        param_decls=["--profile"],
        metavar="NAME",
        expose_value=False,
        callback=_refuse_second_profile,
        help="Use a separate set-up, with its own config and jobs.",
    )
    group = Group(
        name=PROGRAM,
        help="Cron, a task ledger and a heartbeat for agents.",
        epilog=example("openclaw setup", 'openclaw cron add --every 1h --command "df -h"', "openclaw status"),
        params=[profile, version],
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 82},
    )
    group.sections = GROUPS
    group.loaders = {name: partial(_load, name) for section in GROUPS.values() for name in section}
    group.loaders |= {alias: partial(_load, name) for alias, name in ALIASES.items()}
    return group


def run(argv: list[str], failure: BaseException | None = None) -> int:
    """Run a command line and return its exit code. With `failure`, only report that error of an earlier run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    output.json_mode("--json" in _own_arguments(argv))
    try:
        return _run_and_report(argv, failure)
    except BrokenPipeError:
        _discard_stdout()
        return 141
    except (KeyboardInterrupt, typer.Abort):
        return 130
    finally:
        context.reset()


def _run_and_report(argv: list[str], failure: BaseException | None) -> int:
    try:
        if failure:
            raise failure
        _refuse_undecodable(argv)
        group = root()
        with _in_profile(argv) as rest, group.make_context(PROGRAM, rest or ["--help"]) as invocation:
            group.invoke(invocation)
        sys.stdout.flush()
        return 0
    except typer.Exit as leaving:
        return leaving.exit_code
    except exceptions.NoArgsIsHelpError as error:
        output.warn(error.message)
        return 1
    except typer.TyperException as error:
        problem = usage_error(error)
    except UserError as error:
        problem = error
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = _system_error(error)
    try:
        context.learn_secrets()
        output.report_error(problem.cause, problem.remedy)
        sys.stdout.flush()
    except OSError:
        _discard_stdout()
    return 1


def _own_arguments(argv: list[str]) -> list[str]:
    """The arguments up to `--`, or up to the program that `tasks run` starts. The rest belong to that program."""
    words: list[str] = []
    for position, (before, argument) in enumerate(pairwise(["", *argv])):
        is_word = not argument.startswith("-") and before not in ("--profile", "--name")
        if argument == "--" or (is_word and words == ["tasks", "run"]):
            return argv[:position]
        if is_word:
            words.append(argument)
    return argv


def _in_profile(argv: list[str]) -> contextlib.AbstractContextManager[list[str]]:
    """Take --profile out of the arguments, and act on it. As in OpenClaw, it may stand anywhere."""
    for position, argument in enumerate(_own_arguments(argv)):
        if argument.partition("=")[0] == "--profile":
            from openclaw_cli.cli.support.profiles import in_profile

            return in_profile(argv, position)
    return contextlib.nullcontext(list(argv))


def _discard_stdout() -> None:
    """Point stdout at /dev/null, or Python's flush at exit would report the same error again."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _refuse_undecodable(argv: list[str]) -> None:
    for position, argument in enumerate(argv, 1):
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise UserError(
                f"Argument {position} is not UTF-8 text.", "Set the terminal to UTF-8, or convert the text with iconv."
            ) from None


def _system_error(error: OSError) -> UserError:
    import errno

    if error.errno == errno.ENOENT and not error.filename:  # os.getcwd names no path
        return UserError("The current folder no longer exists.", "Change to another one, and try again.")
    remedies = {
        errno.ENOSPC: "Free some disk space and try again.",
        errno.EDQUOT: "Free some disk space and try again.",
        errno.EMFILE: "Raise the limit on open files (ulimit -n).",
    }
    subject = f"Cannot use {error.filename}" if error.filename else "The system refused"
    return UserError(
        f"{subject}: {error.strerror or error}.",
        remedies.get(error.errno or 0, "Check the path and its permissions." if error.filename else ""),
    )
