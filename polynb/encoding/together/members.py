"""Translates properties that read several instances."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from polynb.encoding.codec import Codec
from polynb.encoding.fields import Fields
from polynb.encoding.symbolic import Symbolic, choose
from polynb.encoding.translation import Translator
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model import expressions as e


class Seat(NamedTuple):
    """A member of a group or of a child family. `number` is what a binder says of it."""

    fields: Fields
    instance: int
    exists: Expr
    number: Expr
    always_bound: bool = True  # a written binder sees it even when it does not exist


class MemberReader(Translator, ABC):
    def __init__(self, codec: Codec, block: Block) -> None:
        super().__init__(codec, block)
        self._bound: dict[str, tuple[str, int]] = {}
        self.initially = False

    @abstractmethod
    def seats(self, group: str, indexed: bool) -> list[Seat]:
        """In the order of their numbers."""

    def bind(self, binder: str, group: str, place: int) -> Seat:
        seat = self.seats(group, True)[place]
        self._bound[binder], self.locals[binder] = (group, place), seat.number
        return seat

    def read(self, node: e.Expression) -> Symbolic:
        match node:
            case e.MemberRead():
                seats, place = self._select(node.member)
                return choose(place, [self._field(seat, node.field) for seat in seats])
            case e.Spawned():
                seats, place = self._select(node.member)
                return ir.pick(place, [seat.exists for seat in seats])
            case e.Quantified():
                return self._quantified(node)
            case e.Initially():
                outer, self.initially = self.initially, True
                value = self.value(node.operand)
                self.initially = outer
                return value
        return super().read(node)

    def _field(self, seat: Seat, name: str) -> Symbolic:
        if self.initially:
            return self.codec.constant(seat.fields.by_name[name].type, seat.fields.initials[seat.instance][name])
        return seat.fields.read(name, ir.lift(seat.instance))

    def _select(self, member: e.Member) -> tuple[list[Seat], Expr]:
        """The seats that it may be, and which."""
        seats = self.seats(member.group, member.index is not None)
        if isinstance(member.index, e.Local) and self._bound.get(member.index.name, ("",))[0] == member.group:
            return [seats[self._bound[member.index.name][1]]], ir.lift(0)
        if member.index is None:
            return seats, ir.lift(0)
        place = ir.clamp(self.scalar(member.index) - seats[0].number, 0, len(seats) - 1)
        return seats[place.low : place.high + 1], self.block.let(place - place.low)

    def _quantified(self, node: e.Quantified) -> Expr:
        outer, terms = (dict(self._bound), dict(self.locals)), []
        for place in range(len(self.seats(node.group, True))):
            seat = self.bind(node.binder, node.group, place)
            seen = ir.TRUE if seat.always_bound and not node.aggregate else seat.exists
            terms.append(ir.select(seen, self.scalar(node.body), int(node.quantifier == "forall")))
        self._bound, self.locals = outer
        combine = {"forall": ir.all_of, "exists": ir.any_of}.get(node.quantifier, ir.total)
        return self.block.let(combine(terms))
