"""The states of a finished search, for pictures and questions. They are numbered in search order, from 0."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Refusal
from polynb.checker.report import Step
from polynb.encoding.alone import ONLY
from polynb.encoding.fields import Cell
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.search import Position, Search, Traced
from polynb.engine.system import Block, Result
from polynb.model.domains import Input
from polynb.model.machines import Safety
from polynb.model.types import State, Value
from polynb.model.values import conforms

if TYPE_CHECKING:
    from polynb.checker.folding import Fold


class Edge(NamedTuple):
    action: str
    data: State
    claims: State | None
    target: int | None  # None if the step is cut, or its state was not searched
    emits: tuple[str, ...]
    instance: str | None = None
    via: str = "input"


class Marks(NamedTuple):
    terminal: bool
    deadlocked: bool  # for a configuration: stuck
    violates: tuple[str, ...]


class Conditions(NamedTuple):
    """For the engine to evaluate in every state, after `prelude`."""

    prelude: Block
    terminal: Expr
    must_move: Expr  # it is deadlocked if it accepts no step
    violating: Expr


class StateSpace(ABC):
    """`fields` are a machine's fields, or the addresses of a configuration's instances."""

    kind: Literal["machine", "configuration"]
    shortfall = "found before the search stopped"  # follows the count of a space that is not complete

    def __init__(self, name: str, fields: Sequence[str], search: Search) -> None:
        self.name, self.fields, self.search = name, tuple(fields), search
        self.count, self.complete, self.input_count = search.count, search.complete, search.shape.ordinals

    @abstractmethod
    def _decode(self, packed: int) -> State: ...

    @abstractmethod
    def _steps(self, packed: int) -> Iterator[tuple[Step, int | None]]:
        """Each step that is not a plain rejection, with its target."""

    @abstractmethod
    def index(self, state: State) -> int | None: ...

    @abstractmethod
    def refusals(self, state: State) -> list[Refusal]: ...

    @abstractmethod
    def path(self, index: int) -> tuple[Step, ...]: ...

    @abstractmethod
    def marks(self, index: int) -> Marks: ...

    @abstractmethod
    def repeat(self, state: State, step: Step) -> Step | None:
        """Makes an old step's move from `state`. None if there is no such state or move here."""

    @abstractmethod
    def cells(self, name: str) -> list[Cell]:
        """The slots of something that states can be folded by."""

    @abstractmethod
    def numbers(self, name: str, value: Value) -> list[tuple[Cell, int]]:
        """What those slots hold when it has this value."""

    @abstractmethod
    def value(self, state: State, name: str) -> Value: ...

    @abstractmethod
    def action(self, label: int) -> str:
        """What a fold writes on an edge."""

    @abstractmethod
    def conditions(self) -> Conditions: ...

    def state(self, index: int) -> State:
        if not 0 <= index < self.count:
            raise IndexError(f"{self.name} has no state number {index}")
        return self._decode(self.search.store.state(index))

    def edges(self, index: int) -> list[Edge]:
        return [
            Edge(step.action, step.data, step.claims, target, emits, step.target, step.via)
            for step, target in self._steps(self.search.store.state(index))
            for emits in [tuple(intent["kind"] for intent in step.intents if "kind" in intent)]
        ]

    def parent(self, index: int) -> int | None:
        return self.search.store.parent(index) if index else None

    def fold(self, by: Sequence[str], within: State | None = None, limit: int = 200) -> Fold:
        """Groups the states whose fields equal `within` by the fields `by`, keeping the first `limit` groups."""
        from polynb.checker.folding import fold

        return fold(self, by, within or {}, limit)

    def members(self, within: State, limit: int) -> list[int]:
        from polynb.checker.folding import matching

        return list(matching(self, within).nonzero()[0][:limit].tolist())


def edges_of(search: Search, packed: int) -> list[Traced]:
    return [step for step in search.trace(packed) if step.result < Result.REJECTED]


class MachineSpace(StateSpace):
    kind = "machine"

    def __init__(self, run: MachineRun) -> None:
        super().__init__(run.ledger.name, [field.name for field in run.machine.fields], run.search)
        self._run, self._narrator = run, run.narrator

    def _decode(self, packed: int) -> State:
        return self._narrator.decode(packed)

    def _steps(self, packed: int) -> Iterator[tuple[Step, int | None]]:
        state = self._decode(packed)
        for traced in edges_of(self.search, packed):
            step = self._run.teller.step(state, self._run.main.input(traced.label))
            yield step, None if traced.result == Result.CUT else self.search.find(traced.successor)

    def index(self, state: State) -> int | None:
        if not self._is_state(state):
            return None
        try:
            packed = self.search.layout.pack(dict(self._run.main.fields.encode(state)))
        except ValueError:
            return None
        return self.search.find(packed)

    def _is_state(self, state: State) -> bool:
        fields = self._run.machine.fields
        return state.keys() == set(self.fields) and all(conforms(each.type, state[each.name]) for each in fields)

    def refusals(self, state: State) -> list[Refusal]:
        return self._narrator.refusals(state)

    def path(self, index: int) -> tuple[Step, ...]:
        return self._narrator.trace(Position(index, None))

    def marks(self, index: int) -> Marks:
        state, evaluator = self.state(index), self._run.teller.evaluator
        terminal = evaluator.is_terminal(state)
        deadlocked = not (terminal or self._run.machine.service or self.search.accepts_a_step(index))
        return Marks(terminal, deadlocked, evaluator.violated(state))

    def step(self, state: State, action: str, data: State, claims: State | None) -> Step | None:
        declared = next((each for each in self._run.machine.actions if each.name == action), None)
        if declared is None or not self._is_state(state) or data.keys() != {each.name for each in declared.parameters}:
            return None
        if not all(conforms(each.type, data[each.name]) for each in declared.parameters):
            return None
        return self._run.teller.step(state, Input(action, data, claims))

    def repeat(self, state: State, step: Step) -> Step | None:
        return self.step(state, step.action, step.data, step.claims)

    def cells(self, name: str) -> list[Cell]:
        return self._run.main.fields.cells(name)

    def numbers(self, name: str, value: Value) -> list[tuple[Cell, int]]:
        return list(self._run.main.fields.encode({name: value}))

    def value(self, state: State, name: str) -> Value:
        return state[name]

    def action(self, label: int) -> str:
        return self._run.main.place(label)[0].action.name

    def conditions(self) -> Conditions:
        run, block = self._run, Block()
        invariants = (each for each in run.machine.properties if isinstance(each, Safety) and each.kind == "invariant")
        holds = [run.main.reader(block).scalar(each.body) for each in invariants if run.first("broken", each.name)]
        terminal = run.main.steps.terminal(block, ONLY)
        return Conditions(block, terminal, ~terminal & ir.lift(not run.machine.service), ~ir.all_of(holds))
