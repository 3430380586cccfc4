"""A real HTTP server on 127.0.0.1 that can misbehave on request."""

from __future__ import annotations

import json
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    """Header names are in lower case."""

    method: str
    path: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: bytes

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))

    @property
    def bearer(self) -> str | None:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token if scheme.lower() == "bearer" else None

    def json(self) -> Any:
        """None for a body that is not JSON."""
        with suppress(ValueError, RecursionError):
            return json.loads(self.body)

    def __repr__(self) -> str:
        """A notebook may show it, so it leaves out all that may hold a token."""
        return f"<{self.method} {self.path}>"


class Answer(NamedTuple):
    """A body that is not bytes is sent as JSON."""

    status: int
    body: Any = b""
    headers: Mapping[str, str] = {}


class _Fault(NamedTuple):
    acts: bool
    answer: Answer | None = None
    lost: bool = False
    delay_seconds: float = 0


class StandIn(ABC):
    """It listens from the start, at `url`, until `close` or the end of a `with` block.

    Each fault that is asked for meets one request, in the order of asking.
    """

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._faults: deque[_Fault] = deque()
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def lose_answer(self) -> None:
        """It acts, and then drops the connection."""
        self._faults.append(_Fault(acts=True, lost=True))

    def delay_answer(self, seconds: float) -> None:
        """It acts, and then waits before it answers."""
        self._faults.append(_Fault(acts=True, delay_seconds=seconds))

    def answer_with(
        self, status: int, body: Any = b"", headers: Mapping[str, str] | None = None, *, after_acting: bool = False
    ) -> None:
        self._faults.append(_Fault(after_acting, Answer(status, body, headers or {})))

    def close(self) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _respond(self, request: Request) -> Answer | None:
        """What the service does. Requests come here one at a time. None drops the connection."""

    def _serve(self, request: Request) -> Answer | None:
        with self._lock:
            self.requests.append(request)
            fault = self._faults.popleft() if self._faults else _Fault(acts=True)
            answer = self._respond(request) if fault.acts else None
        self._closing.wait(fault.delay_seconds)
        return None if fault.lost else fault.answer or answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, stand_in: StandIn) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.stand_in = stand_in


class _Connection(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        target, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = parse_qsl(target.query, keep_blank_values=True)
        if answer := self.server.stand_in._serve(Request(self.command, target.path, query, headers, body)):
            with suppress(ConnectionError):  # the client has given up
                self._send(answer)

    do_POST = do_GET

    def _send(self, answer: Answer) -> None:
        raw = isinstance(answer.body, bytes)
        content = answer.body if raw else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Length": str(len(content))} | ({} if raw else {"Content-Type": "application/json"})
        for name, value in (usual | dict(answer.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line may hold a token."""
