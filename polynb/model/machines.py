"""Machines, with their effects and properties. A `node` is a key of the compiler's source map."""

from __future__ import annotations

from typing import Literal

from polynb.model.declarations import PricedCall
from polynb.model.expressions import Comparison, Expression
from polynb.model.statements import Body
from polynb.model.types import Check, Data, Record, State, Type, Value


class Field(Data, frozen=True):
    name: str
    type: Type
    initial: Value
    node: str
    check: Check | None = None
    marker: Literal["internal", "derived"] | None = None


class Parameter(Data, frozen=True):
    """A completion's `childKey` has the `keys` that it completes, in text order.

    `policy_comparisons` are those that policies make with the confidence or margin that fills it.
    """

    name: str
    type: Type
    check: Check | None = None
    policy_comparisons: tuple[tuple[Comparison, int], ...] = ()
    keys: tuple[str, ...] | None = None


class Handler(Data, frozen=True):
    body: Body
    node: str
    claims: Record | None = None


class Action(Data, frozen=True):
    name: str
    parameters: tuple[Parameter, ...]
    node: str
    handler: Handler | None = None


class Guard(Data, frozen=True):
    condition: Expression
    reason: str
    node: str


class Filling(Data, frozen=True):
    """One argument of an outcome: a constant, or the part of the reply at `reply`, such as ("conf", "kind")."""

    parameter: str
    reply: tuple[str, ...] | None = None
    constant: Value = None


class Outcome(Data, frozen=True):
    end: Literal["ok", "failed", "exhausted"]
    action: str
    fillings: tuple[Filling, ...] = ()


class Retry(Data, frozen=True):
    attempts: int = 5
    base_ms: int = 500
    timeout_ms: int = 30_000


class Keyed(Data, frozen=True):
    header: str
    window_ms: int


class ByNature(Data, frozen=True):
    why: str


class Target(Data, frozen=True):
    kind: Literal["egress", "secrets", "exec", "store"]
    address: str
    exact: bool = False


class Uses(Data, frozen=True):
    credential: str
    scopes: tuple[str, ...]
    holder: str | None = None  # a parameter


class Retrieval(Data, frozen=True):
    """With no `limit` it fetches an envelope."""

    source: str
    limit: int | None = None
    owner: str | None = None  # a parameter
    key: tuple[str, str] | None = None  # the source's key, and the parameter that it must equal


class Remembering(Data, frozen=True):
    source: str
    provenance: Literal["observed", "derived", "verified"]
    about: str  # a parameter


class Asking(Data, frozen=True):
    """Whom a decision asks: a `provider`, whose call may be `priced`, or a `route`."""

    provider: str | None = None
    priced: PricedCall | None = None
    route: str | None = None
    cites: str | None = None  # a parameter
    band: tuple[int, int] | None = None


class Effect(Data, frozen=True):
    """An effect, or a decision, which has an `answer` and the kind `decision.<name>`."""

    name: str
    kind: str
    parameters: tuple[Parameter, ...]
    node: str
    risk: Literal["none", "reversible", "compensable", "irreversible"] = "none"  # the `class` line
    labels: tuple[str, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    retry: Retry = Retry()
    idempotent: Keyed | ByNature | None = None
    one: str | None = None
    answer: Type | None = None
    targets: tuple[Target, ...] = ()
    uses: Uses | None = None
    to: str | None = None  # a parameter
    audience: str | None = None  # the recipient's class; of a decision, the highest that its model may see
    envelope: str | None = None  # a parameter
    retrieves: Retrieval | None = None
    remembers: Remembering | None = None
    asks: Asking | None = None


class Premise(Data, frozen=True):
    """A condition that must be true somewhere, or its property is vacuous. `text` is how the author wrote it."""

    condition: Expression
    text: str


class Safety(Data, frozen=True):
    """`premises` has one entry for each top-level `&&` part that is an implication, under `exists` if quantified."""

    kind: Literal["invariant", "step", "reject", "compose"]
    name: str
    body: Expression
    node: str
    premises: tuple[Premise, ...] = ()


class Never(Data, frozen=True):
    name: str
    emits: Expression  # an Emits
    node: str
    during: Premise | None = None  # the `while`


class AtMost(Data, frozen=True):
    """`count("k") < n` has the bound n - 1."""

    kind: str
    bound: int


class Before(Data, frozen=True):
    first: str
    then: str


class PathProperty(Data, frozen=True):
    name: str
    terms: tuple[AtMost | Before, ...]
    node: str


class Offer(Data, frozen=True):
    """An action: of the machine itself, of instance `x`, of `g[2]`, or with no index of each member of `g`."""

    action: str
    group: str | None = None
    index: int | None = None
    each_input: bool = False  # `D(*)`, in a fairness list


class Liveness(Data, frozen=True):
    """`trigger leads to goal`, or with no trigger `eventually goal`. `fair` holds the sets as written."""

    name: str
    goal: Expression
    node: str
    trigger: Premise | None = None
    fair: tuple[tuple[Offer, ...], ...] = ()
    binder: tuple[Literal["forall", "exists"], str, str] | None = None  # quantifier, local, group


Property = Safety | Never | PathProperty | Liveness


class Machine(Data, frozen=True):
    """`module` and `name` give the qualified name. Everything is in source order."""

    module: str
    name: str
    fields: tuple[Field, ...]
    actions: tuple[Action, ...]
    node: str
    service: bool = False
    version: int | None = None
    terminal: Expression | None = None
    guards: tuple[Guard, ...] = ()
    effects: tuple[Effect, ...] = ()
    decisions: tuple[Effect, ...] = ()
    properties: tuple[Property, ...] = ()
    stands_for: str | None = None  # of a library machine: the node of its declaration, as it has no place itself

    @property
    def qualified(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def initial(self) -> State:
        return {field.name: field.initial for field in self.fields}

    def action(self, name: str) -> Action:
        return next(action for action in self.actions if action.name == name)

    def effect(self, name: str) -> Effect:
        return next(effect for effect in self.effects if effect.name == name)

    def decision(self, name: str) -> Effect:
        return next(decision for decision in self.decisions if decision.name == name)
