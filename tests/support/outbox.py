"""A world whose outbox is emptied by the real courier, on the real clock."""

import asyncio

from openclaw_cli.core.times import iso_utc
from openclaw_cli.host.clock import now_ms
from openclaw_cli.ledger import receipts
from openclaw_cli.outbox import outbox
from openclaw_cli.outbox.channels.targets import parse_target
from openclaw_cli.outbox.courier import Courier
from openclaw_cli.outbox.tables import deliveries
from openclaw_cli.runtime.runtime import running
from tests.support.gateway import PATIENCE_SECONDS, write_config
from tests.support.world import OK, World


class Unhurried(Courier):
    """Does not keep to the service's rate."""

    async def step(self):
        self._free_at.clear()
        return await super().step()


class Post(World):
    """The config is also written, so that commands and gateways see the same one."""

    def __init__(self, paths, *chats, **config):
        config["channels"] = {chat.channel: chat.config for chat in chats} | config.get("channels", {})
        write_config(paths, config)
        super().__init__(paths, config, iso_utc(now_ms()))

    def job(self, **fields):
        return self.add("0 0 29 2 *", **fields)

    def ask(self, job, data=None):
        self.request(job, data)

    def result(self, job, outcome=OK):
        """One run of the job, ended by hand. Returns its task."""
        self.ask(job)
        (task,) = self.start()
        self.finish(task, outcome)
        return task

    def send(self, target, *texts, title="note"):
        for text in texts:
            message = outbox.Message("message", title, text, "main")
            self.write(outbox.post, self.settings, message, [parse_target(target)], self.now)

    def messages(self, kind=None):
        """Oldest first."""
        return [each for each in self.read(deliveries.listed, None, None, None)[::-1] if kind in (None, each.kind)]

    def statuses(self):
        return [message.status for message in self.messages()]

    def deliver(self, until=None, duty=Courier):
        """Until nothing is pending, or the condition holds."""

        async def work():
            async with running(self.settings, lasting=True) as runtime, asyncio.timeout(PATIENCE_SECONDS):
                runtime.add(duty(runtime, receipts.store))
                await runtime.until(until or (lambda: "pending" not in self.statuses()))

        asyncio.run(work())
