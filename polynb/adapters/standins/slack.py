"""Stands in for a Slack workspace, with its limit of a post a second, and plays its members."""

from __future__ import annotations

import hmac
import secrets
from typing import Any
from xml.sax.saxutils import escape, unescape

from polynb.adapters.channels.slack import SlackChannel
from polynb.adapters.standins.messaging import Messaging, Sent
from polynb.adapters.standins.server import Answer, Request
from polynb.runtime.channels.protocol import Received
from polynb.runtime.clock import Clock, system_clock

_BETWEEN_POSTS_MS = 1000


class Slack(Messaging):
    """A channel exists once someone has written in it, or after `add_channel`. `clock` should be the runtime's."""

    def __init__(self, *, clock: Clock = system_clock) -> None:
        self.bot_id = "B0000000001"
        self.bot_token, self.signing_secret = (secrets.token_hex(16) for _ in range(2))
        self._archived: dict[str, bool] = {}  # by channel
        self._last_post: dict[str, int] = {}
        super().__init__(clock)

    def adapter(self) -> SlackChannel:
        """The real adapter, with this stand-in's address and secrets."""
        return SlackChannel(
            bot_token=self.bot_token, signing_secret=self.signing_secret, bot_id=self.bot_id, base_url=self.url
        )

    def add_channel(self, channel: str) -> None:
        self._archived.setdefault(channel, False)

    def say(self, channel: str, text: str, *, user: str = "U0000000001") -> Received:
        self.add_channel(channel)
        return self.notify(type="message", channel=channel, user=user, text=escape(text), ts=self._stamp())

    def echo(self) -> Received:
        """Delivers the bot's latest post back to it, as Slack does with each."""
        if not self.sent:
            raise ValueError("the bot has posted nothing yet")
        to, text, _ = self.sent[-1]
        return self.notify(type="message", channel=to, bot_id=self.bot_id, text=escape(text), ts=self._stamp())

    def archive(self, channel: str, *, user: str = "U0000000001") -> Received:
        self._archived[channel] = True
        return self.notify(type="channel_archive", channel=channel, user=user)

    def unarchive(self, channel: str, *, user: str = "U0000000001") -> Received:
        self._archived[channel] = False
        return self.notify(type="channel_unarchive", channel=channel, user=user)

    def notify(self, **event: Any) -> Received:
        """Delivers any event."""
        return self.deliver({"type": "event_callback", "event_id": f"Ev{secrets.token_hex(8)}", "event": event})

    def sign(self, body: bytes) -> dict[str, str]:
        stamp = str(self._clock() // 1000)
        signature = hmac.digest(self.signing_secret.encode(), f"v0:{stamp}:".encode() + body, "sha256").hex()
        return {"x-slack-request-timestamp": stamp, "x-slack-signature": f"v0={signature}"}

    def _challenge(self, challenge: str) -> Received:
        return self.deliver({"type": "url_verification", "challenge": challenge})

    def _stamp(self) -> str:
        return f"{self._clock() / 1000:.6f}"

    def _respond(self, request: Request) -> Answer:
        fields = given if isinstance(given := request.json(), dict) else request.form
        channel, text, now = str(fields.get("channel")), fields.get("text"), self._clock()
        faults = {
            "unknown_method": (request.method, request.path) != ("POST", "/api/chat.postMessage"),
            "invalid_auth": request.bearer != self.bot_token,
            "channel_not_found": channel not in self._archived,
            "is_archived": self._archived.get(channel),
            "no_text": not text,
        }
        if error := next((name for name, holds in faults.items() if holds), None):
            return Answer(200, {"ok": False, "error": error})
        if channel in self._last_post and now - self._last_post[channel] < _BETWEEN_POSTS_MS:
            return Answer(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"})
        self._last_post[channel] = now
        self.sent.append(Sent(channel, unescape(str(text))))
        return Answer(200, {"ok": True, "channel": channel, "ts": self._stamp()})
