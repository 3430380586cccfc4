"""The pictures of one machine. Each is made when first asked for, and outlives the states that it was made from."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from polynb.checker.report import Json, Witness
from polynb.project.document import Document, split_lines
from polynb.views import graph_data
from polynb.views.explorer import saved
from polynb.views.explorer.saved import Request
from polynb.views.explorer.scenes import scene_of
from polynb.views.explorer.traces import trace_of
from polynb.views.explorer.why_not import WhyNot, refusals_at
from polynb.views.graph_data import MOST_NODES, GraphData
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


class Atlas:
    def __init__(
        self,
        name: str,
        space: StateSpace,
        document: Document,
        witnesses: Sequence[Witness],
        search: Callable[[], StateSpace],
    ) -> None:
        """`space` is held weakly, and `search` finds the same states again."""
        self._space, self._search, self._complete = weakref.ref(space), search, space.complete
        self.name, self.fields, self.count = name, space.fields, space.count
        self.document, self._lines = document, split_lines(document.text)
        self.witnesses = {witness.id: witness for witness in witnesses}
        self.first_witness = next(iter(witnesses), None)
        # Folding takes every step again, which a picture that nobody asked for must not cost.
        steps = max(1, space.count * space.input_count)
        most = _MOST_STEPS_FOLDED_OF_MILLIONS if space.count > 1_000_000 else _MOST_STEPS_FOLDED
        self._folds_quickly = space.complete and steps <= most
        self._folds_ahead = min(_MOST_STEPS_FOLDED_AHEAD // steps, _MOST_STATES_FOLDED_AHEAD // space.count)
        self._control = tuple(graph_data.by_control(space)[:1])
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
            return Request() if plain and self.count <= MOST_NODES else Request(witness=witness.id)
        if self.count > MOST_NODES and (self._folds_quickly or (patient and self._complete)) and self.fields[1:]:
            folded = Request(by=self._control)
            if (graph := self.graph(folded)) and len(graph.nodes) > 1:
                return folded
        return Request()

    def further(self, first: Request) -> Iterator[Request]:
        """What a reader with no kernel is likeliest to ask for next: a fold, and each of its groups opened."""
        if self.count <= MOST_NODES and not first.by:
            return
        if not (self._complete and self._folds_ahead and self.fields[1:]):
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
            self._graphs[request] = self._choose(space, request)
        return self._graphs[request]

    def scene(self, request: Request) -> saved.Scene | None:
        """None also if it cannot be laid out in time."""
        if request not in self._scenes and (space := self.space):
            try:
                graph = self.draw(space, request)
                drawn_with = 0 if request.within or request.around is not None else 1
                shared = request.witness is None and len(self.witnesses) > drawn_with
                self._scenes[request] = scene_of(space, graph, request, self._why_not(), shared=shared)
            except LayoutFailed:
                self._scenes[request] = None
        return self._scenes.get(request)

    def trace(self, witness: Witness) -> saved.Trace:
        if witness.id not in self._traces:
            self._traces[witness.id] = trace_of(witness, self._why_not(), self.request_for(witness))
        return self._traces[witness.id]

    def refusals(self, space: StateSpace, state: dict[str, Json]) -> tuple[saved.Refusal, ...]:
        if (key := repr(state)) not in self._refusals:
            self._refusals[key] = refusals_at(space, state, self.document, self._lines)
        return self._refusals[key]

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
            return graph_data.opened(space, {field: state[field] for field in request.within}, request.by)
        witness = self.witnesses.get(request.witness or "")
        if request.witness is None and (request.by or self.count <= MOST_NODES):
            witness = self.first_witness
            if witness and self.request_for(witness).witness and not request.by:
                witness = None
        return graph_data.graph_data(space, request.by, witness, may_fold=False)
