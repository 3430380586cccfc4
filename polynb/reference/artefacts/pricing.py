"""What routes and budgets should hold, with the price and calibration files that they name."""

import hashlib
from collections.abc import Callable

from polynb.reference.artefacts.comparing import Described, Unordered, plain, said
from polynb.reference.library import thousandths, triggers
from polynb.reference.types import Data, Names, Value, only
from polynb.syntax import tree

ReadData = Callable[[str, str], Value]
INPUT_TOKENS, OUTPUT_TOKENS = 4000, 1000
MILLION = 1_000_000


def route(node: tree.Route, names: Names, data: ReadData) -> Described:
    purse, terms = said(tree.BudgetLine, node.lines, "budget"), triggers(node)
    tiers = [
        Described(
            "Tier",
            name=tier.name.text,
            provider=tier.provider.value,
            call=priced_call(tier, purse, names, data),
            calibration=tier.calibration and _calibration(tier.calibration.value, names, data),
        )
        for tier in only(tree.TierLine, node.lines)
    ]
    thresholds = {  # Nothing is below 0, so that is the same as no threshold.
        f"{read}_below": max((thousandths(t.below) for t in terms if t.reads == read and t.below), default=0)
        for read in ("conf", "margin")
    }
    on_failure = any(term.reads == "failed" for term in terms)
    return Described("Route", name=node.name.text, tiers=tiers, budget=purse, on_failure=on_failure, **thresholds)


def budget(node: tree.Budget, _: Names) -> Described:
    caps = [
        Described(
            "Cap",
            currency=cap.currency.text.upper(),
            amount=1000 * thousandths(cap.amount),
            period=cap.period,
            per_scope=cap.per_scope,
        )
        for cap in only(tree.CapLine, node.lines)
    ]
    on_exhausted = said(tree.OnExhaustedLine, node.lines, "response", "deny")
    return Described("Budget", name=node.name.text, caps=caps, on_exhausted=on_exhausted)


def priced_call(line: tree.TierLine | tree.PricesLine, purse: str, names: Names, data: ReadData) -> Described:
    file = data(names.name, line.prices.value)
    rates = file["perMillionTokens"]
    most_in, most_out = plain(line.max_input_tokens, INPUT_TOKENS), plain(line.max_tokens, OUTPUT_TOKENS)
    worst = most_in * rates["input"] + most_out * max(rate for tokens, rate in rates.items() if tokens != "input")
    prices = Described(
        "Prices",
        path=line.prices.value,
        digest=_digest(file),
        per_million_tokens=Unordered("0", [list(rate) for rate in rates.items()]),
        placeholder=file.get("placeholder", False),
        **{part: file[part] for part in ("provider", "model")},
        currency=file["currency"].upper(),
    )
    limits = {"max_input_tokens": most_in, "max_tokens": most_out}
    return Described("PricedCall", prices=prices, budget=purse, reservation=-(-worst // MILLION), **limits)


def _calibration(path: str, names: Names, data: ReadData) -> Described:
    file = data(names.name, path)
    return Described(
        "Calibration",
        path=path,
        digest=_digest({part: value for part, value in file.items() if part != "digest"}),
        version=file["version"],
        fitted_for=file["fittedFor"],
        points=file["points"],
        placeholder=file.get("placeholder", False),
    )


def _digest(value: Data) -> str:
    import rfc8785  # Few programs name a file.

    return f"sha256:{hashlib.sha256(rfc8785.dumps(value)).hexdigest()}"
