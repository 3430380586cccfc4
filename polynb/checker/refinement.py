"""Compares three accounts of each step: the reference's, the lowered model's, and the native code's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from random import Random
from typing import Any

from polynb import reference
from polynb.checker.narration import Narrator
from polynb.checker.wording import spell
from polynb.encoding.main_search import MainSearch
from polynb.engine.search import Search, Traced
from polynb.engine.system import Result
from polynb.model.domains import Input
from polynb.model.machines import Never, Safety
from polynb.model.types import Opaque, State
from polynb.model.walk import leaves

SAMPLE_SIZE = 5000
_SAMPLES_A_STATE = 10


class Mismatch(Exception):
    """Two parts of the toolchain disagree. The message says about what."""


def describe(input_: Input) -> str:
    data = ", ".join(f"{name}: {spell(value)}" for name, value in input_.data.items())
    return f"{input_.action}({data})" + (f" by {spell(input_.claims)}" if input_.claims else "")


def require_same(what: str, ours: object, theirs: object, who: str = "the checker") -> None:
    if ours != theirs:
        raise Mismatch(f"{what}: {who} gives {ours!r}, and the reference gives {theirs!r}")


def require_stored(search: Search, successors: Mapping[int, State]) -> None:
    """Each comes with a state that leads to it. The search may have run optimised code, which the trace does not."""
    if search.complete and None in (found := search.find_all(list(successors))):
        raise Mismatch(f"the search missed a successor of {spell(list(successors.values())[found.index(None)])}")


class Refinement:
    def __init__(
        self, main: MainSearch, narrator: Narrator, theirs: reference.Machine, tick: Callable[[], None]
    ) -> None:
        self.main, self.theirs, self.tick = main, theirs, tick
        self.search, self.evaluator = narrator.search, narrator.teller.evaluator
        self.decode = lru_cache(2**16)(narrator.decode)
        self.noted = lru_cache(2**16)(lambda notes: main.read_notes(narrator.search, notes))
        self.input = lru_cache(2**16)(self._input)
        properties = main.machine.properties
        self.on_steps = [
            each.name
            for each in properties
            if isinstance(each, Never) or (isinstance(each, Safety) and each.kind in ("step", "reject"))
        ]
        require_same("the initial state", narrator.state(0), theirs.initial)
        require_same("the number of inputs", main.environment.size, theirs.input_count)
        self.probes: list[tuple[Any, frozenset[str] | None]] = [(probe, None) for probe in theirs.probes()]
        for span in main.spans:
            types = (leaf for each in span.offering.action.parameters for leaf, _ in leaves(each.type))
            if Opaque("Content") in types:
                self.probes.append((self.input(span.stop - 1), frozenset()))

    def _input(self, ordinal: int) -> Any:
        theirs = self.theirs.input(ordinal)
        require_same(f"input number {ordinal}", tuple(self.main.input(ordinal)), tuple(theirs))
        return theirs

    def states(self, states: Iterable[int]) -> None:
        """Each step of these packed states."""
        for packed in states:
            visit, *steps = self.search.trace(packed)
            state = self._state(packed, visit)
            for step in steps:
                self._step(state, step)

    def sample(self) -> int:
        """Each action is as likely as any other, however few its inputs."""
        random, spans, search = Random(0), self.main.spans, self.search
        size = min(SAMPLE_SIZE, search.transitions)
        drawn: list[tuple[int, list[int]]] = []  # all at first, since a cluster takes a round trip for each reading
        for number in range(size):
            if number % _SAMPLES_A_STATE == 0:
                drawn.append((random.randrange(search.count), []))
            span = random.choice(spans)
            drawn[-1][1].append(random.randrange(span.first, span.stop))
        successors: dict[int, State] = {}
        for packed, (_, ordinals) in zip(search.states([index for index, _ in drawn]), drawn, strict=True):
            state = self._state(packed, search.trace_visit(packed))
            for ordinal in ordinals:
                if (step := search.trace_step(packed, ordinal)) is None:
                    raise Mismatch(f"in state {spell(state)}: the native code skips an input")
                self._step(state, step)
                if step.result == Result.ACCEPTED:
                    successors.setdefault(step.successor, state)
        require_stored(search, successors)
        return size

    def _state(self, packed: int, visit: Traced) -> State:
        state = self.decode(packed)
        try:
            judged = self.theirs.judge_state(state)
            require_same("the properties", self.evaluator.judge_state(state), judged, "the lowered machine")
            broken = {question[1] for question in self.noted(visit.notes).hits if question[:1] == ("broken",)}
            require_same("the broken invariants", broken, set(self.evaluator.violated(state)), "the native code")
        except Mismatch as mismatch:
            raise Mismatch(f"in state {spell(state)}, {mismatch}") from None
        for input_, stored in self.probes:
            ours, theirs = self.evaluator.step(state, input_, stored), self.theirs.step(state, input_, stored)
            if ours[:4] != theirs:
                require_same(f"in state {spell(state)}, {describe(input_)}", ours[:4], theirs[:], "the lowered machine")
        return state

    def _step(self, state: State, native: Traced) -> None:
        self.tick()
        input_ = self.input(native.ordinal)
        theirs, ours, noted = (
            self.theirs.step(state, input_),
            self.evaluator.step(state, input_),
            self.noted(native.notes),
        )
        try:
            require_same("the step", ours[:4], theirs[:], "the lowered machine")
            require_same("the step", noted[:3], (theirs.result, theirs.reason, theirs.intents), "the native code")
            expected = Result.REJECTED
            if theirs.result == "accepted":
                outside = self.theirs.outside(theirs.post)
                expected = Result.CUT if outside else Result.ACCEPTED
                if not outside:
                    require_same("the next state", self.decode(native.successor), theirs.post, "the native code")
            require_same("the result", native.result, expected, "the native code")
            if self.on_steps:
                judged = self.theirs.judge_step(state, input_, theirs)
                require_same("the properties", self.evaluator.judge_step(state, input_, ours), judged, "the model")
                held = tuple([("broken", name) not in noted.hits for name in self.on_steps])
                require_same("the properties", held, judged, "the native code")
        except Mismatch as mismatch:
            raise Mismatch(f"in state {spell(state)}, on {describe(input_)}, {mismatch}") from None
