"""openclaw config"""

import shlex
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from openclaw_cli.cli.support import context
from openclaw_cli.cli.support.options import DryRunFlag, example, make_app
from openclaw_cli.cli.support.output import JsonFlag, answer, print_json, say, say_verbatim, warn
from openclaw_cli.config import secrets
from openclaw_cli.config.editing import editing, problem_in, set_value, unset_value
from openclaw_cli.config.keys import Key, find_key, value_at
from openclaw_cli.config.paths import expanded
from openclaw_cli.config.settings import Settings, read_config
from openclaw_cli.config.values import read_json, read_value
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import MASK
from openclaw_cli.core.text import plural
from openclaw_cli.host.process import wake

app = make_app("Read and change settings. A running gateway follows them at once.")

_KEY_HELP = "A dotted key, such as cron.maxConcurrentRuns."
KeyArgument = Annotated[str, typer.Argument(metavar="KEY", help=_KEY_HELP)]


@app.command(epilog=example("openclaw config get", "openclaw config get cron.maxConcurrentRuns"))
def get(
    name: Annotated[str | None, typer.Argument(metavar="KEY", help=_KEY_HELP)] = None, json: JsonFlag = False
) -> None:
    """Print a setting, or the whole config. Secrets are masked."""
    written = read_config(context.paths().config)
    shown = secrets.masked(written) if name is None else _shown(find_key(name, written), written)
    if json:
        print_json(shown)
    elif shown == {}:
        warn("Nothing is set, so the defaults apply. Change one with: openclaw config set KEY VALUE")
    elif isinstance(shown, dict):
        import tomli_w

        say_verbatim(tomli_w.dumps(shown).rstrip())
    else:
        say_verbatim(_in_a_line(shown))


def _shown(key: Key, written: dict[str, Any]) -> Any:
    value = value_at(written, key.steps)
    if key.steps[-2:] == ("model", "primary"):
        short_form = value_at(written, key.steps[:-1])  # model = "NAME" stands for model.primary
        if isinstance(short_form, str):
            value = short_form
    if value is None:
        value = {} if key.is_table else key.default
    if value is None:
        meaning = f" {key.description}." if key.description else ""
        raise UserError(f"{key} is not set.{meaning}", f"Set it with: openclaw config set {key} VALUE")
    return secrets.masked(value, str(key))


def _in_a_line(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


@app.command(
    "set",
    # A value may start with a dash, as a Telegram group's id does, and must not be searched for -h.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog=example(
        "openclaw config set agents.defaults.model.primary deepseek/deepseek-flash",
        "openclaw config set channels.telegram.botToken '${TELEGRAM_BOT_TOKEN}'",
        """openclaw config set tools.exec.allow '["gh pr list", "gh run list"]'""",
        'openclaw config set mcp.servers "$(cat .mcp.json)"',
    ),
)
def set_(
    name: KeyArgument,
    typed: Annotated[str, typer.Argument(metavar="VALUE", help="Plain text, or a list or table in JSON or TOML.")],
    strict_json: Annotated[bool, typer.Option("--strict-json", help="VALUE is JSON, so text needs quotes.")] = False,
    json: JsonFlag = False,
) -> None:
    """Change a setting. The previous file is kept as config.toml.bak."""
    paths = context.paths()
    notes: list[str] = []
    with _minding_the_zone(name), editing(paths) as written:
        key = find_key(name, written)
        value = read_json(key, typed) if strict_json else read_value(key, typed)
        if secrets.has_mask(value):
            raise UserError(f"{MASK} only stands for a secret, so {key} was not changed.", "Give the value itself.")
        changes = _as_ours(key, value, notes)
        for each, new in changes:
            set_value(paths, written, each, new)
    shown = {str(each): secrets.masked(new, str(each)) for each, new in changes}
    document = {"key": str(key), "value": secrets.masked(value_at(written, key.steps), str(key))}
    _report(json, document, "\n".join(f"{each} = {_in_a_line(new)}" for each, new in shown.items()), written)
    for note in dict.fromkeys(notes):
        warn(note)
    if not problem_in(paths, written):
        for each, new in changes:
            _warn_if_unusable(Settings(paths, written), each, new)


def _as_ours(key: Key, value: Any, notes: list[str]) -> list[tuple[Key, Any]]:
    """The keys to set, with their values. MCP servers may be given as another program writes them."""
    if key.steps[0] != "mcp" or len(key.steps) > 3:
        return [(key, value)]
    from openclaw_cli.config.mcp_entries import pasted

    return pasted(key, value, notes)


def _minding_the_zone(name: str) -> AbstractContextManager[None]:
    if not name.lower().endswith("usertimezone"):
        return nullcontext()
    from openclaw_cli.cli.support.zone_change import jobs_following_the_zone

    return jobs_following_the_zone()


def _warn_if_unusable(settings: Settings, key: Key, value: Any) -> None:
    """Warn if the value names a model or a variable that is not set up. It is no error: that may be set next."""
    from openclaw_cli.runner.providers.catalog import model_problem

    if key.steps[-1] in ("model", "primary", "fallbacks") and not isinstance(value, dict):
        for model in secrets.expand([value] if isinstance(value, str) else value):
            if problem := model_problem(settings, model):
                warn(problem)
    if unset_variables := secrets.references(secrets.expand(value)):
        warn(f"${unset_variables[0]} is not set here. Put it in gateway.env.")


@app.command(epilog=example("openclaw config unset agents.defaults.heartbeat.every"))
def unset(name: KeyArgument, json: JsonFlag = False) -> None:
    """Remove a setting or a whole table, so that its default applies."""
    paths = context.paths()
    with _minding_the_zone(name), editing(paths) as written:
        key = find_key(name, written)
        removed = unset_value(paths, written, key)
    line = f"Removed {key}." if removed else f"{key} was not set."
    _report(json, {"key": str(key), "removed": removed}, line, written)


def _report(json: bool, document: dict[str, Any], line: str, written: dict[str, Any]) -> None:
    wake.ring(context.paths().wake)
    answer(json, {"ok": True, **document}, line)
    if problem := problem_in(context.paths(), written):
        warn(f"The config still has a problem. {problem}")


@app.command(epilog=example('$EDITOR "$(openclaw config path)"'))
def path(json: JsonFlag = False) -> None:
    """Print where the config file is."""
    paths = context.paths()
    answer(
        json,
        {"path": str(paths.config), "exists": paths.config.exists(), "stateDir": str(paths.state)},
        str(paths.config),
    )


@app.command(epilog=example("openclaw config validate"))
def validate(json: JsonFlag = False) -> None:
    """Check the config file's keys and values. Exits 1 if one is wrong."""
    file = context.paths().config
    for variable in secrets.references(secrets.expand(context.settings().written)):
        warn(f"The config refers to ${variable}, which is not set here. Put it in gateway.env.")
    answer(
        json,
        {"ok": True, "valid": True, "path": str(file)},
        f"{file} is valid." if file.exists() else f"There is no {file}, so the defaults apply.",
    )


@app.command("import", epilog=example("openclaw config import ~/.openclaw --dry-run"))
def import_(
    source: Annotated[Path, typer.Argument(metavar="PATH", help="An openclaw.json, or the folder that has it.")],
    dry_run: DryRunFlag = False,
    json: JsonFlag = False,
) -> None:
    """Take an OpenClaw's models, workspace, skills, MCP servers, channels and variables.

    Settings that you already have stay as they are, and what is left out is listed. It grants no right and opens no
    port, but prints the commands that do.
    """
    from openclaw_cli.cli.support.words import warn_of
    from openclaw_cli.core.record import present
    from openclaw_cli.features.importing.config import import_config
    from openclaw_cli.features.importing.openclaw_config import read_openclaw_config

    paths, source = context.paths(), expanded(source)
    reading = read_openclaw_config(source / "openclaw.json" if source.is_dir() else source)
    report = import_config(paths, reading, dry_run=dry_run)
    merged, variables = report.settings, report.variables
    wake.ring(paths.wake)
    if json:
        further = present(warnings=report.warnings or None, variables=variables, steps=report.steps)
        print_json(msgspec.structs.asdict(merged) | {"leftOut": reading.left_out, "dryRun": dry_run} | further)
        return
    verb = "Would import" if dry_run else "Imported"
    for heading, keys in (
        (f"{verb} {plural(len(merged.imported), 'setting')}", merged.imported),
        (f"{verb} {plural(len(variables.imported), 'variable')} into {paths.variables}", variables.imported),
        ("Kept as you have them here", merged.kept + variables.kept),
        ("Left out, since they have no use here or do not fit", reading.left_out),
    ):
        if keys:
            say("\n  ".join([f"{heading}:", *keys]))
    warn_of(report.warnings)
    for step in report.steps:
        say(f"\n{step.why}:\n  {step.command}")
    if not (merged.imported or variables.imported):
        say("\nThere is nothing new to import.")
    elif not dry_run:
        folder = source if source.is_dir() else source.parent
        warn(f"\nBring the jobs with: openclaw cron import {shlex.quote(str(folder))}")
        warn("Then check the result with: openclaw doctor")
