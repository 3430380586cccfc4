"""Numbers the actions of one machine with their data, in the order of action names and then of canonical JSON.

So sorting messages by number gives the specified order of delivery. Taints, in a flow search, come last.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import product
from math import prod

import rfc8785

from polynb.encoding.codec import Codec
from polynb.encoding.steps import Arguments
from polynb.encoding.symbolic import Symbolic, flatten, taints_in, transform, with_taints
from polynb.encoding.together.wires import within
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model.machines import Action
from polynb.model.plans import TooLarge
from polynb.model.types import State, Type

MOST_VALUES = 2**20


class _Digit:
    """One parameter. The text that follows a value decides whether `1` comes before `10`, so it is part of the key."""

    def __init__(self, codec: Codec, name: str, type_: Type, like: Symbolic, follower: bytes) -> None:
        self.name, self.type, self._like = name, type_, with_taints(like, lambda *_: ir.FALSE)
        self._ranges = [range(leaf.low, leaf.high + 1) for leaf in flatten(self._like)]
        self.size = prod(each.stop - each.start for each in self._ranges)
        if self.size > MOST_VALUES:
            raise TooLarge(f"a message's `{name}` may have {self.size:,} values, and the most is {MOST_VALUES:,}")
        decode = codec.decoder(type_)
        texts = [rfc8785.dumps(decode(iter(leaves))) + follower for leaves in product(*self._ranges)]
        self._by_rank = sorted(range(self.size), key=texts.__getitem__)
        self._ranks = sorted(range(self.size), key=self._by_rank.__getitem__)

    def rank(self, value: Symbolic) -> Expr:
        position = ir.lift(0)
        for bounds, leaf in zip(self._ranges, flatten(value), strict=True):
            position = position * len(bounds) + (ir.clamp(leaf, bounds[0], bounds[-1]) - bounds[0])
        return ir.pick(position, self._ranks)

    def value(self, block: Block, rank: Expr) -> Symbolic:
        position, leaves = block.let(ir.pick(rank, self._by_rank)), []
        for bounds in reversed(self._ranges):
            leaves.append(block.let(ir.remainder(position, len(bounds)) + bounds[0]))
            position = ir.quotient(position, len(bounds))
        return transform(self._like, lambda _: leaves.pop())


class Call:
    """The numbers of one action, from `first`."""

    def __init__(self, codec: Codec, action: Action, like: Arguments, first: int) -> None:
        self.action, self.like, self.first = action, like, first
        parameters = sorted(action.parameters, key=lambda parameter: parameter.name)
        self._digits = [
            _Digit(codec, each.name, each.type, like[each.name], b"}" if each is parameters[-1] else b",")
            for each in parameters
        ]
        self._taints = [taint.high + 1 for taint in self._taints_of(like)]
        self.stop = first + prod(digit.size for digit in self._digits) * prod(self._taints)

    def _taints_of(self, arguments: Arguments) -> list[Expr]:
        return [taint for digit in self._digits for taint in taints_in(arguments[digit.name])]

    def number(self, arguments: Arguments) -> Expr:
        """Right only if the call `carries` them."""
        number = ir.lift(0)
        for digit in self._digits:
            number = number * digit.size + digit.rank(arguments[digit.name])
        for size, taint in zip(self._taints, self._taints_of(arguments), strict=True):
            number = number * size + ir.clamp(taint, 0, size - 1)
        return number + self.first

    def carries(self, arguments: Arguments) -> Expr:
        return within(self.like, arguments)

    def arguments(self, block: Block, number: Expr) -> Arguments:
        rest, values = ir.clamp(number, self.first, self.stop - 1) - self.first, {}
        taints = []
        for size in reversed(self._taints):
            taints.append(block.let(ir.remainder(rest, size)))
            rest = ir.quotient(rest, size)
        for digit in reversed(self._digits):
            values[digit.name] = digit.value(block, ir.remainder(rest, digit.size))
            rest = ir.quotient(rest, digit.size)
        for digit in self._digits if taints else ():
            values[digit.name] = with_taints(values[digit.name], lambda *_: taints.pop())
        return {parameter.name: values[parameter.name] for parameter in self.action.parameters}


class Calls:
    def __init__(self, codec: Codec, wires: list[tuple[Action, Arguments]]) -> None:
        self._codec = codec
        self.all: list[Call] = []
        self.size = 0
        for action, like in sorted(wires, key=lambda wire: wire[0].name):
            self.all.append(Call(codec, action, like, self.size))
            self.size = self.all[-1].stop

    def of(self, action: Action) -> Call:
        return next(call for call in self.all if call.action.node == action.node)

    def dispatch(self, block: Block, number: Expr) -> Iterator[tuple[Call, Arguments]]:
        """Iterate to write the case of each action."""
        for case in block.cases([ir.less(number, call.stop) for call in self.all]):
            yield self.all[case], self.all[case].arguments(block, number)

    def which(self, number: Expr) -> Expr:
        return ir.total(ir.at_most(call.first, number) for call in self.all[1:])

    def decode(self, number: int) -> tuple[Action, State]:
        call = self.all[bisect_right(self.all, number, key=lambda each: each.first) - 1]
        arguments = call.arguments(Block(), ir.lift(number))
        return call.action, {
            each.name: self._codec.decode(each.type, (leaf.low for leaf in flatten(arguments[each.name])))
            for each in call.action.parameters
        }

    def encode(self, action: str, data: State) -> int:
        """Raises ValueError for a call that no sender makes."""
        for call in self.all:
            if call.action.name == action and data.keys() == call.like.keys():
                values = {
                    each.name: self._codec.constant(each.type, data[each.name]) for each in call.action.parameters
                }
                if call.carries(values).low:
                    return call.number(values).low
        raise ValueError(f"nothing sends this {action}")
