"""A request, its response, and the client that is the default `http` transport."""

from __future__ import annotations

import json
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from polynb.runtime.capabilities.errors import TransportError

SECRET_HEADERS = ("authorization", "proxy-authorization", "set-cookie")
LARGEST_ANSWER = 10 << 20
_sending = ContextVar("sending", default=False)


class Request(NamedTuple):
    """Header names are in lower case. `timeout` is in seconds, for the whole exchange."""

    method: str
    url: str
    headers: Mapping[str, str] = {}
    body: bytes = b""
    timeout: float = 30.0

    def __repr__(self) -> str:
        return f"<Request {self.method}>"


class Response(NamedTuple):
    """Header names are in lower case."""

    status: int
    headers: Mapping[str, str] = {}
    body: bytes = b""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.body)

    def __repr__(self) -> str:
        return f"<Response {self.status}, {len(self.body):,} bytes>"


Send = Callable[[Request], Response]


def send(request: Request) -> Response:
    """One exchange, with no proxy, cookie, redirect or retry.

    Each has its own connection: a kept one may have been closed by the other side, which would leave a write unclear.
    """
    import httpx2

    with ExitStack() as stack:
        stack.callback(_sending.reset, _sending.set(True))
        transport = stack.enter_context(httpx2.HTTPTransport(verify=_tls(), trust_env=False))
        cutoff = _Cutoff(request.timeout, stack)
        try:
            extensions = {"timeout": httpx2.Timeout(request.timeout).as_dict(), "trace": cutoff.observe}
            headers = {"user-agent": "polynb", **request.headers}
            sent = httpx2.Request(
                request.method, request.url, headers=headers, content=request.body, extensions=extensions
            )
            answer, body = transport.handle_request(sent), bytearray()
            for chunk in answer.iter_bytes():
                body += chunk
                if len(body) > LARGEST_ANSWER:
                    raise TransportError(f"the answer is longer than {LARGEST_ANSWER >> 20} MiB")
            cutoff.require_time()
            return Response(answer.status_code, dict(answer.headers), bytes(body))
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = "it timed out" if cutoff.passed else type(error).__name__
    # Raised out here, so that it does not carry the library's error, which holds the request.
    raise TransportError(f"the request has no whole answer: {cause}")


class _Cutoff:
    """The library times each read alone, so an answer that drips would outlast any lease."""

    def __init__(self, seconds: float, stack: ExitStack) -> None:
        self.passed, self._stack = False, stack
        self._socket: socket.socket | None = None
        timer = threading.Timer(seconds, self._cut)
        timer.daemon = True
        timer.start()
        stack.callback(timer.cancel)

    def observe(self, event: str, facts: Mapping[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, since TLS takes the original over.
            self._socket = self._stack.enter_context(facts["return_value"].get_extra_info("socket").dup())
            if self.passed:
                self._cut()

    def require_time(self) -> None:
        if self.passed:
            raise TransportError("the request has no whole answer: it timed out")

    def _cut(self) -> None:
        self.passed = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context(trust_env=False)


# At DEBUG the library logs each header of an answer, cookies included.
for _name in ("httpcore2.connection", "httpcore2.http11"):
    logging.getLogger(_name).addFilter(lambda record: not _sending.get())
