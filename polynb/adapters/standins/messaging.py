"""What the WhatsApp and Slack stand-ins share: they deliver signed webhooks, and keep what they were sent."""

from __future__ import annotations

import json
import secrets
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from polynb.adapters.standins.server import StandIn
from polynb.runtime.capabilities import http
from polynb.runtime.channels.face import Channels
from polynb.runtime.channels.protocol import Received
from polynb.runtime.clock import Clock

_Route = Callable[[str, bytes, Mapping[str, str], Mapping[str, str]], Received]


class Sent(NamedTuple):
    """`text` is as its reader sees it, or a template's name."""

    to: str
    text: str
    template: bool = False


class Messaging(StandIn):
    def __init__(self, clock: Clock) -> None:
        self.sent: list[Sent] = []
        self.webhooks: list[bytes] = []
        self._clock = clock
        self._route: _Route | None = None
        super().__init__()

    def subscribe(self, target: str | Channels, channel: str | None = None) -> None:
        """Sets the webhook up, by the service's challenge: at a URL on 127.0.0.1, or at a runtime's channel."""
        self._route = _to_url(target) if isinstance(target, str) else _to_runtime(target, channel)
        challenge = str(secrets.randbits(63))
        if (answer := self._challenge(challenge))[:2] != (200, challenge):
            self._route = None
            raise ValueError(f"the webhook did not echo the challenge; it answered {answer.status} {answer.text!r:.40}")

    def deliver(self, payload: object, *, headers: Mapping[str, str] | None = None) -> Received:
        """Delivers any bytes or JSON, signed unless `headers` are given."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        answer = self._call("POST", body, self.sign(body) if headers is None else headers, {})
        self.webhooks.append(body)
        return answer

    def deliver_again(self) -> Received:
        """The latest webhook, as the service does when it has had no 200."""
        if not self.webhooks:
            raise ValueError("no webhook has been delivered yet")
        return self.deliver(self.webhooks[-1])

    @abstractmethod
    def sign(self, body: bytes) -> dict[str, str]:
        """The headers that the service would send with this body now."""

    @abstractmethod
    def _challenge(self, challenge: str) -> Received: ...

    def _call(self, method: str, body: bytes, headers: Mapping[str, str], query: Mapping[str, str]) -> Received:
        if self._route is None:
            raise ValueError("the stand-in has nowhere to deliver to; call `subscribe` first")
        return self._route(method, body, {"content-type": "application/json", **headers}, query)


def _to_url(url: str) -> _Route:
    parts = urlsplit(url)
    if (parts.scheme, parts.netloc, parts.query) != ("http", f"127.0.0.1:{parts.port}", ""):
        raise ValueError("a stand-in delivers only to http://127.0.0.1:PORT/PATH")

    def route(method: str, body: bytes, headers: Mapping[str, str], query: Mapping[str, str]) -> Received:
        answer = http.send(http.Request(method, parts._replace(query=urlencode(query)).geturl(), headers, body))
        return Received(answer.status, answer.text)

    return route


def _to_runtime(runtime: Channels, channel: str | None) -> _Route:
    if not isinstance(runtime, Channels) or channel is None:
        raise TypeError("subscribe takes a URL, or a runtime and the name of one of its channels")
    return lambda method, body, headers, query: runtime.receive_webhook(
        channel, body, headers, method=method, query=query
    )
