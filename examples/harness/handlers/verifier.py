"""Holds a receipt against its log. No model has a say here."""

import hashlib
import json
from typing import Any

from polynb.handler import Capabilities, Context


def digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def is_sound(receipt: str | bytes, status: int, log: str) -> bool:
    match json.loads(receipt):
        case {"status": claimed, "digest": source, "quotes": [_, *_] as quotes}:
            quoted = all(quote.strip() and quote in log for quote in quotes)
            return bool(claimed == status and source == digest(log) and quoted and len(receipt) < len(log))
    return False


def verify(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> dict[str, bool]:
    log = json.loads(caps.content.read(payload["log"]))
    return {"sound": is_sound(caps.content.read(payload["receipt"]), log["status"], log["output"])}
