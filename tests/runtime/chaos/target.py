"""The outside world: an HTTP server on 127.0.0.1 that notes each call, before it answers."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    kind: str
    worker: str
    intent: str | None  # a provider is not told it
    attempt: int
    key: str | None


class Target(ThreadingHTTPServer):
    """`answer` gives a call's status, and may take its time."""

    request_queue_size = 128

    def __init__(self, answer=lambda call: 200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.answer, self.url = [], answer, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the caller was killed
            super().handle()

    def do_POST(self):
        said = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        call = Call(self.path[1:], said["worker"], said["intent"], said["attempt"], self.headers["Idempotency-Key"])
        self.server.calls.append(call)
        self.send_response(self.server.answer(call))
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
