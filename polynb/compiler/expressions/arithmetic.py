"""Integer arithmetic, with the intervals that bound its results."""

from collections.abc import Sequence

from polynb.compiler.expressions.context import Context
from polynb.compiler.expressions.typed import WRONG, Typed, integer
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID
from polynb.diagnostics import Code, Span
from polynb.model.expressions import Arithmetic, Operator
from polynb.model.types import LARGEST_INTEGER, Int, Range
from polynb.syntax import tree


def lower_negation(context: Context, node: tree.Negate) -> Typed:
    if isinstance(node.operand, tree.Int):
        return integer(-node.operand.value)
    return _chain(context, node.span, integer(0), [("-", node.operand, context.number(node.operand, "`-`"))])


def lower_arithmetic(context: Context, node: tree.Arithmetic) -> Typed:
    first = context.number(node.operands[0], f"`{node.operators[0]}`")
    rest = [
        (operator, operand, context.number(operand, f"`{operator}`"))
        for operator, operand in zip(node.operators, node.operands[1:], strict=True)
    ]
    return _chain(context, node.span, first, rest)


def _chain(context: Context, span: Span, first: Typed, rest: Sequence[tuple[Operator, tree.Expr, Typed]]) -> Typed:
    safe = [operator not in "/%" or _is_divisor(context, node, operand) for operator, node, operand in rest]
    if not all(safe) or first.type is INVALID or any(operand.type is INVALID for _, _, operand in rest):
        return WRONG
    by_type = first.type if isinstance(first.type, Range) else None
    searched, guaranteed = first.bounds, first.guaranteed
    for operator, _, operand in rest:
        searched = interval(operator, searched, operand.bounds)
        if not fits_53_bits(context, span, searched):
            return WRONG
        guaranteed = _bounded(operator, guaranteed, operand.guaranteed)
        by_type = _bounded(operator, by_type, operand.type if isinstance(operand.type, Range) else None)
    expression = Arithmetic(first.expression, tuple((operator, operand.expression) for operator, _, operand in rest))
    return Typed(expression, by_type or Int(), guaranteed or searched, guaranteed is not None)


def fits_53_bits(context: Context, at: Span, bounds: Range) -> bool:
    extreme = max(bounds.low, bounds.high, key=abs)
    if abs(extreme) > LARGEST_INTEGER:
        message = f"this may reach {extreme:,}, but integers lie within ±{LARGEST_INTEGER:,}"
        context.report.error(Code.LIMIT_EXCEEDED, at, message, "narrow the types of its operands")
    return abs(extreme) <= LARGEST_INTEGER


def _is_divisor(context: Context, node: tree.Expr, divisor: Typed) -> bool:
    bounds = divisor.guaranteed
    if divisor.type is INVALID or (bounds is not None and not bounds.low <= 0 <= bounds.high):
        return True
    if divisor.only_value == 0:
        context.report.error(Code.DIVISION_BY_ZERO, node, "this divides by 0")
    else:
        values = f"any of `{bounds.low}..{bounds.high}`" if bounds else "any integer"
        hint = "give it a type without 0; an earlier `require` or `if` does not count"
        context.report.error(Code.DIVISION_BY_ZERO, node, f"the divisor {quote(node)} may be 0: it is {values}", hint)
    return False


def _bounded(operator: Operator, left: Range | None, right: Range | None) -> Range | None:
    """As `interval`, where None is any integer."""
    if right is None or (left is None and operator != "%"):
        return None
    result = interval(operator, left or Range(-LARGEST_INTEGER, LARGEST_INTEGER), right)
    return result if max(-result.low, result.high) <= LARGEST_INTEGER else None


def interval(operator: Operator, left: Range, right: Range) -> Range:
    """Bounds `left operator right` for every divisor but 0. It is exact when both are single values."""
    if operator == "+":
        return Range(left.low + right.low, left.high + right.high)
    if operator == "-":
        return Range(left.low - right.high, left.high - right.low)
    if operator == "*":
        results = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        return Range(min(results), max(results))
    divisors = [b for b in (right.low, right.high, -1, 1) if b != 0 and right.low <= b <= right.high] or [1]
    quotients = [_quotient(a, b) for a in (left.low, left.high) for b in divisors]
    if operator == "/":
        return Range(min(quotients), max(quotients))
    if right.low == right.high and min(quotients) == max(quotients):
        whole = quotients[0] * divisors[0]
        return Range(left.low - whole, left.high - whole)
    largest = max(abs(b) for b in divisors) - 1
    return Range(max(min(left.low, 0), -largest), min(max(left.high, 0), largest))


def _quotient(dividend: int, divisor: int) -> int:
    magnitude = abs(dividend) // abs(divisor)
    return magnitude if (dividend < 0) == (divisor < 0) else -magnitude
