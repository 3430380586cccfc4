"""Budgets, and whether a priced model call can ever fit one."""

from polynb.compiler.declarations.lines import every, first
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.model.declarations import Budget, Cap, PricedCall
from polynb.syntax import tree

_DEFAULT_INPUT_TOKENS = 4000
_DEFAULT_OUTPUT_TOKENS = 1000
_MILLION = 1_000_000


def thousandths(number: tree.Number) -> int:
    return number.thousandths if isinstance(number, tree.Decimal) else number.value * 1000


def lower_budget(module: ModuleScope, budget: tree.Budget, node: str) -> Budget:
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
    exhausted = first(budget.lines, tree.OnExhaustedLine)
    return Budget(name, node, tuple(map(lower_cap, caps)), exhausted.response if exhausted else "deny")


def lower_cap(line: tree.CapLine) -> Cap:
    return Cap(line.currency.text.upper(), thousandths(line.amount) * 1000, line.period, line.per_scope)


def lower_priced_call(
    module: ModuleScope, call: tree.PricesLine | tree.TierLine, budget: tree.Budget | None, report: Reporter
) -> PricedCall | None:
    """None once it has been reported why its prices cannot be read."""
    from polynb.compiler.declarations.files import read_prices

    prices = read_prices(module, call.prices, report)
    if prices is None:
        return None
    for limit in (call.max_input_tokens, call.max_tokens):
        if limit and limit.value == 0:
            report.warning(limit, "a limit of 0 tokens leaves no room for a call", "leave it out for the default")
    reserved = reservation(call, dict(prices.per_million_tokens))
    lowered = PricedCall(prices, budget.name.text if budget else "", *_token_limits(call), reserved)
    if budget and (caps := every(budget.lines, tree.CapLine)):
        _check_fit(call, lowered, [lower_cap(cap) for cap in caps], report)
    return lowered


def _check_fit(written: tree.PricesLine | tree.TierLine, call: PricedCall, caps: list[Cap], report: Reporter) -> None:
    name, currency, reserved = call.budget, call.prices.currency, call.reservation
    amounts = [cap.amount for cap in caps if cap.currency == currency]
    if not amounts:
        message = f"these prices are in {currency!r}, but budget `{name}` is in {caps[0].currency}"
        report.error(Code.BUDGET_CURRENCY_MISMATCH, written.prices, message, subject=name)
    elif 0 < min(amounts) < reserved:
        message = (
            f"one call reserves {_money(reserved)} {currency}, above the cap of {_money(min(amounts))} in `{name}`"
        )
        hint = "raise the cap, or lower `max input tokens` or `max tokens`"
        report.error(Code.RESERVATION_ABOVE_CAP, written, message, hint, name)


def _token_limits(call: tree.PricesLine | tree.TierLine) -> tuple[int, int]:
    return (
        call.max_input_tokens.value if call.max_input_tokens else _DEFAULT_INPUT_TOKENS,
        call.max_tokens.value if call.max_tokens else _DEFAULT_OUTPUT_TOKENS,
    )


def reservation(call: tree.PricesLine | tree.TierLine, prices: dict[str, int]) -> int:
    """In millionths of the currency, rounded up."""
    input_tokens, output_tokens = _token_limits(call)
    dearest = max(price for token_class, price in prices.items() if token_class != "input")
    return -(-(input_tokens * prices["input"] + output_tokens * dearest) // _MILLION)


def _money(millionths: int) -> str:
    return f"{millionths // _MILLION}.{millionths % _MILLION:06}".rstrip("0").rstrip(".")
