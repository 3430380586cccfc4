from typing import Any

from polynb.handler import Capabilities, Context, PermanentError


def refund(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    """The runtime adds the Idempotency-Key header, which is the same for each attempt."""
    answer = caps.egress.post(
        "https://api.stripe.com/v1/refunds",
        data={"charge": payload["charge"], "amount": payload["cents"]},
        headers={"Authorization": "Bearer " + caps.secrets.get("STRIPE_KEY")},
    )
    if answer.status in (400, 402, 404) and answer.json()["error"]["type"] != "idempotency_error":
        raise PermanentError("Stripe refused")
    if not answer.ok or answer.json()["status"] != "succeeded":
        raise RuntimeError("unclear, so it is tried again under the same key")
