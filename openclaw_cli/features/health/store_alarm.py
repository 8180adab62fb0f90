"""Tell the owner that the store takes no writes. The message cannot wait in the outbox, which is in that store."""

import contextlib
import time

from openclaw_cli.config.settings import Settings
from openclaw_cli.core.conditions import Subject
from openclaw_cli.core.errors import StoreError
from openclaw_cli.core.ids import new_id
from openclaw_cli.core.masking import mask
from openclaw_cli.core.notices import Notice
from openclaw_cli.core.phrases import lines, say, translated
from openclaw_cli.core.targets import INBOX, Target
from openclaw_cli.features.cron.tables import jobs
from openclaw_cli.host.clock import now_ms
from openclaw_cli.outbox import notices
from openclaw_cli.outbox.channels.interface import Part
from openclaw_cli.outbox.channels.registry import load_channel, open_channel
from openclaw_cli.outbox.routes import FirstOf, usual_candidates
from openclaw_cli.runtime.runtime import Duty, Runtime
from openclaw_cli.store import switches
from openclaw_cli.store.database import Tx

LOOK_MS = 2_000
LASTING_SECONDS = 15  # a shorter refusal loses nothing, since every write is tried again
_REMIND_SECONDS = 86_400
_RESEND_SECONDS = 30
_JOBS_ASKED = 20
_TITLE = say("Nothing can be saved")


class StoreAlarm(Duty):
    topic = "health"
    wakes_on_any_change = False

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._tell_at: float | None = None  # on the monotonic clock; set while the trouble lasts
        self._told: Target | None = None

    async def step(self) -> int | None:
        runtime = self.runtime
        if self._tell_at is None:
            if not runtime.writer.refusal:
                return None
            self._tell_at = time.monotonic() + LASTING_SECONDS
        began = time.monotonic()
        # Other duties may have nothing to write, so this is how its going on and its end are noticed.
        with contextlib.suppress(StoreError):
            await runtime.write(lambda tx: switches.put(tx, "written-at", str(now_ms())))
        refusal = runtime.writer.refusal
        if not refusal:
            await self._end()
            return None
        if refusal.at >= max(self._tell_at, began - LOOK_MS / 1000):
            self._tell_at = time.monotonic() + _RESEND_SECONDS
            await self._tell(refusal.error)
        return now_ms() + LOOK_MS

    async def _tell(self, error: StoreError) -> None:
        settings = self.runtime.settings
        target = self._told or self.runtime.read(lambda tx: _chat(tx, settings))
        if target != INBOX:
            await load_channel(target)
            cause = lines(say("No job can start, since nothing can be saved."), str(error))
            language = "en" if target.channel == "webhook" else settings.language
            title, text = translated(_TITLE, language), mask(translated(cause, language))
            receipt = await open_channel(settings, target).send(Part(new_id(), 0, text, title, {"message": text}))
            if receipt.status == "retry":
                return
        self._told, self._tell_at = target, time.monotonic() + _REMIND_SECONDS

    async def _end(self) -> None:
        target = self._told
        if target:
            text = say("The store can be written again, and jobs go on.")
            notice = Notice("store_unwritable", Subject(), say("The store works again"), text)
            route = FirstOf(self.runtime.settings, [lambda: target])
            await self.runtime.write(lambda tx: notices.tell(tx, notice, now_ms(), route))
        self._told = self._tell_at = None


def _chat(tx: Tx, settings: Settings) -> Target:
    """The default target, else the first chat that gets a job's alerts, else the inbox."""
    waiting = (row.job for row in (*jobs.upcoming(tx, _JOBS_ASKED), *jobs.watching(tx)))
    chats = (FirstOf(settings, usual_candidates(tx, settings, job)).choose()[0] for job in (None, *waiting))
    return next((chat for chat in chats if chat != INBOX), INBOX)
