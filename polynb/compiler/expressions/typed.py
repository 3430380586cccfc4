"""A lowered expression with what is known about its values."""

from msgspec import Struct

from polynb.compiler.types import BOOL, INVALID, is_integer
from polynb.model.expressions import Constant, Expression
from polynb.model.types import LARGEST_INTEGER, Check, Int, Range, Type


class Typed(Struct, frozen=True):
    """`type` follows from declared types alone. For an integer, `within` may say more.

    It holds the one value of a loop variable in its copy, or the bounds of a check domain. `enforced` is false when
    only the search keeps to it, and a running machine may go beyond.
    """

    expression: Expression
    type: Type
    within: Range | None = None
    enforced: bool = True

    @property
    def bounds(self) -> Range:
        """Where an integer lies in any search."""
        if self.within is not None:
            return self.within
        return self.type if isinstance(self.type, Range) else Range(-LARGEST_INTEGER, LARGEST_INTEGER)

    @property
    def guaranteed(self) -> Range | None:
        """Where an integer lies in any run, if anything bounds it."""
        if self.within is not None and self.enforced:
            return self.within
        return self.type if isinstance(self.type, Range) else None

    @property
    def only_value(self) -> int | str | None:
        """The integer or plain constructor that it always is, if there is one."""
        if isinstance(self.expression, Constant) and isinstance(self.expression.value, int | str):
            return self.expression.value
        bounds = self.guaranteed
        return bounds.low if bounds is not None and bounds.low == bounds.high else None


WRONG = Typed(Constant(None, INVALID), INVALID)


def boolean(expression: Expression) -> Typed:
    return Typed(expression, BOOL)


def integer(value: int) -> Typed:
    return Typed(Constant(value, Range(value, value)), Range(value, value))


def declared(expression: Expression, type_: Type, check: Check | None, *, enforced: bool) -> Typed:
    """A read of a field or a parameter."""
    if check is None and isinstance(type_, Int):
        # Its `check` clause is missing or wrong, and that is the one mistake.
        return Typed(expression, INVALID)
    if check is None or not is_integer(type_) or (isinstance(type_, Range) and not enforced):
        return Typed(expression, type_)
    values = check.values
    return Typed(expression, type_, values if isinstance(values, Range) else Range(min(values), max(values)), enforced)
