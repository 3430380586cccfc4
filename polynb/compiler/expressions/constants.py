"""Values that are fixed in the source: initial values, check lists, overrides and patterns."""

from collections.abc import Collection
from functools import reduce

from polynb.compiler.expressions.arithmetic import interval
from polynb.compiler.expressions.core import Expressions
from polynb.compiler.expressions.typed import integer
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, constructor_of, holds, inside
from polynb.model.expressions import Arithmetic, Build, Constant, Expression
from polynb.model.types import Map, Range, Record, Type, Union, Value
from polynb.syntax import tree

NO_CONSTANT = Constant(None, INVALID)


class _Varies(Exception):
    pass


class Constants(Expressions):
    """`variables` are names that the author can read elsewhere, and so may try to read here."""

    def __init__(self, module: ModuleScope, report: Reporter, variables: Collection[str] = ()) -> None:
        super().__init__(module, report)
        self._variables = variables

    def explain_missing(self, node: tree.Name) -> bool:
        if node.text not in self._variables:
            return super().explain_missing(node)
        self.report.mismatch(node, f"a constant is needed here, and `{node.text}` is not one")
        return True

    def constant(self, written: tree.Expr | tree.Constant, type_: Type) -> Constant:
        node = _as_expression(written) if isinstance(written, tree.Dotted) else written
        errors = self.report.error_count
        found = self.expect(node, type_)
        if self.report.error_count > errors or any(each is INVALID for each in (*inside(type_), found.type)):
            return NO_CONSTANT
        try:
            value = _evaluate(found.expression)
        except _Varies:
            self.report.mismatch(node, f"a constant is needed here, and {quote(node)} is not one")
            return NO_CONSTANT
        if not holds(type_, value):
            self.report.mismatch(node, f"{quote(node)} lies outside `{self.module.spell(type_)}`")
            return NO_CONSTANT
        return Constant(value, type_)


def constant(
    module: ModuleScope,
    written: tree.Expr | tree.Constant,
    type_: Type,
    report: Reporter,
    variables: Collection[str] = (),
) -> Constant:
    """The value of `written`, which must belong to `type_`. If it does not, the result has the type INVALID."""
    return Constants(module, report, variables).constant(written, type_)


def _as_expression(path: tree.Dotted) -> tree.Expr:
    first: tree.Expr = path.parts[0]
    return reduce(
        lambda base, name: tree.Attribute(base, name, span=base.span.through(name.span)), path.parts[1:], first
    )


def _evaluate(expression: Expression) -> Value:
    match expression:
        case Constant():
            return expression.value
        case Arithmetic():
            result = integer(_evaluate(expression.first)).bounds
            for operator, operand in expression.rest:
                result = interval(operator, result, integer(_evaluate(operand)).bounds)
            return result.low
        case Build():
            return _assemble(expression.type, expression.constructor, [_evaluate(part) for part in expression.parts])
    raise _Varies


def _assemble(type_: Record | Map | Union, constructor: str | None, parts: list[Value]) -> Value:
    if isinstance(type_, Map):
        return parts if isinstance(type_.key, Range) else dict(zip(type_.keys, parts, strict=True))
    if isinstance(type_, Record):
        return {part.name: value for part, value in zip(type_.parts, parts, strict=True)}
    variant = constructor_of(type_, constructor or "")
    names = [part.name for part in variant.payload] if variant else []
    return {"$": constructor, **dict(zip(names, parts, strict=True))}
