"""Carries an SDK's request by the runtime's own client, whose timeout is for the whole exchange and not each read."""

from __future__ import annotations

import httpx2

from polynb.runtime.capabilities import http
from polynb.runtime.capabilities.errors import TransportError

_OF_THE_RAW_BODY = ("content-encoding", "content-length", "transfer-encoding")


class Wire(httpx2.BaseTransport):
    """For one call. `failure` is the word for a call that brought no answer."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.failure = "answer-lost"

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = http.Request(request.method, str(request.url), dict(request.headers), request.read(), self._seconds)
        try:
            answer = http.send(sent)
        except TransportError as error:
            self.failure = _failure_of_cause(str(error))
            raise httpx2.TransportError(str(error)) from None
        self.failure = _failure_of_status(answer.status)
        headers = [(name, value.encode()) for name, value in answer.headers.items() if name not in _OF_THE_RAW_BODY]
        return httpx2.Response(answer.status, headers=headers, content=answer.body)  # type: ignore[arg-type]


def _failure_of_cause(cause: str) -> str:
    if cause.endswith(httpx2.ConnectError.__name__):
        return "unreachable"
    return "timeout" if cause.endswith(("timed out", "Timeout")) else "answer-lost"


def _failure_of_status(status: int) -> str:
    if status == 429:
        return "rate-limited"
    if status == 408:
        return "timeout"
    if status in (301, 302, 307, 308):  # a 303 may follow the work
        return "redirected"
    return "rejected" if 400 <= status < 500 else "server-error"
