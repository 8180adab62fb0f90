"""How soon the fallback is asked, and how large a light cron turn's request is.

Real turns run against a stand-in provider on loopback, and the times are taken at that provider.
"""

import asyncio
import tempfile
from pathlib import Path

from benchmarks.bench import report, spread
from openclaw_cli.config.paths import Paths
from openclaw_cli.core.jobs import AgentTurn
from openclaw_cli.host.process.owner import Owner
from tests.support.loopback import Loopback
from tests.support.models import chain_config, keeps_alive, refuses, says
from tests.support.runs import make_run, run_turn

ROUNDS = 20
STALL_SECONDS = 1
HELLO = AgentTurn("Say hello.", light_context=True)


async def delays_ms(paths, owner, server, failure, outcome):
    """From the request that fails to the fallback's request."""
    server.routes["first"] = failure
    delays = []
    for number in range(ROUNDS):
        # A new name each time, since a model that has just failed is asked last.
        config = chain_config(server, f"first/{outcome}-{number}", "second/model")
        config["models"]["providers"]["first"]["stallTimeoutSeconds"] = STALL_SECONDS
        ended = await run_turn(make_run(paths, owner, HELLO, config))
        assert [attempt.outcome for attempt in ended.attempts] == [outcome, "ok"], ended
        delays.append((server.requests("second")[-1].at - server.requests("first")[-1].at) * 1000)
    return delays


async def measure(paths, owner, server):
    server.routes["second"] = says("Hello.")
    limited = refuses(429, {"error": {"message": "Slow down"}}, {"Retry-After": 60})
    report("429 to fallback", spread(await delays_ms(paths, owner, server, limited, "rate_limit")))
    stalls = await delays_ms(paths, owner, server, keeps_alive, "stalled")
    report("stall limit to fallback", spread([delay - STALL_SECONDS * 1000 for delay in stalls]))
    await run_turn(make_run(paths, owner, HELLO, chain_config(server, "second/model"), job_id="0" * 36))
    request = server.seen[-1]
    report("light cron request", f"{len(request.raw):,} bytes with {len(request.json['tools'])} tools")


def main():
    with tempfile.TemporaryDirectory() as state, Owner(paths := Paths(Path(state))) as owner, Loopback() as server:
        asyncio.run(measure(paths, owner, server))
