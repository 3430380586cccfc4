"""Judges one proposal by the policies of one scope.

The decision table is made of the same small functions as `Gate.decide`, so what is checked is what is enforced.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import reduce
from typing import Literal, NamedTuple

from polynb.model.classes import COMPARISONS
from polynb.model.closures import quotient, remainder
from polynb.model.policies import (
    AGES,
    Block,
    Bundle,
    Fact,
    Fixed,
    Move,
    Obligation,
    Operation,
    Rule,
    Term,
    Tracker,
    facts_read,
    is_taken,
)
from polynb.model.types import Value
from polynb.model.values import conforms, constructor_of

Facts = Mapping[str, Value]
Verdict = Literal["allow", "escalate", "deny"]


class Unknown(Enum):
    """None cannot stand for it, since that is poly's `none`."""

    UNKNOWN = "unknown"


UNKNOWN = Unknown.UNKNOWN
Truth = bool | Unknown


def _settled_by(decisive: bool) -> Callable[[Truth, Truth], Truth]:
    def connective(left: Truth, right: Truth) -> Truth:
        if left is decisive or right is decisive:
            return decisive
        return UNKNOWN if left is UNKNOWN or right is UNKNOWN else not decisive

    return connective


def _strict(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *operands: UNKNOWN if UNKNOWN in operands else function(*operands)


_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient, "%": remainder}
_OVER_KNOWN: dict[str, Callable[..., Value]] = {
    **COMPARISONS,
    **_ARITHMETIC,
    "!": operator.not_,
    "in": lambda subject, *options: subject in options,
    "is": lambda subject, *constructors: constructor_of(subject) in constructors,
    "has": operator.contains,
    "at": operator.getitem,
    "count": lambda items: items["count"] if items else 0,
}
OPERATIONS: dict[str, Callable[..., Value]] = {
    **{name: _strict(function) for name, function in _OVER_KNOWN.items()},
    "&&": _settled_by(False),
    "||": _settled_by(True),
    "unknown": lambda operand: operand is UNKNOWN,
}
CHAINS = frozenset({"&&", "||", *_ARITHMETIC})


def value_of(term: Term, facts: Facts) -> Value:
    if isinstance(term, Fixed):
        return term.value
    if isinstance(term, Fact):
        return facts.get(term.key, False if is_taken(term.key) else UNKNOWN)
    function, operands = OPERATIONS[term.operator], [value_of(operand, facts) for operand in term.operands]
    return reduce(function, operands) if term.operator in CHAINS else function(*operands)


class Stance(NamedTuple):
    """`node` is that of the obligation behind the reason."""

    verdict: Verdict = "allow"
    reason: str | None = None
    node: str | None = None


class Voice(NamedTuple):
    """What one obligation says of a proposal. `target` is where its tracker goes if the proposal is allowed."""

    stance: Stance = Stance()
    warns: bool = False
    target: str | None = None


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str | None
    warnings: tuple[str, ...]
    node: str | None
    trackers: dict[str, str]  # their states after this proposal


_STRENGTH = {"allow": 0, "escalate": 1, "deny": 2}


def prevailing(earlier: Stance, later: Stance) -> Stance:
    return later if _STRENGTH[later.verdict] > _STRENGTH[earlier.verdict] else earlier


class Enforced:
    """One obligation, ready to judge."""

    def __init__(self, obligation: Obligation) -> None:
        self.name, self.node, self.body = obligation.name, obligation.node, obligation.body
        self._denial = self.name if set(AGES).isdisjoint(facts_read(self.body)) else "stale-claims"

    def says(self, truths: Sequence[Truth], state: str | None) -> Voice:
        """`truths` are those of `body.conditions`, and `state` is that of the tracker, if this is one."""
        if isinstance(self.body, Tracker):
            lines = [pair for pair in zip(self.body.lines, truths, strict=True) if state in pair[0].states]
            reasons = [line.reason for line, truth in lines if isinstance(line, Block) and truth is not False]
            targets = [line.target for line, truth in lines if isinstance(line, Move) and truth is True]
            stance = Stance("deny", reasons[0], self.node) if reasons else Stance()
            return Voice(stance, target=targets[0] if targets else state)
        when, require = truths
        if when is False or (when is True and require is True):
            return Voice()
        outcome = self.body.otherwise if when is True else self.body.on_unknown
        if outcome == "deny" or outcome == "escalate":
            return Voice(Stance(outcome, self._denial if outcome == "deny" else self.name, self.node))
        return Voice(warns=outcome == "warn")


_ATTRIBUTED = Operation(
    "||",
    (
        Operation("==", (Fact("proposal.kind"), Fixed("send"))),
        Operation("in", (Fact("effect.class"), Fixed("none"), Fixed("reversible"))),
        Operation("!", (Operation("unknown", (Fact("lineage.origin"),)),)),
    ),
)


class Gate:
    """`reads` are the keys of the facts that can bear on a ruling, and `initial` the trackers' first states."""

    def __init__(self, bundle: Bundle) -> None:
        attribution = [
            Obligation("unattributed", policy.node, "", (), (), Rule(Fixed(True), _ATTRIBUTED, "deny", "deny"))
            for policy in bundle.policies
            if policy.requires_attribution
        ]
        obligations = (*attribution[:1], *bundle.obligations)
        self.enforced = [Enforced(obligation) for obligation in obligations]
        self.trackers = {each.name: each.body for each in obligations if isinstance(each.body, Tracker)}
        self.initial = {name: tracker.initial for name, tracker in self.trackers.items()}
        self.reads = facts_read(obligations)
        self._types = dict(bundle.types)

    def decide(self, facts: Facts, trackers: Mapping[str, str], approved: bool = False) -> Ruling:
        """A fact that is not in `facts` is unknown. An ill-typed fact, or a tracker in no state of its own, denies."""
        if not self._can_read(facts, trackers):
            return Ruling("deny", "unreadable-facts", (), None, dict(trackers))
        voices = {
            each.name: each.says([value_of(term, facts) for term in each.body.conditions], trackers.get(each.name))
            for each in self.enforced
        }
        stance = reduce(prevailing, (voice.stance for voice in voices.values()), Stance())
        if approved and stance.verdict == "escalate":
            stance = Stance()
        warnings = tuple(name for name, voice in voices.items() if voice.warns)
        moves = {name: voice.target for name, voice in voices.items() if voice.target and stance.verdict == "allow"}
        return Ruling(stance.verdict, stance.reason, warnings, stance.node, {**trackers, **moves})

    def _can_read(self, facts: Facts, trackers: Mapping[str, str]) -> bool:
        in_a_state = all(trackers.get(name) in tracker.states for name, tracker in self.trackers.items())
        return in_a_state and all(self._fits(key, facts[key]) for key in self.reads if key in facts)

    def _fits(self, key: str, value: Value) -> bool:
        if key == "effect.labels":
            return isinstance(value, list) and all(isinstance(label, str) for label in value)
        if key in ("step.claims", "lineage.origin"):
            return value is True
        return conforms(self._types[key], value) if key in self._types else isinstance(value, str)
