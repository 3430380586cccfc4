"""Walks over lowered statements and expressions."""

from collections.abc import Iterator

from msgspec.structs import astuple

from polynb.model.expressions import Constant, Expression, Member, Tag
from polynb.model.statements import Body, Branch, Statement


def statements(body: Body) -> Iterator[Statement]:
    """Every statement at any depth, in source order."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, Branch):
            pending += reversed(statement.otherwise)
            for _, arm in reversed(statement.arms):
                pending += reversed(arm)


def subexpressions(expression: Expression) -> Iterator[Expression]:
    """`expression` and all that it is made of, in no fixed order."""
    pending: list[object] = [expression]
    while pending:
        current = pending.pop()
        if isinstance(current, Expression):
            yield current
        if isinstance(current, tuple):
            pending += current
        elif isinstance(current, Expression | Member | Tag) and not isinstance(current, Constant):
            pending += astuple(current)
