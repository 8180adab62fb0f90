"""The paths, settings and store of one command line, each made when it is first asked for."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from openclaw_cli.config.paths import Paths
from openclaw_cli.core.errors import UserError

if TYPE_CHECKING:
    from openclaw_cli.config.settings import Settings
    from openclaw_cli.store.database import Store, Tx

P = ParamSpec("P")
T = TypeVar("T")


_at_the_end = ExitStack()


@cache
def paths() -> Paths:
    """The state folder's paths. The first call also loads gateway.env, ahead of the config and the store."""
    _provide_home()
    found = Paths.from_environment()
    if "OPENCLAW_SWAPPED_TZ" in os.environ:
        from openclaw_cli.core.zones import restore_host_zone

        restore_host_zone()
    if os.geteuid() == 0:
        from openclaw_cli.host.ownership import watch_folders

        _at_the_end.callback(watch_folders(found))
    if os.path.exists(found.variables):
        _load_variables(found)
    return found


def _provide_home() -> None:
    """Give a user who has no home folder, as in many containers, the root folder for one, as Docker does."""
    if os.path.expanduser("~") != "~":
        return
    if not (os.environ.get("OPENCLAW_STATE_DIR") or all(map(os.environ.get, ("XDG_DATA_HOME", "XDG_CONFIG_HOME")))):
        raise UserError(
            "HOME is not set and this user has no home folder, so there is no place for the store.",
            "Set OPENCLAW_STATE_DIR, or HOME, to a folder that you can write to.",
        )
    os.environ["HOME"] = "/"


def _load_variables(found: Paths) -> None:
    from openclaw_cli.config.environment import load_variables

    try:
        for name in load_variables(found.variables):
            _at_the_end.callback(os.environ.pop, name, None)
    except UserError as error:  # most commands need none of them, and `doctor` must still run
        print(f"Warning: {error}", file=sys.stderr)


@cache
def settings() -> "Settings":
    from openclaw_cli.config.settings import Settings

    return Settings.load(paths())


@cache
def store() -> "Store":
    from openclaw_cli.store.database import Store

    learn_secrets()
    learn_zone()
    return Store(paths(), hook_chain())


def read(view: Callable[Concatenate["Tx", P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    with store().read() as tx:
        return view(tx, *args, **kwargs)


def settle_jobs() -> None:
    """Settle a large apply or import that is staged, so that a list of all jobs never shows half of it."""
    from openclaw_cli.features.cron.tables import staged

    if read(staged.exist):
        from openclaw_cli.features.cron.batch import settle

        settle(store(), settings())


def hook_chain() -> str:
    """The lifecycle hooks that led to this command."""
    return os.environ.get("OPENCLAW_HOOK_CHAIN", "")


def reset() -> None:
    if store.cache_info().currsize:
        store().close()
    for made in (paths, settings, store, _config_as_written):
        made.cache_clear()
    _at_the_end.close()


def learn_secrets() -> None:
    """Learn what to mask in this command's output, also when the config is not valid."""
    if settings.cache_info().currsize:
        return
    from openclaw_cli.config import secrets

    secrets.learn(_config_as_written())


def learn_zone() -> None:
    """Adopt the owner's zone, also when the config is not valid."""
    if settings.cache_info().currsize:
        return
    from openclaw_cli.config.files import zone_in
    from openclaw_cli.core import zones

    zones.adopt(zone_in(_config_as_written()))


@cache
def _config_as_written() -> dict[str, Any]:
    from openclaw_cli.config.files import parse_toml, read_text

    try:
        file = paths().config
        return parse_toml(read_text(file), str(file)) if file.exists() else {}
    except (UserError, OSError):
        return {}


def warn_if_no_gateway(consequence: str) -> None:
    """Warn "No gateway is running, so CONSEQUENCE", unless one is."""
    from openclaw_cli.cli.support.output import warn
    from openclaw_cli.host.process.locks import is_held

    if not is_held(paths().gateway_lock):
        warn(f"No gateway is running, so {consequence.rstrip('.')}.\nStart one with: openclaw gateway run")
