"""Generates `expand`, which lists the steps of a batch of states, and `observe`, which evaluates bytes in each."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from polynb.engine import codegen
from polynb.engine.assembly import Cell, Code, Value, Word
from polynb.engine.codegen import Module, Scope, each_word
from polynb.engine.control import ORDINAL_SHIFT, PARENT_SHIFT, VISIT, Field, Listing, Shape, control_of
from polynb.engine.ir import Expr
from polynb.engine.layout import Layout
from polynb.engine.system import Block, Choice, Register, Result, System


def expand_text(system: System, layout: Layout, shape: Shape, *, traced: bool) -> str:
    """`expand(control, states, first, count, start, listing)` gives the number of entries that it wrote.

    It tries one window of ordinals, from `start`, in the `count` states stored at `states`, numbered from `first`.
    """
    blocks = [system.visit, system.finish, system.canonicalise, *(choice.body for choice in system.choices)]
    root = [
        [block.statements for block in blocks],
        [(choice.count, choice.result, choice.label) for choice in system.choices],
    ]
    module = Module(system, layout, root, traced=traced)
    return _Expansion(system, shape, module).text()


def observe_text(system: System, layout: Layout, shape: Shape, prelude: Block, values: list[Expr]) -> str:
    """`observe(states, count, out)` writes a byte for each value in each state."""
    module = Module(system, layout, [prelude.statements, values], traced=False)
    code = Code("observe", 3)
    states, count, out = code.parameters
    scope = module.entry(code)
    with code.counting(0, count) as number:
        _load(scope, shape, states + number * shape.stride)
        scope.run(prelude.statements)
        for offset, value in enumerate(values):
            code.store_narrow(out + number * len(values) + offset, scope.evaluate(value), 8)
    return "\n".join([*module.texts, code.text()])


def _load(scope: Scope, shape: Shape, address: Word) -> None:
    for word in each_word(scope.code, shape.words):
        scope.shared[Register.CURRENT][word].set(shape.stored_word(scope.code, address, word))


class _Expansion:
    def __init__(self, system: System, shape: Shape, module: Module) -> None:
        self.system, self.shape, self.module = system, shape, module
        self.code = code = Code("expand", 6, attribute="noinline")
        self.scope = module.entry(code)
        self.control = control_of(code)
        self.start, self.listing = code.parameters[4:]
        self.windowed = shape.window < shape.ordinals or module.traced
        self.buffer, self.aside = self.control[Field.BUFFER].get(), self.control[Field.ASIDE].get()
        self.labels = self.control[Field.LABELS].get()
        self.listed, self.tried, self.transitions = code.cell(0), code.cell(0), code.cell(0)
        self.all_edges = self.listing > int(Listing.SUCCESSORS)
        self.tracing = self.listing.equals(int(Listing.TRACE))
        self.stop = self.start + code.select(self.tracing, self.control[Field.TRACE_WIDTH].get(), shape.window)

    def text(self) -> str:
        code, context, control = self.code, self.scope.context, self.control
        states, first, count = code.parameters[1:4]
        context[codegen.WATCH].set(control[Field.WATCH].get())
        context[codegen.NOTES].set(control[Field.NOTES].get())
        context[codegen.NOTES_ROOM].set(code.select(self.tracing, control[Field.NOTES_ROOM].get(), 0))
        context[codegen.NOTES_USED].set(0)
        summaries = code.at(control[Field.SUMMARIES].get())
        with code.counting(0, count, unroll=False) as number:
            _load(self.scope, self.shape, states + number * self.shape.stride)
            self._state((first + number) << PARENT_SHIFT)
            self.transitions.add(self.tried.get())
            summaries[number].set(self.tried.get() * 2 + context[codegen.ACCEPTED].get())
        control[Field.ACCEPTED].set(context[codegen.ACCEPTED].get())
        control[Field.TRANSITIONS].add(self.transitions.get())
        control[Field.NOTES_USED].set(context[codegen.NOTES_USED].get())
        code.give(self.listed.get())
        return "\n".join([*self.module.texts, code.text()])

    def _state(self, origin: Word) -> None:
        code, scope, context = self.code, self.scope, self.scope.context
        opening = self.start.equals(0)
        self.tried.set(0)
        context[codegen.ACCEPTED].set(
            code.select(opening, 0, self.control[Field.ACCEPTED].get()) if self.windowed else 0
        )
        context[codegen.POSITION].set(origin | VISIT)
        with code.when(opening):
            scope.run(self.system.visit.statements)
            if self.module.traced:
                with code.when(self.tracing):
                    self._list(Register.CURRENT, origin | VISIT, 0, 1)
        with code.when(self.listing > int(Listing.NOTHING)):
            (self._in_one_loop if self.module.traced else self._in_a_loop_each)(origin)
            context[codegen.POSITION].set(origin | VISIT)
            with code.when(~self.tracing & ~(self.stop < self.shape.ordinals)):
                scope.run(self.system.finish.statements)

    def _in_a_loop_each(self, origin: Word) -> None:
        """For the optimiser, which fits each copy of the code around a step to its choice."""
        scope = self.scope
        for choice, base in zip(self.system.choices, self.system.first_ordinals(), strict=False):
            unroll = not self.windowed and scope.unrolls(choice.count, choice.body.statements)
            with self._steps(origin, base, scope.evaluate(choice.count), unroll) as (index, ordinal, position):
                self._conclude(position, *self._take(choice, index, ordinal))

    def _in_one_loop(self, origin: Word) -> None:
        """For the plain code, whose cost is its length: the code around a step is longer than most steps."""
        code, choices = self.code, self.system.choices
        bases = Cell(code, self.module.table(tuple(self.system.first_ordinals())))
        counts, result, label = code.cells(len(choices)), code.cells(), code.cells()
        for number, choice in enumerate(choices):
            counts[number].set(self.scope.evaluate(choice.count))
        with (
            code.counting(0, len(choices)) as which,
            self._steps(origin, bases[which].get(), counts[which].get()) as (index, ordinal, position),
        ):
            for number in code.cases(which, len(choices)):
                for cell, value in zip((result, label), self._take(choices[number], index, ordinal), strict=True):
                    cell.set(value)
            self._conclude(position, result.get(), label.get())

    @contextmanager
    def _steps(self, origin: Word, base: Value, count: Word, unroll: bool = False) -> Iterator[tuple[Word, Word, Word]]:
        """Loops over the steps of a choice that lie in the window, and gives each one's index, ordinal and position."""
        code, scope = self.code, self.scope
        low, high = ((self.start - base).most(0), (self.stop - base).least(count)) if self.windowed else (0, count)
        with code.counting(low, high, unroll) as index:
            ordinal = index + base
            position = origin | (ordinal << ORDINAL_SHIFT)
            scope.context[codegen.POSITION].set(position)
            for word in each_word(code, self.shape.words):
                scope.shared[Register.NEXT][word].set(scope.shared[Register.CURRENT][word].get())
            yield index, ordinal, position

    def _take(self, choice: Choice, index: Word, ordinal: Word) -> tuple[Word, Word]:
        """The step's result and label."""
        scope = self.scope
        scope.names[choice.index] = index
        scope.variables[choice.result].set(int(Result.ABSENT))
        scope.run(choice.body.statements)
        return scope.variables[choice.result].get(), scope.variables[choice.label].get() if choice.label else ordinal

    def _conclude(self, position: Word, result: Word, label: Word) -> None:
        code, scope = self.code, self.scope
        offered = result.differs(int(Result.ABSENT))
        self.tried.add(offered.widened())
        done = code.fresh()
        with code.when(result < int(Result.REJECTED)):
            accepted = scope.context[codegen.ACCEPTED]
            accepted.set(accepted.get() | result.differs(int(Result.CONSUMED)).widened())
            moves = result.differs(int(Result.CUT))
            with code.when(moves):
                scope.run(self.system.canonicalise.statements)
            change = code.cell(0)
            for word in each_word(code, self.shape.words):
                current, next_ = (scope.shared[each][word].get() for each in (Register.CURRENT, Register.NEXT))
                change.set(change.get() | (current ^ next_))
            self._list(
                Register.NEXT, position | result, label, (moves & change.get().truth() | self.all_edges).widened()
            )
            code.jump(done)
        if self.module.traced:
            with code.when(self.tracing & offered):
                self._list(Register.CURRENT, position | result, label, 1)
        code.label(done)

    def _list(self, register: Register, position: Word, label: Value, keep: Value) -> None:
        """Writes an entry, and keeps it if `keep` is 1: a branch here would often be mispredicted."""
        code, listed = self.code, self.listed.get()
        entry = code.at(self.buffer + listed * self.shape.entry_bytes)
        for word in each_word(code, self.shape.words):
            entry[word].set(self.scope.shared[register][word].get())
        entry[self.shape.words].set(position)
        with code.when(self.all_edges):
            code.at(self.labels)[listed].set(label)
        if self.module.traced:
            code.at(self.aside)[listed].set(self.scope.context[codegen.NOTES_USED].get())
        self.listed.set(listed + keep)
