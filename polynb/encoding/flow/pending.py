"""The taints that wait for an outcome or for a timer, and the branches on which an input takes one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from polynb.encoding.flow.taints import Taints
from polynb.encoding.steps import Site
from polynb.encoding.symbolic import taints_in
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Function, Register, System
from polynb.model.machines import Action, Effect
from polynb.model.statements import After

MOST_PENDING = 3
_NEXT = Register.NEXT


class Waiting(NamedTuple):
    """One way for an input to take taints."""

    present: Expr
    taints: dict[str, Expr]  # by parameter
    use_up: Callable[[Block], None]


class Pending:
    """Of one effect or decision: for each instance, its taints in order, each plus one, and then zeros."""

    def __init__(self, system: System, taints: Taints, effect: Effect, instances: int) -> None:
        self.effect, self._taints, self._instances = effect, taints, instances
        self.slots = system.add_slots("pending taints", 0, taints.top + 1, instances * MOST_PENDING)

    def answered_by(self, action: Action) -> bool:
        return any(outcome.action == action.name for outcome in self.effect.outcomes)

    def _places(self, instance: Expr, register: Register = Register.CURRENT) -> list[Expr]:
        return [self.slots.at(instance * MOST_PENDING + place, register) for place in range(MOST_PENDING)]

    def _taint(self, stored: Expr) -> Expr:
        return ir.clamp(stored - 1, 0, self._taints.top)

    def waiting(self, instance: Expr, action: Action) -> Iterator[Waiting]:
        stored = self._places(instance)
        for place, (here, before) in enumerate(zip(stored, [ir.FALSE, *stored], strict=False)):

            def use_up(block: Block, place: int = place) -> None:
                for at, later in enumerate([*stored[place + 1 :], ir.FALSE], place):
                    block.store(self.slots, later, instance * MOST_PENDING + at)

            taints = {each.name: self._taint(here) for each in action.parameters}
            yield Waiting(ir.less(0, here) & ~ir.equal(here, before), taints, use_up)

    def is_full(self, instance: Expr) -> Expr:
        return ir.less(0, self._places(instance, _NEXT)[-1])

    def add(self, block: Block, instance: Expr, taint: Expr) -> None:
        block.call(self._insert, instance, taint)

    @cached_property
    def _insert(self) -> Function:
        block, order = Block(), self._taints.order
        instance, taint = ir.name(0, self._instances - 1), ir.name(0, self._taints.top)
        stored, key = [block.let(each) for each in self._places(instance, _NEXT)], order(block, taint)
        earlier = (ir.less(0, each) & ir.at_most(order(block, self._taint(each)), key) for each in stored[:-1])
        place = block.let(ir.total(earlier))
        for at, (here, before) in enumerate(zip(stored, [ir.FALSE, *stored], strict=False)):
            value = ir.select(ir.less(at, place), here, ir.select(ir.equal(at, place), taint + 1, before))
            block.store(self.slots, value, instance * MOST_PENDING + at)
        return Function((instance, taint), block)


class TaintedTimer:
    """One timer key, in a product that holds no timers: its action and each parameter's taint, unless all are 0."""

    def __init__(self, system: System, taints: Taints, key: str, actions: list[Action], instances: int) -> None:
        self.key, self._actions, self._join = key, actions, taints.join
        self._width = max(len(action.parameters) for action in actions)
        self._armed = system.add_slots("tainted timer", 0, len(actions), instances)
        self._slots = system.add_slots("timer's taints", 0, taints.top, instances * self._width)

    def waiting(self, instance: Expr, action: Action) -> Iterator[Waiting]:
        if action in self._actions:
            first = instance * self._width
            taints = {each.name: self._slots.at(first + at) for at, each in enumerate(action.parameters)}
            armed = ir.equal(self._armed.at(instance), self._actions.index(action) + 1)
            yield Waiting(armed, taints, lambda block: self._set(block, instance, ir.FALSE, []))

    def follow(self, block: Block, instance: Expr, site: Site) -> None:
        """For an `after` or a `cancel` of this key."""
        names = [action.name for action in self._actions]
        if isinstance(site.intent, After) and site.intent.action in names:
            taints = [self._join(block, taints_in(value)) for value in site.arguments.values()]
            armed = ir.any_of(ir.less(0, taint) for taint in taints) * (names.index(site.intent.action) + 1)
            self._set(block, instance, armed, taints)
        else:
            self._set(block, instance, ir.FALSE, [])

    def _set(self, block: Block, instance: Expr, armed: Expr, taints: list[Expr]) -> None:
        block.store(self._armed, armed, instance)
        for at in range(self._width):
            block.store(self._slots, taints[at] if at < len(taints) else 0, instance * self._width + at)
