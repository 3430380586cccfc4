"""What a host does for the concierge, whether its services are real or stand in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polynb
from polynb.adapters import SlackChannel, WhatsAppChannel

from .handlers.slack import ROOM

HERE = Path(__file__).parent
HANDLERS = {
    "stripe.refund": "handlers/stripe.py:refund",
    "slack.askApproval": "handlers/slack.py:ask_approval",
    "slack.askSettlement": "handlers/slack.py:ask_settlement",
    "say": "handlers/replies.py:say",
    "list": "handlers/replies.py:list_orders",
}
STANDING_ANSWER = "Nothing said here approves a refund. Sign with `poly approve`."


def connect(
    rt: polynb.Runtime,
    *,
    whatsapp: WhatsAppChannel,
    slack: SlackChannel,
    guests: Mapping[str, str],
    orders: Any,
    small: Any,
    large: Any,
) -> None:
    """`guests` maps a phone number to the name that owns its `orders`. `small` and `large` are providers."""
    rt.connect_source("orders", orders)
    rt.provide("small", small)
    rt.provide("large", large)
    rt.connect_channel("chat", whatsapp, principals=guests)
    rt.connect_channel("team", slack)
    rt.dispatch(rt.start_thread("team", ROOM), "AnswerWith", {"text": rt.put_content(STANDING_ANSWER)})


def desk_of(rt: polynb.Runtime, guest: str) -> str:
    for desk in rt.instances("concierge.Desk"):
        if desk.state["asker"] == guest:
            return desk.id
    raise LookupError(f"{guest!r} has not written yet")


def settle(rt: polynb.Runtime, program: polynb.Program, guest: str, ticket: str, *, paid: bool) -> str | None:
    """A person's signed word on a refund whose outcome is unknown. Gives the reason if it is rejected."""
    desk, data = desk_of(rt, guest), {"paid": paid}
    signed = program.sign_invocation(desk, "Settle", data, action_id=ticket)
    return rt.dispatch(desk, "Settle", data, action_id=ticket, credentials=signed).reject_reason
