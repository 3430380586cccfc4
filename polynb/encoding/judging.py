"""Watches a machine's own properties, wherever one of its instances steps."""

from __future__ import annotations

from collections.abc import Hashable

from polynb.encoding.steps import OUTSIDE_CHECK, OUTSIDE_TYPE, StateReader, Taken
from polynb.encoding.translation import Translator
from polynb.engine import ir
from polynb.engine.ir import Expr, Operand
from polynb.engine.system import Block, System, Watcher
from polynb.model.machines import Never, Premise, Safety

# What a watcher looks for, and in what: ("broken", "no-refill"), ("escape", "coins"), …
Question = tuple[Hashable, ...]


class Watchers:
    """The watchers of a system, by question. `length` is the number of instances that they tell apart."""

    def __init__(self, system: System, length: int = 1) -> None:
        self._system, self._length = system, length
        self.by_question: dict[Question, Watcher] = {}

    def hit(self, block: Block, condition: Expr, *question: Hashable, index: Operand = 0) -> None:
        if question not in self.by_question:
            self.by_question[question] = self._system.add_watcher(self._length)
        block.hit(self.by_question[question], condition, index)

    def premises(self, reader: Translator, name: str, premises: tuple[Premise, ...]) -> None:
        for number, premise in enumerate(premises):
            self.hit(reader.block, reader.scalar(premise.condition), "premise", name, number)

    def safety(self, reader: StateReader, kind: str, *, vacuity: bool) -> None:
        for property_ in reader.steps.machine.properties:
            if isinstance(property_, Safety) and property_.kind == kind:
                self.hit(reader.block, ~reader.scalar(property_.body), "broken", property_.name, index=reader.instance)
                self.premises(reader, property_.name, property_.premises if vacuity else ())

    def never(self, taken: Taken, never: Never) -> None:
        during = taken.scalar(never.during.condition) if never.during else ir.TRUE
        self.hit(taken.block, taken.scalar(never.emits) & during, "broken", never.name, index=taken.instance)

    def step(self, taken: Taken, *, vacuity: bool) -> None:
        """Reject properties; and if it was accepted, step properties, each `never`, and escapes."""
        self.safety(taken, "reject", vacuity=vacuity)
        with taken.block.when(taken.accepted):
            self.safety(taken, "step", vacuity=vacuity)
            for property_ in taken.steps.machine.properties:
                if isinstance(property_, Never):
                    self.never(taken, property_)
            self.escapes(taken)

    def escapes(self, taken: Taken) -> None:
        for field, escape in taken.code.escapes.items():
            self.hit(taken.block, ir.equal(escape, OUTSIDE_TYPE), "escape", field, index=taken.instance)
            self.hit(taken.block, ir.equal(escape, OUTSIDE_CHECK), "bound", field, index=taken.instance)
