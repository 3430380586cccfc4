"""Translates the model's expressions to the engine's. They are total, so nothing needs to short-circuit."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from polynb.encoding.codec import Codec
from polynb.encoding.symbolic import Entries, Symbolic, entry, part, same, scalar, tag_of
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model import expressions as e

_OPERATORS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "+": Expr.__add__,
    "-": Expr.__sub__,
    "*": Expr.__mul__,
    "/": ir.quotient,
    "%": ir.remainder,
}


class Translator:
    """Knows the expressions that mean the same everywhere. A subclass says what the others read."""

    def __init__(self, codec: Codec, block: Block) -> None:
        self.codec, self.block = codec, block
        self.locals: dict[str, Symbolic] = {}

    def read(self, node: e.Expression) -> Symbolic:
        raise ValueError(f"{type(node).__name__} has no meaning here")

    def scalar(self, node: e.Expression) -> Expr:
        return scalar(self.value(node))

    def pinned(self, value: Symbolic) -> Symbolic:
        """Evaluates it once, here. A map stays lazy: its parts were pinned when it was built."""
        if isinstance(value, Entries):
            return value
        if isinstance(value, dict):
            return {name: self.pinned(inner) for name, inner in value.items()}
        return self.block.let(value)

    def key(self, tag: e.Tag) -> Expr:
        """The position of the tag's key in `tag.keys`."""
        if tag.index is None or tag.indices is None:
            return ir.lift(0)
        return ir.clamp(self.scalar(tag.index), *tag.indices) - tag.indices[0]

    def value(self, node: e.Expression) -> Symbolic:
        match node:
            case e.Constant():
                return self.codec.constant(node.type, node.value)
            case e.Local():
                return self.locals[node.name]
            case e.Not():
                return ~self.scalar(node.operand)
            case e.Logic():
                return self._logic(node)
            case e.Arithmetic():
                return reduce(self._apply, node.rest, self.scalar(node.first))
            case e.Compare():
                return _compare(node.operator, self.value(node.left), self.value(node.right))
            case e.OneOf():
                subject = self.pinned(self.value(node.subject))
                return ir.any_of(same(subject, self.value(option)) for option in node.options)
            case e.Is():
                return ir.one_of(tag_of(self.value(node.subject)), map(node.type.names.index, node.constructors))
            case e.Get():
                return part(self.value(node.subject), node.name)
            case e.ItemCount():
                return part(self.value(node.subject), "count")
            case e.Index():
                return entry(self.value(node.subject), self.block.let(self.scalar(node.key)))
            case e.Build():
                parts = [self.pinned(self.value(inner)) for inner in node.parts]
                return self.codec.compose(node.type, parts, node.constructor)
        return self.read(node)

    def _logic(self, node: e.Logic) -> Expr:
        # A decided operand ends the chain: what follows `action == A` may read parameters that only A has.
        decisive, operands = int(node.operator == "||"), []
        for operand in node.operands:
            operands.append(self.scalar(operand))
            if operands[-1].fixed and operands[-1].low == decisive:
                break
        return ir.any_of(operands) if decisive else ir.all_of(operands)

    def _apply(self, total: Expr, term: tuple[str, e.Expression]) -> Expr:
        return self.block.let(_OPERATORS[term[0]](total, self.scalar(term[1])))


def _compare(operator: str, left: Symbolic, right: Symbolic) -> Expr:
    if operator in ("==", "!="):
        return same(left, right) if operator == "==" else ~same(left, right)
    a, b = (scalar(left), scalar(right)) if operator in ("<", "<=") else (scalar(right), scalar(left))
    return ir.less(a, b) if operator in ("<", ">") else ir.at_most(a, b)
