import asyncio

from openclaw_cli.core.runs import Outcome
from openclaw_cli.ledger import lifecycle
from openclaw_cli.ledger.dispatcher import Dispatcher
from openclaw_cli.runtime.runtime import running
from tests.support.outbox import Post


def test_a_result_that_the_store_refuses_still_ends_its_task(paths):
    world = Post(paths)
    world.ask(world.job())

    async def says_half_a_character(host):
        return Outcome("succeeded", "news \ud83d")

    async def work():
        async with running(world.settings, lasting=True) as runtime:
            (started,) = world.write(lifecycle.start_admitted, world.settings, runtime.owner.id, world.now)
            runtime.add(dispatcher := Dispatcher(runtime))
            dispatcher.run(started, says_half_a_character)
            await runtime.until(runtime.is_idle)

    asyncio.run(work())
    (task,) = world.tasks()
    assert (task.status, task.summary) == ("failed", "news ?")
    assert "could not be stored" in task.error
