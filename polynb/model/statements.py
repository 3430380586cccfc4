"""A handler's statements.

`match` is a Let of its subject and a Branch whose last case is `otherwise`. A `for` is a Let of its
bound and, for each copy, a Let of the variable and a Branch. Each Let of a handler has its own name.
Arguments come in the order of the receiver's parameters.
"""

from __future__ import annotations

from typing import Literal

from polynb.model.expressions import Expression, Tag
from polynb.model.types import Data

Arguments = tuple[tuple[str, Expression], ...]


class Let(Data, frozen=True):
    name: str
    value: Expression


class Require(Data, frozen=True):
    """`reject` is a Require of the Constant false."""

    condition: Expression
    reason: str
    node: str


class Write(Data, frozen=True):
    """`f' = value`, or with a key `f' = f with [key] = value`."""

    field: str
    value: Expression
    node: str
    key: Expression | None = None


class Branch(Data, frozen=True):
    arms: tuple[tuple[Expression, Body], ...]
    otherwise: Body = ()


class Emit(Data, frozen=True):
    effect: str
    arguments: Arguments
    node: str


class Decide(Data, frozen=True):
    decision: str
    arguments: Arguments
    node: str


class Adjudicate(Data, frozen=True):
    decision: str
    verdict: Literal["Correct", "Wrong"]
    node: str


class After(Data, frozen=True):
    tag: Tag
    delay_ms: int
    action: str
    arguments: Arguments
    node: str


class Cancel(Data, frozen=True):
    tag: Tag
    node: str


class Send(Data, frozen=True):
    target: Expression
    machine: str  # qualified
    action: str
    arguments: Arguments
    node: str


class Spawn(Data, frozen=True):
    tag: Tag
    machine: str  # qualified
    node: str
    detached: bool = False
    action: str | None = None
    arguments: Arguments = ()
    on_complete: str | None = None
    on_parent_terminal: str | None = None


class Signal(Data, frozen=True):
    tag: Tag
    machine: str  # qualified: the machine spawned under this tag
    action: str
    arguments: Arguments
    node: str


Intent = Emit | Decide | Adjudicate | After | Cancel | Send | Spawn | Signal
Statement = Let | Require | Write | Branch | Intent
Body = tuple[Statement, ...]
