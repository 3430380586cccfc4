"""What every part of the tree is made of."""

from msgspec import Struct

from polynb.diagnostics import Span


class Node(Struct, frozen=True, kw_only=True, gc=False):
    """`span` is keyword-only, so patterns such as `case Not(operand)` leave it out.

    A tree has no cycles, so the garbage collector need not walk it.
    """

    span: Span


class Name(Node, frozen=True):
    """A plain or dashed name, or one of a choice of keywords. As an expression, a bare name."""

    text: str


class Dotted(Node, frozen=True):
    """`a` or `a.b.c` where the grammar asks for a dotted name. Never an expression: that is `Attribute`."""

    parts: tuple[Name, ...]

    @property
    def text(self) -> str:
        return ".".join(part.text for part in self.parts)


class Int(Node, frozen=True):
    """Negative only in ranges and constants; in an expression `-1` is `Negate(Int(1))`."""

    value: int


class Decimal(Node, frozen=True):
    thousandths: int


class Duration(Node, frozen=True):
    ms: int


class String(Node, frozen=True):
    """`value` has its escapes resolved."""

    value: str


class Bool(Node, frozen=True):
    value: bool


class Star(Node, frozen=True):
    """The `*` of `g[*]`."""


Constant = Int | String | Bool | Dotted
Number = Int | Decimal
