from typing import Any

from polynb.handler import Capabilities, Context

ROOM = "C0REFUNDS"


def ask_approval(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    post(caps, f"{payload['who']} asks for {payload['amount']}.00. To allow it, sign with `poly approve`.")


def ask_settlement(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    post(caps, f"The refund to {payload['who']} may have been paid. Look in Stripe, then sign a `Settle`.")


def post(caps: Capabilities, text: str) -> None:
    answer = caps.egress.post(
        "https://slack.com/api/chat.postMessage",
        json={"channel": ROOM, "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")},
        headers={"Authorization": "Bearer " + caps.secrets.get("SLACK_TOKEN")},
    )
    if not answer.ok or not answer.json()["ok"]:
        raise RuntimeError("not posted, so it is tried again")
