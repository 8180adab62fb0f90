"""The backstop for everything that no wake-up reports: a changed config, a clock step, a dead process, an upgrade."""

import asyncio

from openclaw_cli.config.settings import Settings
from openclaw_cli.core import zones
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.masking import mask
from openclaw_cli.features.health import of_gateway
from openclaw_cli.gateway.recovery import recover
from openclaw_cli.gateway.state_files import StateFiles
from openclaw_cli.host.clock import now_ms
from openclaw_cli.host.install import check_install, file_stamp
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store.database import data_version
from openclaw_cli.store.migrations import NewerStoreError


class Watchdog(Duty):
    def __init__(self, runtime: Runtime, seconds: float) -> None:
        super().__init__(runtime)
        self._seconds = seconds
        self._version: int | None = None
        self.stop_reason: UserError | None = None  # why this process cannot go on
        self.files: StateFiles | None = None  # a gateway's
        self._config_stamp = file_stamp(runtime.settings.paths.config)
        self._tick()

    def _tick(self) -> None:
        """Wake this duty and set the next tick. A step of the wall clock cannot put that off."""
        self.wake()
        asyncio.get_running_loop().call_later(self._seconds, self._tick)

    def watch_the_install(self) -> None:
        """Begin to drain if the program's files have been replaced, as by an upgrade."""
        try:
            check_install()
        except UserError as error:
            self._begin_stopping(error)

    def watch_the_files(self) -> None:
        if self.stop_reason:
            return
        try:
            if self.files:
                self.files.check()
            if self.runtime.owner.keep_file():
                self.runtime.say("state.mended", "This process's file in owners/ had been removed, and is made anew")
        except UserError as error:
            self._begin_stopping(error, "gateway.state_lost", "Stopping")
        except OSError as error:
            lost = UserError(f"A file of the state folder cannot be made anew ({error}).", "Check the folder.")
            self._begin_stopping(lost, "gateway.state_lost", "Stopping")

    def _begin_stopping(
        self, reason: UserError, event: str = "gateway.upgrading", words: str = "Stopping for an upgrade"
    ) -> None:
        if not self.stop_reason:
            self.stop_reason = reason
            self.runtime.say(event, f"{words}: {reason.cause}")
        self.runtime.draining = True
        self.runtime.changed.set()

    def config_has_changed(self) -> bool:
        return file_stamp(self.runtime.settings.paths.config) != self._config_stamp

    async def _reload_config(self) -> None:
        """Load the config again if its file has changed.

        A broken edit leaves the last good config running. A run under way keeps the one that it began with.
        """
        runtime = self.runtime
        stamp = file_stamp(runtime.settings.paths.config)
        if stamp == self._config_stamp:
            return
        problem = None
        try:
            if stamp is None:
                # Going on with the defaults would drop every channel and model without a word.
                raise UserError(f"{runtime.settings.paths.config} is gone.", "Put it back before the gateway restarts.")
            runtime.settings = await asyncio.to_thread(Settings.load, runtime.settings.paths)
        except UserError as error:
            problem = mask(f"{error} The last good config stays in use.")
        else:
            runtime.say("config.reloaded", "Config reloaded")
        finally:
            self._config_stamp = stamp
            runtime.wake()
        noted = runtime.write_with_retry(lambda tx: of_gateway.report(tx, "config_broken", problem, now_ms()))
        self.start(f"config {stamp}", noted)

    def _watch_the_zone(self) -> None:
        if zones.reload_host_zone():
            self.runtime.wake(["schedule"])

    async def step(self) -> None:
        runtime, now = self.runtime, now_ms()
        self.watch_the_files()
        if runtime.lasting:
            self.watch_the_install()
            self._watch_the_zone()
            await self._reload_config()
        try:
            version = runtime.read(data_version)
        except NewerStoreError as error:
            self._begin_stopping(error)
            raise
        changed, self._version = version != self._version, version
        for duty in runtime.duties:
            overdue = duty.due_at is not None and duty.due_at <= now
            if duty is not self and (overdue or (changed and duty.wakes_on_any_change)):
                duty.wake()
        await recover(runtime)
