"""Does units of work, in a helper."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from polynb import reference
from polynb.checker.parallel.units import Brief, CompareStates, RepeatSearch, Unfit, Unit

if TYPE_CHECKING:
    from polynb.checker.refinement import Refinement


class Desk:
    """For one thread. It keeps the last machine's native code, and loads the engine only for a unit that traces."""

    def __init__(self, brief: bytes) -> None:
        self._brief: Brief = pickle.loads(brief)
        self._reference = reference.Program(self._brief.trees)
        self._last: tuple[object, Refinement] | None = None

    def perform(self, unit: Unit, tick: Callable[[], None] = lambda: None) -> Any:
        if isinstance(unit, RepeatSearch):
            return unit.on(unit.subject.in_reference(self._reference, self._brief.representatives), tick)
        if self._last is None or self._last[0] != (unit.subject, unit.fingerprint):
            self._last = (unit.subject, unit.fingerprint), self._refinement(unit)
        refinement = self._last[1]
        refinement.tick = tick
        return refinement.states(unit.states)

    def _refinement(self, unit: CompareStates) -> Refinement:
        from polynb.checker.narration import Narrator, Teller
        from polynb.checker.refinement import Refinement
        from polynb.encoding.main_search import MainSearch
        from polynb.engine.search import Search
        from polynb.model.domains import Environment
        from polynb.model.evaluator import Evaluator

        brief, machine = self._brief, self._brief.model.machines[unit.machine]
        environment = Environment(brief.model, machine, brief.representatives)
        main = MainSearch(brief.model, environment, unit.subject.initial or machine.initial)
        search = Search(main.system, max_states=brief.max_states, max_bytes=brief.max_bytes)
        if search.fingerprint != unit.fingerprint:
            raise Unfit("its native code is not that of the search")
        theirs = unit.subject.in_reference(self._reference, brief.representatives)
        return Refinement(main, Narrator(main, search, Teller(Evaluator(machine), {})), theirs, lambda: None)
