"""A refund as it is often written: plain Python that tries again when it hears nothing. Do not copy it."""

import httpx2

ATTEMPTS = 3


def refund(base_url: str, key: str, charge: str, cents: int) -> None:
    with httpx2.Client(base_url=base_url, headers={"Authorization": f"Bearer {key}"}, trust_env=False) as stripe:
        for _ in range(ATTEMPTS):
            try:
                stripe.post("/v1/refunds", data={"charge": charge, "amount": cents}).raise_for_status()
            except httpx2.TransportError:
                continue  # The fault: no answer does not mean no refund.
            return
    raise ConnectionError("Stripe did not answer")
