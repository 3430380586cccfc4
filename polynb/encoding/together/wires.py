"""Bounds the data that each action can be sent, by running the step builders until the bounds settle.

A sender may go outside the receiver's types, so those cannot serve as the bounds.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from polynb.encoding.steps import CLAIMS, Arguments, Site, Steps
from polynb.encoding.symbolic import Symbolic, flatten, transform
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model.machines import Action
from polynb.model.types import Range

# A counter that is passed back and forth would grow by one each time, so it jumps to its declared bounds.
_GROWTHS_BEFORE_JUMP = 3
# Only a `disclosed` domain can keep growing after that. Data past the last bound cuts its step.
_MOST_GROWTHS = 12

Delivery = tuple[str, Action, Arguments]  # to a machine, by its qualified name


def rebuilt(like: Arguments, leaves: Iterator[Expr]) -> Arguments:
    return {name: transform(value, lambda _: next(leaves)) for name, value in like.items()}


def within(like: Arguments, arguments: Arguments) -> Expr:
    pairs = zip(flatten(like), flatten(arguments), strict=True)
    return ir.all_of(ir.between(leaf, bound.low, bound.high) for bound, leaf in pairs)


def _hull(*alike: Arguments) -> Arguments:
    columns = zip(*map(flatten, alike), strict=True)
    return rebuilt(alike[0], (ir.name(min(x.low for x in each), max(x.high for x in each)) for each in columns))


class Wires:
    """`follows(machine, site)` gives the delivery that an intent causes in this product, if it causes one."""

    def __init__(self, steps: Mapping[str, Steps], follows: Callable[[str, Site], Delivery | None]) -> None:
        self._steps, self._follows = steps, follows
        self._wires: dict[tuple[str, str], Delivery] = {}
        self._growths: Counter[tuple[str, str]] = Counter()
        self._queue: list[Delivery] = []

    def offer(self, machine: str, action: Action, arguments: Arguments) -> None:
        self._queue.append((machine, action, arguments))

    def carry(self, machine: str, action: Action, arguments: Arguments) -> None:
        key = (machine, action.node)
        known = self._wires[key][2] if key in self._wires else None
        if known is not None and (within(known, arguments).low or self._growths[key] >= _MOST_GROWTHS):
            return
        self._growths[key] += 1
        alike = [arguments, arguments if known is None else known]
        if self._growths[key] > _GROWTHS_BEFORE_JUMP:
            alike.append(self._declared(machine, action, arguments))
        self._wires[key] = (machine, action, _hull(*alike))
        if action.handler:
            codec, claims = self._steps[machine].fields.codec, action.handler.claims
            given = {CLAIMS: codec.build(claims, None, _free)} if claims else {}
            self.offer(machine, action, self._wires[key][2] | given)

    def _declared(self, machine: str, action: Action, arguments: Arguments) -> Arguments:
        codec = self._steps[machine].fields.codec
        declared: dict[str, Symbolic] = {
            each.name: codec.build(each.type, each.check, _free) for each in action.parameters
        }
        return declared or arguments

    def settle(self) -> None:
        while self._queue:
            machine, action, arguments = self._queue.pop(0)
            steps = self._steps[machine]
            taken = steps.take(Block(), action, ir.name(0, len(steps.fields.initials) - 1), arguments)
            for site in taken.code.sites:
                if delivery := self._follows(machine, site):
                    self.carry(*delivery)

    def into(self, machine: str) -> list[tuple[Action, Arguments]]:
        return [(action, like) for receiver, action, like in self._wires.values() if receiver == machine]


def _free(path: tuple[str, ...], bounds: Range, copies: int, at: Expr) -> Expr:
    return ir.name(bounds.low, bounds.high)
