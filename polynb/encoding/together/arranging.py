"""Renames a global state to the one that stands for its arrangement.

Each unit gets a colour, a hash of all that the state says about it, and units are sorted by colour. Where the
state links units to each other, colours are refined by those of the neighbours, and a tie is broken by singling
out the unit that gives the least result (McKay's individualisation and refinement, without backtracking).

The result is always a true renaming, so no state is ever missed. A collision of 61-bit hashes, or a pattern of
links as regular as a strongly regular graph, could only leave one arrangement searched and counted twice.
"""

from __future__ import annotations

from functools import reduce

from polynb.encoding.symbolic import flatten
from polynb.encoding.together.renaming import OLD, Renaming, Units, references_in
from polynb.encoding.together.troupe import Troupe
from polynb.engine import ir
from polynb.engine.ir import Expr, Operand
from polynb.engine.system import Block, Function, Register, Variable

Mention = tuple[Troupe, Expr]  # a Ref


def _sum(a: Expr, b: Expr) -> Expr:
    return ir.remainder(a + b, ir.MIXED)


class Arranging:
    """`sort` orders the units of OLD. The product of `factors` is then the number of renamings that keep the state."""

    def __init__(self, units: Units) -> None:
        self.units, self.world, self.count = units, units.world, units.count
        self.renaming = Renaming(units)
        self._colours, self._sums, self._saved = (Variable(0, ir.MIXED - 1, self.count + 1) for _ in range(3))
        self._linked, self._any_link = Variable(0, 1, self.count + 1), Variable(0, 1)
        self.factors = Variable(1, self.count, self.count + 1)
        self._can_link = False
        self._refine = self._write_refine()
        self.sort = self._write_sort()

    def canonicalise(self, block: Block) -> None:
        block.copy(Register.NEXT, OLD)
        block.call(self.sort)
        block.call(self.renaming.function)

    def _fact(self, block: Block, seeds: list[Operand], mentions: list[Mention]) -> None:
        """Adds to the colour of each unit that one part of the state mentions."""
        units = [block.let(self.units.of(*mention)) for mention in mentions]
        movable = [unit for unit in units if unit.low < self.count]
        if not movable:
            return
        parts = [*seeds, *(self.units.role(*mention) for mention in mentions)]
        if len(movable) > 1:
            self._can_link = True
            least = block.let(reduce(lambda a, b: block.let(ir.select(ir.less(a, b), a, b)), movable))
            links = block.let(ir.any_of(ir.less(least, unit) & ir.less(unit, self.count) for unit in movable))
            parts += [links, *(self._colours.at(unit) for unit in movable)]
            with block.when(links):
                block.set(self._any_link, 1)
                for unit in movable:
                    block.set(self._linked, 1, unit)
        mixed = reduce(lambda a, b: block.let(ir.mix(a, b)), map(ir.lift, parts), ir.lift(1))
        for position, unit in enumerate(movable):
            block.set(self._sums, _sum(self._sums.at(unit), ir.mix(mixed, position) if position else mixed), unit)

    def _call_facts(
        self, block: Block, troupe: Troupe, number: Expr, seeds: list[Operand], owners: list[Mention]
    ) -> None:
        for call, arguments in troupe.calls.dispatch(block, number):
            mentions = list(references_in(self.units, call, arguments))
            plain = [leaf for leaf in flatten(arguments) if not any(leaf is reference for _, reference in mentions)]
            self._fact(block, [*seeds, call.first, *plain], [*owners, *mentions])

    def _write_refine(self) -> Function:
        world, transit, block = self.world, self.world.transit, Block()
        with block.loop(self.count) as unit:
            block.set(self._sums, 0, unit)
        for kind, troupe in enumerate(world.troupes.values()):
            count = len(troupe.actors)
            with block.loop(count) as instance:
                owner: Mention = (troupe, instance + 1)
                for number, (slots, target) in enumerate(self.units.arrays(troupe)):
                    with block.loop(slots.length // count) as entry:
                        value = block.let(slots.at(instance * (slots.length // count) + entry, OLD))
                        where = entry + (kind << 40 | number << 20)
                        self._fact(
                            block,
                            [where] if target else [where, value],
                            [owner, (target, value)] if target else [owner],
                        )
                if troupe.timers.high:
                    with block.loop(len(troupe.timer_keys)) as key:
                        armed = block.let(troupe.timers.at(instance * len(troupe.timer_keys) + key, OLD))
                        with block.when(ir.less(0, armed)):
                            self._call_facts(block, troupe, armed - 1, [-1 - kind, key], [owner])
        if transit.length.high:
            with block.loop(transit.length.at(0, OLD)) as place:
                self._message_facts(block, transit.slots.at(place, OLD))
        with block.loop(self.count) as unit:
            block.set(self._colours, ir.mix(self._colours.at(unit), self._sums.at(unit)), unit)
        return Function((), block, apart=True)

    def _message_facts(self, block: Block, stored: Expr) -> None:
        world, transit = self.world, self.world.transit
        target, call, origin, mark = transit.unpack(block, stored)
        crosses = transit.crosses(mark)
        look = origin * 4 + ir.select(crosses, transit.escalated(mark) + 2, mark)
        senders = [
            (troupe, block.let(ir.select(crosses, ir.pick(transit.sender(mark), numbers), 0)))
            for troupe in map(world.troupes.__getitem__, world.gated)
            for numbers in [[troupe.numbers.get(actor.address, -1) + 1 for actor in world.by_rank]]
        ]
        for troupe, instance in world.dispatch(block, target, self.units.receivers):
            kind = self.units.receivers.index(troupe)
            self._call_facts(block, troupe, call, [look + (1 << 60 | kind << 40)], [(troupe, instance + 1), *senders])

    def _write_sort(self) -> Function:
        block, units = Block(), self.units
        with block.loop(self.count + 1) as unit:
            classes = [number for number, members in enumerate(units.classes) for _ in members]
            block.set(self._colours, ir.pick(unit, [*classes, 0]), unit)
            block.set(self._linked, 0, unit)
            block.set(self.factors, 1, unit)
        block.set(self._any_link, 0)
        block.call(self._refine)
        if self._can_link:
            with block.when(self._any_link.at()):
                self._break_ties(block)
        first = 0
        for members in units.classes:
            self._place(block, first, len(members))
            first += len(members)
        return Function((), block, apart=True)

    def _place(self, block: Block, first: int, size: int) -> None:
        """An insertion sort, since a step from a sorted state disturbs few units."""
        order, colours = Variable(first, first + size - 1, size), Variable(0, ir.MIXED - 1, size)
        with block.loop(size) as index:
            colour = block.let(self._colours.at(index + first))
            with block.loop(index + 1) as back:
                place = block.let(ir.clamp(index - back, 0, size - 1))
                before = block.let(ir.clamp(place - 1, 0, size - 1))
                with block.when(ir.equal(place, 0) | ir.at_most(colours.at(before), colour)):
                    block.set(colours, colour, place)
                    block.set(order, index + first, place)
                    block.stop_loop()
                block.set(colours, colours.at(before), place)
                block.set(order, order.at(before), place)
        alike = Variable(1, size)
        with block.loop(size) as place:
            tied = ir.less(0, place) & ir.equal(colours.at(place), colours.at(ir.clamp(place - 1, 0, size - 1)))
            block.set(alike, ir.select(tied, ir.clamp(alike.at() + 1, 1, size), 1))
            unit = block.let(order.at(place))
            block.set(self.renaming.places, place + first, unit)
            block.set(self.factors, ir.most(alike.at(), self.factors.at(unit)), unit)

    def _twins(self, unit: Expr) -> Expr:
        return ir.total(ir.equal(self._colours.at(other), self._colours.at(unit)) for other in range(self.count))

    def _write_settle(self) -> Function:
        """Refines until no more ties part."""
        block, ties, earlier = Block(), Variable(0, self.count**2), Variable(-1, self.count**2)
        block.set(earlier, -1)
        with block.loop(self.count + 1):
            block.call(self._refine)
            block.set(ties, 0)
            with block.loop(self.count) as unit:
                block.set(ties, ir.clamp(ties.at() + self._twins(unit), 0, ties.high))
            with block.when(ir.equal(ties.at(), earlier.at()) | ir.equal(ties.at(), self.count)):
                block.leave()
            block.set(earlier, ties.at())
        return Function((), block, apart=True)

    def _break_ties(self, block: Block) -> None:
        colours, saved, count = self._colours, self._saved, self.count
        tied, best, score = (Variable(0, ir.MIXED) for _ in range(3))
        chosen, equals = Variable(0, count - 1), Variable(1, count)
        settle, unit, single = self._write_settle(), ir.name(0, count - 1), Block()
        with single.loop(count) as other:
            single.set(colours, ir.mix(saved.at(other), ir.equal(other, unit)), other)
        single.call(settle)
        single_out = Function((unit,), single, apart=True)

        block.call(settle)
        with block.loop(count):
            block.set(tied, ir.MIXED)
            with block.loop(count) as unit:
                block.set(saved, colours.at(unit), unit)
                with block.when(
                    self._linked.at(unit) & ir.less(1, self._twins(unit)) & ir.less(colours.at(unit), tied.at())
                ):
                    block.set(tied, colours.at(unit))
            with block.when(ir.equal(tied.at(), ir.MIXED)):
                block.stop_loop()
            block.set(best, ir.MIXED)
            with block.loop(count) as unit, block.when(ir.equal(saved.at(unit), tied.at())):
                block.call(single_out, unit)
                block.set(score, reduce(lambda a, b: block.let(_sum(a, b)), map(colours.at, range(count))))
                with block.when(ir.equal(score.at(), best.at())):
                    block.set(equals, ir.clamp(equals.at() + 1, 1, count))
                with block.when(ir.less(score.at(), best.at())):
                    for variable, value in ((best, score.at()), (chosen, unit), (equals, ir.TRUE)):
                        block.set(variable, value)
            block.call(single_out, chosen.at())
            block.set(self.factors, equals.at(), chosen.at())
