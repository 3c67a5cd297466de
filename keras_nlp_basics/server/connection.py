"""What uvicorn's connections lack: a limit on a client's dawdling, word that it has left, and answers in one write.

This is the one place that relies on the inside of uvicorn.
"""

import asyncio
from typing import Any, ClassVar, override

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from keras_nlp_basics.server.protocol import to_json

CLIENT_HAS_LEFT = "client_has_left"  # The key, in a request's `state`, of a function that says so.
_USUAL_STATUS = b"HTTP/1.1 200 "


def connection_class(timeout: float) -> type[asyncio.Protocol]:
    """Make the class with which uvicorn speaks HTTP.

    Args:
        timeout: The seconds that a client has to send a whole request, from connecting or from the last answer.

    Returns:
        The value for uvicorn's `http` option.
    """
    return type("Connection", (_Connection,), {"_timeout": timeout})


class _JoiningTransport:
    """Sends an answer's head with its body. Two writes would be two system calls, and would wake the client twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self.is_closing = transport.is_closing
        self.close = transport.close

    def write(self, data: bytes) -> None:
        if data.startswith(_USUAL_STATUS):
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""


class _Connection(HttpToolsProtocol):
    _timeout: ClassVar[float]

    @override
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.app_state = {CLIENT_HAS_LEFT: transport.is_closing}
        self._joining_transport: Any = _JoiningTransport(transport)
        self._deadline = self.loop.time() + self._timeout
        # One timer that follows the deadline costs less than a new one for each request.
        self._timer = self.loop.call_later(self._timeout, self._check_deadline)

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    @override
    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] == "POST":  # Its answer always has a body.
            self.cycle.transport = self._joining_transport

    @override
    def on_response_complete(self) -> None:
        self._deadline = self.loop.time() + self._timeout
        super().on_response_complete()

    def _check_deadline(self) -> None:
        is_unanswered = self.cycle is not None and not self.cycle.response_complete
        is_our_turn = is_unanswered and not self.cycle.more_body and not self.flow.write_paused
        seconds_left = self._timeout if is_our_turn else self._deadline - self.loop.time()
        if seconds_left > 0:
            self._timer = self.loop.call_later(seconds_left, self._check_deadline)
            return
        if is_unanswered and not self.transport.is_closing():
            body = to_json({"error": f"The request did not arrive within {self._timeout:g} seconds."})
            head = "HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
            self.transport.write(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
        self.transport.abort()  # Closing would wait for ever on a client that does not read.
