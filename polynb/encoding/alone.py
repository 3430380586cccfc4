"""One machine that is offered every input in every state: the base of its main search and its side searches."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from polynb.encoding.codec import Codec, shared_codec
from polynb.encoding.fields import Fields
from polynb.encoding.inputs import arguments_at
from polynb.encoding.steps import StateReader, Steps, Taken
from polynb.encoding.tracking import UNTRACKED, Tracking
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Choice, Result, System
from polynb.model.domains import Environment, Input, Offering
from polynb.model.types import State

ONLY = ir.lift(0)


class Span(NamedTuple):
    """The ordinals of one action: each input in turn, once for each branch."""

    first: int
    offering: Offering
    branches: int

    @property
    def stop(self) -> int:
        return self.first + self.offering.size * self.branches


class RelativeAddresses(NamedTuple):
    """Outside a configuration, an instance is `self` and its detached children are `self/<key>`."""

    codec: Codec

    def own(self, machine: str, instance: Expr) -> Expr:
        return ir.lift(self.codec.addresses(machine).index("self") + 1)

    def child(self, parent: str, instance: Expr, machine: str, key: str) -> Expr:
        return ir.lift(self.codec.addresses(machine).index(f"self/{key}") + 1)


class Alone:
    def __init__(self, environment: Environment, initial: State | None = None, tracking: Tracking = UNTRACKED) -> None:
        self.environment, self.machine = environment, environment.machine
        self.system = System()
        self.codec = shared_codec([environment], environment.addresses, tracking.begin(self.system, [environment]))
        self.fields = Fields(self.system, self.codec, self.machine, [initial or self.machine.initial])
        self.steps = Steps(self.fields, RelativeAddresses(self.codec))
        self.spans: list[Span] = []

    def reader(self, block: Block) -> StateReader:
        return self.steps.reader(block, ONLY)

    def offer(self, offering: Offering, branches: int = 1) -> Choice:
        self.spans.append(Span(self.spans[-1].stop if self.spans else 0, offering, branches))
        return self.system.add_choice(offering.size * branches)

    @contextmanager
    def taking(self, choice: Choice) -> Iterator[Taken]:
        """Takes the step of the latest offer. What is written inside the `with` runs only if it is accepted."""
        taken = self.take(choice)
        with choice.body.when(taken.accepted):
            yield taken

    def take(self, choice: Choice) -> Taken:
        block, (_, offering, branches) = choice.body, self.spans[-1]
        arguments = arguments_at(self.codec, block, offering, ir.quotient(choice.index, branches))
        taken = self.steps.take(block, offering.action, ONLY, arguments)
        block.set(choice.result, Result.REJECTED)
        with block.when(taken.accepted):
            block.set(choice.result, ir.select(taken.escaped, Result.CUT, Result.ACCEPTED))
        return taken

    def span(self, action: str) -> Span | None:
        return next((span for span in self.spans if span.offering.action.name == action), None)

    def place(self, ordinal: int) -> tuple[Offering, int]:
        first, offering, branches = self.spans[bisect_right(self.spans, ordinal, key=lambda span: span.first) - 1]
        return offering, (ordinal - first) // branches

    def input(self, ordinal: int) -> Input:
        offering, position = self.place(ordinal)
        return offering.input(position)
