import asyncio
import socket

import psutil

from openclaw_cli.gateway import inbound_port
from openclaw_cli.gateway.inbound_http import listen
from openclaw_cli.gateway.inbound_port import MOST_CONNECTIONS
from openclaw_cli.runtime.runtime import running
from tests.gateway.test_inbound import BEARER, LATER, Site


def test_idle_connections_take_few_descriptors_and_keep_no_caller_out(paths, server, gateway):
    site = Site(paths, server)
    process = psutil.Process(gateway.start().pid)
    before = process.num_fds()
    idle = [socket.create_connection(("127.0.0.1", site.port)) for _ in range(MOST_CONNECTIONS + 50)]
    gateway.wait_for("idle ones were closed")
    assert site.curl("/hooks/wake", LATER, BEARER).status == 200
    assert process.num_fds() - before <= MOST_CONNECTIONS + 5
    assert idle[0].recv(1) == b"" and gateway.log.count("idle ones were closed") == 1
    for each in idle:
        each.close()


def test_a_connection_that_never_finishes_its_request_is_closed(paths, server, monkeypatch):
    monkeypatch.setattr(inbound_port, "IDLE_SECONDS", 0.05)
    site = Site(paths, server)

    async def work():
        async with running(site.settings) as runtime, await listen(runtime, "127.0.0.1", site.port):
            reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
            writer.write(b"POST /hooks/wake HTTP/1.1\r\nHost:")
            answer = await asyncio.wait_for(reader.read(), 60)
            writer.close()
            return answer

    assert asyncio.run(work()) == b""
