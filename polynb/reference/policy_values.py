"""Three-valued expressions over a proposal's facts, as trees of pieces that can be evaluated one by one.

A checker that holds a large decision table as a diagram can so compare every row without visiting each.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum

from polynb.reference.expressions import Frame, Run
from polynb.reference.types import Data, Value

Truth = bool | None
Join = Callable[..., Value]
Place = tuple[Value, ...]  # Fields and keys, outermost first.


class Missing(Enum):
    UNKNOWN = "unknown"


UNKNOWN = Missing.UNKNOWN  # Not None, which is poly's `none`.


class _UnknownPart(Exception):
    pass


class Piece:
    """Its `value` is what `join` makes of the values of its one or two `parts`. A leaf has none."""

    def __init__(
        self, value: Callable[[Data], Value], reads: Iterable[str], parts: "Sequence[Piece]" = (), join: Join = tuple
    ) -> None:
        self.value, self.reads, self.parts, self.join = value, frozenset(reads), tuple(parts), join
        self.within: Place = ()

    def __call__(self, frame: Frame) -> Value:
        """As a part of a closure that knows nothing of unknown values."""
        if (value := self.value(frame.state)) is UNKNOWN:
            raise _UnknownPart
        return value


class Fact(Piece):
    """The fact `key`, or one constant place `within` it."""

    def __init__(self, key: str, within: Place = (), absent: Value = UNKNOWN) -> None:
        def value(facts: Data) -> Value:
            found = facts.get(key, absent)
            for part in within:
                # Two machines may have a decision of one name, whose answers have different fields.
                if not (type(found) is list or (type(found) is dict and part in found)):
                    return UNKNOWN
                found = found[part]
            return found

        super().__init__(value, [key])
        self.key, self.within = key, within


class Condition(Piece):
    """A whole condition, whose `truth` is None where it is unknown. It gates `kinds`, if it is an obligation's."""

    def __init__(self, body: Piece, kinds: Iterable[str]) -> None:
        whole = applied(lambda value: None if value is UNKNOWN else value, body)
        super().__init__(whole.value, whole.reads, whole.parts, whole.join)
        self.truth: Callable[[Data], Truth] = self.value
        self.kinds = frozenset(kinds)


def leaf(run: Run, reads: Sequence[str]) -> Piece:
    """A closure as one piece, which is unknown if any piece inside it is."""

    def value(facts: Data) -> Value:
        try:
            return run(Frame(facts))
        except _UnknownPart:
            return UNKNOWN

    if reads:
        return Piece(value, reads)
    constant = value({})
    return Piece(lambda _: constant, ())


def applied(join: Join, operand: Piece) -> Piece:
    value = operand.value
    return Piece(lambda facts: join(value(facts)), operand.reads, [operand], join)


def chained(first: Piece, steps: Iterable[tuple[Join, Piece]]) -> Piece:
    """Grouped from the left. It is evaluated in a loop, since a chain may be longer than Python's stack is deep."""
    start, rest = first.value, list(steps)

    def prefix(length: int) -> Callable[[Data], Value]:
        def value(facts: Data) -> Value:
            total = start(facts)
            for join, operand in rest[:length]:
                total = join(total, operand.value(facts))
            return total

        return value

    piece = first
    for length, (join, operand) in enumerate(rest, start=1):
        piece = Piece(prefix(length), piece.reads | operand.reads, [piece, operand], join)
    return piece


def strict(operator: Join) -> Join:
    """`operator`, but unknown when an operand is."""

    def join(left: Value, *right: Value) -> Value:
        return UNKNOWN if left is UNKNOWN or UNKNOWN in right else operator(left, *right)

    return join


def both(left: Value, right: Value) -> Value:
    return False if left is False or right is False else right if left is True else UNKNOWN


def either(left: Value, right: Value) -> Value:
    return True if left is True or right is True else right if left is False else UNKNOWN
