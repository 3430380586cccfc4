"""A module, and what it and its machines declare."""

from typing import Literal

from polynb.syntax.tree.base import Dotted, Int, Name, Node, String
from polynb.syntax.tree.expressions import Expr, Named
from polynb.syntax.tree.lines import (
    LineOfBudget,
    LineOfChannel,
    LineOfCredential,
    LineOfDecision,
    LineOfEffect,
    LineOfRoute,
    LineOfSource,
)
from polynb.syntax.tree.policies import Policy
from polynb.syntax.tree.properties import Input, Property
from polynb.syntax.tree.statements import Body
from polynb.syntax.tree.types import Narrowing, Param, Type, TypeDef


class Field(Node, frozen=True):
    name: Name
    type: Type
    narrowing: Narrowing | None
    initial: Expr
    mark: Literal["internal", "derived"] | None


class Terminal(Node, frozen=True):
    condition: Expr


class Action(Node, frozen=True):
    name: Name
    params: tuple[Param, ...]


class Guard(Node, frozen=True):
    """`guard all when condition reject reason`"""

    condition: Expr
    reason: String


class Caller(Node, frozen=True):
    """`by name: claims`"""

    name: Name
    claims: Name


class Handler(Node, frozen=True):
    """`params` is None when the action's name has no parentheses after it."""

    action: Name
    params: tuple[Name, ...] | None
    caller: Caller | None
    body: Body


class Effect(Node, frozen=True):
    name: Name
    params: tuple[Param, ...]
    lines: tuple[LineOfEffect, ...]


class Decision(Node, frozen=True):
    name: Name
    params: tuple[Param, ...]
    answer: Type
    lines: tuple[LineOfDecision, ...]


Member = Terminal | Action | Guard | Handler | Effect | Decision | Property


class Machine(Node, frozen=True):
    service: bool
    name: Name
    version: Int | None
    fields: tuple[Field, ...]
    members: tuple[Member, ...]


class Instance(Node, frozen=True):
    """`name[count]: machine { overrides } scope "…"`"""

    name: Name
    count: Int | None
    machine: Dotted
    overrides: tuple[Named, ...]
    scope: String | None


class Inputs(Node, frozen=True):
    inputs: tuple[Input, ...]


class Bounds(Node, frozen=True):
    transit: Int
    instances: Int | None


LineOfConfiguration = Instance | Inputs | Bounds | Property


class Configuration(Node, frozen=True):
    name: Name
    lines: tuple[LineOfConfiguration, ...]


class Use(Node, frozen=True):
    path: Dotted


class Audiences(Node, frozen=True):
    """`audience { a < b }`, lowest first."""

    classes: tuple[Name, ...]


class Route(Node, frozen=True):
    name: Name
    lines: tuple[LineOfRoute, ...]


class Budget(Node, frozen=True):
    name: Name
    lines: tuple[LineOfBudget, ...]


class Source(Node, frozen=True):
    name: Name
    kind: Literal["records", "documents", "memory"]
    lines: tuple[LineOfSource, ...]


class Credential(Node, frozen=True):
    name: Name
    lines: tuple[LineOfCredential, ...]


class Channel(Node, frozen=True):
    name: Name
    kind: Name
    lines: tuple[LineOfChannel, ...]


Declaration = (
    Use | TypeDef | Machine | Configuration | Policy | Audiences | Source | Credential | Channel | Route | Budget
)


class Module(Node, frozen=True):
    name: Dotted
    declarations: tuple[Declaration, ...]
