"""Stands in for the WhatsApp Cloud API, with its 24-hour window, and plays its customers."""

from __future__ import annotations

import hmac
import re
import secrets
from typing import Any

from polynb.adapters.channels.whatsapp import WhatsAppChannel
from polynb.adapters.standins.messaging import Messaging, Sent
from polynb.adapters.standins.server import Answer, Request
from polynb.runtime.channels.protocol import Received
from polynb.runtime.clock import Clock, system_clock

_WINDOW_MS = 86_400_000
_LONGEST_TEXT = 4096


class WhatsApp(Messaging):
    """One business number. `clock` should be the runtime's."""

    def __init__(self, *, clock: Clock = system_clock) -> None:
        self.phone_number_id = "100000000000001"
        self.access_token, self.app_secret, self.verify_token = (secrets.token_hex(16) for _ in range(3))
        self._last_heard: dict[str, int] = {}
        super().__init__(clock)

    def adapter(self) -> WhatsAppChannel:
        """The real adapter, with this stand-in's address and secrets."""
        return WhatsAppChannel(
            phone_number_id=self.phone_number_id,
            access_token=self.access_token,
            app_secret=self.app_secret,
            verify_token=self.verify_token,
            base_url=self.url,
        )

    def say(self, sender: str, *texts: str) -> Received:
        """A customer writes. Several texts come in one webhook."""
        now = self._last_heard[sender] = self._clock()
        known = {"from": sender, "timestamp": str(now // 1000), "type": "text"}
        return self.notify(messages=[known | {"id": _message_id(), "text": {"body": text}} for text in texts])

    def notify(self, **value: Any) -> Received:
        """Delivers a change with any `messages` or `statuses`."""
        ours = {"messaging_product": "whatsapp", "metadata": {"phone_number_id": self.phone_number_id}}
        entry = {"id": "1", "changes": [{"field": "messages", "value": ours | value}]}
        return self.deliver({"object": "whatsapp_business_account", "entry": [entry]})

    def sign(self, body: bytes) -> dict[str, str]:
        return {"x-hub-signature-256": "sha256=" + hmac.digest(self.app_secret.encode(), body, "sha256").hex()}

    def _challenge(self, challenge: str) -> Received:
        query = {"hub.mode": "subscribe", "hub.verify_token": self.verify_token, "hub.challenge": challenge}
        return self._call("GET", b"", {}, query)

    def _respond(self, request: Request) -> Answer:
        if request.bearer != self.access_token:
            return _error(401, 190, "Invalid OAuth access token")
        if request.method != "POST" or not re.fullmatch(rf"/v[0-9.]+/{self.phone_number_id}/messages", request.path):
            return _error(400, 100, "Unsupported request")
        match given := request.json():
            case {"to": str(to), "type": "text", "text": {"body": str(text)}} if 0 < len(text) <= _LONGEST_TEXT:
                sent = Sent(to, text)
            case {"to": str(to), "type": "template", "template": {"name": str(name), "language": {"code": str()}}}:
                sent = Sent(to, name, template=True)
            case _:
                return _error(400, 100, "Invalid parameter")
        if given.get("messaging_product") != "whatsapp":
            return _error(400, 100, "The parameter messaging_product is required")
        if not sent.template and (to not in self._last_heard or self._clock() - self._last_heard[to] >= _WINDOW_MS):
            return _error(400, 131047, "Re-engagement message")
        self.sent.append(sent)
        return Answer(200, {"messaging_product": "whatsapp", "messages": [{"id": _message_id()}]})


def _message_id() -> str:
    return f"wamid.{secrets.token_hex(12)}"


def _error(status: int, code: int, message: str) -> Answer:
    error = {"message": message, "type": "OAuthException", "code": code, "error_data": {"details": message}}
    return Answer(status, {"error": error})
