"""The one handler. It never sees a token, and can reach no address but that of the drafts."""

import base64
import json
from email.message import EmailMessage
from typing import Any

from polynb.handler import Capabilities, Context, PermanentError

DRAFTS = "https://gmail.googleapis.com/gmail/v1/users/me/drafts"
DEFINITE_REFUSALS = (400, 401, 403, 404, 429)
HEADERS = {"To": "to", "Subject": "subject", "In-Reply-To": "inReplyTo", "References": "references"}


def create_draft(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    envelope = json.loads(caps.content.read(payload["envelope"]))
    raw = reply(envelope, str(caps.content.read(payload["text"])))
    answer = caps.api.post(DRAFTS, json={"message": {"raw": raw, "threadId": envelope["threadId"]}})
    if answer.status in DEFINITE_REFUSALS:
        raise PermanentError
    if not answer.ok:
        raise RuntimeError("Gmail may have made the draft")


def reply(envelope: dict[str, str], text: str) -> str:
    """Every header is the envelope's, so nothing that a model wrote can choose a recipient."""
    mail = EmailMessage()
    try:
        for header, field in HEADERS.items():
            if envelope[field]:
                mail[header] = envelope[field]
    except ValueError:  # a sender's header is unusable, and nothing has gone out
        raise PermanentError from None
    mail.set_content(text)
    return base64.urlsafe_b64encode(bytes(mail)).decode()
