"""Cuts a parameter that is only compared with constants down to one value for each class."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from polynb.model.expressions import Argument, Compare, Constant, Emits
from polynb.model.machines import Action, Machine, Outcome, Parameter
from polynb.model.statements import Decide, Emit
from polynb.model.types import CERTAIN, Conf, Range
from polynb.model.walk import find, walk

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

Test = tuple[str, int]


def least_of_each_class(machine: Machine, action: Action, parameter: Parameter) -> tuple[int, ...] | None:
    """The values that stand for the parameter, or None if it keeps its whole domain."""
    if parameter.check or not isinstance(parameter.type, Conf | Range):
        return None
    me = Argument(action.name, parameter.name)
    readers = (action.handler, machine.guards, machine.properties)
    uses, tests = 0, list[Test](parameter.policy_comparisons)
    # A decision's `ok` step must be among the inputs, or nothing would judge it.
    answers = (each for each in find(machine.decisions, Outcome) if (each.end, each.action) == ("ok", action.name))
    fillings = (each for answer in answers for each in answer.fillings if each.parameter == parameter.name)
    tests += [("==", filling.constant) for filling in fillings if filling.reply is None]
    for node in walk(readers):
        uses += node == me
        for use in _harmless_uses(machine, me, node):
            uses -= 1
            tests.extend(use)
    if isinstance(parameter.type, Conf):
        return _least(Range(0, CERTAIN), tests)
    return None if uses else _least(parameter.type, tests)


def _harmless_uses(machine: Machine, me: Argument, node: object) -> Iterator[list[Test]]:
    """For each use of `me` directly under `node` that tells only classes apart, the comparisons it makes."""
    if isinstance(node, Compare):
        if node.left == me and isinstance(node.right, Constant):
            yield [(node.operator, node.right.value)]
        elif node.right == me and isinstance(node.left, Constant):
            yield [(_MIRRORED[node.operator], node.left.value)]
    elif isinstance(node, Emit | Decide):
        effect = machine.effect(node.effect) if isinstance(node, Emit) else machine.decision(node.decision)
        for part, (_, argument) in zip(effect.parameters, node.arguments, strict=True):
            if argument == me:
                tests: list[Test] = [
                    ("==", constant.value)
                    for emits in find(machine.properties, Emits)
                    for name, constant in emits.payload
                    if isinstance(node, Emit) and (emits.effect, name) == (effect.name, part.name)
                ]
                for domain in (part.type, part.check.values if part.check and part.check.strict else None):
                    if isinstance(domain, Range):
                        tests += [(">=", domain.low), ("<=", domain.high)]
                    elif isinstance(domain, tuple):
                        tests += [("==", value) for value in domain]
                yield tests


def _least(domain: Range, tests: Iterable[Test]) -> tuple[int, ...]:
    distinct = sorted(set(tests))
    # An answer can change only at a constant or just after it.
    edges = {domain.low, *(constant + offset for _, constant in distinct for offset in (0, 1))}
    classes: dict[tuple[bool, ...], int] = {}
    for value in sorted(edge for edge in edges if domain.low <= edge <= domain.high):
        classes.setdefault(tuple(COMPARISONS[test](value, constant) for test, constant in distinct), value)
    return tuple(classes.values())
