"""No model writes to a guest: each reply is one of these phrases, or a list of their own orders."""

import json
from typing import Any

from polynb.handler import Capabilities, Context

PHRASES = {
    "Help": "I can tell you about your orders, or refund one.",
    "Unsure": "I am unsure what you mean. Please name one order and the amount.",
    "Sorry": "I cannot reach your orders just now. Please try again later.",
    "Refunded": "Your refund is on its way.",
    "Refused": "That refund did not go through.",
    "Checking": "We are checking whether your refund was paid.",
    "AlreadyProcessed": "Your refund was already processed.",
}


def say(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> dict[str, str]:
    return {"body": PHRASES[payload["phrase"]]}


def list_orders(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> dict[str, str]:
    orders = [json.loads(item["body"]) for item in caps.items.read(payload["rows"])]
    lines = [f"Order {order['id']}, {order['item']}: {order['status']}." for order in orders]
    return {"body": " ".join(lines) or "I found no orders of yours."}
