import json
from typing import Any
from urllib.parse import quote

from polynb.handler import Capabilities, Context, PermanentError

STRIPE = "https://api.stripe.com/v1"


def refund(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    """A model chose the order and the amount, so both are tested here, whoever approved them."""
    [order] = caps.items.read(payload["order"])
    if order["owner"] != payload["who"]:
        raise PermanentError("the order is another guest's")

    charge_id, cents = json.loads(order["body"])["charge"], payload["amount"] * 100
    headers = {"Authorization": "Bearer " + caps.secrets.get("STRIPE_KEY")}
    charge = caps.egress.get(f"{STRIPE}/charges/{quote(charge_id)}", headers=headers)
    if charge.status in (401, 403, 404):
        raise PermanentError("the charge cannot be read")
    if not charge.ok:
        raise RuntimeError("no word on the charge, so it is tried again")
    # Not against what remains, since an earlier attempt may have landed. Stripe itself tests that.
    if cents > charge.json()["amount"]:
        raise PermanentError("more than was paid")

    # The runtime adds the Idempotency-Key header, which is the same for each attempt.
    answer = caps.egress.post(f"{STRIPE}/refunds", data={"charge": charge_id, "amount": cents}, headers=headers)
    if answer.status in (400, 402, 404) and answer.json()["error"]["type"] != "idempotency_error":
        raise PermanentError("Stripe refused")
    if not answer.ok or answer.json()["status"] != "succeeded":
        raise RuntimeError("unclear, so it is tried again under the same key")
