"""Policies and their entries."""

from typing import Literal

from polynb.syntax.tree.base import Name, Node, String
from polynb.syntax.tree.expressions import Expr
from polynb.syntax.tree.types import Type


class Var(Node, frozen=True):
    name: Name
    type: Type
    value: Expr


class Rule(Node, frozen=True):
    when: Expr | None
    require: Expr
    otherwise: Literal["deny", "escalate", "warn"]
    on_unknown: Literal["deny", "escalate", "skip"] | None


class Move(Node, frozen=True):
    """`from sources when condition -> target`; `sources` is None for `*`."""

    sources: tuple[Name, ...] | None
    condition: Expr
    target: Name


class Block(Node, frozen=True):
    """`deny in states when condition reason "…"`"""

    states: tuple[Name, ...]
    condition: Expr
    reason: String


class Tracker(Node, frozen=True):
    states: tuple[Name, ...]
    initial: Name
    lines: tuple[Move | Block, ...]
    end: tuple[Name, ...]


class Always(Node, frozen=True):
    """A policy's `invariant { condition }`."""

    condition: Expr


class Obligation(Node, frozen=True):
    name: Name
    prose: String
    mitigates: tuple[String, ...]
    implements: tuple[String, ...]
    body: Rule | Tracker | Always


class Recalled(Node, frozen=True):
    name: Name
    prose: String
    mitigates: tuple[String, ...]
    implements: tuple[String, ...]


class NeverAllow(Node, frozen=True):
    """`never name "prose": allow when condition`"""

    name: Name
    prose: String
    mitigates: tuple[String, ...]
    implements: tuple[String, ...]
    condition: Expr


Entry = Var | Obligation | Recalled | NeverAllow


class Policy(Node, frozen=True):
    name: Name
    scope: String
    requires_attribution: bool
    entries: tuple[Entry, ...]
