"""The shop's side of refunds.poly, connected to the Stripe stand-in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polynb
from examples.scratch import Project
from polynb.adapters.standins import Stripe, transport

HERE = Path(__file__).parent
HANDLERS = {"payments.refund": "handlers/stripe.py:refund"}
STRIPE_KEY = "stand-in-key"


@dataclass(frozen=True)
class Shop:
    project: Project
    rt: polynb.Runtime
    clock: polynb.ManualClock

    def open(self, order: str, charge: str) -> None:
        self.rt.create("refunds.Order", id=order)
        self.rt.dispatch(order, "Open", {"paidBy": charge})

    def refund(self, order: str, line: int, cents: int) -> str:
        """Gives the order's stage once the refund has ended, or the reason for which it was rejected."""
        for action, data in (("Request", {"wanted": line}), ("Confirm", {"cents": cents})):
            if reason := self.rt.dispatch(order, action, data).reject_reason:
                return f"rejected: {reason}"
        # A server would call `rt.start_workers()`. Here the clock is moved by hand, so that nobody waits for a retry.
        while any(waiting.why == "retry" for waiting in self.rt.run_until_idle()):
            self.clock.advance(200)
        return str(self.rt.state(order)["stage"])

    def settle(self, order: str, ticket: str, *, repaid: bool) -> str:
        """The operator's signed word on a refund whose outcome is unknown."""
        data = {"repaid": repaid}
        signed = self.project.program.sign_invocation(order, "Settle", data, action_id=ticket)
        step = self.rt.dispatch(order, "Settle", data, action_id=ticket, credentials=signed)
        return f"rejected: {step.reject_reason}" if step.reject_reason else str(step.state["stage"])


@contextmanager
def open_shop(project: Project, stripe: Stripe) -> Iterator[Shop]:
    """Without `clock` and `transports`, the runtime would call Stripe itself, with the variable STRIPE_KEY."""
    clock = polynb.ManualClock()
    transports = {"http": transport({"https://api.stripe.com": stripe}), "secrets": {"STRIPE_KEY": STRIPE_KEY}.get}
    with project.load(clock=clock, transports=transports) as rt:
        yield Shop(project, rt, clock)


def statement(stripe: Stripe, charge: str) -> str:
    """What Stripe saw of one charge."""
    requests = [request for request in stripe.requests if request.form.get("charge") == charge]
    keys = {request.headers.get("idempotency-key") for request in requests} - {None}
    cents = stripe.charges[charge]["amount_refunded"]
    return f"requests: {len(requests)}, keys: {len(keys)}, refunded: {cents / 100:.2f}"
