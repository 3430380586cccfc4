"""A scripted run against the Stripe stand-in: `python -m examples.refunds`."""

import logging

import polynb
from examples.scratch import scratch_project
from polynb.adapters.standins import Stripe

from . import plain_agent
from .host import HANDLERS, HERE, STRIPE_KEY, Shop, open_shop, statement


def lose_the_first_answer(shop: Shop, stripe: Stripe) -> None:
    print("\n40.00 is asked, and Stripe's first answer is lost.")
    charge = stripe.add_charge(12_000)
    stripe.lose_answer()
    plain_agent.refund(stripe.url, STRIPE_KEY, charge, 4_000)
    print("  plain Python  ", statement(stripe, charge))

    shop.open("order-1", charge := stripe.add_charge(12_000))
    stripe.lose_answer()
    shop.refund("order-1", line=0, cents=4_000)
    print("  refunds.poly  ", statement(stripe, charge))


def lose_every_answer(shop: Shop, stripe: Stripe) -> None:
    print("\n40.00 is asked, and all three answers are lost.")
    shop.open("order-2", charge := stripe.add_charge(12_000))
    for _ in range(3):
        stripe.lose_answer()
    print("  the order     ", shop.refund("order-2", line=0, cents=4_000))
    print("  asked again   ", shop.refund("order-2", line=0, cents=4_000))
    print("  Ada settles it", shop.settle("order-2", "ticket-1", repaid=stripe.charges[charge]["amount_refunded"] > 0))
    print("  asked again   ", shop.refund("order-2", line=0, cents=4_000))
    print("  Stripe saw    ", statement(stripe, charge))


def check_the_variants() -> None:
    print("\nEach variant has one fault.")
    for path in sorted((HERE / "variants").glob("*.poly")):
        report = polynb.Program.from_path(path).check()
        codes = (f"{each.code} {each.code.name}" for each in report.diagnostics if each.code)
        print(f"  {path.stem:16} {report.verdict:9}", *codes)


def main() -> None:
    logging.getLogger("polynb").setLevel(logging.ERROR)  # Each lost answer would be a warning.
    print("A scripted run, against a local stand-in for Stripe.")
    with scratch_project(HERE, HANDLERS) as project, Stripe(key=STRIPE_KEY) as stripe:
        project.admit("refunds")
        with open_shop(project, stripe) as shop:
            lose_the_first_answer(shop, stripe)
            lose_every_answer(shop, stripe)
        print()
        project.audit()
    check_the_variants()


if __name__ == "__main__":
    main()
