"""The messages in transit: a sorted array of numbers, with zeros last.

A number is made of the target, the call, the origin and a mark, in that order. It is stored counting down,
so that the greatest comes first and zero can mean an empty place.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from polynb.engine import ir
from polynb.engine.ir import Expr, Operand
from polynb.engine.system import Block, Function, Register, System, Variable
from polynb.model.plans import TooLarge

MOST_IN_TRANSIT = 4096
# Up to this capacity, rewriting every place costs less than a mispredicted loop.
_BRANCH_FREE = 8
_NEXT = Register.NEXT


class Message(NamedTuple):
    """`target` and a mark's sender are ranks among all addresses as text."""

    target: Expr
    call: Expr
    origin: Expr
    mark: Expr


class Transit:
    """A mark says that a message creates its target, is plain, or crosses scopes from a sender, perhaps escalated."""

    def __init__(
        self, system: System, capacity: int, actors: int, calls: int, origins: int, *, creations: bool, gates: bool
    ) -> None:
        if capacity > MOST_IN_TRANSIT:
            raise TooLarge(f"its bound on transit is more than {MOST_IN_TRANSIT:,}")
        self.capacity, self.gates = capacity, gates
        self.plain = int(creations)
        self._sizes = (actors, max(calls, 1), origins, self.plain + 1 + 2 * actors * gates)
        self.top = actors * max(calls, 1) * origins * self._sizes[-1]
        self.slots = system.add_slots("transit", 0, self.top if calls and capacity else 0, max(capacity, 1))
        self.length = system.add_slots("in transit", 0, capacity if calls else 0)
        self.overflow = Variable(0, 1)

    def creates(self, mark: Expr) -> Expr:
        return ir.less(mark, self.plain)

    def crosses(self, mark: Expr) -> Expr:
        return ir.less(self.plain, mark)

    def crossing(self, sender: Expr, escalated: Operand = 0) -> Expr:
        return sender * 2 + escalated + (self.plain + 1)

    def sender(self, mark: Expr) -> Expr:
        return ir.quotient(self._gate_part(mark), 2)

    def escalated(self, mark: Expr) -> Expr:
        return ir.remainder(self._gate_part(mark), 2)

    def _gate_part(self, mark: Expr) -> Expr:
        return ir.clamp(mark - (self.plain + 1), 0, 2 * self._sizes[0] - 1)

    def pack(self, message: Message) -> Expr:
        number = ir.lift(0)
        for part, size in zip(message, self._sizes, strict=True):
            number = number * size + ir.clamp(part, 0, size - 1)
        return ir.lift(self.top) - number

    def unpack(self, block: Block, stored: Expr) -> Message:
        rest, parts = ir.lift(self.top) - ir.clamp(stored, 1, self.top), []
        for size in reversed(self._sizes):
            parts.append(block.let(ir.remainder(rest, size)))
            rest = block.let(ir.quotient(rest, size))
        return Message(*reversed(parts))

    def post(self, block: Block, message: Message) -> None:
        """Adds it to NEXT, or sets `overflow`."""
        block.call(self._insert, self.pack(message))

    @cached_property
    def _insert(self) -> Function:
        block, slots, stored = Block(), self.slots, ir.name(1, self.top)
        length = block.let(self.length.at(0, _NEXT))
        with block.when(ir.equal(length, self.length.high)):
            block.set(self.overflow, 1)
            block.leave()
        if not self.length.high:
            return Function((stored,), block)
        block.store(self.length, ir.clamp(length + 1, 0, self.capacity))
        if slots.fits_a_word:
            block.insert(slots, stored)
            return Function((stored,), block)
        if self.capacity <= _BRANCH_FREE:
            old = [block.let(slots.at(place, _NEXT)) for place in range(self.capacity)]
            for index, (here, before) in enumerate(zip(old, [stored, *old], strict=False)):
                block.store(slots, ir.most(here, ir.least(before, stored)), index)
            return Function((stored,), block)
        with block.loop(length + 1) as back:
            place = block.let(ir.clamp(length - back, 0, self.capacity - 1))
            before = block.let(slots.at(ir.clamp(place - 1, 0, self.capacity), _NEXT))
            with block.when(ir.equal(place, 0) | ir.at_most(stored, before)):
                block.store(slots, stored, place)
                block.leave()
            block.store(slots, before, place)
        return Function((stored,), block)

    def take(self, block: Block, place: Expr) -> None:
        """Writes to NEXT all of CURRENT's messages but this one."""
        slots, last = self.slots, block.let(ir.clamp(self.length.at() - 1, 0, self.capacity - 1))
        block.store(self.length, last)
        if self.capacity <= _BRANCH_FREE:
            for index in range(self.capacity):
                after = slots.at(index + 1) if index + 1 < self.capacity else 0
                block.store(slots, ir.select(ir.less(index, place), slots.at(index), after), index)
            return
        with block.loop(last - place) as offset:
            at = block.let(ir.clamp(place + offset, 0, self.capacity - 2))
            block.store(slots, slots.at(at + 1), at)
        block.store(slots, 0, last)
