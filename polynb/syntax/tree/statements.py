"""The statements of a handler."""

from __future__ import annotations

from typing import Literal

from polynb.syntax.tree.base import Constant, Dotted, Duration, Int, Name, Node, String
from polynb.syntax.tree.expressions import Argument, Expr


class Body(Node, frozen=True):
    """A block. An `else if` and a case without braces each become a block of one statement."""

    statements: tuple[Statement, ...]


class Require(Node, frozen=True):
    condition: Expr
    reason: String


class Reject(Node, frozen=True):
    reason: String


class Let(Node, frozen=True):
    name: Name
    value: Expr


class Write(Node, frozen=True):
    """`field' = value`. The name's text has no prime."""

    field: Name
    value: Expr


class WriteEntry(Node, frozen=True):
    """`field' = base with [key] = value`"""

    field: Name
    base: Expr
    key: Expr
    value: Expr


class If(Node, frozen=True):
    condition: Expr
    then: Body
    otherwise: Body | None


class Part(Node, frozen=True):
    """`name: value` in a pattern. A `Dotted` value is `_`, a constructor or a new binder."""

    name: Name
    value: Constant


class Case(Node, frozen=True):
    """`constructor.text` is `_` in the case that fits anything."""

    constructor: Dotted
    parts: tuple[Part, ...]
    body: Body


class Match(Node, frozen=True):
    value: Expr
    cases: tuple[Case, ...]


class For(Node, frozen=True):
    name: Name
    first: Int
    last: Expr
    body: Body


class Invocation(Node, frozen=True):
    """`action(args)`, as a timer, message, signal or outcome delivers it."""

    action: Name
    args: tuple[Argument, ...]


class Tag(Node, frozen=True):
    name: Name
    index: Expr | None


class Emit(Node, frozen=True):
    effect: Dotted
    args: tuple[Argument, ...]


class Decide(Node, frozen=True):
    decision: Name
    args: tuple[Argument, ...]


class Adjudicate(Node, frozen=True):
    decision: Name
    verdict: Literal["Correct", "Wrong"]


class After(Node, frozen=True):
    delay: Duration
    invocation: Invocation
    tag: Tag


class Cancel(Node, frozen=True):
    tag: Tag


class Send(Node, frozen=True):
    receiver: Expr
    invocation: Invocation


class Spawn(Node, frozen=True):
    detached: bool
    machine: Dotted
    tag: Tag
    start: Invocation | None
    on_complete: Name | None
    on_parent_terminal: Name | None


class Signal(Node, frozen=True):
    tag: Tag
    invocation: Invocation


Statement = (
    Require | Reject | Let | Write | WriteEntry | If | Match | For
    | Emit | Decide | Adjudicate | After | Cancel | Send | Spawn | Signal
)  # fmt: skip
