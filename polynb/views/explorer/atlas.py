"""The pictures of one search. Each is made when first asked for, and outlives the states that it was made from."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from polynb.checker.report import Json, Witness
from polynb.project.document import Document, split_lines
from polynb.views import graph_data
from polynb.views.casting import foldable
from polynb.views.explorer import saved
from polynb.views.explorer.saved import Request
from polynb.views.explorer.scenes import scene_of
from polynb.views.explorer.traces import Setting, trace_of
from polynb.views.explorer.why_not import WhyNot, refusals_at
from polynb.views.graph_data import GraphData
from polynb.views.layout import LayoutFailed

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

# Limits are counted in steps, not seconds, so that an output is the same on every run.
_MOST_STEPS_ASKED_WHY = 30_000
_MOST_STEPS_FOLDED = 120_000_000
# Who has waited for millions of states will wait a little longer for their picture.
_MOST_STEPS_FOLDED_OF_MILLIONS = 500_000_000
_MOST_STEPS_FOLDED_AHEAD = 40_000_000
_MOST_STATES_FOLDED_AHEAD = 1_000_000
_MOST_INSTANCES_OFFERED = 8


class Atlas:
    def __init__(
        self,
        name: str,
        space: StateSpace,
        setting: Setting,
        witnesses: Sequence[Witness],
        search: Callable[[], StateSpace],
        *,
        arranged: bool = False,
    ) -> None:
        """`space` is held weakly, and `search` finds the same states again. If `arranged`, they are arrangements."""
        self._space, self._search, self._complete = weakref.ref(space), search, space.complete
        self.name, self.count, self.arranged = name, space.count, arranged
        self.setting, self.document = setting, setting.document
        self._lines: dict[str, list[str]] = {}
        self.witnesses = {witness.id: witness for witness in witnesses}
        self.first_witness = next(iter(witnesses), None)
        # Folding takes every step again, which a picture that nobody asked for must not cost.
        steps = max(1, space.count * space.input_count)
        most = _MOST_STEPS_FOLDED_OF_MILLIONS if space.count > 1_000_000 else _MOST_STEPS_FOLDED
        self._folds_quickly = space.complete and steps <= most
        self._folds_ahead = min(_MOST_STEPS_FOLDED_AHEAD // steps, _MOST_STATES_FOLDED_AHEAD // space.count)
        self._is_small = space.count <= graph_data.most_drawn_whole(space)
        self._control = tuple(graph_data.by_control(space)[:1])
        together = space.kind == "configuration"
        self._has_parts = bool(self._control) and (together or len(space.fields) > 1)
        # The first are offered as buttons, and any of the second may be asked for.
        self.fields = (*self._control, *space.fields[:_MOST_INSTANCES_OFFERED]) if together else space.fields
        self.foldable = foldable(setting.roles) if together else space.fields
        self._graphs: dict[Request, GraphData] = {}
        self._scenes: dict[Request, saved.Scene | None] = {}
        self._traces: dict[str, saved.Trace] = {}
        self._refusals: dict[str, tuple[saved.Refusal, ...]] = {}

    @property
    def space(self) -> StateSpace | None:
        return self._space()

    def search_again(self) -> StateSpace:
        self._space = weakref.ref(space := self._search())
        return space

    def request_for(self, witness: Witness | None, *, patient: bool = False) -> Request:
        """The first picture to show. A small machine has one for all witnesses whose every step is in it."""
        if witness is not None and witness.id in self.witnesses:
            plain = all(step.result == "accepted" for step in witness.trace)
            return Request() if plain and self._is_small else Request(witness=witness.id)
        if not self._is_small and (self._folds_quickly or (patient and self._complete)) and self._has_parts:
            folded = Request(by=self._control)
            if (graph := self.graph(folded)) and len(graph.nodes) > 1:
                return folded
        return Request()

    def further(self, first: Request) -> Iterator[Request]:
        """What a reader with no kernel is likeliest to ask for next: a fold, and each of its groups opened."""
        if self._is_small and not first.by:
            return
        if not (self._complete and self._folds_ahead and self._has_parts):
            return
        folded = first if first.by else Request(by=self._control)
        yield folded
        graph = self.graph(folded)
        groups = graph.nodes[: self._folds_ahead] if graph else ()
        yield from (Request(within=folded.by, member=node.first) for node in groups)

    def graph(self, request: Request) -> GraphData | None:
        """None if it was not made while the states were at hand."""
        return self.draw(space, request) if (space := self.space) else self._graphs.get(request)

    def draw(self, space: StateSpace, request: Request) -> GraphData:
        if request not in self._graphs:
            graph = self._choose(space, request)
            self._graphs[request] = graph_data.of_arrangements(graph) if self.arranged else graph
        return self._graphs[request]

    def scene(self, request: Request) -> saved.Scene | None:
        """None also if it cannot be laid out in time."""
        if request not in self._scenes and (space := self.space):
            try:
                graph = self.draw(space, request)
                drawn_with = 0 if request.within or request.around is not None else 1
                shared = request.witness is None and len(self.witnesses) > drawn_with
                self._scenes[request] = scene_of(space, graph, request, self._why_not(), self.setting, shared=shared)
            except LayoutFailed:
                self._scenes[request] = None
        return self._scenes.get(request)

    def trace(self, witness: Witness) -> saved.Trace:
        if witness.id not in self._traces:
            index_of = space.index if (space := self.space) else lambda _: None
            request = self.request_for(witness)
            self._traces[witness.id] = trace_of(witness, self.setting, self._why_not(), request, index_of)
        return self._traces[witness.id]

    def refusals(self, space: StateSpace, state: dict[str, Json]) -> tuple[saved.Refusal, ...]:
        if (key := repr(state)) not in self._refusals:
            self._refusals[key] = tuple(refusals_at(space, state, self._written))
        return self._refusals[key]

    def _written(self, address: str | None) -> tuple[Document, list[str]]:
        machine = self.setting.roles[address].qualified if address else None
        document = self.setting.casting.document(machine) or self.document
        if document.label not in self._lines:
            self._lines[document.label] = split_lines(document.written)
        return document, self._lines[document.label]

    def _why_not(self) -> WhyNot:
        """Answers for as many states as one picture or witness can afford, and at least for one."""
        space = self.space
        left = max(1, _MOST_STEPS_ASKED_WHY // max(1, space.input_count)) if space else 0

        def answer(state: dict[str, Json]) -> tuple[saved.Refusal, ...] | None:
            nonlocal left
            if space is None or left == 0 or space.index(state) is None:
                return None
            left -= 1
            return self.refusals(space, state)

        return answer

    def _choose(self, space: StateSpace, request: Request) -> GraphData:
        if request.around is not None:
            return graph_data.around(space, request.around)
        if request.within:
            state = space.state(request.member)
            return graph_data.opened(space, {field: space.value(state, field) for field in request.within}, request.by)
        witness = self.witnesses.get(request.witness or "")
        if request.witness is None and (request.by or self._is_small):
            witness = self.first_witness
            if witness and self.request_for(witness).witness and not request.by:
                witness = None
        return graph_data.graph_data(space, request.by, witness, may_fold=False)
