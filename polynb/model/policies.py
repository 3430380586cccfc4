"""Policies, lowered. A `var` leaves only its value, and a `node` is a key of the compiler's source map."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from polynb.model.types import Data, Type, Value
from polynb.model.walk import find

Operator = Literal[
    "!", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%",
    "in", "is", "has", "at", "count", "unknown",
]  # fmt: skip

AGES = ("age(step.claims)", "statusAge(step.claims)")


class Fixed(Data, frozen=True):
    """A number that is compared with a confidence is in thousandths."""

    value: Value


class Fact(Data, frozen=True):
    key: str


class Operation(Data, frozen=True):
    """`&&`, `||` and arithmetic group their operands from the left, and `a implies b` is `!a || b`.

    `in`, `is` and `has` test their first operand against the others. `at` takes a field or an entry, and `count` counts
    items.
    """

    operator: Operator
    operands: tuple[Term, ...]


Term = Fixed | Fact | Operation


class Rule(Data, frozen=True):
    """Also an invariant. What the source leaves out is filled in."""

    when: Term
    require: Term
    otherwise: Literal["deny", "escalate", "warn"]
    on_unknown: Literal["deny", "escalate", "warn", "skip"]

    @property
    def conditions(self) -> tuple[Term, ...]:
        return self.when, self.require


class Move(Data, frozen=True):
    states: tuple[str, ...]  # all of them for `from *`
    condition: Term
    target: str


class Block(Data, frozen=True):
    states: tuple[str, ...]
    condition: Term
    reason: str


class Tracker(Data, frozen=True):
    states: tuple[str, ...]
    initial: str
    lines: tuple[Move | Block, ...]
    end: tuple[str, ...]

    @property
    def conditions(self) -> tuple[Term, ...]:
        return tuple(line.condition for line in self.lines)


class Clause(Data, frozen=True):
    """What each named entry has. The `name` is `<policy>.<entry>`."""

    name: str
    node: str
    prose: str
    mitigates: tuple[str, ...]
    implements: tuple[str, ...]


class Recalled(Clause, frozen=True):
    pass


class Obligation(Clause, frozen=True):
    body: Rule | Tracker


class NeverAllow(Clause, frozen=True):
    condition: Term


class Policy(Data, frozen=True):
    name: str
    node: str
    requires_attribution: bool = False
    obligations: tuple[Obligation, ...] = ()
    recalled: tuple[Recalled, ...] = ()
    nevers: tuple[NeverAllow, ...] = ()


class Bundle(Data, frozen=True):
    """All the policies of one scope, in source order. `types` has each fact that they read, bar `effect.labels`."""

    scope: str
    policies: tuple[Policy, ...]
    types: tuple[tuple[str, Type], ...] = ()

    @property
    def obligations(self) -> tuple[Obligation, ...]:
        return tuple(each for policy in self.policies for each in policy.obligations)

    @property
    def nevers(self) -> tuple[NeverAllow, ...]:
        return tuple(each for policy in self.policies for each in policy.nevers)

    @property
    def gated(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(named_kinds(self.obligations)))


def facts_read(root: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fact.key for fact in find(root, Fact)))


def machine_read(key: str) -> tuple[str, str] | None:
    """The machine and the field, if the fact is one."""
    return _called("machine", key)


def decision_read(key: str) -> tuple[str, str] | None:
    """The decision and the part of its record, if the fact is one."""
    return _called("decision", key)


def _called(function: str, key: str) -> tuple[str, str] | None:
    name, _, rest = key.removeprefix(f'{function}("').partition('").')
    return (name, rest) if key.startswith(f'{function}("') else None


def is_taken(key: str) -> bool:
    """Whether the fact is `decision("d").taken`, which is never unknown."""
    return key.endswith('").taken') and decision_read(key) is not None


def named_kinds(root: object) -> Iterator[str]:
    """Those that `root` names with `effect.kind ==` or `effect.kind in`."""
    kind = Fact("effect.kind")
    for test in find(root, Operation):
        if (test.operator == "==" and kind in test.operands) or (test.operator, test.operands[0]) == ("in", kind):
            yield from (operand.value for operand in test.operands if isinstance(operand, Fixed))
