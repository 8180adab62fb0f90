"""What a command that changes the owner's zone does about the jobs."""

import contextlib
from collections.abc import Iterator

from openclaw_cli.cli.support import context
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError
from openclaw_cli.features.cron import zone_changes
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.process.locks import is_held


@contextlib.contextmanager
def jobs_following_the_zone() -> Iterator[None]:
    """Move the jobs' next times to the zone that the block sets, unless a gateway is there to do so."""
    _follow()  # an older store is upgraded first, under the zone that its jobs were made for
    yield
    _follow()


def _follow() -> None:
    paths = context.paths()
    # A broken config or store must not keep the setting from being changed. A gateway follows as it starts.
    with contextlib.suppress(UserError):
        store = context.store() if paths.database.exists() else None
        Settings.load(paths)
        if store and not is_held(paths.gateway_lock):
            zone_changes.follow_all(store, now_ms())
