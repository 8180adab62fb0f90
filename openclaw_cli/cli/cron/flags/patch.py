"""Turn the flags of `cron add` and `cron edit` into a patch, and name flags in its errors.

A flag sets the patch's option of the same name. Only those that differ are listed here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from openclaw_cli.cli.cron.flags.groups import Given
from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import conflict, flag
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.job_patch import AlertOptions, JobPatch, OptionError
from openclaw_cli.core.session_keys import full_key
from openclaw_cli.features.cron.tables import jobs

_OPTIONS = {
    "project": "projects", "command_argv": "command", "command_cwd": "cwd", "command_env": "env",
    "command_input": "input", "from_session": "message", "best_effort_deliver": "best_effort", "announce": "deliver",
    "failure_alert_account_id": "failure_alert.account", "allow_host": "allow_hosts", "secret": "secrets",
    "skill": "skills", "source": "sources", "lock": "locks",
}  # fmt: skip
# Switches that set an option to false.
_OPPOSITES = {
    "no_deliver": "deliver", "keep_after_run": "delete_after_run", "local": "worktree",
    "no_failure_alert": "failure_alert", "failure_alert_exclude_skipped": "failure_alert.include_skipped",
    "no_allow_network": "allow_network", "no_allow_web": "allow_web",
}  # fmt: skip


def _option(name: str) -> str:
    return _OPTIONS.get(name) or _OPPOSITES.get(name) or name.replace("failure_alert_", "failure_alert.")


def job_patch(given: Given, reference: str | None = None) -> JobPatch:
    """Turn the flags into a patch. `reference` is the job that is being changed, if any."""
    values: dict[str, Any] = {}
    for name, value in given.values.items():
        option = _option(name)
        if option in values:
            raise conflict(_flag_for(option, given), flag(name))
        if name in _OPPOSITES:
            value = False
        values[option] = tuple(value) if isinstance(value, list) else value
    values |= {name: values[name].strip() for name in ("description", "display_name") if name in values}
    if "command_argv" in given.values:
        values["command"] = _argv("--command-argv", values["command"])
    if "stream_command" in given.values:
        values["stream_command"] = _argv("--stream-command", values["stream_command"])
    if "command_env" in given.values:
        values["env"] = _environment(values["env"])
    if "from_session" in given.values:
        values["message"] = _last_prompt(values["message"], values.get("agent"), reference)
    alert = {option: values.pop(option) for option in list(values) if option.startswith("failure_alert.")}
    if alert and "no_failure_alert" in given.values:
        raise conflict(flag("no_failure_alert"), _flag_for(next(iter(alert)), given))
    if alert or values.get("failure_alert"):
        values["failure_alert"] = AlertOptions(**{option.partition(".")[2]: each for option, each in alert.items()})
    return JobPatch(**values, clear=frozenset(map(_option, given.cleared)))


@contextmanager
def naming_flags(given: Given) -> Iterator[None]:
    """Reword an `OptionError` raised in the block, so that it names flags in place of a job file's keys."""
    try:
        yield
    except OptionError as error:
        flags = " and ".join(_flag_for(option, given) for option in error.options)
        raise UserError(flags + error.problem, error.remedy) from None


def _flag_for(option: str, given: Given) -> str:
    return flag(next((name for name in (*given.values, *_OPTIONS) if _option(name) == option), option))


def _argv(name: str, text: str) -> tuple[str, ...]:
    try:
        return msgspec.json.decode(text, type=tuple[str, ...])
    except msgspec.DecodeError:
        example = """For example: '["git", "fetch"]'"""
        raise UserError(f"{name} is not a JSON array of strings.", example) from None


def _environment(pairs: tuple[str, ...]) -> dict[str, str]:
    # A pair is not repeated in the error, since its value may be a secret.
    if not all(re.match(r"[^=\s]+=", pair) for pair in pairs):
        raise UserError("--command-env needs a name, = and a value.", "For example: --command-env MODE=prod")
    return dict(pair.split("=", 1) for pair in pairs)


def _last_prompt(session: str, agent_id: str | None, reference: str | None) -> str:
    from openclaw_cli.ledger.sessions import last_prompt

    with context.store().read() as tx:
        if reference and not agent_id:
            agent_id = jobs.find(tx, reference, set_aside_too=True).job.agent_id
        key = full_key(context.settings().agent(agent_id and agent_id.lower()).id, session)
        return last_prompt(tx, context.settings(), key)
