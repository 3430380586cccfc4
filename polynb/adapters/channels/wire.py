"""What the WhatsApp and Slack adapters share: signatures, JSON that may be anything, and one POST."""

from __future__ import annotations

import hmac
import json
import logging
import re
from typing import Annotated, Any, TypeVar

import msgspec

from polynb.adapters.settings import require_base_url
from polynb.runtime.capabilities import http
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.channels.connected import LONGEST_ADDRESS
from polynb.runtime.channels.protocol import Outbound, RefusedWebhook
from polynb.runtime.errors import PermanentError

Shape = TypeVar("Shape")
Name = Annotated[str, msgspec.Meta(pattern=rf"^[!-~]{{1,{LONGEST_ADDRESS}}}\Z")]

_SURROGATE = re.compile("[\ud800-\udfff]")
_log = logging.getLogger("polynb")


def require_settings(**settings: object) -> None:
    """Anyone could sign with an empty secret, and a token that was read from a file often ends in a newline."""
    for name, value in settings.items():
        if not isinstance(value, str) or not re.fullmatch("[!-~]+", value):
            raise ValueError(f"{name} must be a string of visible ASCII characters, with no space or line end")
    if "base_url" in settings:
        require_base_url(settings["base_url"])


def signature(secret: str, signed: bytes) -> str:
    return hmac.new(secret.encode(), signed, "sha256").hexdigest()


def require_same(expected: str, given: str | None) -> None:
    if not hmac.compare_digest(expected.encode(), (given or "").encode(errors="replace")):
        raise RefusedWebhook("forged")


def parsed(body: bytes, shape: type[Shape]) -> Shape | None:
    try:
        return msgspec.convert(json.loads(body), shape)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def part(given: Any, shape: type[Shape]) -> Shape | None:
    """One odd part of a webhook must not hold up the rest, which the service would send again for days."""
    try:
        return msgspec.convert(given, shape)
    except (ValueError, msgspec.ValidationError):
        _log.warning("a part of a signed webhook is dropped, as it is not of its documented form")
        return None


def whole(text: str | None) -> str | None:
    """JSON can hold half of an emoji, which no store can."""
    return text and _SURROGATE.sub("\ufffd", text)


def text_of(message: Outbound) -> str:
    if not isinstance(message.body, str):
        raise refusal("the body is bytes, and the service takes text")
    return message.body


def post(url: str, token: str, payload: object, timeout: float) -> http.Response:
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json; charset=utf-8"}
    try:
        return http.send(http.Request("POST", url, headers, json.dumps(payload).encode(), timeout))
    except TransportError as error:
        if str(error).endswith("ConnectError"):
            raise refusal("the service could not be reached") from None
        raise


def refusal(why: str) -> PermanentError:
    """`why` is logged, so it quotes no free text of the service's."""
    _log.warning("a message did not go out: %s", why)
    return PermanentError(why)
