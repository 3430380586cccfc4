"""The states of a finished search, for pictures and questions. They are numbered in search order, from 0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Refusal
from polynb.checker.report import Step
from polynb.engine.search import Position
from polynb.engine.system import Result
from polynb.model.domains import Input
from polynb.model.types import State
from polynb.model.values import conforms

if TYPE_CHECKING:
    from polynb.checker.folding import Fold


class Edge(NamedTuple):
    action: str
    data: State
    claims: State | None
    target: int | None  # None if the step is cut, or its state was not searched
    emits: tuple[str, ...]


class Marks(NamedTuple):
    terminal: bool
    deadlocked: bool
    violates: tuple[str, ...]


class StateSpace:
    def __init__(self, run: MachineRun) -> None:
        self._run, self._search, self._narrator = run, run.search, run.narrator
        self.name = run.machine.name
        self.fields = tuple(field.name for field in run.machine.fields)
        self.count, self.complete = run.search.count, run.search.complete
        self.input_count = run.environment.size

    def state(self, index: int) -> State:
        if not 0 <= index < self.count:
            raise IndexError(f"{self.name} has no state number {index}")
        return self._narrator.state(index)

    def index(self, state: State) -> int | None:
        if not self._is_state(state):
            return None
        try:
            packed = self._search.layout.pack(dict(self._run.main.fields.encode(state)))
        except ValueError:
            return None
        return self._search.find(packed)

    def _is_state(self, state: State) -> bool:
        fields = self._run.machine.fields
        return state.keys() == set(self.fields) and all(conforms(each.type, state[each.name]) for each in fields)

    def edges(self, index: int) -> list[Edge]:
        edges = []
        for traced in list(self._search.trace(self._search.store.state(index))):
            if traced.result < Result.REJECTED:
                step = self._narrator.step(Position(index, traced.ordinal))
                target = None if traced.result == Result.CUT else self._search.find(traced.successor)
                emits = tuple(intent["kind"] for intent in step.intents if "kind" in intent)
                edges.append(Edge(step.action, step.data, step.claims, target, emits))
        return edges

    def refusals(self, state: State) -> list[Refusal]:
        return self._narrator.refusals(state)

    def path(self, index: int) -> tuple[Step, ...]:
        return self._narrator.trace(Position(index, None))

    def parent(self, index: int) -> int | None:
        return self._search.store.parent(index) if index else None

    def marks(self, index: int) -> Marks:
        state, evaluator = self.state(index), self._run.teller.evaluator
        terminal = evaluator.is_terminal(state)
        deadlocked = not (terminal or self._run.machine.service or self._search.accepts_a_step(index))
        return Marks(terminal, deadlocked, evaluator.violated(state))

    def step(self, state: State, action: str, data: State, claims: State | None) -> Step | None:
        """None if this machine has no such state or input."""
        declared = next((each for each in self._run.machine.actions if each.name == action), None)
        if declared is None or not self._is_state(state) or data.keys() != {each.name for each in declared.parameters}:
            return None
        if not all(conforms(each.type, data[each.name]) for each in declared.parameters):
            return None
        return self._run.teller.step(state, Input(action, data, claims))

    def fold(self, by: Sequence[str], within: State | None = None, limit: int = 200) -> Fold:
        """Groups the states whose fields equal `within` by the fields `by`, keeping the first `limit` groups."""
        from polynb.checker.folding import fold

        return fold(self._run, by, within or {}, limit)

    def members(self, within: State, limit: int) -> list[int]:
        from polynb.checker.folding import matching

        return list(matching(self._run, within).nonzero()[0][:limit].tolist())
