"""Integer expressions. Each carries an interval that holds its value.

The constructors fold what the intervals decide, and refuse an index that they cannot prove
or a result that could wrap around. So generated code needs no checks. Truth is 0 or 1.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

WORD_LIMIT = 2**62
MIXED = 2**61


class Unprovable(Exception):
    """Interval arithmetic cannot show that a value fits where it is put."""


class Expr:
    __slots__ = ("arguments", "high", "low", "op")

    def __init__(self, op: str, arguments: tuple[Any, ...], low: int, high: int) -> None:
        if low < -WORD_LIMIT or high > WORD_LIMIT:
            raise Unprovable(f"a value in {low}..{high} does not fit a machine word")
        self.op, self.arguments = ("constant", ()) if low == high else (op, arguments)
        self.low, self.high = low, high

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    def __add__(self, other: Operand) -> Expr:
        right = lift(other)
        if right.fixed and right.low == 0:
            return self
        if self.fixed and self.low == 0:
            return right
        return Expr("add", (self, right), self.low + right.low, self.high + right.high)

    def __sub__(self, other: Operand) -> Expr:
        right = lift(other)
        if right.fixed:
            return self + -right.low
        return Expr("sub", (self, right), self.low - right.high, self.high - right.low)

    def __mul__(self, other: Operand) -> Expr:
        right = lift(other)
        if right.fixed and right.low == 1:
            return self
        corners = [a * b for a in (self.low, self.high) for b in (right.low, right.high)]
        return Expr("mul", (self, right), min(corners), max(corners))

    def __and__(self, other: Expr) -> Expr:
        return all_of((self, other))

    def __or__(self, other: Expr) -> Expr:
        return any_of((self, other))

    def __invert__(self) -> Expr:
        return Expr("not", (self,), 1 - self.high, 1 - self.low)

    def __bool__(self) -> bool:
        raise TypeError("an Expr has a value only in generated code")


Operand = Expr | int


def lift(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else Expr("constant", (), int(operand), int(operand))


TRUE, FALSE = lift(1), lift(0)


def name(low: int, high: int) -> Expr:
    """A value that a Let, a loop, a Choice or a call binds."""
    return Expr("name", (), low, high)


def require_within(value: Expr, low: int, high: int, what: str) -> None:
    if value.low < low or value.high > high:
        raise Unprovable(f"{what} may be {value.low}..{value.high}, outside {low}..{high}")


def _truncated(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _nonzero(divisor: Expr, apply: Callable[[Expr], Expr]) -> Expr:
    if divisor.low > 0 or divisor.high < 0:
        return apply(divisor)
    zero = equal(divisor, 0)
    return select(zero, 0, apply(select(zero, 1, divisor)))


def quotient(left: Expr, right: Operand) -> Expr:
    """Rounds toward zero. Dividing by zero gives zero."""

    def divide(divisor: Expr) -> Expr:
        if divisor.fixed and divisor.low == 1:
            return left
        ends = [end for end in (divisor.low, divisor.high, -1, 1) if end and divisor.low <= end <= divisor.high]
        corners = [_truncated(a, b) for a in (left.low, left.high) for b in ends]
        return Expr("div", (left, divisor), min(corners), max(corners))

    return _nonzero(lift(right), divide)


def remainder(left: Expr, right: Operand) -> Expr:
    """Has the sign of `left`. Dividing by zero gives zero."""

    def divide(divisor: Expr) -> Expr:
        if left.fixed and divisor.fixed:
            return lift(left.low - divisor.low * _truncated(left.low, divisor.low))
        if left.low >= 0 and left.high < divisor.low:
            return left
        size = max(abs(divisor.low), abs(divisor.high)) - 1
        return Expr("rem", (left, divisor), max(min(left.low, 0), -size), min(max(left.high, 0), size))

    return _nonzero(lift(right), divide)


def equal(left: Operand, right: Operand) -> Expr:
    a, b = lift(left), lift(right)
    if a.high < b.low or b.high < a.low:
        return FALSE
    return TRUE if a is b or (a.fixed and b.fixed) else Expr("eq", (a, b), 0, 1)


def less(left: Operand, right: Operand) -> Expr:
    a, b = lift(left), lift(right)
    return Expr("slt", (a, b), int(a.high < b.low), int(a.low < b.high))


def at_most(left: Operand, right: Operand) -> Expr:
    return ~less(right, left)


def between(value: Expr, low: Operand, high: Operand) -> Expr:
    return at_most(low, value) & at_most(value, high)


def _balanced(operands: Sequence[Expr], join: Callable[[Expr, Expr], Expr]) -> Expr:
    """A tree and not a chain, so that thousands of operands need no deep recursion."""
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    return join(_balanced(operands[:middle], join), _balanced(operands[middle:], join))


def _junction(op: str, decisive: int, conditions: Iterable[Expr]) -> Expr:
    undecided = []
    for condition in conditions:
        require_within(condition, 0, 1, "a condition")
        if not condition.fixed:
            undecided.append(condition)
        elif condition.low == decisive:
            return condition
    return _balanced(undecided, lambda a, b: Expr(op, (a, b), 0, 1)) if undecided else lift(1 - decisive)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _junction("and", 0, conditions)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _junction("or", 1, conditions)


def total(terms: Iterable[Expr]) -> Expr:
    return _balanced([FALSE, *terms], Expr.__add__)


def one_of(value: Expr, options: Iterable[int]) -> Expr:
    possible = sorted({option for option in options if value.low <= option <= value.high})
    if possible and possible[-1] - possible[0] + 1 == len(possible) > 1:
        return between(value, possible[0], possible[-1])
    return any_of(equal(value, option) for option in possible)


def select(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    a, b = lift(then), lift(otherwise)
    if condition.fixed or a is b:
        return a if condition.low else b
    return Expr("select", (condition, a, b), min(a.low, b.low), max(a.high, b.high))


def clamp(value: Expr, low: int, high: int) -> Expr:
    """The nearest value in `low..high`: how a builder states a bound that intervals alone cannot see."""
    return least(most(value, lift(low)), lift(high))


def least(a: Expr, b: Expr) -> Expr:
    if a.high <= b.low or b.high <= a.low:
        return a if a.high <= b.low else b
    return Expr("smin", (a, b), min(a.low, b.low), min(a.high, b.high))


def most(a: Expr, b: Expr) -> Expr:
    if a.low >= b.high or b.low >= a.high:
        return a if a.low >= b.high else b
    return Expr("smax", (a, b), max(a.low, b.low), max(a.high, b.high))


def mix(a: Operand, b: Operand) -> Expr:
    """A hash of the pair, below MIXED."""
    return Expr("mix", (lift(a), lift(b)), 0, MIXED - 1)


def pick(index: Expr, options: Sequence[Operand]) -> Expr:
    """The option at `index`."""
    require_within(index, 0, len(options) - 1, "an index")
    reachable = [lift(option) for option in options[index.low : index.high + 1]]
    if all(option.fixed for option in reachable):
        values = tuple(option.low for option in reachable)
        stride = values[1] - values[0] if len(values) > 1 else 0
        if values == tuple(values[0] + stride * place for place in range(len(values))):
            return (index - index.low) * stride + values[0]
        return Expr("table", (values, index - index.low), min(values), max(values))

    def halve(start: int, stop: int) -> Expr:
        middle = (start + stop) // 2
        if middle == start:
            return reachable[start]
        return select(less(index, index.low + middle), halve(start, middle), halve(middle, stop))

    return halve(0, len(reachable))
