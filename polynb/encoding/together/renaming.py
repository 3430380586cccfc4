"""Renames interchangeable members throughout a global state.

A unit is such a member with all that it spawns. An instance's role is the like instance of its class's first unit.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from polynb.encoding.codec import reference_paths
from polynb.encoding.steps import Arguments
from polynb.encoding.together.calls import Call
from polynb.encoding.together.transit import Message
from polynb.encoding.together.troupe import Troupe
from polynb.encoding.together.world import World
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Function, Register, Slots, Variable
from polynb.model.plans import Actor

OLD = Register.SPARE


class Units:
    """Units are numbered class by class. What belongs to no unit has the number `count`."""

    def __init__(self, world: World, classes: list[list[str]]) -> None:
        self.world, self.classes = world, classes
        self.roots = [root for members in classes for root in members]
        self.count = len(self.roots)
        self._numbers = {root: number for number, root in enumerate(self.roots)}
        self._classes = {root: members for members in classes for root in members}

    def number(self, actor: Actor) -> int:
        return self._numbers.get(actor.root, self.count)

    def orbit(self, actor: Actor) -> list[Actor]:
        """The instances that it can be renamed to, in the order of their units."""
        roots, world = self._classes.get(actor.root, [actor.root]), self.world
        return [world.by_rank[world.ranks[root + actor.address.removeprefix(actor.root)]] for root in roots]

    def moves(self, troupe: Troupe) -> bool:
        return any(self.number(actor) < self.count for actor in troupe.actors)

    def of(self, troupe: Troupe, reference: Expr) -> Expr:
        return ir.pick(reference, [self.count, *map(self.number, troupe.actors)])

    def role(self, troupe: Troupe, reference: Expr) -> Expr:
        return ir.pick(reference, [0, *(troupe.numbers[self.orbit(actor)[0].address] + 1 for actor in troupe.actors)])

    def arrays(self, troupe: Troupe) -> Iterator[tuple[Slots, Troupe | None]]:
        """The troupe's slots, bar timers; each with the troupe that it names, if it holds Refs that can change."""
        named = {
            path: machine
            for field in troupe.machine.fields
            for path, machine in reference_paths(field.type, (field.name,))
        }
        for path, slots in troupe.fields.slots.items():
            target = self.world.troupes.get(named.get(path, ""))
            if slots.low < slots.high:
                yield slots, target if target and self.moves(target) else None
        yield from (
            (slots, None)
            for slots in (troupe.born, troupe.awaits_creation, troupe.principals, *troupe.tracker.slots)
            if slots and slots.low < slots.high
        )

    @cached_property
    def receivers(self) -> list[Troupe]:
        return [troupe for troupe in self.world.troupes.values() if troupe.calls.size]


class Renaming:
    """`function` writes OLD to NEXT, with each unit `u` renamed to `places[u]`."""

    def __init__(self, units: Units) -> None:
        self.units, self.world = units, units.world
        self.places = Variable(0, units.count, units.count + 1)
        moving = [troupe for troupe in self.world.troupes.values() if units.moves(troupe)]
        self._renamed = {troupe: Variable(0, len(troupe.actors), len(troupe.actors) + 1) for troupe in moving}
        self._call, self._rank = Variable(0, self.world.transit.top), Variable(0, len(self.world.actors) - 1)
        block = Block()
        for troupe in moving:
            self._tabulate(block, troupe)
        for troupe in self.world.troupes.values():
            self._move_instances(block, troupe)
        self._move_messages(block)
        self.function = Function((), block, apart=True)

    def _tabulate(self, block: Block, troupe: Troupe) -> None:
        table, starts, units = [0], [0], self.units
        for actor in troupe.actors:
            orbit = units.orbit(actor)
            starts.append(len(table) - units.number(orbit[0]))
            table += [troupe.numbers[each.address] + 1 for each in orbit]
        starts[0] = -units.count
        block.set(self.places, units.count, units.count)
        with block.loop(len(starts)) as reference:
            at = ir.pick(reference, starts) + self.places.at(units.of(troupe, reference))
            block.set(self._renamed[troupe], ir.pick(ir.clamp(at, 0, len(table) - 1), table), reference)

    def _reference(self, troupe: Troupe | None, reference: Expr) -> Expr:
        return self._renamed[troupe].at(reference) if troupe in self._renamed and troupe else reference

    def _instance(self, troupe: Troupe, instance: Expr) -> Expr:
        return troupe.named_by(self._reference(troupe, instance + 1))

    def _move_instances(self, block: Block, troupe: Troupe) -> None:
        count = len(troupe.actors)
        with block.loop(count) as instance:
            moved = block.let(self._instance(troupe, instance))
            for slots, target in self.units.arrays(troupe):
                if target or troupe in self._renamed:
                    with block.loop(slots.length // count) as entry:
                        value = self._reference(target, slots.at(instance * (slots.length // count) + entry, OLD))
                        block.store(slots, value, moved * (slots.length // count) + entry)
            if troupe.timers.high:
                with block.loop(len(troupe.timer_keys)) as key:
                    armed = block.let(troupe.timers.at(instance * len(troupe.timer_keys) + key, OLD))
                    call = self._renamed_call(block, troupe, ir.clamp(armed - 1, 0, troupe.timers.high))
                    armed = ir.select(ir.equal(armed, 0), 0, ir.clamp(call + 1, 1, troupe.timers.high))
                    block.store(troupe.timers, armed, moved * len(troupe.timer_keys) + key)

    def _renamed_call(self, block: Block, troupe: Troupe, number: Expr) -> Expr:
        block.set(self._call, ir.clamp(number, 0, self._call.high))
        for call, arguments in troupe.calls.dispatch(block, number):
            if any(True for _ in references_in(self.units, call, arguments)):
                renamed = {
                    each.name: self.world.codec.with_references(
                        each.type,
                        arguments[each.name],
                        lambda name, x: self._reference(self.world.troupes.get(name), x),
                    )
                    for each in call.action.parameters
                }
                block.set(self._call, call.number(renamed))
        return block.let(self._call.at())

    def _move_messages(self, block: Block) -> None:
        world, transit = self.world, self.world.transit
        if not transit.length.high:
            return
        block.store(transit.length, 0)
        for index in range(transit.capacity):
            block.store(transit.slots, 0, index)
        with block.loop(transit.length.at(0, OLD)) as place:
            target, call, origin, mark = transit.unpack(block, transit.slots.at(place, OLD))
            if transit.gates:
                block.set(self._rank, 0)
                for troupe, sender in world.dispatch(block, transit.sender(mark), list(world.troupes.values())):
                    block.set(self._rank, world.rank(troupe, self._instance(troupe, sender)))
                crossing = transit.crossing(self._rank.at(), transit.escalated(mark))
                mark = block.let(ir.select(transit.crosses(mark), crossing, mark))
            for troupe, instance in world.dispatch(block, target, self.units.receivers):
                block.set(self._rank, world.rank(troupe, self._instance(troupe, instance)))
                self._renamed_call(block, troupe, call)
            transit.post(block, Message(self._rank.at(), self._call.at(), origin, mark))


def references_in(units: Units, call: Call, arguments: Arguments) -> Iterator[tuple[Troupe, Expr]]:
    """The Refs in a call's data that a renaming can change."""
    for parameter in call.action.parameters:
        for machine, reference in units.world.codec.references(parameter.type, arguments[parameter.name]):
            if (troupe := units.world.troupes.get(machine)) and units.moves(troupe):
                yield troupe, reference
