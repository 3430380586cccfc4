"""Slack's Events API, and `chat.postMessage`."""

from __future__ import annotations

import re
from typing import Any
from xml.sax.saxutils import escape, unescape

import msgspec

from polynb.adapters.channels import wire
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.channels.protocol import Challenge, Inbound, Outbound, RefusedWebhook, Webhook

_MOST_SKEW_MS = 300_000
_RATE_LIMITED = 429
_EVENTS = {
    "message": "Posted",
    "channel_archive": "Archived",
    "group_archive": "Archived",
    "channel_unarchive": "Unarchived",
    "group_unarchive": "Unarchived",
}
# The other subtypes are edits, deletions and notices such as a join.
_POSTS = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
# An error that is not known to come before the post leaves it unclear.
_DEFINITE = (
    *("channel_not_found", "not_in_channel", "is_archived", "no_text", "msg_too_long", "restricted_action"),
    *("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope"),
    "ratelimited",
)


class _Notice(msgspec.Struct):
    type: str
    challenge: str | None = None
    event_id: wire.Name | None = None
    event: dict[str, Any] | None = None


class _Event(msgspec.Struct):
    channel: wire.Name
    user: wire.Name | None = None
    bot_id: wire.Name | None = None
    text: str | None = None


class _Answer(msgspec.Struct):
    ok: bool
    error: str | None = None


class SlackChannel:
    """One bot. With its `bot_id`, other bots are heard; without, no bot is."""

    kind = "slack"

    def __init__(
        self, *, bot_token: str, signing_secret: str, bot_id: str | None = None, base_url: str = "https://slack.com"
    ) -> None:
        wire.require_settings(bot_token=bot_token, signing_secret=signing_secret, base_url=base_url)
        if bot_id is not None:
            wire.require_settings(bot_id=bot_id)
        self._token, self._secret, self._bot = bot_token, signing_secret, bot_id
        self._url = f"{base_url.rstrip('/')}/api/chat.postMessage"

    def receive(self, webhook: Webhook) -> list[Inbound] | Challenge:
        self._verify(webhook)
        match wire.parsed(webhook.body, _Notice):
            case _Notice(type="url_verification", challenge=str(challenge)):
                return Challenge(wire.whole(challenge) or "")
            case _Notice(type="event_callback", event_id=str(id_), event=dict(event)):
                return self._messages(id_, event)
            case None | _Notice(type="url_verification" | "event_callback"):
                raise RefusedWebhook("malformed")
        return []

    def _verify(self, webhook: Webhook) -> None:
        stamp = webhook.headers.get("x-slack-request-timestamp", "")
        if not re.fullmatch("[0-9]{1,15}", stamp):
            raise RefusedWebhook("forged")
        expected = wire.signature(self._secret, f"v0:{stamp}:".encode() + webhook.body)
        wire.require_same(f"v0={expected}", webhook.headers.get("x-slack-signature"))
        if abs(webhook.now - int(stamp) * 1000) > _MOST_SKEW_MS:
            raise RefusedWebhook("stale")

    def _messages(self, id_: str, given: dict[str, Any]) -> list[Inbound]:
        name = _EVENTS.get(str(given.get("type")))
        if name is None or given.get("subtype") not in _POSTS or (event := wire.part(given, _Event)) is None:
            return []
        if event.bot_id and self._bot in (None, event.bot_id):
            return []
        text = wire.whole(event.text and unescape(event.text))
        return [Inbound(id_, event.channel, text, name, event.user or event.bot_id, verified=True)]

    def send(self, message: Outbound) -> None:
        # So that a body can neither call `<!everyone>` nor have Slack fetch a link.
        plain = {"text": escape(wire.text_of(message)), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        response = wire.post(self._url, self._token, {"channel": message.address, **plain}, message.timeout)
        answer = wire.parsed(response.body, _Answer) if response.status == 200 else None
        if response.status == _RATE_LIMITED:
            raise wire.refusal(f"Slack answered {_RATE_LIMITED}")
        if answer and not answer.ok and answer.error in _DEFINITE:
            raise wire.refusal(f"Slack answered {answer.error}")
        if not (answer and answer.ok):
            raise TransportError(f"Slack answered {response.status}, without `ok`")
