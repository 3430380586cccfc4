"""Budgets, and whether a priced model call can ever fit one."""

from typing import TYPE_CHECKING

from polynb.compiler.declarations.lines import every
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.syntax import tree

if TYPE_CHECKING:
    from polynb.compiler.declarations.files import Prices

_DEFAULT_INPUT_TOKENS = 4000
_DEFAULT_OUTPUT_TOKENS = 1000
_MILLION = 1_000_000


def thousandths(number: tree.Number) -> int:
    return number.thousandths if isinstance(number, tree.Decimal) else number.value * 1000


def check_budget(module: ModuleScope, budget: tree.Budget) -> None:
    report, name = module.report, budget.name.text
    caps = every(budget.lines, tree.CapLine)
    if not caps:
        report.mismatch(budget.name, f"budget `{name}` needs a cap", "add a line such as `cap USD 20 per month`")
    for cap in caps:
        if thousandths(cap.amount) == 0:
            report.mismatch(cap.amount, "a cap must be above zero")
        if cap.currency.text.upper() != caps[0].currency.text.upper():
            message = f"this cap is in {cap.currency.text}, but the budget's first is in {caps[0].currency.text}"
            report.error(Code.BUDGET_CURRENCY_MISMATCH, cap.currency, message, subject=name)


def check_priced_call(
    module: ModuleScope, call: tree.PricesLine | tree.TierLine, budget: tree.Budget | None, report: Reporter
) -> "Prices | None":
    """The call's prices, checked against its budget; None once it has been reported why they cannot be read."""
    from polynb.compiler.declarations.files import read_prices

    prices = read_prices(module, call.prices, report)
    caps = every(budget.lines, tree.CapLine) if budget else []
    if prices is None or budget is None or not caps:
        return prices
    name, currency = budget.name.text, prices.currency.upper()
    amounts = [thousandths(cap.amount) * 1000 for cap in caps if cap.currency.text.upper() == currency]
    reserved = _reservation(call, prices.per_million_tokens)
    if not amounts:
        message = f"these prices are in {prices.currency!r}, but budget `{name}` is in {caps[0].currency.text}"
        report.error(Code.BUDGET_CURRENCY_MISMATCH, call.prices, message, subject=name)
    elif 0 < min(amounts) < reserved:
        message = (
            f"one call reserves {_money(reserved)} {currency}, above the cap of {_money(min(amounts))} in `{name}`"
        )
        hint = "raise the cap, or lower `max input tokens` or `max tokens`"
        report.error(Code.RESERVATION_ABOVE_CAP, call, message, hint, name)
    return prices


def _reservation(call: tree.PricesLine | tree.TierLine, prices: dict[str, int]) -> int:
    """In millionths of the currency, rounded up."""
    input_tokens = call.max_input_tokens.value if call.max_input_tokens else _DEFAULT_INPUT_TOKENS
    output_tokens = call.max_tokens.value if call.max_tokens else _DEFAULT_OUTPUT_TOKENS
    dearest = max(price for token_class, price in prices.items() if token_class != "input")
    return -(-(input_tokens * prices["input"] + output_tokens * dearest) // _MILLION)


def _money(millionths: int) -> str:
    return f"{millionths // _MILLION}.{millionths % _MILLION:06}".rstrip("0").rstrip(".")
