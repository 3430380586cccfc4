"""The WhatsApp Cloud API."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from polynb.adapters.channels import wire
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.channels.protocol import Challenge, Inbound, Outbound, RefusedWebhook, Webhook

_NOT_MESSAGES = ("reaction", "system")
_TEMPLATE_NAME = re.compile("[a-z0-9_]+")
_TIMED_OUT = 408


class _Notice(msgspec.Struct):
    object: str
    entry: list[Any]


class _Entry(msgspec.Struct):
    changes: list[Any] = []


class _Value(msgspec.Struct):
    metadata: dict[str, Any] = {}
    messages: list[Any] = []


class _Change(msgspec.Struct):
    value: _Value


class _Message(msgspec.Struct):
    id: wire.Name
    sender: wire.Name = msgspec.field(name="from")
    type: str


class _Error(msgspec.Struct):
    code: int | None = None


class _Answer(msgspec.Struct):
    messages: list[dict[str, Any]] = []
    error: _Error | None = None


class WhatsAppChannel:
    """One business number. `language` is that of a template that is sent by its name alone."""

    kind = "whatsapp"

    def __init__(
        self,
        *,
        phone_number_id: str,
        access_token: str,
        app_secret: str,
        verify_token: str,
        language: str = "en_US",
        version: str = "v23.0",
        base_url: str = "https://graph.facebook.com",
    ) -> None:
        wire.require_settings(access_token=access_token, app_secret=app_secret, verify_token=verify_token)
        wire.require_settings(phone_number_id=phone_number_id, language=language, version=version, base_url=base_url)
        self._number, self._language = phone_number_id, language
        self._token, self._secret, self._verify_token = access_token, app_secret, verify_token
        self._url = f"{base_url.rstrip('/')}/{quote(version, safe='')}/{quote(phone_number_id, safe='')}/messages"

    def receive(self, webhook: Webhook) -> list[Inbound] | Challenge:
        if webhook.method == "GET":
            wire.require_same(self._verify_token, webhook.query.get("hub.verify_token"))
            if webhook.query.get("hub.mode") != "subscribe" or "hub.challenge" not in webhook.query:
                raise RefusedWebhook("malformed")
            return Challenge(webhook.query["hub.challenge"])
        expected = f"sha256={wire.signature(self._secret, webhook.body)}"
        wire.require_same(expected, webhook.headers.get("x-hub-signature-256"))
        if (notice := wire.parsed(webhook.body, _Notice)) is None:
            raise RefusedWebhook("malformed")
        return list(self._messages(notice)) if notice.object == "whatsapp_business_account" else []

    def _messages(self, notice: _Notice) -> Iterator[Inbound]:
        entries = filter(None, (wire.part(each, _Entry) for each in notice.entry))
        for change in filter(None, (wire.part(each, _Change) for entry in entries for each in entry.changes)):
            # One app's webhook hears all of its numbers.
            if change.value.metadata.get("phone_number_id") == self._number:
                for given in change.value.messages:
                    if (message := wire.part(given, _Message)) and message.type not in _NOT_MESSAGES:
                        text = wire.whole(_words(given.get(message.type)))
                        yield Inbound(message.id, message.sender, text, verified=True)

    def send(self, message: Outbound) -> None:
        text = wire.text_of(message)
        if message.kind == "Templated":
            what = {"type": "template", "template": self._template(text)}
        else:
            what = {"type": "text", "text": {"body": text}}
        payload = {"messaging_product": "whatsapp", "to": message.address, **what}
        response = wire.post(self._url, self._token, payload, message.timeout)
        answer = wire.parsed(response.body, _Answer) or _Answer()
        if 400 <= response.status < 500 and response.status != _TIMED_OUT:
            raise wire.refusal(f"WhatsApp answered {response.status}, code {answer.error and answer.error.code}")
        if not (response.ok and answer.messages and answer.messages[0].get("id")):
            raise TransportError(f"WhatsApp answered {response.status}, with no message id")

    def _template(self, text: str) -> dict[str, Any]:
        named = {"name": text} if _TEMPLATE_NAME.fullmatch(text) else wire.parsed(text.encode(), dict[str, Any])
        if not named or "name" not in named:
            raise wire.refusal("a template's body is its name, or a JSON object with a `name`")
        return {"language": {"code": self._language}} | named


def _words(content: Any) -> str | None:
    """What the customer wrote or pressed: a text, a caption, or the title of a button or a list's row."""
    if not isinstance(content, dict):
        return None
    chosen = content.get("button_reply") or content.get("list_reply")
    found = [chosen.get("title")] if isinstance(chosen, dict) else map(content.get, ("body", "caption", "text"))
    return next((each for each in found if isinstance(each, str)), None)
