"""Turns the model's expressions into Python closures, once."""

from __future__ import annotations

import operator
from collections.abc import Callable

from polynb.model import expressions as e
from polynb.model.classes import COMPARISONS
from polynb.model.domains import assemble
from polynb.model.types import State, Value
from polynb.model.values import constructor_of

Intent = dict[str, Value]


class Frame:
    """All that an expression can read."""

    __slots__ = ("action", "address", "claims", "data", "intents", "locals", "post", "pre", "reason")

    def __init__(self, pre: State, action: str = "", data: State | None = None, claims: State | None = None) -> None:
        self.pre = self.post = pre
        self.action = action
        self.data = data or {}
        self.claims = claims
        self.address = "self"
        self.locals: dict[str, Value] = {}
        self.intents: tuple[Intent, ...] = ()
        self.reason: str | None = None


Closure = Callable[[Frame], Value]


def quotient(left: int, right: int) -> int:
    if right == 0:
        return 0
    size = abs(left) // abs(right)
    return size if (left < 0) == (right < 0) else -size


def remainder(left: int, right: int) -> int:
    return left - right * quotient(left, right) if right else 0


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": remainder,
}


def nearest_key(entries: Value, key: Value) -> Value:
    return min(max(key, 0), len(entries) - 1) if isinstance(entries, list) else key


def key_closure(tag: e.Tag) -> Closure:
    if tag.index is None or tag.indices is None:
        return lambda frame: tag.name
    index, (low, high) = closure(tag.index), tag.indices
    return lambda frame: f"{tag.name}{min(max(index(frame), low), high)}"


def closure(node: e.Expression) -> Closure:
    match node:
        case e.Constant(value=value):
            return lambda frame: value
        case e.Read(field=field, post=post):
            return (lambda frame: frame.post[field]) if post else (lambda frame: frame.pre[field])
        case e.Argument(name=name):
            return lambda frame: frame.data[name]
        case e.Claims():
            return lambda frame: frame.claims
        case e.Local(name=name):
            return lambda frame: frame.locals[name]
        case e.Self():
            return lambda frame: frame.address
        case e.ChildAddress():
            key = key_closure(node.tag)
            return lambda frame: f"{frame.address}/{key(frame)}"
        case e.Not():
            operand = closure(node.operand)
            return lambda frame: not operand(frame)
        case e.Logic():
            return _logic(node.operator == "||", [closure(operand) for operand in node.operands])
        case e.Arithmetic():
            return _arithmetic(closure(node.first), [(_OPERATORS[op], closure(term)) for op, term in node.rest])
        case e.Compare():
            test, left, right = COMPARISONS[node.operator], closure(node.left), closure(node.right)
            return lambda frame: test(left(frame), right(frame))
        case e.OneOf():
            subject, options = closure(node.subject), [closure(option) for option in node.options]
            return lambda frame: subject(frame) in [option(frame) for option in options]
        case e.Is(constructors=constructors):
            subject = closure(node.subject)
            return lambda frame: constructor_of(subject(frame)) in constructors
        case e.Get(name=name, absent=absent):
            subject = closure(node.subject)
            return lambda frame: whole.get(name, absent) if isinstance(whole := subject(frame), dict) else absent
        case e.Index():
            subject, key = closure(node.subject), closure(node.key)
            return lambda frame: (entries := subject(frame))[nearest_key(entries, key(frame))]
        case e.ItemCount():
            subject = closure(node.subject)
            return lambda frame: items["count"] if (items := subject(frame)) else 0
        case e.Build(type=type_, constructor=constructor):
            parts = [closure(part) for part in node.parts]
            return lambda frame: assemble(type_, [part(frame) for part in parts], constructor)
        case e.ActionIs(action=action):
            return lambda frame: frame.action == action
        case e.Emits(effect=effect, payload=payload):
            return lambda frame: any(
                intent.get("effect") == effect and all(intent["data"][name] == c.value for name, c in payload)
                for intent in frame.intents
            )
        case e.Rejected(reason=reason):
            return lambda frame: frame.reason == reason
    raise ValueError(f"{type(node).__name__} reads other instances, so one machine cannot evaluate it")


def _logic(decisive: bool, operands: list[Closure]) -> Closure:
    def evaluate(frame: Frame) -> bool:
        for operand in operands:
            if operand(frame) == decisive:
                return decisive
        return not decisive

    return evaluate


def _arithmetic(first: Closure, rest: list[tuple[Callable[[int, int], int], Closure]]) -> Closure:
    def evaluate(frame: Frame) -> int:
        total: int = first(frame)
        for apply, term in rest:
            total = apply(total, term(frame))
        return total

    return evaluate
