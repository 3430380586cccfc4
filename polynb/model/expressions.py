"""Expressions with every name resolved.

All of them are total. An escaped value can reach an index or a divisor, through `post.f` or a payload;
an index past its map then reads or writes the nearest key, and `/` or `%` by zero gives zero.
"""

from __future__ import annotations

from typing import Literal

from polynb.model.types import Data, Map, Record, Type, Union, Value

Comparison = Literal["==", "!=", "<", "<=", ">", ">="]
Operator = Literal["+", "-", "*", "/", "%"]


class Constant(Data, frozen=True):
    """A literal, a constructor or `none`. A number compared with a `Conf` is in thousandths."""

    value: Value
    type: Type


class Read(Data, frozen=True):
    """A field before the step, or after it. In a compose invariant it is the parent's."""

    field: str
    post: bool = False


class Argument(Data, frozen=True):
    action: str
    name: str


class Claims(Data, frozen=True):
    """The record that `by` binds."""


class Local(Data, frozen=True):
    name: str


class Self(Data, frozen=True):
    pass


class ChildAddress(Data, frozen=True):
    """The address of the detached child spawned under `tag`."""

    machine: str
    tag: Tag


class Not(Data, frozen=True):
    operand: Expression


class Logic(Data, frozen=True):
    """`a implies b` is `!a || b`."""

    operator: Literal["&&", "||"]
    operands: tuple[Expression, ...]


class Arithmetic(Data, frozen=True):
    """A chain, grouped from the left. `-x` is `0 - x`, and `-3` is a Constant."""

    first: Expression
    rest: tuple[tuple[Operator, Expression], ...]


class Compare(Data, frozen=True):
    operator: Comparison
    left: Expression
    right: Expression


class OneOf(Data, frozen=True):
    subject: Expression
    options: tuple[Expression, ...]


class Is(Data, frozen=True):
    subject: Expression
    type: Union
    constructors: tuple[str, ...]


class Get(Data, frozen=True):
    """A record's field, or a payload's. A value that fell to a `match`'s last case may lack it: that is `absent`."""

    subject: Expression
    name: str
    absent: Value = None


class Index(Data, frozen=True):
    subject: Expression
    key: Expression


class ItemCount(Data, frozen=True):
    subject: Expression


class Build(Data, frozen=True):
    """A record, a map or a constructor with a payload. Parts come in declared order, or key order."""

    type: Record | Map | Union
    parts: tuple[Expression, ...]
    constructor: str | None = None


class ActionIs(Data, frozen=True):
    action: str


class Emits(Data, frozen=True):
    effect: str  # its name, not its kind
    payload: tuple[tuple[str, Constant], ...] = ()


class Rejected(Data, frozen=True):
    reason: str


class Member(Data, frozen=True):
    """An instance or a child: `x` and `k` have no index, `g[2]` a Constant and `g[i]` a Local.

    The group of spawned instances is named by their machine's bare name.
    """

    group: str
    index: Expression | None = None


class MemberRead(Data, frozen=True):
    member: Member
    field: str


class Spawned(Data, frozen=True):
    member: Member


class Quantified(Data, frozen=True):
    """Binds `binder`, a Local, to each index of a group.

    An aggregate is the same with a fresh binder, `all` as `forall` and `any` as `exists`.
    Over a child family an aggregate sees only spawned members, while a written binder sees every index.
    """

    quantifier: Literal["forall", "exists", "count", "sum"]
    binder: str
    group: str
    body: Expression
    aggregate: bool = False


class Initially(Data, frozen=True):
    operand: Expression


class Tag(Data, frozen=True):
    """The key of a timer or a child: `t[1]` is `t1`. `indices` is the static range of the index."""

    name: str
    index: Expression | None = None
    indices: tuple[int, int] | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        if self.indices is None:
            return (self.name,)
        return tuple(f"{self.name}{index}" for index in range(self.indices[0], self.indices[1] + 1))


Expression = (
    Constant
    | Read
    | Argument
    | Claims
    | Local
    | Self
    | ChildAddress
    | Not
    | Logic
    | Arithmetic
    | Compare
    | OneOf
    | Is
    | Get
    | Index
    | ItemCount
    | Build
    | ActionIs
    | Emits
    | Rejected
    | MemberRead
    | Spawned
    | Quantified
    | Initially
)
