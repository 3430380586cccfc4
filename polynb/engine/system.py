"""The one shape of every search: slots, the steps that change them, and watchers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from itertools import accumulate

from msgspec import Struct

from polynb.engine import ir
from polynb.engine.ir import Expr, Operand, lift

MOST_STEPS = 2**29


class Register(IntEnum):
    """A whole state. Each step starts with NEXT equal to CURRENT, which is never written."""

    CURRENT = 0
    NEXT = 1
    SPARE = 2


class Result(IntEnum):
    ACCEPTED = 0
    CONSUMED = 1  # rejected, yet it leads to NEXT, as a refused message still leaves transit
    CUT = 2  # accepted, but NEXT lies outside what is searched
    REJECTED = 3
    ABSENT = 4  # this state has no such step


class Slots(Struct, frozen=True, eq=False):
    """An array of bounded integers in the state. Each starts at `low`, which is stored as zero."""

    name: str
    low: int
    high: int
    length: int = 1

    @property
    def fits_a_word(self) -> bool:
        return (self.high - self.low).bit_length() * self.length <= 64

    def at(self, index: Operand = 0, register: Register = Register.CURRENT) -> Expr:
        ir.require_within(lift(index), 0, self.length - 1, f"an index of {self.name}")
        return Expr("slot", (self, register, lift(index)), self.low, self.high)


class Variable:
    """Scratch integers for one step. Until it is first read, its bounds grow to fit what is written."""

    def __init__(self, low: int = 0, high: int = 0, length: int = 1) -> None:
        self.low, self.high, self.length = low, high, length
        self.is_read = False

    def at(self, index: Operand = 0) -> Expr:
        ir.require_within(lift(index), 0, self.length - 1, "an index of a variable")
        self.is_read = True
        return Expr("variable", (self, lift(index)), self.low, self.high)


class Watcher(Struct, frozen=True, eq=False):
    """Counts hits, and keeps where the first `keep` fell. It is an array of `length` such counters."""

    length: int = 1
    keep: int = 1


# In `finish`: whether the state accepted any step.
ANY_ACCEPTED = Expr("accepted", (), 0, 1)


class Function(Struct, frozen=True, eq=False):
    """One that is `apart` is never inlined: that is for a large one, whose copies would take long to optimise."""

    parameters: tuple[Expr, ...]
    body: Block
    apart: bool = False


class Statement(Struct, frozen=True):
    op: str
    arguments: tuple[object, ...]


class Block:
    """Collects statements. Inside a `with`, they go to the inner block."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []

    def _add(self, op: str, *arguments: object) -> None:
        self.statements.append(Statement(op, arguments))

    def extend(self, other: Block) -> None:
        self.statements.extend(other.statements)

    def let(self, value: Expr) -> Expr:
        """Evaluates `value` here. The result can be read to the end of the enclosing block."""
        if value.op in ("constant", "name"):
            return value
        bound = ir.name(value.low, value.high)
        self._add("let", bound, value)
        return bound

    def set(self, variable: Variable, value: Operand, index: Operand = 0) -> None:
        value = lift(value)
        ir.require_within(lift(index), 0, variable.length - 1, "an index of a variable")
        if variable.is_read:
            ir.require_within(value, variable.low, variable.high, "a variable")
        variable.low, variable.high = min(variable.low, value.low), max(variable.high, value.high)
        self._add("set", variable, lift(index), value)

    def store(self, slots: Slots, value: Operand, index: Operand = 0) -> None:
        """Writes a slot of NEXT."""
        ir.require_within(lift(index), 0, slots.length - 1, f"an index of {slots.name}")
        ir.require_within(lift(value), slots.low, slots.high, slots.name)
        if slots.low < slots.high:
            self._add("store", slots, lift(index), lift(value))

    def insert(self, slots: Slots, value: Operand) -> None:
        """In NEXT, puts `value` before the first place that holds less, and so pushes the last one out."""
        if not slots.fits_a_word:
            raise ValueError(f"{slots.name} does not fit a word")
        ir.require_within(lift(value), slots.low, slots.high, slots.name)
        if slots.low < slots.high:
            self._add("insert", slots, lift(value))

    def copy(self, source: Register, target: Register) -> None:
        if target == Register.CURRENT:
            raise ValueError("CURRENT is never written")
        self._add("copy", source, target)

    def call(self, function: Function, *arguments: Operand) -> None:
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            ir.require_within(lift(argument), parameter.low, parameter.high, "an argument")
        self._add("call", function, tuple(map(lift, arguments)))

    def leave(self) -> None:
        """Ends the function, or the step."""
        self._add("leave")

    def stop_loop(self) -> None:
        self._add("break")

    def hit(self, watcher: Watcher, condition: Expr = ir.TRUE, index: Operand = 0) -> None:
        ir.require_within(lift(index), 0, watcher.length - 1, "an index of a watcher")
        with self.when(condition):
            self._add("hit", watcher, lift(index))

    def note(self, tag: int, *values: Operand) -> None:
        """Describes the step, as with an intent, to whoever traces it. A search skips notes."""
        self._add("note", tag, tuple(map(lift, values)))

    @contextmanager
    def _inner(self) -> Iterator[list[Statement]]:
        outer, self.statements = self.statements, []
        yield self.statements
        self.statements = outer

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        with self._inner() as body:
            yield
        if condition.low:
            self.statements.extend(body)
        elif condition.high and body:
            self._add("if", [(condition, body)])

    def cases(self, conditions: Sequence[Expr]) -> Iterator[int]:
        """Iterate to fill in each case. The first whose condition holds runs."""
        arms = []
        for number, condition in enumerate(conditions):
            with self._inner() as body:
                yield number
            if condition.high:
                arms.append((condition, body))
        self._add("if", arms)

    @contextmanager
    def loop(self, count: Operand) -> Iterator[Expr]:
        """Gives each of `0..count - 1`."""
        count = lift(count)
        index = ir.name(0, max(count.high - 1, 0))
        with self._inner() as body:
            yield index
        self._add("loop", index, count, body)


class Choice:
    """`count` steps with consecutive ordinals. `body` sets `result` for the one at `index`; it starts as ABSENT.

    A step's label is its ordinal, unless `body` sets `label` to say more than its place does.
    """

    def __init__(self, count: Operand) -> None:
        self.count = lift(count)
        self.index = ir.name(0, max(self.count.high - 1, 0))
        self.result = Variable(min(Result), max(Result))
        self.label: Variable | None = None
        self.body = Block()


class System:
    """`visit` runs once for each state before its steps, and `finish` after. `canonicalise` runs on each successor."""

    def __init__(self) -> None:
        self.slots: list[Slots] = []
        self.initial: dict[tuple[Slots, int], int] = {}
        self.choices: list[Choice] = []
        self.watchers: list[Watcher] = []
        self.visit, self.finish, self.canonicalise = Block(), Block(), Block()

    def add_slots(self, name: str, low: int, high: int, length: int = 1) -> Slots:
        self.slots.append(Slots(name, low, high, length))
        return self.slots[-1]

    def add_watcher(self, length: int = 1, keep: int = 1) -> Watcher:
        self.watchers.append(Watcher(length, keep))
        return self.watchers[-1]

    def add_choice(self, count: Operand) -> Choice:
        self.choices.append(Choice(count))
        return self.choices[-1]

    def first_ordinals(self) -> list[int]:
        """Of each choice, and then the number of ordinals."""
        starts = [0, *accumulate(choice.count.high for choice in self.choices)]
        if starts[-1] > MOST_STEPS:
            raise ir.Unprovable(f"a state may have {starts[-1]:,} steps, and the most is {MOST_STEPS:,}")
        return starts

    def watch_offsets(self) -> list[int]:
        """Where each watcher's cells start, and then their number. A counter is followed by its positions."""
        return [0, *accumulate(watcher.length * (1 + watcher.keep) for watcher in self.watchers)]
