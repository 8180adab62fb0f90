"""The child that holds Feishu's SDK, which takes an event loop at import, blocks it, and has no way to stop.

It reads one line of settings, and then writes a line for each thing that happens. After an event it waits for a line
in answer, and only then does the SDK acknowledge that event. It lasts for one connection.
"""

import json
import logging
import os
import ssl
import sys
from typing import Any, NoReturn, TypedDict

from lark_channel.core.json import JSON
from lark_channel.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse
from lark_channel.event.dispatcher_handler import EventDispatcherHandler
from lark_channel.ws.client import Client
from lark_channel.ws.exception import ClientException


class _Line(TypedDict, total=False):
    connected: bool
    event: dict[str, Any]
    error: str
    refused: int | None


def _say(line: _Line) -> None:
    print(json.dumps(line), flush=True)


def _read() -> Any:
    # The SDK catches every exception, and would go on without the gateway.
    return json.loads(sys.stdin.buffer.readline() or os._exit(0))


def _fail(error: Exception) -> NoReturn:
    code = error.code if isinstance(error, ClientException) else None
    _say({"error": str(error) or type(error).__name__, "refused": code})
    os._exit(1)


def _hand_over(event: object) -> Any:
    _say({"event": json.loads(JSON.marshal(event))})
    flash = _read()
    return P2CardActionTriggerResponse({"toast": {"type": "info", "content": flash}} if flash else {})


class _OneConnection(Client):  # type: ignore[misc]
    """The SDK's client, made to report a connection's start and the cause of its end.

    The SDK has no hook for either. This overrides a private method, which is why the SDK's version is pinned.
    """

    async def _receive_message_loop(self, conn: object) -> None:
        _say({"connected": True})
        try:
            await super()._receive_message_loop(conn)
        except Exception as error:
            _fail(error)


def main() -> None:
    logging.disable()  # the SDK logs to stdout, and its records quote the socket's ticket
    # Its first request would otherwise ignore the system's certificates and SSL_CERT_FILE.
    os.environ["REQUESTS_CA_BUNDLE"] = ssl.get_default_verify_paths().cafile or ""
    events = EventDispatcherHandler.builder("", "")
    events.register_p2_customized_event("im.message.receive_v1", _hand_over)
    events.register_p2_card_action_trigger(_hand_over)
    try:
        _OneConnection(**_read(), event_handler=events.build(), auto_reconnect=False).start()
    except Exception as error:
        _fail(error)


if __name__ == "__main__":
    main()
