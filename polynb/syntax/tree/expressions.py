"""Expressions. Parentheses leave no node, and a chain of one precedence is one node however long it is."""

from __future__ import annotations

from typing import Literal

from polynb.syntax.tree.base import Bool, Decimal, Dotted, Int, Name, Node, Star, String


class Primed(Node, frozen=True):
    """A read of `text'`, which parses so that the compiler can explain why it is refused."""

    text: str


class Argument(Node, frozen=True):
    name: Name | None
    value: Expr


class Call(Node, frozen=True):
    function: Name
    args: tuple[Argument, ...]


class ListLiteral(Node, frozen=True):
    items: tuple[Expr, ...]


class Pair(Node, frozen=True):
    key: Expr
    value: Expr


class BraceLiteral(Node, frozen=True):
    """`{ k: v }`: a map or a record, according to the type expected."""

    pairs: tuple[Pair, ...]


class Attribute(Node, frozen=True):
    """`base.name`: a field, or a qualified constructor."""

    base: Expr
    name: Name


class Index(Node, frozen=True):
    base: Expr
    index: Expr | Star


class Named(Node, frozen=True):
    name: Name
    value: Expr


class Construct(Node, frozen=True):
    """`C { f: v }` or `T.C { f: v }`."""

    constructor: Dotted
    fields: tuple[Named, ...]


class Spawned(Node, frozen=True):
    child: Expr


class Not(Node, frozen=True):
    operand: Expr


class Negate(Node, frozen=True):
    operand: Expr


class Arithmetic(Node, frozen=True):
    """Grouped from the left; `operators[i]` stands between `operands[i]` and `operands[i + 1]`.

    The operators are all from `+ -` or all from `* / %`.
    """

    operands: tuple[Expr, ...]
    operators: tuple[Literal["+", "-", "*", "/", "%"], ...]


class Compare(Node, frozen=True):
    left: Expr
    operator: Literal["==", "!=", "<", "<=", ">", ">="]
    right: Expr


class In(Node, frozen=True):
    value: Expr
    options: tuple[Expr, ...]


class Is(Node, frozen=True):
    value: Expr
    constructors: tuple[Dotted, ...]


class Has(Node, frozen=True):
    """`value has "label"`. It parses in any expression and has a meaning only in policies."""

    value: Expr
    label: String


class And(Node, frozen=True):
    operands: tuple[Expr, ...]


class Or(Node, frozen=True):
    operands: tuple[Expr, ...]


class Implies(Node, frozen=True):
    premise: Expr
    conclusion: Expr


class Binder(Node, frozen=True):
    """`forall name in domain:`"""

    quantifier: Literal["forall", "exists"]
    name: Name
    domain: Dotted


class Quantified(Node, frozen=True):
    binder: Binder
    body: Expr


Expr = (
    Int | Decimal | String | Bool | Name | Primed | Call | ListLiteral | BraceLiteral | Attribute | Index | Construct
    | Spawned | Not | Negate | Arithmetic | Compare | In | Is | Has | And | Or | Implies | Quantified
)  # fmt: skip
